"""The problems on which the schedule was chosen, and how one run on them is scored."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import hpcsel
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.algorithm import Auto
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.generated.applied import applied

BUDGETS_PER_DIM = np.array([25, 50, 100, 250, 500, 1000, 2000])
DECADES = 10
_DIMS = 2, 5, 3, 10, 5, 2, 7  # seven, so that BBOB's 24 functions meet each in turn

SUITES: dict[str, Callable[[int, int], Any]] = {  # from a number and a dimension
    "applied": lambda number, dim: applied(number + 1, 1, dim),
    "generated": lambda number, dim: hpcsel.generated(number + 1, 1, dim),
    "BBOB": lambda number, dim: hpcsel.bbob(number % 24 + 1, 1001 + number // 24, dim),
    "MA-BBOB": lambda number, dim: hpcsel.many_affine(5001 + number, dim),
}


class Task(NamedTuple):
    problem: Any
    first_gap: float  # the precision of the first target; the last is DECADES below

    def share(self, values: Any) -> Floats:
        """The share of the targets that these values reach."""
        gaps = np.nan_to_num(np.asarray(values) - self.problem.f_opt, nan=np.inf)
        return np.clip(-np.log10(np.clip(gaps / self.first_gap, 1e-300, 1)) / DECADES, 0, 1)


@functools.cache
def task(suite: str, number: int, dim: int | None = None) -> Task:
    problem = SUITES[suite](number, dim or _DIMS[number % len(_DIMS)])
    return Task(problem, 100.0) if "BBOB" in suite else as_task(problem)


def as_task(problem: Any) -> Task:
    """With the first target at a random sample's lowest tenth."""
    generator = np.random.default_rng(0)
    values = np.sort(problem(generator.uniform(problem.lower, problem.upper, (200, problem.dim))))
    tenth = np.nan_to_num(values[np.isfinite(values).sum() // 10] - problem.f_opt, nan=1.0)
    return Task(problem, max(tenth, 1e-5 * abs(problem.f_opt), 1e-100))


def with_margin(values: Floats, sign: str = "") -> str:
    """The mean, and half the width of its 95 % interval."""
    return f"{values.mean():{sign}.3f} ± {margin(values):.3f}"


def margin(values: Floats) -> float:
    return 1.96 * values.std(ddof=1) / len(values) ** 0.5


class Run(NamedTuple):
    gaps: Floats  # to the optimum, at each checkpoint
    shares: Floats  # of the targets
    schedule: Any


def run(task: Task, schedule: Any, budget_per_dim: int, checkpoints: Any = None) -> Run:
    """One run of `auto` with this type of schedule. It stops once it has reached all targets."""
    problem, optimizer = task.problem, make_optimizer("auto", {})
    goal = problem.f_opt + task.first_gap * 10.0**-DECADES * 0.99  # safe from rounding

    class Stopping(Auto):
        schedule_type = staticmethod(schedule)

        def go_on(self) -> bool:
            if self.course.best_value <= goal:
                self.left[0] = 0
            return super().go_on()

    if checkpoints is None:
        checkpoints = BUDGETS_PER_DIM[budget_per_dim >= BUDGETS_PER_DIM] * problem.dim
    seeds = stream_seeds([0, problem.name], 0, 1)
    driver = optimizer.driver(problem, seeds, budget_per_dim * problem.dim, checkpoints)
    driver.begin(Stopping, optimizer.checked).finish()
    trace = driver.recorder.trace()[0]
    return Run(trace - problem.f_opt, task.share(trace), driver.searches.schedule)
