"""`hpcsel.optimize`: many runs of one algorithm on one problem."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.records import LabelledAlgorithm
from hpcsel.core.types import Ints
from hpcsel.optimizers.adapters.user import UserOptimizer
from hpcsel.optimizers.base import run_seeds
from hpcsel.optimizers.recorder import Result
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.base import BoxProblem, SingleObjective

if TYPE_CHECKING:
    from hpcsel.optimizers.multi.recorder import MultiResult
    from hpcsel.problems.constrained import Constrained

MAX_RUNS = 1_000_000
MAX_BUDGET = 10**15


@overload
def optimize(
    problem: SingleObjective,
    algorithm: str | Callable[..., object],
    budget: int,
    runs: int = 30,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    **parameters: Any,
) -> Result: ...


@overload
def optimize(
    problem: "Constrained",
    algorithm: str | Callable[..., object],
    budget: int,
    runs: int = 30,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    **parameters: Any,
) -> "MultiResult": ...


@overload
def optimize(
    problem: object,
    algorithm: str | Callable[..., object],
    budget: int,
    runs: int = 30,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    **parameters: Any,
) -> "Result | MultiResult": ...


def optimize(
    problem: Any,
    algorithm: str | Callable[..., object],
    budget: int,
    runs: int = 30,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    **parameters: Any,
) -> "Result | MultiResult":
    """Run one algorithm several times on one problem. For one best point, use `minimize`.

    Args:
        problem: one of hpcsel's problems, or one of cocoex, ioh or pymoo.
        algorithm: a name such as "DE", "scipy:SLSQP" or "FILE.py:NAME", or your own function
            `(problem, budget, seed)`. See docs/optimizers.md for the names.
        budget: the most evaluations per run.
        runs: how many independent runs to make. More runs change none of the earlier ones.
        seed: the same seed gives the same runs.
        checkpoints: the numbers of evaluations after which `trace` records each run's best
            value. By default they are 1, 2, 5, 10, 20 and so on, or with several objectives
            200, 400 and so on, and the budget.
        **parameters: the algorithm's own, such as `CR=0.1` for "DE".

    Returns:
        A `Result` or, for a problem with several objectives, a `MultiResult`.

    Example:
        >>> sphere = hpcsel.bbob(1, dim=2)
        >>> result = hpcsel.optimize(sphere, "CMA-ES", budget=1000, runs=3)
        >>> result.best - sphere.f_opt < 1e-6
        array([ True,  True,  True])
    """
    if not isinstance(problem, BoxProblem):
        from hpcsel.problems.foreign import as_problem

        problem = as_problem(problem)
    budget = whole_number("budget", budget, 1, MAX_BUDGET)
    runs = whole_number("runs", runs, 1, MAX_RUNS)
    seed = whole_number("seed", seed, 0)
    if isinstance(algorithm, LabelledAlgorithm):  # from `recommend`
        given = algorithm.parameters | parameters
        optimizer = make_optimizer(algorithm.name, given, algorithm.base)
    elif isinstance(algorithm, str):
        optimizer = make_optimizer(algorithm, parameters)
    elif callable(algorithm):
        optimizer = UserOptimizer.from_function(algorithm, parameters)
    else:
        raise InputError(f'algorithm must be a name such as "DE" or a function, not {algorithm!r}')
    optimizer.check_objectives(problem.objectives)
    optimizer.check(problem.dim, budget)
    if checkpoints is None:
        checkpoints = optimizer.default_checkpoints(budget)
    else:
        checkpoints = sorted_checkpoints(checkpoints, budget)
    seeds = run_seeds(seed, problem, optimizer, 0, runs)
    try:
        np.empty((runs, problem.dim + len(checkpoints)))  # fail now, not after hours of runs
        return optimizer.run(problem, seeds, budget, checkpoints)
    except MemoryError as error:
        raise HpcselError(
            f"out of memory with {runs:,} runs of {optimizer.name} on {problem.name}, in dimension "
            f"{problem.dim:,} with {len(checkpoints):,} checkpoints; ask for fewer runs or "
            "checkpoints, or a smaller population"
        ) from error


def sorted_checkpoints(checkpoints: ArrayLike, budget: int) -> Ints:
    """Distinct numbers of evaluations within the budget, in rising order."""
    given = np.ravel(np.array(checkpoints, dtype=object))
    counts = {whole_number("a checkpoint", count, 1) for count in given}
    if max(counts, default=0) > budget:
        raise InputError(f"checkpoint {max(counts):,} lies past the budget of {budget:,}")
    return np.array(sorted(counts), dtype=np.int64)
