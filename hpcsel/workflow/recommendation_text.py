"""A recommendation's sentence of reason: what the probes saw, and what follows from it."""

from collections.abc import Iterator, Mapping

_CLOSE_RANKS = 0.3


def reason(features: Mapping[str, float], expected_ranks: Mapping[str, float]) -> str:
    """`expected_ranks` has the best first."""
    (first, rank), (second, next_rank) = list(expected_ranks.items())[:2]
    lead = "narrowly" if next_rank - rank < _CLOSE_RANKS else "clearly"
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
