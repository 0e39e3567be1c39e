"""`hpcsel.recommend`: probe a function, and rank the algorithms for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.selector.file import SHIPPED, NamedSelector, load_selector
from hpcsel.problems.base import SingleObjective
from hpcsel.problems.foreign import as_problem
from hpcsel.study import probing
from hpcsel.study.probing import BUDGET, DIM, PROBES
from hpcsel.workflow.recommendation_text import reason

_DEFAULT_SHARE = 0.25  # of a budget that is given
_FEWEST_EVALUATIONS = 20
_UNFAMILIAR = 0.5


@dataclass(frozen=True, eq=False)
class Recommendation:
    ranking: list[str]  # best first
    confidence: float  # the expected share of pairs in the right order: 0.5 is a guess
    evaluations: int  # that the recommendation spent
    best_x: Floats  # the best point seen, and its value
    best_value: float
    reason: str
    expected_ranks: dict[str, float]  # each algorithm's mean rank over runs; 1 is best
    budget: int  # the length of the run that the ranking is for
    warnings: list[str]  # where the model is outside what it was trained on


def recommend(
    problem: Any,
    budget: int | None = None,
    *,
    spend: int | None = None,
    model: str | PathLike[str] | None = None,
    seed: int = 0,
) -> Recommendation:
    """Rank the algorithms for `problem`: one of hpcsel's, or a cocoex, ioh or pymoo problem.

    `budget` is all the evaluations that you intend to use. The recommendation takes `spend` of
    them, by default a quarter and at most 1000 a variable, and ranks for a run on the rest. With
    no budget it ranks for the longest run that the model knows. `model` is the report folder of
    your own study, or the file selector.npz in it.
    """
    problem = as_problem(problem)
    if not isinstance(problem, SingleObjective):
        raise InputError(f"{problem.name} has two objectives, and recommend is for one")
    seed, dim = whole_number("seed", seed, 0), problem.dim
    if not isinstance(model, str | PathLike | None):
        raise InputError(f"model must be the path of a report's folder, not {model!r}")
    selector = load_selector(SHIPPED if model is None else expanded(model))
    if selector.revision != probing.REVISION or not {BUDGET, DIM, PROBES} <= {*selector.features}:
        raise InputError(f"{model} is from another version of hpcsel; run its study again")
    spend, rest = _divided(budget, spend, dim, selector)

    found = probing.probe(problem, spend, seed)
    if math.isnan(found.value):
        raise InputError(
            f"{problem.name} gave NaN or infinity at all {found.evaluations:,} points; "
            "check the function and its bounds"
        )
    features = found.features | {BUDGET: math.log2(rest / dim)}
    (ranks,), (confidence,), (familiarity,) = selector.predict(features)
    expected = {selector.algorithms[i]: float(ranks[i]) for i in ranks.argsort(kind="stable")}
    warnings = list(_outside_training(features, selector))
    if found.is_flat:
        confidence = 0.5
        warnings.append("The function had one value wherever it was finite, so this is a guess.")
    elif familiarity < _UNFAMILIAR:
        warnings.append(
            "The function is unlike those that the model was trained on, so the ranking leans "
            "on their mean ranking."
        )
    return Recommendation(
        ranking=list(expected),
        confidence=round(float(confidence), 2),
        evaluations=found.evaluations,
        best_x=found.x,
        best_value=found.value,
        reason=reason({} if found.is_flat else features, expected),
        expected_ranks={name: round(rank, 2) for name, rank in expected.items()},
        budget=rest,
        warnings=warnings,
    )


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
        (BUDGET, 0.1, "runs of {} evaluations a variable, not {}"),
        (PROBES, 0.1, "probes of {} evaluations a variable, not {}"),
    ):
        low, high = selector.trained_range(name)
        if not low - slack <= features[name] <= high + slack:
            known = " to ".join(dict.fromkeys(f"{2**end:,.0f}" for end in (low, high)))
            stated = text.format(known, f"{2 ** features[name]:,.0f}")
            yield f"The model was trained on {stated}: trust the ranking and its confidence less."
