"""The shipped model on the classic functions, and whether following it pays."""

import functools
import math

import numpy as np
import pandas as pd

import hpcsel
from experiments.generalisation import shipped_model, standings, tables
from experiments.generalisation.problem_sets import ALGORITHMS, SETS
from experiments.size import sized
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant
from hpcsel.learning.ranking.selector.file import SHIPPED, load_selector
from hpcsel.learning.ranking.selector.model import Prediction
from hpcsel.study.probing import BUDGET
from hpcsel.workflow.recommend import recommend

TOTAL = standings.BUDGETS[-1]


def _predict(spend: int, budget: int) -> Prediction:
    named = load_selector(SHIPPED)
    features = tables.probe_features("classic", spend).assign(**{BUDGET: math.log2(budget)})
    return named.selector.predict(features.reindex(columns=named.features).to_numpy())


@functools.cache
def true_ranks(budget: int, by_speed: bool = True) -> Floats:
    ranks = standings.ranks(standings.traces("classic"), by_speed)
    return ranks[:, standings.BUDGETS.index(budget)]


@functools.cache
def training_mean(budget: int) -> Floats:
    """The mean ranks of the shipped model's training problems."""
    return shipped_model.labels()[:, standings.BUDGETS.index(budget)].mean(axis=0)


def _cases(**columns: object) -> pd.DataFrame:
    cases = tables.problems("classic")
    return cases.assign(second=cases["function"], **columns)


def outcome(spend: int, budget: int = TOTAL, by_speed: bool = True) -> pd.DataFrame:
    """Each case's `error` and `confidence`, and the errors `mean` and `constant`.

    `first` is the true rank of the first choice, and `single` that of the best one algorithm.
    """
    truth, predicted = true_ranks(budget, by_speed), _predict(spend, budget)
    constant = BestConstant({}, 0)
    constant.fit(truth, truth)
    guesses = {
        "error": predicted.ranks,
        "mean": np.broadcast_to(training_mean(budget), truth.shape),
        "constant": constant.predict(truth),
    }
    return _cases(
        confidence=predicted.confidence,
        first=truth[np.arange(len(truth)), predicted.ranks.argmin(axis=1)],
        single=truth[:, truth.mean(axis=0).argmin()],
        **{name: ranking_errors(guess, truth, 0.5) for name, guess in guesses.items()},
    )


def duel(spend: int, rival: str) -> pd.DataFrame:
    """How often probing and then running the winner on the rest ends `better` and `worse`.

    The rival runs for the whole budget. Every run of the one meets every run of the other.
    """
    ends = standings.traces("classic")[..., -1]
    probed = tables.probes("classic", spend)["precision"].to_numpy()
    winners = _predict(spend, TOTAL - spend).ranks.argmin(axis=1)
    ours = ends[np.arange(len(ends)), winners, standings.BUDGETS.index(TOTAL - spend)]
    least = np.minimum(ends.min(axis=(1, 2, 3)), probed)[:, None]
    ours = standings.levels(np.minimum(ours, probed[:, None]) - least)[:, :, None]
    theirs = standings.levels(ends[:, ALGORITHMS.index(rival), -1] - least)[:, None]
    return _cases(better=(ours < theirs).mean(axis=(1, 2)), worse=(ours > theirs).mean(axis=(1, 2)))


def invariance() -> pd.DataFrame:
    """For the classic and the BBOB functions: what stays the same from f to 1000 f + 7."""
    rows = []
    classics = [SETS["classic"].case(number).build() for number in range(SETS["classic"].size)]
    for f in classics + [hpcsel.bbob(number + 1, 11) for number in range(sized(24, 1))]:
        # Both as Python functions, since only those spend evaluations on a check for noise.
        a, b = (
            recommend(hpcsel.Problem(g, f.lower, f.upper, vectorized=True))
            for g in (lambda X, f=f: f(X), lambda X, f=f: 1000 * f(X) + 7)
        )
        same = a.ranking == b.ranking, a.confidence == b.confidence, a.evaluations == b.evaluations
        rows.append((f.name, *same))
    return pd.DataFrame(rows, columns=["problem", "ranking", "confidence", "evaluations"])
