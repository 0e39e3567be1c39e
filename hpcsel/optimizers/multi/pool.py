"""The state of many runs in lock step, and how their points are evaluated.

A `pool` has shape (runs, rows, slots), one point a slot. Its rows are the two objectives, the
violation and the variables. With `width` the population size in whole vectors, the slots from
0 hold this generation's children, those from `width` the population, and those from
`2 * width` a second archive.

With more objectives, the other rows move down. No kernel takes such a pool.
"""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    where,
)
from hpcsel.optimizers.parameters import Count, Parameters
from hpcsel.optimizers.searches import Batch, Searches, Start
from hpcsel.problems.constrained import Constrained

VIOLATION, VARIABLES = 2, 3  # rows of a pool
# Values are cut off here, so that their squares are finite. An invalid point has this for its
# objectives, and an infinite violation.
HUGE = 1e150
_SCALE_LEARNING = 0.1  # per generation; at once, the scales would swing with the population


@helper
def judge(values: Floats, column: int) -> tuple[Lanes, Lanes, Lanes]:
    """The objectives and the violation of a vector of evaluated points."""
    first, second = load(values, (0, column)), load(values, (1, column))
    valid = (abs(first) < math.inf) & (abs(second) < math.inf)
    violation = splat(0.0)
    for row in range(2, values.shape[0]):
        constraint = load(values, (row, column))
        valid &= abs(constraint) < math.inf
        violation += maximum(constraint, 0.0)
    return (
        where(valid, minimum(maximum(first, -HUGE), HUGE), HUGE),
        where(valid, minimum(maximum(second, -HUGE), HUGE), HUGE),
        where(valid, minimum(violation, HUGE), math.inf),
    )


@kernel(allocates=False)
def _collect(columns: Floats, values: Floats, count: int, pool: Floats) -> None:
    width = columns.shape[1] // len(pool)
    for run in range(len(pool)):
        for i in range(0, count, LANES):
            judged = judge(values, run * width + i)
            for row in range(VARIABLES):
                store(pool, (run, row, i), judged[row])
            for d in range(columns.shape[0]):
                store(pool, (run, VARIABLES + d, i), load(columns, (d, run * width + i)))


