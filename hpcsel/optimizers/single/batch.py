"""Runs that advance in lock step: their points, their budget and their record.

Runs lie in blocks of `LANES`, one run a lane. An algorithm writes each run's next `points`, and
how many it wants evaluated to `asked`; `Batch.evaluate` answers in `fitness`.
"""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import uniform
from hpcsel.kernels.sampling import fill_lhs
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    gather,
    lane,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    padded,
    splat,
    store,
    where,
)
from hpcsel.optimizers.operators.lanes import (
    aligned_ints,
    compress,
    count_lanes,
    expand,
    largest_lane,
)
from hpcsel.optimizers.recorder import Record
from hpcsel.optimizers.single.population import squared_distance
from hpcsel.problems.base import SingleObjective

_LHS_TRIES = 20  # of which pymoo keeps the one with the largest least distance

# The rows of `tally`.
_EVALUATIONS, _FOUND_AT, _INVALID, _CHECKPOINTS_PASSED = range(4)


class Batch:
    def __init__(
        self, problem: SingleObjective, seeds: Seeds, rows: int, budget: int, checkpoints: Ints
    ) -> None:
        self.runs, self.dim, self.budget = len(seeds), problem.dim, budget
        self.blocks = blocks = padded(self.runs) // LANES
        self.box = np.array([problem.lower, problem.upper], dtype=np.float64)
        self.streams = aligned_ints(blocks, LANES).view(np.uint64)
        self.streams.flat[: self.runs] = seeds
        self.points = aligned_zeros(blocks, self.dim, rows * LANES)
        self.fitness = aligned_zeros(blocks, rows * LANES)  # +inf if invalid or not asked for
        self.asked = aligned_ints(blocks, LANES)  # 0 once a run has ended, for good

        self._evaluate = problem.evaluate
        self._columns = aligned_zeros(self.dim, padded(self.runs * rows))
        self._values = aligned_zeros(self._columns.shape[1])
        self._wanted = np.ones(len(self._values), dtype=np.bool_)
        self._tally = aligned_ints(4, blocks * LANES)
        self._best = aligned_zeros(self.dim + 1, blocks * LANES)  # the point, then its value
        self._best[:-1], self._best[-1] = np.nan, np.inf
        self._checkpoints = np.append(checkpoints, budget + 1)  # the last is never reached
        self._trace = np.full((blocks * LANES, len(checkpoints)), np.inf)

    def sample(self, size: int, sampling: str) -> None:
        """Ask for a first population of `size`, "random" or a maximin "lhs"."""
        self.asked.flat[: self.runs] = size
        tries = _LHS_TRIES if sampling == "lhs" else 0
        work = aligned_zeros(self.dim, size * LANES)
        _sample(self.points, self.streams, self.box, tries, np.zeros((size, self.dim)), work)

    def evaluate(self) -> bool:
        """Evaluate and record what is asked for, within the budget. False once all runs ended."""
        points, asked, tally, values = self.points, self.asked, self._tally, self._values
        count = _pack(points, asked, tally, self.budget, self._columns)
        if count:
            self._evaluate(self._columns, count, self._wanted, values)
        return _record(
            points, self.fitness, asked, tally, values, self._best, self._checkpoints, self._trace
        )

    def save(self, record: Record, first: int) -> None:
        """Copy the outcome to `record`, from run `first`."""
        runs = slice(first, first + self.runs)
        record.x[runs], record.best[runs] = (
            self._best[:-1, : self.runs].T,
            self._best[-1, : self.runs],
        )
        record.trace[runs] = self._trace[: self.runs]
        record.evaluations[runs] = self._tally[_EVALUATIONS, : self.runs]
        record.found_at[runs] = self._tally[_FOUND_AT, : self.runs]
        record.invalid[runs] = self._tally[_INVALID, : self.runs]


@helper
def _least_distance(points: Floats) -> Lanes:
    least = splat(math.inf)
    for first in range(0, points.shape[1], LANES):
        for second in range(0, first, LANES):
            least = minimum(least, squared_distance(points, first, second))
    return least


