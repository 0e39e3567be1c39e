"""Searches whose kernels take one run at a time, in plain loops over points of the unit box.

Each run asks for as many points as it likes, and restarts as soon as its search has ended.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import call, helper, kernel
from hpcsel.kernels.simd import LANES, gather, load, maximum, minimum, store, where
from hpcsel.optimizers.binding import Handle, bound, handle
from hpcsel.optimizers.searches import Batch, Searches
from hpcsel.problems.interpreter import Interpreted

_RETURN_SECONDS = 0.02  # compiled rounds come back to Python about this often, to let Ctrl-C in


class Requests(NamedTuple):
    points: Floats  # (runs, rows, dim), in the unit box
    fitness: Floats  # (runs, rows); +inf if invalid
    asked: Ints  # how many rows of `points` each run wants evaluated; 0 ends its search
    streams: Seeds


class LoopSearches(Searches):
    """A subclass calls `make_room`, sets `step`, and writes each search's first request in `start`.

    `step` takes in the fitness of every run that has `asked` for points, and writes its next
    request. It never sees one that the budget cut short. If it is one `bound` kernel that returns
    nothing, and the problem is compiled too, many rounds pass without a return to Python.
    """

    step: Callable[[], object]

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        points, asked = np.zeros((self.runs, 0, self.dim)), np.zeros(self.runs, dtype=np.int64)
        self.requests = Requests(points, np.zeros((self.runs, 0)), asked, seeds.astype(np.uint64))
        self._counted, self._rounds_at_once = np.zeros(1, dtype=np.int64), 16

    def make_room(self, rows: int) -> None:
        """Make `requests` anew with more `rows`, keeping the points. Then bind `step` to them."""
        old, points = self.requests, np.zeros((self.runs, rows, self.dim))
        points[:, : old.points.shape[1]] = old.points
        self.requests = new = old._replace(points=points, fitness=np.zeros((self.runs, rows)))
        self._batch = batch = Batch(self.problem, self.runs * rows)
        packing = new.points, new.asked, self.left, self.box, batch.columns, batch.owners
        self._pack = bound(_pack, *packing, batch.owners.copy(), self._counted)
        self._unpack = bound(_unpack, batch.values, new.asked, self.left, new.fitness)
        self._compiled_step: Any = None

    def ask(self) -> Batch | None:
        self._pack()
        self._batch.count = count = self._counted.item()
        return self._batch if count else None

    def tell(self) -> Batch:
        batch = self._batch  # which `step` may replace
        self._unpack()
        self.step()
        return batch

    def advance(self, recorder: Any) -> None:
        if self._compiled_step is not self.step:
            self._compiled_step, self._rounds = self.step, self._compiled_rounds(recorder)
        if not self._rounds:
            return super().advance(recorder)
        while True:
            started = time.monotonic()
            if not self._rounds(self._rounds_at_once):
                return
            factor = min(8.0, _RETURN_SECONDS / (time.monotonic() - started + 1e-9))
            self._rounds_at_once = math.ceil(factor * self._rounds_at_once)

    def _compiled_rounds(self, recorder: Any) -> Callable[[int], bool] | None:
        problem, batch = self.problem, self._batch
        if not (isinstance(problem, Interpreted) and recorder and handle(self.step)):
            return None
        evaluate = bound(
            problem.interpreter, problem.program, batch.columns, then=(0, batch.values)
        )
        parts = self._pack, evaluate, recorder.adding(batch), self._unpack, self.step
        return bound(_rounds, *map(handle, parts), self._counted, batch.values, then=(0,))

    def ended(self) -> Bools:
        return self.requests.asked == 0


@kernel(allocates=False)
def _rounds(
    pack: Handle,
    evaluate: Handle,
    record: Handle,
    unpack: Handle,
    step: Handle,
    counted: Ints,
    values: Floats,
    most: int,
) -> bool:
    """`advance` for up to `most` rounds. True if more are to come."""
    for _ in range(most):
        call(pack, ())
        if not counted[0]:
            return False
        call(evaluate, (counted[0], values))
        call(record, (counted[0],))
        call(unpack, ())
        call(step, ())
    return True


@helper
def upto(count: Any) -> Any:
    """`range`, but unsigned, which spares each index the test for a sign."""
    return range(np.uint64(count))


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
