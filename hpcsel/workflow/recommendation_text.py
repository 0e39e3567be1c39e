"""A recommendation in words: what the probes saw, what follows from it, and how to run it."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path

from hpcsel.core.paths import expanded
from hpcsel.core.records import LabelledAlgorithm
from hpcsel.core.types import Json

_CLOSE_RANKS = 0.06  # per algorithm, since ranks spread with their number


def recipe_of(algorithm: LabelledAlgorithm) -> Json:
    """Its `name` and `parameters`, with paths that hold in the working folder."""
    name, parameters = algorithm.name, dict(algorithm.parameters)
    file, _, function = name.rpartition(":")
    if file.endswith(".py") and algorithm.base != Path.cwd():
        name = f"{algorithm.base / expanded(file)}:{function}"
    parameters.pop("depends_on", None)  # it only tells a study when to compute anew
    return {"name": name, "parameters": parameters}


def call_of(algorithm: LabelledAlgorithm, budget: int) -> str:
    name, parameters = recipe_of(algorithm).values()
    given = "".join(f", {key}={value!r}" for key, value in parameters.items())
    return f"hpcsel.optimize(problem, {name!r}, {budget}, runs=1{given})"


def as_html(expected_ranks: Mapping[str, float], lines: Sequence[str]) -> str:
    rows = "".join(
        f"<tr><td>{escape(label)}</td><td>{rank:.2f}</td></tr>"
        for label, rank in expected_ranks.items()
    )
    table = f"<table><tr><th>algorithm</th><th>expected rank</th></tr>{rows}</table>"
    return f"{table}<p>{'<br>'.join(map(escape, lines))}</p>"


def reason(features: Mapping[str, float], expected_ranks: Mapping[str, float]) -> str:
    """`expected_ranks` has the best first."""
    (first, rank), (second, next_rank) = list(expected_ranks.items())[:2]
    lead = "narrowly" if next_rank - rank < _CLOSE_RANKS * len(expected_ranks) else "clearly"
    verdict = f"{first} tends to finish first, {lead} ahead of {second}"
    if not (traits := list(_traits(features))):
        return f"The probes showed little of this function; on the whole {verdict}."
    listed = " and ".join(filter(None, [", ".join(traits[:-1]), traits[-1]]))
    return f"The function looks {listed}; on functions that probe alike, {verdict}."


def _traits(features: Mapping[str, float]) -> Iterator[str]:
    def largest(*names: str) -> float | None:
        return max((features[name] for name in names if name in features), default=None)

    swaps = largest("swaps_far.disagreement", "swaps_near.disagreement", "swaps_close.disagreement")
    if swaps is not None and features["size.dim"] > 0:
        yield "separable" if swaps == 0 else "non-separable"
    if (turns := largest("lines_far.turns", "lines_near.turns")) is not None:
        if features["lines_near.turns"] > 2:
            yield "rugged"
        else:
            yield "multimodal" if turns > 1.3 else "smooth"
    if (largest("lines_near.flat") or 0) > 0.5:
        yield "flat in places"
    if (oblique := largest("cma.oblique_ratio", "restart.oblique_ratio")) is not None:
        if oblique > 1.2:
            yield "ill-conditioned across the axes"
        elif (largest("cma.axis_ratio", "restart.axis_ratio") or 0) > 1.4:
            yield "ill-conditioned along the axes"
        else:
            yield "well conditioned"
    if features.get("sample.invalid", 0) > 0:
        yield "undefined in places"
