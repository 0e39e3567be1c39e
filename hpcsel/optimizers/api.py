"""`hpcsel.optimize`: many runs of one algorithm on one problem."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Ints
from hpcsel.optimizers.adapters.user import UserOptimizer
from hpcsel.optimizers.base import run_seeds
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.base import BoxProblem, SingleObjective

MAX_RUNS = 1_000_000
MAX_BUDGET = 10**15


def optimize(
    problem: Any,
    algorithm: str | Callable[..., object],
    budget: int,
    runs: int = 30,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    **parameters: Any,
) -> Any:
    """Run `algorithm` `runs` times, each time for at most `budget` evaluations.

    `problem` is one of hpcsel's, or a cocoex, ioh or pymoo problem. `algorithm` is a name such
    as "DE", "pymoo:NelderMead" or "FILE.py:NAME", or a function `(problem, budget, seed)`.
    `parameters` go to the algorithm. The result has one entry a run, and its `trace` has one
    column a checkpoint, in rising order.
    """
    if not isinstance(problem, BoxProblem):
        from hpcsel.problems.foreign import as_problem

        problem = as_problem(problem)
    budget = whole_number("budget", budget, 1, MAX_BUDGET)
    runs = whole_number("runs", runs, 1, MAX_RUNS)
    seed = whole_number("seed", seed, 0)
    if isinstance(algorithm, str):
        optimizer = make_optimizer(algorithm, parameters, Path.cwd())
    elif callable(algorithm):
        optimizer = UserOptimizer.from_function(algorithm, parameters)
    else:
        raise InputError(f'algorithm must be a name such as "DE" or a function, not {algorithm!r}')
    optimizer.check_objectives(1 if isinstance(problem, SingleObjective) else 2)
    optimizer.check(problem.dim, budget)
    if checkpoints is None:
        checkpoints = optimizer.default_checkpoints(budget)
    seeds = run_seeds(seed, problem, optimizer, 0, runs)
    return optimizer.run(problem, seeds, budget, sorted_checkpoints(checkpoints, budget))


def sorted_checkpoints(checkpoints: ArrayLike, budget: int) -> Ints:
    """Distinct numbers of evaluations within the budget, in rising order."""
    given = np.ravel(np.array(checkpoints, dtype=object))
    counts = {whole_number("a checkpoint", count, 1) for count in given}
    if max(counts, default=0) > budget:
        raise InputError(f"checkpoint {max(counts):,} lies past the budget of {budget:,}")
    return np.array(sorted(counts), dtype=np.int64)
