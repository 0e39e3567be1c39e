"""What a compiled algorithm implements: `ask` and `tell` for many runs at once.

A run spends one budget on one search or, with restarts, on one search after another.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.simd import LANES, aligned_zeros, padded
from hpcsel.optimizers.parameters import Parameters
from hpcsel.problems.base import BoxProblem


class Start(NamedTuple):
    """What is known before a search. An algorithm uses the parts that mean something to it."""

    x: Floats | None = None
    step: float | None = None  # as a share of each range
    covariance: Floats | None = None  # of steps in the unit box, in units of `step`
    points: Floats | None = None  # (n, dim), evaluated already
    values: Floats | None = None  # theirs, to minimise

    def best_known(self, most: int) -> tuple[Floats, Floats]:
        """Up to `most` of the evaluated points, best first, and their values, +inf if invalid."""
        if self.points is None or self.values is None:
            return np.empty((0, 1)), np.empty(0)
        values = np.where(np.isfinite(self.values), self.values, np.inf)
        best = values.argsort(kind="stable")[:most]
        return self.points[best], values[best]

    def region(self, dim: int) -> Floats:
        """The corners of the part of the unit box within `step` of `x`, or of the best point."""
        centres = self.best_known(1)[0] if self.x is None else self.x[None]
        if self.step is None or not len(centres):
            return np.array([[0.0] * dim, [1.0] * dim])
        return np.clip([centres[0] - self.step, centres[0] + self.step], 0.0, 1.0)

    def in_unit_box(self, problem: BoxProblem) -> "Start":
        """The same for searches, which see the free variables only, each from 0 to 1."""
        free, lower, upper = problem.lower < problem.upper, problem.lower, problem.upper

        def unit(points: Any) -> Floats | None:
            if points is None:
                return None
            points = np.asarray(points, dtype=np.float64)
            if points.shape[-1:] != lower.shape or not (points == points.clip(lower, upper)).all():
                raise InputError(f"a start needs {problem.dim} numbers within the bounds")
            return (points - lower)[..., free] / (upper - lower)[free]

        covariance = None if self.covariance is None else self.covariance[np.ix_(free, free)]
        return self._replace(x=unit(self.x), points=unit(self.points), covariance=covariance)


class Batch:
    """Points to evaluate and room for their values, in the form of a problem's `evaluate`."""

    def __init__(self, problem: Any, count: int) -> None:
        self.count, width = count, padded(count)
        rows = [problem.objectives + problem.n_constraints] if problem.objectives > 1 else []
        zeros: Any = aligned_zeros if count > LANES else lambda *shape: np.zeros(shape)  # quicker
        self.columns, self.values = zeros(problem.dim, width), zeros(*rows, width)
        self.wanted = np.ones(width, dtype=np.bool_)
        self.owners = np.zeros(width + LANES, dtype=np.int64)  # for one objective: each point's run

    def evaluate(self, problem: Any) -> None:
        problem.evaluate(self.columns, self.count, self.wanted, self.values)


class Searches(ABC):
    """One algorithm's current search in each of several runs. A subclass is an algorithm."""

    model: ClassVar[type[Parameters]]
    revision: ClassVar[int] = 1  # raise it whenever the results of a seed change
    revision_in_own_units: ClassVar[int | None] = None  # see `Optimizer`
    pymoo_name = ""  # the class that offers the parameters that this one lacks
    # A group of runs is large enough to hide Python's share, and small enough to stay in the cache.
    fewest_runs, numbers_at_once = 1, 2**17

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        """`left` is the driver's count of each run's evaluations to come, which `ask` lowers."""
        self.problem, self.seeds, self.left, self.parameters = problem, seeds, left, parameters
        self.runs, self.dim, self.budget = len(seeds), problem.dim, int(left[0])
        self.box = np.array([problem.lower, problem.upper], dtype=np.float64)
        if abs(self.box).max() > 1e300:
            raise InputError(f"{problem.name}: bounds beyond 1e300 overflow; rescale the variables")

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        """The size of a run's largest array."""
        return dim * dim

    def from_unit_box(self, unit: Floats) -> Floats:
        return np.clip(self.box[0] + unit * (self.box[1] - self.box[0]), *self.box)

    @abstractmethod
    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        """Begin a search in each of `runs`, which have had `restarts` searches before it."""

    @abstractmethod
    def ask(self) -> Batch | None:
        """The next points within the budget, or None while runs wait for a new search."""

    @abstractmethod
    def tell(self) -> Any:
        """Learn from the batch's values. Returns what the recorder should add, if anything."""

    def advance(self, recorder: Any) -> None:
        """Ask, evaluate, tell and record, until `ask` gives None."""
        ask, evaluate, tell = self.ask, self.problem.evaluate, self.tell
        while batch := ask():
            evaluate(batch.columns, batch.count, batch.wanted, batch.values)
            if (told := tell()) and recorder:
                recorder.add(told)

    def ended(self) -> Bools:
        """Whether each run's search is over, although evaluations may be left."""
        return np.zeros(self.runs, dtype=np.bool_)
