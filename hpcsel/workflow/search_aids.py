"""What a `Search` needs besides its runs: for integers the points it has seen, and for noise an
estimate of its answer. Values are to minimise, and +inf if invalid."""

import math
from collections import deque
from typing import Any, Self

import numpy as np

from hpcsel.core.types import Floats, Json
from hpcsel.optimizers.auto.askers import Asker, Askers, Phase
from hpcsel.optimizers.judging import final_samples, mean_and_error
from hpcsel.problems.user import Problem
from hpcsel.problems.variables import Variables

_MOST_FUTILE_ROUNDS = 20


class SeenPoints:
    """Each run avoids its own repeats. This also spares those of other runs and of told points."""

    def __init__(self, variables: Variables) -> None:
        self._variables, self._count = variables, variables.point_count
        self._values: dict[bytes, float] = {}
        self._waiting: dict[bytes, list[tuple[Asker, int]]] = {}  # for a point that is out

    @classmethod
    def of(cls, box: Problem) -> Self | None:
        has_repeats = box.variables and box.variables.has_integers and not box.noisy
        return cls(box.variables) if box.variables and has_repeats else None

    @property
    def is_complete(self) -> bool:
        return len(self._values) >= self._count

    def take_new(
        self, askers: Askers, wanted: int | None, most: int, workers: int
    ) -> list[tuple[Asker, int]]:
        """As `Askers.take`, by single rows. Near the end of a small space, it may find fewer."""
        new: list[tuple[Asker, int]] = []
        most = int(min(most, wanted or most, self._count - len(self._values) - len(self._waiting)))
        futile = 0
        while len(new) < most and futile < _MOST_FUTILE_ROUNDS and (wanted or not new):
            if not (taken := askers.take(wanted and most - len(new), most - len(new), workers)):
                break
            before = len(new)
            for asker, rows in taken:
                for row in rows:
                    asker.points[row] = self._variables.rounded(asker.points[row])
                    if (key := asker.points[row].tobytes()) in self._values:
                        _give(asker, row, self._values[key])
                    elif key in self._waiting:
                        self._waiting[key].append((asker, row))
                    else:
                        self._waiting[key] = []
                        new.append((asker, row))
            futile += len(new) == before and bool(self._waiting)
        return new

    def note(self, key: bytes, value: float) -> None:
        self._values[key] = value
        for asker, row in self._waiting.pop(key, []):
            _give(asker, row, value)


def _give(asker: Asker, row: int, value: float) -> None:
    asker.phase.evaluations -= 1  # it costs none
    asker.receive(row, value)


class FinalSamples:
    """The last evaluations of a noisy search. They repeat its answer, and do not choose it."""

    def __init__(self, budget: int) -> None:
        self.samples, self.phase = final_samples(budget), Phase("estimate")
        self.searcher: Asker | None = None  # the first run
        self.latest: deque[float] = deque(maxlen=self.samples)
        self.has_begun, self._taken = False, 0
        self._values: dict[int, float] = {}

    def answer(self) -> Floats | None:
        """None if the algorithm names no answer."""
        if self.has_begun:
            return self.points[0].copy()
        driver: Any = self.searcher and self.searcher.driver
        named = getattr(driver and driver.searches, "answer", None)
        return None if named is None else driver.problem.restore(named)

    def begin(self, answer: Floats) -> Phase:
        self.has_begun, self.points = True, np.tile(answer, (self.samples, 1))
        return self.phase

    def take(self, most: int) -> list[tuple[Self, int]]:
        first, self._taken = self._taken, min(self._taken + most, self.samples)
        return [(self, row) for row in range(first, self._taken)]

    def receive(self, row: int, value: float) -> None:
        self._values[row] = value
        self.phase.evaluations += 1

    @property
    def is_complete(self) -> bool:
        return len(self._values) == self.samples

    @property
    def value(self) -> float:
        """Until the answer has values of its own, the search's latest stand in."""
        return mean_and_error(sorted(self._values.values() or self.latest))[0]

    def accuracy(self) -> Json:
        values = sorted(self._values.values())  # so that the order of arrival changes no bit
        valid = sum(map(math.isfinite, values))
        return {"fun_error": mean_and_error(values)[1], "fun_samples": valid}
