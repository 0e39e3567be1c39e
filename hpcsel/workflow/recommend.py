"""`hpcsel.recommend`: probe a function, and rank the algorithms for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.records import LabelledAlgorithm
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.selector.file import SHIPPED, NamedSelector, load_selector
from hpcsel.problems.base import SingleObjective
from hpcsel.problems.fixed import free_part
from hpcsel.problems.foreign import as_problem
from hpcsel.study import probing
from hpcsel.study.behaviour import Mismatch, is_checked
from hpcsel.study.behaviour_checks import CALLS_FOR_NOISE, Watch, noise_in
from hpcsel.study.probing import BUDGET, DIM, PROBES
from hpcsel.workflow.recommendation_text import as_html, call_of, reason

_DEFAULT_SHARE = 0.25  # of a budget that is given
_FEWEST_EVALUATIONS = 20
_UNFAMILIAR = 0.5
_NOISE_IS_UNKNOWN = (
    "The model knows no such functions, so this is a guess, and the best value may be luck."
)


@dataclass(frozen=True, eq=False)
class Recommendation:
    """What `recommend` found.

    Attributes:
        ranking: the algorithms' labels, best first. `optimize` runs each with its parameters,
            which are the label's attributes `name` and `parameters`.
        confidence: the expected share of pairs of algorithms in the right order. 0.5 is a guess,
            and 1 is certain.
        evaluations: how many the recommendation spent.
        best_x: the best point that it saw.
        best_value: the value there. Keep it if your run finds nothing better.
        reason: a sentence on what the probes saw. The model weighs many more features.
        expected_ranks: each algorithm's expected mean rank over runs, where 1 is best.
        budget: the length of the run that the ranking is for.
        warnings: reasons to trust the ranking less, such as noise or an unusual dimension.
    """

    ranking: list[LabelledAlgorithm]
    confidence: float
    evaluations: int
    best_x: Floats
    best_value: float
    reason: str
    expected_ranks: dict[str, float]
    budget: int
    warnings: list[str]

    def summary(self) -> list[str]:
        """The lines that follow the table of ranks."""
        return [
            self.reason,
            f"Confidence: {self.confidence:.2f} (0.5 is a guess), "
            f"for a run of {self.budget:,} evaluations",
            f"Evaluations spent: {self.evaluations:,}",
            f"Best value seen: {self.best_value!r}",
            f"at: {', '.join(map(repr, self.best_x.tolist()))}",
            f"To run it: {call_of(self.ranking[0], self.budget)}",
            "If you only want the best point, hpcsel.minimize(problem), or the command "
            "`hpcsel minimize`, chooses the algorithms as it goes.",
        ]

    def _repr_html_(self) -> str:
        return as_html(self.expected_ranks, [*self.warnings, *self.summary()])


def recommend(
    problem: object,
    budget: int | None = None,
    *,
    spend: int | None = None,
    model: str | PathLike[str] | None = None,
    seed: int = 0,
) -> Recommendation:
    """Probe a function with short runs, and rank the algorithms for it.

    If you only want its best point, use `minimize`. See docs/recommend.md for the limits.

    Args:
        problem: one of hpcsel's problems with one objective, or one of cocoex, ioh or pymoo.
        budget: all the evaluations that you intend to use. The ranking is for a run on what the
            probes leave. Without a budget, it is for the longest run that the model knows.
        spend: the most evaluations for the probes, from 20. By default it is a quarter of the
            budget, and at most 1000 per variable.
        model: the report folder of your own study, or the file selector.npz in it. By default
            the model that comes with hpcsel is used.
        seed: the same seed gives the same probes.

    Returns:
        A `Recommendation`.

    Example:
        >>> problem = hpcsel.Problem(lambda x: x @ x, -5, 5, dim=3)
        >>> advice = hpcsel.recommend(problem, budget=1000)
        >>> result = hpcsel.optimize(problem, advice.ranking[0], advice.budget, runs=1)
        >>> print(result.best[0] < 1e-8)
        True
    """
    whole = as_problem(problem)
    if not isinstance(whole, SingleObjective):
        raise InputError(f"{whole.name} has several objectives, and recommend is for one")
    if (whole.lower == whole.upper).all():
        raise InputError(f"equal bounds fix every variable of {whole.name}, so nothing is to find")
    free, seed = free_part(whole), whole_number("seed", seed, 0)
    if not isinstance(model, str | PathLike | None):
        raise InputError(f"model must be the path of a report's folder, not {model!r}")
    path = SHIPPED if model is None else expanded(model)
    selector = load_selector(path)
    if selector.revision != probing.REVISION or not {BUDGET, DIM, PROBES} <= {*selector.features}:
        raise InputError(f"{model} is from another version of hpcsel; run its study again")
    spend, rest = _divided(budget, spend, free.dim, selector)

    found, noise = _probe(whole, spend, seed)
    if math.isnan(found.value):
        raise InputError(
            f"{whole.name} gave NaN or infinity at all {found.evaluations:,} points; "
            "check the function and its bounds"
        )
    features = found.features | {BUDGET: math.log2(rest / free.dim)}
    (ranks,), (confidence,), (familiarity,) = selector.predict(features)
    order, ranks = ranks.argsort(kind="stable"), ranks.clip(1, len(ranks))  # a network overshoots
    expected = {selector.algorithms[i]: float(ranks[i]) for i in order}
    warnings = list(_outside_training(features, selector))
    if noise:
        confidence = 0.5
        warnings.append(
            f"The function disagrees with itself: {noise}. It may keep state from call to call, "
            f"or be noisy: then declare that with noisy = true. {_NOISE_IS_UNKNOWN}"
        )
    elif whole.noisy:
        confidence = 0.5
        warnings.append(
            f"The function is noisy; `minimize` has a search for that. {_NOISE_IS_UNKNOWN}"
        )
    elif found.is_flat:
        confidence = 0.5
        warnings.append("The function had one value wherever it was finite, so this is a guess.")
    elif familiarity < _UNFAMILIAR:
        warnings.append(
            "The function is unlike those that the model was trained on, so the ranking leans "
            "on their mean ranking."
        )
    if not selector.recipes and not path.samefile(SHIPPED):
        warnings.append(
            "This model does not hold its algorithms' parameters, so their names stand for the "
            "defaults; `hpcsel evaluate` on its study saves one that does."
        )
    folder = path if path.is_dir() else path.parent
    return Recommendation(
        ranking=[_runnable(label, selector, folder) for label in expected],
        confidence=round(float(confidence), 2),
        evaluations=found.evaluations,
        best_x=free.restore(found.x),
        best_value=found.value,
        reason=reason({} if found.is_flat or noise or whole.noisy else features, expected),
        expected_ranks={name: round(rank, 2) for name, rank in expected.items()},
        budget=rest,
        warnings=warnings,
    )


def _probe(
    problem: SingleObjective, spend: int, seed: int
) -> tuple[probing.Probe, Mismatch | None]:
    """On a user's function, the last few evaluations go to points that were seen before."""
    if problem.compiled or not is_checked(problem):
        return probing.probe(free_part(problem, seed), spend, seed), None
    watch = Watch(problem)
    found = probing.probe(free_part(watch.problem), spend - CALLS_FOR_NOISE, seed)
    if math.isnan(found.value):
        return found, None
    spent = found.evaluations + CALLS_FOR_NOISE
    best = free_part(problem).restore(found.x)
    return found._replace(evaluations=spent), noise_in(problem, watch.kept(), best)


