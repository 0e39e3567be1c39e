"""`auto` on integers: a CMA-ES chooses them, and the real variables are then tuned for them."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.algorithm import Auto, AutoParameters
from hpcsel.optimizers.auto.members import UNLIMITED, UnitBox, WithMembers
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.repeats import Memory
from hpcsel.optimizers.scripted import Script, points_of
from hpcsel.optimizers.searches import Start

_CHAMPION_SHARE = 0.3  # of what the turn before has spent
_TUNED_NEIGHBOURS = 6
_LONGEST_TUNING = 30  # evaluations per real variable
_MOST_FOR_TRUST_REGION = 10
_ONLY_RUN = np.zeros(1, dtype=np.int64)


class Found(NamedTuple):
    value: float
    x: Floats  # in the unit box


class MixedSearch(WithMembers):
    model = AutoParameters
    integers: Any

    def script(self, start: Start) -> Script[None]:
        self._memory = memory = Memory(self.integers, int(self.seeds[0]))
        self._real = np.flatnonzero(~self.integers.integer)
        self._champion: tuple[bytes, Driver] | None = None
        x = self.first_point(start)
        yield from self._evaluate(x[None])
        for turn in itertools.count():
            began = len(memory.known)
            found = yield from self._evolve(turn, x)
            found = yield from self._tune(found, 0.02)
            if found.value <= memory.best_value or self.generator.random() < 0.3:
                yield from self._climb(found)
            if spent := len(memory.known) - began:
                yield from self._tune_champion(_CHAMPION_SHARE * spent)
            else:  # little of the space is left
                yield from memory.wander(20 * self.usual_size)

    def _evaluate(self, unit: Floats) -> Script[Floats]:
        return self._memory.recall(self.from_unit_box(unit))

    def _in_unit_box(self, points: Floats) -> Floats:
        return np.clip((points - self.box[0]) / (self.box[1] - self.box[0]), 0, 1)

    def _on_steps(self, unit: Floats) -> Floats:
        """With each integer in the middle of its share of the range."""
        exact = self.integers.to_search(self.integers.from_search(self.from_unit_box(unit)))
        return np.where(self.integers.integer, self._in_unit_box(exact), unit)

    def _evolve(self, turn: int, first: Floats) -> Script[Found]:
        """Searches take turns: with a model or without, and anywhere or near the best point."""
        chance, best = self.generator.random, self._in_unit_box(self._memory.best_point)
        start, growth = Start(step=0.25) if turn else Start(first, 0.2), 1.25
        if turn % 3 == 1:
            growth = 2 * 4 ** chance()
        elif turn % 3 == 2:
            start, growth = Start(best, 0.2 * 0.2 ** chance()), 1 + 2 * chance()
        cma = self.begin_cma(start, int(growth * self.usual_size), screened=turn % 2 == 0)
        found, count, changed_at = Found(math.inf, best), 0, 0
        patience = 6 * growth * (self.usual_size + self.dim)
        while (batch := cma.ask()) and count - changed_at < max(patience, changed_at / 2):
            unit = self._on_steps(points_of(batch))
            batch.values[: batch.count] = values = yield from self._evaluate(unit)
            count += batch.count
            if values[row := values.argmin()] < found.value:
                if (unit[row] != found.x)[self.integers.integer].any():
                    changed_at = count
                found = Found(values[row], unit[row])
            if hasattr(cma, "models"):  # which should fit the function, and not its steps
                cma.requests.points[0, : batch.count] = unit
            self.keep_stepping(cma, found.x)
            cma.tell()
        return found

    def _with_reals(self, x: Floats, batch: Any, found: Found) -> Script[Found]:
        """Evaluate a batch of the real variables, with the integers of `x`."""
        unit = np.tile(x, (batch.count, 1))
        unit[:, self._real] = points_of(batch)
        batch.values[: batch.count] = values = yield from self._evaluate(unit)
        row = values.argmin()
        return Found(values[row], unit[row]) if values[row] < found.value else found

    def _tune(self, found: Found, step: float) -> Script[Found]:
        """A local search of the real variables, which ends early if it lags without hope."""
        if not (dim := len(self._real)) or found.value == math.inf:
            return found
        local = self.member("trust-region" if dim <= _MOST_FOR_TRUST_REGION else "BFGS", dim)
        x = found.x[self._real]
        local.start(_ONLY_RUN, _ONLY_RUN, Start(x, step, None, x[None], np.array([found.value])))
        count, window, before = 0, 3 * dim + 3, found.value
        while count < _LONGEST_TUNING * (dim + 1) and (batch := local.ask()):
            found, count = (yield from self._with_reals(found.x, batch, found)), count + batch.count
            local.tell()
            if count >= window:
                if before - found.value < 0.1 * (found.value - self._memory.best_value):
                    break
                window, before = count + 3 * dim + 3, found.value
        return found

    def _climb(self, found: Found) -> Script[None]:
        """Go on to better neighbours. One may be better only once its real variables are tuned."""
        while True:
            unit = self._in_unit_box(self._memory.neighbours(self.from_unit_box(found.x)))
            values, best = (yield from self._evaluate(unit)), found
            for row in values.argsort(kind="stable")[:_TUNED_NEIGHBOURS]:
                best = yield from self._tune(Found(values[row], unit[row]), 0.05)
                if best.value < found.value:
                    break
            if not best.value < found.value:
                return
            found = best

    def _tune_champion(self, evaluations: float) -> Script[None]:
        """The best integers keep a whole `auto` of their own for the real variables."""
        if not len(self._real):
            return
        best = Found(self._memory.best_value, self._in_unit_box(self._memory.best_point))
        key = self.integers.from_search(self._memory.best_point)[self.integers.integer].tobytes()
        if not self._champion or self._champion[0] != key:
            driver = Driver(UnitBox(len(self._real)), self.new_seeds(), UNLIMITED)
            parameters = AutoParameters(workers=self.parameters.workers)
            self._champion = key, driver.begin(Auto, parameters, Start(best.x[self._real]))
        driver, count, end = self._champion[1], 0, evaluations
        while count < end and (batch := driver.ask()):
            found, count = (yield from self._with_reals(best.x, batch, best)), count + batch.count
            driver.tell()
            if found.value < best.value:
                best, end = found, count + evaluations
