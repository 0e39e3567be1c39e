"""The state of many runs in lock step, and how their points are evaluated.

A `pool` has shape (runs, rows, slots), one point a slot. Its rows are the two objectives, the
violation and the variables. With `width` the population size in whole vectors, the slots from
0 hold this generation's children, those from `width` the population, and those from
`2 * width` a second archive.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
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
from hpcsel.problems.constrained import Constrained

VIOLATION, VARIABLES = 2, 3  # rows of a pool
# Values are cut off here, so that their squares are finite. An invalid point has this for its
# objectives, and an infinite violation.
HUGE = 1e150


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
def _collect(columns: Floats, values: Floats, count: int, pool: Floats, invalid: Ints) -> None:
    width = columns.shape[1] // invalid.size
    for run in range(invalid.size):
        for i in range(0, count, LANES):
            judged = judge(values, run * width + i)
            for row in range(VARIABLES):
                store(pool, (run, row, i), judged[row])
            for d in range(columns.shape[0]):
                store(pool, (run, VARIABLES + d, i), load(columns, (d, run * width + i)))
        for i in range(count):
            invalid[run] += pool[run, VIOLATION, i] == math.inf


class Batch:
    """Room to evaluate `size` points of each run. Run r's are the `columns` from r * width."""

    def __init__(self, problem: Constrained, runs: int, size: int) -> None:
        self.problem, self.width = problem, padded(size)
        self.columns = aligned_zeros(problem.dim, runs * self.width)
        self.values = aligned_zeros(2 + problem.n_constraints, runs * self.width)
        self.invalid = np.zeros(runs, dtype=np.int64)
        self._wanted = np.zeros((runs, self.width), dtype=np.bool_)

    def sample(self, streams: Seeds) -> None:
        """Fill the columns with uniform points, and advance each run's stream."""
        problem, runs = self.problem, streams.size
        draws = np.arange(1, self.width * problem.dim + 1, dtype=np.uint64)
        states = streams[:, None] + draws * STEP
        streams[:] = states[:, -1]
        shares = (scramble(states) >> np.uint64(11)).reshape(runs * self.width, -1) * 2.0**-53
        points = problem.lower + shares * (problem.upper - problem.lower)
        self.columns[:] = np.minimum(points, problem.upper).T

    def evaluate(self, count: int, pool: Floats | None = None) -> Floats:
        """Evaluate each run's first `count` columns into the first slots of a pool."""
        if pool is None:
            pool = np.empty((self.invalid.size, VARIABLES + self.problem.dim, self.width))
        self._wanted[:, :count], self._wanted[:, count:] = True, False
        self.problem.evaluate(self.columns, self._wanted.size, self._wanted.ravel(), self.values)
        _collect(self.columns, self.values, count, pool, self.invalid)
        return pool


def evaluated(problem: Constrained, columns: Floats) -> Floats:
    """Points (dim, n) as the slots of one pool: shape (rows, n)."""
    count = columns.shape[1]
    batch = Batch(problem, 1, count)
    batch.columns[:, :count] = columns
    return batch.evaluate(count)[0, :, :count]


class Search(ABC):
    """Runs of one algorithm. After a generation, `survived` marks the children that it kept."""

    def __init__(self, problem: Constrained, seeds: Seeds, budget: int, settings: Any) -> None:
        self.problem, self.budget, self.settings = problem, budget, settings
        self.runs, self.size = len(seeds), settings.pop_size
        self.streams = np.array(seeds, dtype=np.uint64)
        self.batch = Batch(problem, self.runs, self.size)
        self.width = self.batch.width
        self.pool = aligned_zeros(self.runs, VARIABLES + problem.dim, 3 * self.width)
        self.survived = np.zeros((self.runs, 3 * self.width), dtype=np.bool_)
        self.box = np.array([problem.lower, problem.upper])
        self.used = 0

    @property
    def population(self) -> Floats:
        return self.pool[:, :, self.width : self.width + min(self.size, self.used)]

    def advance(self) -> int:
        """Make one generation within the budget, and give its number of evaluations."""
        count = min(self.size, self.budget - self.used)
        if self.used:
            self.generation(count)
        else:
            self.batch.sample(self.streams)
            self.batch.evaluate(count, self.pool)
            self.start(count)
        self.used += count
        return count

    @abstractmethod
    def start(self, count: int) -> None:
        """Make the population of the first `count` children, which are uniform and evaluated."""

    @abstractmethod
    def generation(self, count: int) -> None:
        """Make and evaluate `count` children, and update the population."""