@kernel(allocates=False)
def _sample(
    points: Floats, streams: Seeds, box: Floats, tries: int, one: Floats, work: Floats
) -> None:
    size, dim = one.shape
    for block in range(len(points)):
        widest = splat(-1.0)
        for _ in range(max(tries, 1)):
            for run in range(LANES):
                if tries:
                    fill_lhs(streams[block], run, one)
                for i in range(size):
                    for d in range(dim):
                        x = one[i, d] if tries else uniform(streams[block], run)
                        work[d, i * LANES + run] = x
            spacing = _least_distance(work) if tries else splat(0.0)
            wider = spacing > widest
            widest = where(wider, spacing, widest)
            for d in range(dim):
                lower, upper = box[0, d], box[1, d]
                for at in range(0, size * LANES, LANES):
                    new = minimum(lower + load(work, (d, at)) * (upper - lower), upper)
                    store(points, (block, d, at), where(wider, new, load(points, (block, d, at))))


@kernel(allocates=False)
def _pack(points: Floats, asked: Ints, tally: Ints, budget: int, columns: Floats) -> int:
    """Cut `asked` to the budget, and put those points side by side in `columns`."""
    count = 0
    for block in range(len(points)):
        wanted = minimum(
            load(asked, (block, 0)), budget - load(tally, (_EVALUATIONS, block * LANES))
        )
        store(asked, (block, 0), wanted)
        start, rows, full_rows = count, largest_lane(wanted), -largest_lane(-wanted)
        for d in range(len(columns)):
            for at in range(0, full_rows * LANES, LANES):
                store(columns, (d, start + at), load(points, (block, d, at)))
            count = start + full_rows * LANES
            for row in range(full_rows, rows):
                compress(columns[d], count, wanted > row, load(points, (block, d, row * LANES)))
                count += count_lanes(wanted > row)
    return count


@helper
def _trace_run(
    fitness: Floats, run: int, best: float, before: int, after: int, marks: Ints, trace: Floats
) -> int:
    """Fill in the checkpoints `marks` up to `after` evaluations, and count them."""
    passed = row = 0
    while marks[passed] <= after:
        while before + row < marks[passed]:
            best = min(best, fitness[row * LANES + run])
            row += 1
        trace[passed] = best
        passed += 1
    return passed


@kernel(allocates=False)
def _record(
    points: Floats,
    fitness: Floats,
    asked: Ints,
    tally: Ints,
    values: Floats,
    best: Floats,
    checkpoints: Ints,
    trace: Floats,
) -> bool:
    """Hand `values` back to their lanes in `fitness`, and bring the record up to date."""
    dim, budget = points.shape[1], checkpoints[-1] - 1
    count, running = 0, False
    for block in range(len(points)):
        runs, wanted = block * LANES, load(asked, (block, 0))
        if not lane_bits(wanted > 0):
            continue
        old, invalid = load(best, (dim, runs)), load(tally, (_INVALID, runs))
        least, least_row = old, splat(0)
        for row in range(fitness.shape[1] // LANES):
            value = expand(values, count, wanted > row, splat(math.inf))
            count += count_lanes(wanted > row)
            finite = abs(value) < math.inf
            invalid = where((wanted > row) & ~finite, invalid + 1, invalid)
            value = where(finite, value, math.inf)
            store(fitness, (block, row * LANES), value)
            least_row = where(value < least, row, least_row)
            least = minimum(least, value)

        before = load(tally, (_EVALUATIONS, runs))
        after = before + wanted
        if lane_bits(gather(checkpoints, load(tally, (_CHECKPOINTS_PASSED, runs))) <= after):
            for i in range(LANES):
                done = tally[_CHECKPOINTS_PASSED, runs + i]
                start, stop, marks = lane(before, i), lane(after, i), checkpoints[done:]
                tally[_CHECKPOINTS_PASSED, runs + i] += _trace_run(
                    fitness[block], i, lane(old, i), start, stop, marks, trace[runs + i, done:]
                )
        improved, offsets = least < old, least_row * LANES + lane_numbers()
        for d in range(dim):
            x = gather(points[block, d], offsets)
            store(best, (d, runs), where(improved, x, load(best, (d, runs))))
        store(best, (dim, runs), least)
        found_at = where(improved, before + least_row + 1, load(tally, (_FOUND_AT, runs)))
        store(tally, (_FOUND_AT, runs), found_at)
        store(tally, (_INVALID, runs), invalid)
        store(tally, (_EVALUATIONS, runs), after)
        store(asked, (block, 0), where(after < budget, wanted, 0))
        running |= lane_bits((after < budget) & (wanted > 0)) != 0
    return running
