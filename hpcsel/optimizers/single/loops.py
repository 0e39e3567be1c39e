"""Searches whose kernels take one run at a time, in plain loops over points of the unit box.

Each run asks for as many points as it likes, and restarts as soon as its search has ended.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.searches import Batch, Searches


class Requests(NamedTuple):
    points: Floats  # (runs, rows, dim), in the unit box
    fitness: Floats  # (runs, rows); +inf if invalid
    asked: Ints  # how many rows of `points` each run wants evaluated; 0 ends its search
    streams: Seeds


class LoopSearches(Searches):
    """A subclass calls `make_room`, sets `step`, and writes each search's first request in `start`.

    `step` takes in the fitness of every run that has `asked` for points, and writes its next
    request. It never sees one that the budget cut short.
    """

    step: Callable[[], object]

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        points, asked = np.zeros((self.runs, 0, self.dim)), np.zeros(self.runs, dtype=np.int64)
        self.requests = Requests(points, np.zeros((self.runs, 0)), asked, seeds.astype(np.uint64))

    def make_room(self, rows: int) -> None:
        """Make `requests` anew with more `rows`, keeping the points. Then bind `step` to them."""
        old, points = self.requests, np.zeros((self.runs, rows, self.dim))
        points[:, : old.points.shape[1]] = old.points
        self.requests = new = old._replace(points=points, fitness=np.zeros((self.runs, rows)))
        self._batch = batch = Batch(self.problem, self.runs * rows)
        self._pack = bound(_pack, new, self.left, self.box, batch.columns, batch.owners)
        self._unpack = bound(_unpack, batch.values, new.asked, self.left, new.fitness)

    def ask(self) -> Batch | None:
        self._batch.count = count = self._pack()
        return self._batch if count else None

    def tell(self) -> Batch:
        self._unpack()
        self.step()
        return self._batch

    def ended(self) -> Bools:
        return self.requests.asked == 0


@kernel(allocates=False)
def _pack(requests: Requests, left: Ints, box: Floats, columns: Floats, owners: Ints) -> int:
    """Cut the requests to the budget and put them in the box, unless a run waits for a restart."""
    asked, count = requests.asked, 0
    for run in range(len(asked)):
        if left[run] and not asked[run]:
            return 0
    for run in range(len(asked)):
        asked[run] = min(asked[run], left[run])
        left[run] -= asked[run]
        for row in range(asked[run]):
            for d in range(len(columns)):
                unit, lower, upper = requests.points[run, row, d], box[0, d], box[1, d]
                x = lower + unit * (upper - lower) if unit > 0.0 else lower
                columns[d, count] = min(x, upper) if unit < 1.0 else upper  # NaN too
            owners[count] = run
            count += 1
    return count


@kernel(allocates=False)
def _unpack(values: Floats, asked: Ints, left: Ints, fitness: Floats) -> None:
    count = 0
    for run in range(len(asked)):
        for row in range(asked[run]):
            fitness[run, row] = values[count] if abs(values[count]) < math.inf else math.inf
            count += 1
        asked[run] *= left[run] > 0
