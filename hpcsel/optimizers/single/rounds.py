"""Searches whose rounds are kernels. A round asks, evaluates, records and takes a step."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import call, kernel
from hpcsel.optimizers.binding import Handle, bound, handle
from hpcsel.optimizers.searches import Batch, Searches
from hpcsel.problems.interpreter import Interpreted

_RETURN_SECONDS = 0.02  # compiled rounds come back to Python about this often, to let Ctrl-C in


class KernelSearches(Searches):
    """A subclass sets `batch`, and the three parts of a round.

    If `step` is a `bound` kernel that returns nothing, as the other two must be, and the problem
    is compiled too, many rounds pass without a return to Python.
    """

    batch: Batch
    pack: Callable[[], object]  # writes the next points to `batch`, and their number to `counted`
    unpack: Callable[[], object]  # hands the batch's values to the searches
    step: Callable[[], object]  # learns from those values, and chooses the next points

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.counted = np.zeros(1, dtype=np.int64)
        self._work_at_once = 256
        self._compiled_for: Any = None

    def ask(self) -> Batch | None:
        self.pack()
        self.batch.count = count = self.counted.item()
        return self.batch if count else None

    def tell(self) -> Batch:
        batch = self.batch  # which `step` may replace
        self.unpack()
        self.step()
        return batch

    def advance(self, recorder: Any) -> None:
        if not (isinstance(self.problem, Interpreted) and recorder):
            return super().advance(recorder)
        while True:
            self._take_compiled_rounds(recorder)
            if not (batch := self.ask()):
                return
            batch.evaluate(self.problem)  # a round whose step needs Python
            recorder.add(self.tell())

    def _take_compiled_rounds(self, recorder: Any) -> None:
        if self._compiled_for != (self.step, self.batch):
            self._compiled_for, self._rounds = (self.step, self.batch), self._compiled(recorder)
        while self._rounds:
            started = time.monotonic()
            if not self._rounds(self._work_at_once):
                return
            factor = min(8.0, _RETURN_SECONDS / (time.monotonic() - started + 1e-9))
            self._work_at_once = math.ceil(factor * self._work_at_once)

    def _compiled(self, recorder: Any) -> Callable[[int], bool] | None:
        if not (step := handle(self.step)):
            return None
        problem, batch = self.problem, self.batch
        evaluate = bound(
            problem.interpreter, problem.program, batch.columns, then=(0, batch.values)
        )
        parts = map(handle, (self.pack, evaluate, recorder.adding(batch), self.unpack))
        return bound(_rounds, *parts, step, self.counted, batch.values, self.dim, then=(0,))


@kernel(allocates=False)
def _rounds(
    pack: Handle,
    evaluate: Handle,
    record: Handle,
    unpack: Handle,
    step: Handle,
    counted: Ints,
    values: Floats,
    dim: int,
    work: int,
) -> bool:
    """Take rounds until `work` is spent, and return True, or until there are no points.

    A round costs its points, whose number may change a thousandfold, and `dim` for its step.
    """
    while work > 0:
        call(pack, ())
        if not counted[0]:
            return False
        call(evaluate, (counted[0], values))
        call(record, (counted[0],))
        call(unpack, ())
        call(step, ())
        work -= counted[0] + dim
    return True
