"""`auto` on noise: a CMA-ES whose population grows whenever noise hides its progress.

It goes by ranks, so outliers do not mislead it. Its answer is the centre of its search, averaged
over generations, which is usually better than any point that it has evaluated.
"""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.algorithm import AutoParameters
from hpcsel.optimizers.auto.members import WithMembers
from hpcsel.optimizers.scripted import Script, points_of
from hpcsel.optimizers.searches import Batch, Start
from hpcsel.optimizers.single.cmaes.restarted.state import GENERATION

_FIRST_STEP = 0.2
_WIDENING = 3.5  # of the step when the population doubles, since noise lets it shrink too soon
_DUEL = 11  # evaluations of each of two answers


def _lead(newer: Floats, older: Floats) -> float:
    """By how many standard deviations the newer values rank lower (Mann and Whitney, 1947)."""
    older, pairs = np.sort(older), len(newer) * len(older)
    losses = (older.searchsorted(newer, "left") + older.searchsorted(newer, "right")).sum() / 2
    return (pairs / 2 - losses) / math.sqrt(pairs * (len(newer) + len(older) + 1) / 12)


class NoisySearch(WithMembers):
    model = AutoParameters
    answer: Floats | None = None  # in the problem's box

    def tell(self) -> Batch:
        batch: Any = super().tell()
        batch.answer = self.answer
        return batch

    def script(self, start: Start) -> Script[None]:
        x = self.first_point(start)
        if start.x is not None:
            yield self.from_unit_box(x[None])
        # The values of this many generations are compared with those of the next as many.
        self._window = int(1.5 * (5 + self.dim))
        self._rival: Floats | None = None  # the answer of the searches that have ended
        growth = min(max(self.budget / (100 * self.dim), 1), 2)
        start, size = Start(x, _FIRST_STEP), int(growth * self.usual_size)
        while True:
            self._candidate: Floats | None = None
            yield from self._search(start, size)
            yield from self._duel()
            start, size = Start(step=0.25), min(size + size // 2, self.budget)

    def _search(self, start: Start, size: int) -> Script[None]:
        """Until it converges, or until only a duel with the rival's answer can be afforded."""
        while (stuck := (yield from self._stage(start, size))) is not None:
            step = min(_WIDENING * stuck.step, _FIRST_STEP)
            if self._candidate is None:  # nothing was valid
                return
            start, size = Start(self._candidate, step, stuck.covariance), 2 * size

    def _stage(self, start: Start, size: int) -> Script[Any]:
        """One population size. Returns the search as it stands if a larger one should go on."""
        cma, window = self.begin_cma(start, size, screened=True), self._window
        means: list[Floats] = []
        generations: list[Floats] = []  # their values
        current: list[Floats] = []
        is_first, has_rival = self._candidate is None, self._rival is not None
        while batch := cma.ask():
            must_duel = has_rival and self._candidate is not None
            if must_duel and 2 * _DUEL < self.left[0] <= 2 * _DUEL + batch.count:
                return None
            unit, number = points_of(batch).copy(), cma.cma.numbers[0, GENERATION]
            batch.values[: batch.count] = values = yield self.from_unit_box(unit)
            current.append(values)
            self.keep_stepping(cma, unit[0])
            cma.tell()
            if cma.cma.numbers[0, GENERATION] == number:
                continue
            generations, current = [*generations[1 - 2 * window :], np.concatenate(current)], []
            search = cma.snapshot()
            means = [*means[1 - 2 * window :], search.mean]
            half = len(means) // 2
            lead = math.inf
            if half:
                lead = _lead(np.concatenate(generations[half:]), np.concatenate(generations[:half]))
            if (is_first or half >= 2) and np.isfinite(generations[-1]).mean() > 0.25:
                # A search that still advances has left its earlier means behind.
                averaged = 1 if lead > 4 else max(half // 2, 1) if lead > 2 else int(1.5 * half)
                self._candidate = np.mean(means[-max(averaged, 1) :], axis=0)
                if not has_rival:
                    self.answer = self.from_unit_box(self._candidate)
            can_grow = self.left[0] > 3 * window * size
            if half == window and lead < 1 and can_grow:
                return search
        return None

    def _duel(self) -> Script[None]:
        """The search's answer replaces the rival's if its fresh values rank lower."""
        if self._candidate is not None and self._rival is not None:
            both = np.array([self.from_unit_box(self._candidate), self._rival])
            values = yield np.repeat(both, _DUEL, axis=0)
            if _lead(values[:_DUEL], values[_DUEL:]) > 0:
                self.answer = both[0]
        self._rival = self.answer
