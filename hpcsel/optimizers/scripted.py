"""One run whose course is a Python generator: it yields points, and is sent their values."""

from abc import abstractmethod
from collections.abc import Generator
from typing import Any, TypeVar

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.optimizers.searches import Batch, Searches, Start

_Outcome = TypeVar("_Outcome")
# Points are rows in the problem's box. Values are to minimise, and +inf if invalid.
Script = Generator[Floats, Floats, _Outcome]


def points_of(batch: Batch) -> Floats:
    return batch.columns[:, : batch.count].T


def values_of(batch: Batch) -> Floats:
    values = batch.values[: batch.count]
    return np.where(np.isfinite(values), values, np.inf)


class Scripted(Searches):
    """The run ends with its script, or else the script is dropped at the budget."""

    numbers_at_once = 1

    @abstractmethod
    def script(self, start: Start) -> Script[None]: ...

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        self._script = self.script(start)
        self._go_on(None)

    def _go_on(self, values: Any) -> None:
        try:
            self._points = self._script.send(values)
        except StopIteration:
            self.left[0] = 0

    def ask(self) -> Batch | None:
        if not self.left[0]:
            return None
        count = min(len(self._points), int(self.left[0]))
        self.left[0] -= count
        self._batch = Batch(self.problem, count)
        self._batch.columns[:, :count] = self._points[:count].T
        return self._batch

    def tell(self) -> Batch:
        if self.left[0]:
            self._go_on(values_of(self._batch))
        return self._batch

    def ended(self) -> Bools:
        return self.left[:1] == 0
