"""Searches that advance in lock step, with one run in each lane of a vector.

Runs lie in blocks of `LANES`. An algorithm is a first population and a step kernel, which reads
the `fitness` of its `points`, and writes the next points and how many of them are `asked` for.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import scramble, uniform
from hpcsel.kernels.sampling import fill_lhs
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    lane_numbers,
    load,
    minimum,
    splat,
    store,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import (
    aligned_ints,
    copy_rows,
    largest_lane,
    list_offsets,
    upto,
)
from hpcsel.optimizers.searches import Batch, Start
from hpcsel.optimizers.single.population import squared_distance
from hpcsel.optimizers.single.rounds import KernelSearches

_LHS_TRIES = 20  # of which pymoo keeps the one with the largest least distance


class Trials(NamedTuple):
    points: Floats  # (blocks, dim, rows * LANES)
    fitness: Floats  # (blocks, rows * LANES); +inf if invalid or not asked for
    asked: Ints  # (blocks, LANES); 0 once a search has ended
    streams: Seeds  # (blocks, LANES)
    box: Floats


class LockStepSearches(KernelSearches):
    """Searches that have ended wait for the others, and then all restart together."""

    fewest_runs = LANES

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.blocks, self.width = len(left) // LANES, self.rows(parameters) * LANES
        self.trials = trials = Trials(
            points=aligned_zeros(self.blocks, self.dim, self.width),
            fitness=aligned_zeros(self.blocks, self.width),
            asked=aligned_ints(self.blocks, LANES),
            streams=aligned_ints(self.blocks, LANES).view(np.uint64),
            box=self.box,
        )
        self.batch = batch = Batch(problem, self.runs * self.rows(parameters))
        listed, asked = aligned_ints(self.width + LANES), trials.asked
        packing = trials.points, asked, left, batch.columns, batch.owners, listed, self.counted
        self.pack = bound(_pack, *packing)
        self.unpack = bound(_unpack, batch.values, asked, left, trials.fitness, listed)

    @staticmethod
    def rows(parameters: Any) -> int:
        """How many points a run needs room for."""
        return parameters.pop_size

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return dim * cls.rows(parameters)

    def first_population(self) -> tuple[int, str]:
        """Its size, and its sampling: "random" or a maximin "lhs"."""
        return self.parameters.pop_size, self.parameters.sampling

    @abstractmethod
    def make_step(self) -> Callable[[], object]:
        """The step from one generation to the next, once the first has been evaluated."""

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        """The first population has `x`, points within `step` of it, and the best known points."""
        self.first, self.step, trials, seeds = start, self._first_step, self.trials, self.seeds
        size, sampling = self.first_population()
        new_seeds = scramble(seeds[runs] + restarts.astype(np.uint64)) if restarts[0] else seeds
        trials.streams.flat[runs], region = new_seeds, self.box
        if start.x is not None and start.step is not None:
            region = self.from_unit_box(np.array([start.x - start.step, start.x + start.step]))
        sample_blocks(trials.points, trials.streams, self.runs, region, size, sampling)
        if start.x is not None:
            trials.points[..., :LANES] = self.from_unit_box(start.x)[:, None]
        self._known = None
        if start.points is not None and start.values is not None:
            points, values = (known.repeat(LANES, 0) for known in start.best_known(size - 1))
            self._known = slice(size * LANES - len(values), size * LANES), values
            trials.points[..., self._known[0]] = self.from_unit_box(points).T
            size -= len(values) // LANES
        trials.asked.flat[runs] = size

    def _first_step(self) -> None:
        if not self.trials.asked.any():
            return
        if self._known:
            self.trials.fitness[:, self._known[0]] = self._known[1]
        self.trials.asked[self.trials.asked > 0] = self.parameters.children
        self.step = self.make_step()
        self.step()

    def ended(self) -> Bools:
        return self.trials.asked.ravel()[: self.runs] == 0


def sample_blocks(
    points: Floats, streams: Seeds, runs: int, box: Floats, size: int, sampling: str
) -> None:
    """Write `size` points per run, "random" or a maximin "lhs", in the layout of `Trials`."""
    dim = points.shape[1]
    scratch = np.zeros((size, dim)), aligned_zeros(dim, size * LANES)
    _sample(points, streams, runs, box, _LHS_TRIES if sampling == "lhs" else 0, *scratch)


@helper
def _least_distance(points: Floats) -> Lanes:
    least = splat(math.inf)
    for first in range(0, points.shape[1], LANES):
        allow_interrupt(first, points.size // LANES**2)
        for second in range(0, first, LANES):
            least = minimum(least, squared_distance(points, first, second))
    return least


@kernel(allocates=False)
def _sample(
    points: Floats, streams: Seeds, runs: int, box: Floats, tries: int, one: Floats, work: Floats
) -> None:
    size, dim = one.shape
    for block in range(len(points)):
        widest = splat(-1.0)
        for attempt in range(max(tries, 1)):  # a lane without a run needs only the first
            for run in range(min(LANES, runs - block * LANES) if attempt else LANES):
                allow_interrupt(attempt * LANES + run, 16 * one.size)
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


@helper
def _divide(wanted: Lanes, listed: Ints) -> tuple[int, int]:
    """The width that all lanes want, and the number of further offsets, which get `listed`."""
    full_width = -largest_lane(-wanted) * LANES
    return full_width, list_offsets(listed, full_width, wanted * LANES)


@kernel(allocates=False)
def _pack(
    points: Floats,
    asked: Ints,
    left: Ints,
    columns: Floats,
    owners: Ints,
    listed: Ints,
    counted: Ints,
) -> None:
    """Cut `asked` to the budget, and put those points side by side in `columns`."""
    start = 0
    for block in range(len(points)):
        wanted = minimum(load(asked, (block, 0)), load(left, block * LANES))
        store(asked, (block, 0), wanted)
        store(left, block * LANES, load(left, block * LANES) - wanted)
        full_width, further = _divide(wanted, listed)
        copy_rows(columns, start, points[block], full_width)
        for at in range(0, full_width, LANES):
            store(owners, start + at, lane_numbers() + block * LANES)
        start += full_width
        for d in range(len(columns)):
            for i in upto(further):
                columns[d, np.uint64(start) + i] = points[block, d, np.uint64(listed[i])]
        for i in range(0, further, LANES):
            store(owners, start + i, (load(listed, i) & (LANES - 1)) + block * LANES)
        start += further
    counted[0] = start


@kernel(allocates=False)
def _unpack(values: Floats, asked: Ints, left: Ints, fitness: Floats, listed: Ints) -> None:
    """Hand `values` back to their lanes in `fitness`, and end the searches that have no budget."""
    start = 0
    for block in range(len(fitness)):
        wanted = load(asked, (block, 0))
        full_width, further = _divide(wanted, listed)
        for at in range(0, full_width, LANES):
            row = load(values, start + at)
            store(fitness, (block, at), where(abs(row) < math.inf, row, math.inf))
        for at in range(full_width, fitness.shape[1], LANES):
            store(fitness, (block, at), splat(math.inf))
        start += full_width
        for i in upto(further):
            value = values[np.uint64(start) + i]
            fitness[block, np.uint64(listed[i])] = value if abs(value) < math.inf else math.inf
        start += further
        store(asked, (block, 0), where(load(left, block * LANES) > 0, wanted, 0))