def _runnable(label: str, selector: NamedSelector, folder: Path) -> LabelledAlgorithm:
    """A user's file is looked for where the study had it, and else in the working folder."""
    if label not in selector.recipes:
        return LabelledAlgorithm(label, label, {}, Path.cwd())
    recipe = selector.recipes[label]
    name, base = recipe["name"], (folder.resolve() / recipe["base"]).resolve()
    file = name.rpartition(":")[0]
    if file.endswith(".py") and not (base / expanded(file)).is_file():
        base = Path.cwd()
    return LabelledAlgorithm(label, name, recipe["parameters"], base)


def _divided(
    budget: int | None, spend: int | None, dim: int, selector: NamedSelector
) -> tuple[int, int]:
    """The evaluations for the probes, and for the run."""
    most = probing.most_evaluations(dim)
    if budget is not None:
        budget = whole_number("budget", budget, 2 * _FEWEST_EVALUATIONS, 10**15)
    if spend is None:
        per_dim = min(probing.MOST_BY_DEFAULT, 2 ** selector.trained_range(PROBES)[1])
        spend = min(round(per_dim * dim), most, int(_DEFAULT_SHARE * budget) if budget else most)
        spend = max(spend, _FEWEST_EVALUATIONS)
    spend = whole_number("spend", spend, _FEWEST_EVALUATIONS, most)
    if budget is None:
        return spend, round(2 ** selector.trained_range(BUDGET)[1] * dim)
    if spend >= budget:
        raise InputError(
            f"spend is part of the budget, so {spend:,} of {budget:,} leaves nothing for the run"
        )
    return spend, budget - spend


def _outside_training(features: dict[str, float], selector: NamedSelector) -> Iterator[str]:
    for name, slack, text in (
        (DIM, 0.001, "dimension {}, not {}"),
        (BUDGET, 0.1, "runs of {} evaluations per variable, not {}"),
        (PROBES, 0.1, "probes of {} evaluations per variable, not {}"),
    ):
        low, high = selector.trained_range(name)
        if not low - slack <= features[name] <= high + slack:
            known = " to ".join(dict.fromkeys(f"{2**end:,.0f}" for end in (low, high)))
            stated = text.format(known, f"{2 ** features[name]:,.0f}")
            yield f"The model was trained on {stated}: trust the ranking and its confidence less."
