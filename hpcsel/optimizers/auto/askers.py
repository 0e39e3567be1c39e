"""Runs whose points are evaluated elsewhere, and come back in any order.

The first run is the search. While it waits for values, further runs keep idle workers busy.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.algorithm import Auto
from hpcsel.optimizers.base import CompiledOptimizer, run_seeds
from hpcsel.optimizers.driver import COLD, Driver
from hpcsel.optimizers.searches import Start
from hpcsel.problems.base import BoxProblem


@dataclass
class Phase:
    algorithm: str
    start: int = 0  # the number of its first point, once that has been handed out
    evaluations: int = 0
    best: float = math.inf  # its own, to minimise


class Asker:
    """One run, and its current request."""

    phase: Phase

    def __init__(self, name: str, driver: Driver, phases: list[Phase]) -> None:
        self._name, self.driver, self._phases = name, driver, phases
        self.auto = driver.searches if isinstance(driver.searches, Auto) else None
        self._phase_key: tuple[int, str] | None = None
        self._request()

    def _request(self) -> None:
        self._batch: Any = self.driver.ask()
        self.taken = self._missing = self.count = self._batch.count if self._batch else 0
        if not self._batch:
            return
        self.taken, columns = 0, self._batch.columns
        self.points = self.driver.problem.restore(columns[:, : self.count].T.copy())
        if (key := self.auto.course.phase if self.auto else (0, self._name)) != self._phase_key:
            self._phase_key, self.phase = key, Phase(key[1])
            self._phases.append(self.phase)

    def receive(self, row: int, value: float) -> None:
        self._batch.values[row], phase = value, self.phase
        phase.evaluations += 1
        if value < phase.best:
            phase.best = value
        self._missing -= 1
        if not self._missing:
            self.driver.tell()
            self._request()


class Askers:
    def __init__(
        self,
        box: BoxProblem,
        optimizer: CompiledOptimizer,
        budget: int,
        seed: int,
        x0: Floats | None,
    ) -> None:
        optimizer.check(box.dim, budget)
        self._box, self._optimizer, self._budget, self._seed = box, optimizer, budget, seed
        self._first_start = Start(x0)
        self._askers: list[Asker] = []
        self.phases: list[Phase] = []

    @property
    def have_ended(self) -> bool:
        """Whether the first run has ended by itself, as an algorithm without restarts may."""
        return bool(self._askers) and not self._askers[0].count

    def offer(self, points: Floats, values: Floats) -> None:
        """Evaluated points: any algorithm starts from them, and `auto` also takes them later."""
        if not self._askers:
            self._first_start = self._first_start._replace(points=points, values=values)
        elif (first := self._askers[0]).auto:
            first.auto.offer(first.driver.in_unit_box(Start(points=points, values=values)))

    def take(self, wanted: int | None, most: int, workers: int) -> list[tuple[Asker, range]]:
        """Rows of the runs' requests: `wanted` in all, or else the rest of one request."""
        taken, left, index = [], most if wanted is None else min(wanted, most), 0
        if self._askers and self._askers[0].auto:
            self._askers[0].auto.course.workers = workers
        while left > 0 and not self.have_ended:
            if index == len(self._askers):
                if index and (self._box.lower == self._box.upper).all():
                    break
                self._askers.append(self._new_asker(index, workers))
            asker, index = self._askers[index], index + 1
            if count := min(left, asker.count - asker.taken):
                taken.append((asker, range(asker.taken, asker.taken + count)))
                asker.taken += count
                left = 0 if wanted is None else left - count
        return taken

    def _new_asker(self, index: int, workers: int) -> Asker:
        optimizer, start = self._optimizer, COLD if index else self._first_start
        seeds = run_seeds(self._seed, self._box, optimizer, index, 1)
        parameters = optimizer.checked
        if optimizer.algorithm is Auto:
            parameters = parameters.model_copy(update={"workers": 1 if index else workers})
            if index:  # the first run has tried the centre
                lower, upper = self._box.lower, self._box.upper
                start = Start(np.random.default_rng(seeds).uniform(lower, upper).clip(lower, upper))
        driver = Driver(self._box, seeds, self._budget)
        asker = Asker(
            optimizer.name, driver.begin(optimizer.algorithm, parameters, start), self.phases
        )
        if start.x is not None and np.allclose(asker.points[0], start.x, rtol=1e-9, atol=1e-300):
            asker.points[0] = start.x  # without the rounding of the way to the unit box and back
        return asker
