"""The shipped model on the classic functions, and whether following it pays."""

import functools
import math

import numpy as np
import pandas as pd

import hpcsel
from experiments.generalisation import shipped_model, tables
from experiments.generalisation.classic import CASES, classic
from experiments.generalisation.problem_sets import ALGORITHMS
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.metrics import mean_ranks, ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant
from hpcsel.learning.ranking.selector.file import SHIPPED, load_selector
from hpcsel.learning.ranking.selector.model import Prediction
from hpcsel.study.probing import BUDGET
from hpcsel.workflow.recommend import recommend

TOTAL = tables.BUDGETS_PER_DIM[-1]


def _predict(spend: int, budget: int) -> Prediction:
    named = load_selector(SHIPPED)
    features = tables.probe_features("classic", spend).assign(**{BUDGET: math.log2(budget)})
    return named.selector.predict(features.reindex(columns=named.features).to_numpy())


def _floors(floor: float) -> Floats:
    """The best value of any run stands in for the optimum."""
    least = np.nanmin(tables.precisions("classic"), axis=(1, 2, 3))
    return least + floor if floor else np.full(len(least), -np.inf)


def _values(budget: int, floor: float) -> Floats:
    values = tables.precisions("classic")[..., tables.BUDGETS_PER_DIM.index(budget)]
    return np.maximum(values, _floors(floor)[:, None, None])


@functools.cache
def training_mean(budget: int) -> Floats:
    """The mean ranks of the shipped model's training problems."""
    ranks = np.concatenate([shipped_model.labels(name) for name in shipped_model.TRAINING])
    return ranks[:, tables.BUDGETS_PER_DIM.index(budget)].mean(axis=0)


def outcome(spend: int, floor: float = 0.0, budget: int = TOTAL) -> pd.DataFrame:
    """Each case's `error` and `confidence`, and the errors `mean` and `constant`."""
    truth, predicted = mean_ranks(_values(budget, floor)), _predict(spend, budget)
    constant = BestConstant({}, 0)
    constant.fit(truth, truth)
    guesses = {
        "error": predicted.ranks,
        "mean": np.broadcast_to(training_mean(budget), truth.shape),
        "constant": constant.predict(truth),
    }
    errors = {name: ranking_errors(guess, truth, 0.5) for name, guess in guesses.items()}
    cases = tables.problems("classic")
    return cases.assign(second=cases["function"], confidence=predicted.confidence, **errors)


def single_best(floor: float) -> str:
    """With hindsight, on these very functions."""
    return ALGORITHMS[mean_ranks(_values(TOTAL, floor)).mean(axis=0).argmin()]


def duel(spend: int, rival: str, floor: float, keep_probe: bool = True) -> pd.DataFrame:
    """How often probing and then running the winner on the rest ends `better` and `worse`.

    The rival runs for the whole budget. Every run of the one meets every run of the other.
    """
    winners = _predict(spend, TOTAL - spend).ranks.argmin(axis=1)
    ours = _values(TOTAL - spend, floor)[np.arange(len(winners)), winners]
    if keep_probe:
        probed = np.maximum(tables.probes("classic", spend)["precision"].to_numpy(), _floors(floor))
        ours = np.minimum(ours, probed[:, None])
    ours, theirs = ours[:, :, None], _values(TOTAL, floor)[:, ALGORITHMS.index(rival), None]
    cases = tables.problems("classic")
    return cases.assign(
        second=cases["function"],
        better=(ours < theirs).mean(axis=(1, 2)),
        worse=(ours > theirs).mean(axis=(1, 2)),
    )


def invariance() -> pd.DataFrame:
    """For the classic and the BBOB functions: what stays the same from f to 1000 f + 7."""
    rows = []
    for f in [classic(*case) for case in CASES] + [hpcsel.bbob(n, 11) for n in range(1, 25)]:
        g = hpcsel.Problem(lambda X, f=f: 1000 * f(X) + 7, f.lower, f.upper, vectorized=True)
        a, b = recommend(f), recommend(g)
        same = a.ranking == b.ranking, a.confidence == b.confidence, a.evaluations == b.evaluations
        rows.append((f.name, *same))
    return pd.DataFrame(rows, columns=["problem", "ranking", "confidence", "evaluations"])
