"""How the fifteen algorithms stand after runs of several lengths: who gets lowest, and soonest."""

from typing import Any

import numpy as np

import hpcsel
from experiments.generalisation import tables
from experiments.generalisation.problem_sets import ALGORITHMS, SETS
from hpcsel.core.types import Floats
from hpcsel.learning.ranks import mean_ranks

FLOOR = 1e-8
# All in evaluations per variable. A run is looked at about four times per doubling.
BUDGETS = (50, 100, 200, 500, 1000, 1500, 1800, 2000)
MARKS = np.union1d(np.geomspace(1, BUDGETS[-1], 45).round().astype(int), BUDGETS)
_TRIAL_BUDGET = 200
_LEVELS_PER_DECADE = 10
PLAN_BY_BUDGET = ("L-SHADE", "jSO")  # a short run of these is not the start of a long one
_COSTLY = ("lq-CMA-ES", "trust-region")


def trace(problem: Any, algorithm: str, budget: int, runs: int) -> Floats:
    """(runs, marks): the best value so far, less the optimum if known. It stays after `budget`."""
    marks = MARKS[budget >= MARKS] * problem.dim
    found = hpcsel.optimize(problem, algorithm, marks[-1], runs, 0, marks).trace
    gaps = np.where(np.isfinite(found), found, np.inf) - (problem.f_opt or 0.0)
    return np.pad(gaps, [(0, 0), (0, len(MARKS) - len(marks))], "edge")


def _by_budget(problem: Any, algorithm: str, runs: int) -> list[Floats]:
    if algorithm in PLAN_BY_BUDGET:
        return [trace(problem, algorithm, budget, runs) for budget in BUDGETS]
    longest = None
    if algorithm in _COSTLY and problem.f_opt is not None:
        longest = trace(problem, algorithm, _TRIAL_BUDGET, runs)
    if longest is None or longest[:, -1].max() > FLOOR:
        longest = trace(problem, algorithm, BUDGETS[-1], runs)
    return [longest[:, MARKS.searchsorted(np.minimum(MARKS, budget))] for budget in BUDGETS]


def traces(name: str, size: int | None = None) -> Floats:
    """(problems, algorithms, budgets, runs, marks), as `trace` gives them."""

    def run(number: int) -> list[list[Floats]]:
        problem = SETS[name].case(number).build()
        return [_by_budget(problem, algorithm, SETS[name].runs) for algorithm in ALGORITHMS]

    return tables.per_problem(name, "traces", size, run)


def levels(gaps: Floats) -> Floats:
    """Gaps within about a quarter of each other share a level, as do all up to `FLOOR`."""
    return np.ceil(_LEVELS_PER_DECADE * np.log10(np.maximum(gaps / FLOOR, 1)))


def ranks(values: Floats, by_speed: bool = True) -> Floats:
    """(problems, budgets, algorithms) from `traces`: by the last level, then by speed.

    The best value of any run stands in for the optimum, which classic functions do not state.
    """
    reached = levels(values - values.min(axis=(1, 2, 3, 4), keepdims=True))
    last = reached[..., -1]
    waited = (reached > last[..., None]).mean(axis=-1)  # below 1, so it only breaks ties
    return np.stack([mean_ranks(s) for s in np.moveaxis(last + by_speed * waited, 2, 0)], axis=1)
