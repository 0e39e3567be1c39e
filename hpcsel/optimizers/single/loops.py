"""Searches whose kernels take one run at a time, in plain loops over points of the unit box.

Each run asks for as many points as it likes, and restarts as soon as its search has ended.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, gather, load, maximum, minimum, store, where
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import upto
from hpcsel.optimizers.searches import Batch
from hpcsel.optimizers.single.rounds import KernelSearches


class Requests(NamedTuple):
    points: Floats  # (runs, rows, dim), in the unit box
    fitness: Floats  # (runs, rows); +inf if invalid
    asked: Ints  # how many rows of `points` each run wants evaluated; 0 ends its search
    streams: Seeds


class LoopSearches(KernelSearches):
    """A subclass calls `make_room`, sets `step`, and writes each search's first request in `start`.

    `step` takes in the fitness of every run that has `asked` for points, and writes its next
    request. It never sees one that the budget cut short.
    """

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        points, asked = np.zeros((self.runs, 0, self.dim)), np.zeros(self.runs, dtype=np.int64)
        self.requests = Requests(points, np.zeros((self.runs, 0)), asked, seeds.astype(np.uint64))

    def make_room(self, rows: int) -> None:
        """Make `requests` anew with more `rows`, keeping the points. Then bind `step` to them."""
        old, points = self.requests, np.zeros((self.runs, rows, self.dim))
        points[:, : old.points.shape[1]] = old.points
        self.requests = new = old._replace(points=points, fitness=np.zeros((self.runs, rows)))
        self.batch = batch = Batch(self.problem, self.runs * rows)
        packing = new.points, new.asked, self.left, self.box, batch.columns, batch.owners
        self.pack = bound(_pack, *packing, batch.owners.copy(), self.counted)
        self.unpack = bound(_unpack, batch.values, new.asked, self.left, new.fitness)

    def ended(self) -> Bools:
        return self.requests.asked == 0


@kernel(allocates=False)
def _pack(
    points: Floats,
    asked: Ints,
    left: Ints,
    box: Floats,
    columns: Floats,
    owners: Ints,
    rows: Ints,  # scratch
    counted: Ints,
) -> None:
    """Cut the requests to the budget and put them in the box, unless a run waits for a restart."""
    counted[0], count = 0, np.uint64(0)
    for run in upto(len(asked)):
        if left[run] and not asked[run]:
            return
    for run in upto(len(asked)):
        asked[run] = min(asked[run], left[run])
        left[run] -= asked[run]
        for row in upto(asked[run]):
            owners[count], rows[count] = run, run * np.uint64(points.shape[1]) + row
            count += np.uint64(1)
    counted[0] = count
    for at in range(0, counted[0], LANES):
        starts = load(rows, at) * len(columns)
        for d in upto(len(columns)):
            unit, lower, upper = gather(points, starts + np.int64(d)), box[0, d], box[1, d]
            x = minimum(lower + maximum(unit, 0.0) * (upper - lower), upper)
            store(columns, (d, at), where(unit < 1.0, x, upper))  # NaN too


@kernel(allocates=False)
def _unpack(values: Floats, asked: Ints, left: Ints, fitness: Floats) -> None:
    first = np.uint64(0)
    for run in upto(len(asked)):
        for row in upto(asked[run]):
            value = values[first + row]
            fitness[run, row] = value if abs(value) < math.inf else math.inf
        first += np.uint64(asked[run])
        asked[run] *= left[run] > 0