def as_pool(problem: Constrained, batch: Batch, runs: int = 1) -> Floats:
    """Evaluate a batch, which has equally many columns for each run."""
    batch.evaluate(problem)
    pool = np.empty((runs, problem.objectives + 1 + problem.dim, len(batch.wanted) // runs))
    if problem.objectives == 2:
        _collect(batch.columns, batch.values, pool.shape[2], pool)
    else:
        rows = np.vstack([*_judged(batch.values, problem.objectives), batch.columns])
        pool[:] = rows.reshape(len(rows), runs, -1).swapaxes(0, 1)
    return pool[:, :, : batch.count // runs]


def _judged(values: Floats, objectives: int) -> tuple[Floats, Floats]:
    """What `judge` gives, for any number of objectives."""
    valid, values = np.isfinite(values).all(axis=0), values.clip(-HUGE, HUGE)
    violation = values[objectives:].clip(min=0).sum(axis=0).clip(max=HUGE)
    return np.where(valid, values[:objectives], HUGE), np.where(valid, violation, np.inf)


def evaluated(problem: Constrained, columns: Floats) -> Floats:
    """Points (dim, n) as the slots of one pool: shape (rows, n)."""
    batch = Batch(problem, columns.shape[1])
    batch.columns[:, : batch.count] = columns
    return as_pool(problem, batch)[0]


def uniform_batch(problem: Constrained, streams: Seeds, size: int) -> Batch:
    """`size` uniform points per run, in whole vectors. It advances the streams."""
    batch = Batch(problem, len(streams) * padded(size))
    states = streams[:, None] + np.arange(1, padded(size) * problem.dim + 1, dtype=np.uint64) * STEP
    streams[:] = states[:, -1]
    shares = (scramble(states) >> np.uint64(11)).reshape(batch.count, -1) * 2.0**-53
    points = problem.lower + shares * (problem.upper - problem.lower)
    batch.columns[:] = np.minimum(points, problem.upper).T
    batch.wanted.reshape(len(streams), -1)[:, size:] = False
    return batch


def objective_scales(pool: Floats, otherwise: Floats) -> Floats:
    """For each run and objective, 1 over the range of the middle 90 % of the valid points."""
    count = otherwise.shape[1]
    valid = (pool[:, count] < np.inf).sum(axis=1)[:, None, None]
    places = np.maximum(valid - 1, 0) * np.array([5, 95]) // 100
    low, high = np.take_along_axis(np.sort(pool[:, :count]), places, axis=2).transpose(2, 0, 1)
    return np.divide(1, high - low, out=otherwise.copy(), where=high - low > 1 / HUGE)


class Generation(NamedTuple):
    children: Floats  # a pool, whose first `count` slots have just been evaluated
    count: int  # type: ignore[assignment]
    population: Floats
    # A pool, which of its slots enter the archive, and how many to look at; None for all children.
    survivors: tuple[Floats, Bools, int] | None


class ArchiveParameters(Parameters):
    """What enters the indicator's archive: each generation's survivors, or every point."""

    archive: Literal["population", "evaluated"] = "population"


class PoolParameters(ArchiveParameters):
    pop_size: Annotated[Count, Field(ge=2)] = 200


class PoolSearches(Searches):
    """Generations that go on to the budget. After each, `survived` marks the children it kept."""

    numbers_at_once = 2**22
    revision_in_own_units: ClassVar[int | None] = 1

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.size, self.width, self.used = parameters.pop_size, padded(parameters.pop_size), 0
        self.streams = np.array(seeds, dtype=np.uint64)
        self.pool = aligned_zeros(self.runs, VARIABLES + self.dim, 3 * self.width)
        self.scales = np.ones((self.runs, 2))  # an algorithm compares objectives times these
        self.survived = np.zeros((self.runs, 3 * self.width), dtype=np.bool_)

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return parameters.pop_size * (VARIABLES + dim)

    @property
    def population(self) -> Floats:
        return self.pool[:, :, self.width : self.width + min(self.size, self.used)]

    def first_batch(self) -> Batch:
        return uniform_batch(self.problem, self.streams, self.size)

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        """The first generation is random but for `x` and `points`, which are evaluated anew."""
        self.batch = self.first_batch()
        if given := [points for points in (start.x, start.points) if points is not None]:
            first = self.from_unit_box(np.vstack(given)[: self.size]).T[:, None]
            self.batch.columns.reshape(self.dim, self.runs, -1)[..., : first.shape[2]] = first

    def ask(self) -> Batch | None:
        if not (count := min(self.size, int(self.left[0]))):
            return None
        self.count = count
        self.left[: self.runs] -= count
        self.batch.wanted.reshape(self.runs, -1)[:, count:] = False
        return self.breed(count) if self.used else self.batch

    def tell(self) -> Generation | None:
        _collect(self.batch.columns, self.batch.values, self.count, self.pool)
        if not self.used and not self.problem.standard_units:
            self.scales[:] = objective_scales(self.pool[:, :, : self.count], self.scales)
        self.survive(self.count, min(self.size, self.used))
        return self.end_generation()

    def end_generation(self) -> Generation:
        chosen = self.used and self.parameters.archive == "population"  # the whole first survives
        self.used += self.count
        if not self.problem.standard_units:
            spread = objective_scales(self.population, self.scales)
            self.scales *= (spread / self.scales) ** _SCALE_LEARNING
        survivors = (self.pool, self.survived, self.count) if chosen else None
        return Generation(self.pool, self.count, self.population, survivors)

    @abstractmethod
    def breed(self, count: int) -> Batch:
        """Begin a generation of `count` children. In `batch`, run r's start at r * width."""

    @abstractmethod
    def survive(self, count: int, held: int) -> None:
        """Choose the population from `count` children and its `held` members."""
