"""What a run has seen of its function, as numbers that do not depend on the function's units."""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.course import R_ALGORITHM, Course, Steps
from hpcsel.optimizers.auto.log import VALID, recent_median
from hpcsel.optimizers.auto.moves import MOVES, Move, Origin
from hpcsel.optimizers.auto.pursuits import CMA, LOCAL, STEP, TRUST_REGION, Pursuit
from hpcsel.optimizers.auto.schedule import Schedule

_REMEMBERED = 16  # searches that have ended
_IS_CMA = np.array([move.algorithm == CMA for move in MOVES])
# While a CMA-ES leads, it goes on unless one of the others is to try to get there sooner.
_CHALLENGERS = Move(R_ALGORITHM, Origin.BEST), Move(TRUST_REGION, Origin.BEST)


class Slice(NamedTuple):
    has_converged: bool
    gain: float  # in its second half
    pace: float  # the decades per 20 D evaluations by which its gains fell


class Observing(Schedule):
    """A schedule that keeps what a policy needs. A subclass chooses the moves."""

    def __init__(self, course: Course) -> None:
        super().__init__(course)
        self.wins, self._last_values = np.zeros(len(MOVES)), np.full(len(MOVES), math.inf)
        self.misfit = self._screening = 0.5
        self._led_at, self._last_gain, self._shape = 0, math.inf, [0.0, 0.0]
        self._ends: list[Pursuit] = []
        self._slices: dict[Pursuit, Slice] = {}

    def follow(self, pursuit: Pursuit, index: int | None = None) -> Steps:
        course, best, before, levels = self.course, self.best, pursuit.evaluations, []
        if is_first := not self._slices:
            self._typical_value = recent_median(course.log, course.spent)
        for _ in super().follow(pursuit, index):
            yield
            levels.append(pursuit.level_and_prospect(math.inf)[0])
        if is_first and pursuit.algorithm == TRUST_REGION:
            self.misfit = course.member.status["misfit"][0]
        stretches = (pursuit.evaluations - before) / (40 * course.dim)
        self._slices[pursuit] = Slice(not course.goes_on, *_gain_and_pace(levels, stretches))
        if has_won := pursuit.value < best - 1e-12 * abs(pursuit.value):
            self._led_at, self._last_gain = course.spent, best - pursuit.value
            self._shape = _shape(pursuit.covariance)
            if pursuit.algorithm == CMA:
                search = course.member.snapshot()
                self._screening = pursuit.evaluations / (search.pop_size * search.generations)
        if index is not None:
            self.wins[index] += has_won
            self._last_values[index] = pursuit.value
        is_polish = index is not None and MOVES[index].origin is Origin.BEST
        if not pursuit.waits and (has_won or not is_polish):
            self._ends = [*self._ends[1 - _REMEMBERED :], pursuit]

    def is_possible(self, index: int) -> bool:
        if (move := MOVES[index]).origin is Origin.PAUSE:
            return move.algorithm in self.waiting
        is_barred = self.waiting.get(CMA) is self.leader and move not in _CHALLENGERS
        return not is_barred and super().is_possible(index)

    def promises(self, weights: Floats) -> Floats:
        """The logarithm of each move's predicted gain per evaluation."""
        return weights[:, 0] + (weights[:, 1:] * self.features()).sum(axis=1)

    @np.errstate(all="ignore")  # values may be infinite, or overflow
    def features(self) -> Floats:
        """A row for each move: what is known of the run, and then of that move."""
        course, leader = self.course, self.leader
        dim, spent = course.dim, max(course.spent, 1)
        others = [end for end in self._ends if end is not leader]
        lacks = self._decades(np.array([end.value for end in others]) - self.best)
        offsets = np.reshape([end.x for end in others], (-1, dim)) - leader.x
        distances, typical_lack = abs(offsets).max(axis=1), lacks.mean() if others else -0.2
        of_run = [
            math.log(min(dim, 15) / 5),
            math.log(min(spent / dim, 4000) / 300),
            self._led_at / spent,
            course.log.counts[VALID] / spent - 1,
            self.misfit - 0.5,
            self._screening - 0.5,
            *(leader.algorithm == name for name in (CMA, R_ALGORITHM, STEP)),
            self._slices[leader].has_converged,
            leader.waits,
            math.log10(min(max(leader.step, 1e-12), 1)) / 4 + 1,
            *self._shape,
            np.count_nonzero((leader.x < 1e-6) | (leader.x > 1 - 1e-6)) / dim,
            self._decades(self._last_gain),
            typical_lack,
            lacks.min(initial=0),
            math.log1p(np.count_nonzero(distances < 0.003)),
            math.log1p(np.count_nonzero((distances > 0.003) & (distances < 0.1))),
            math.log1p(np.count_nonzero(distances > 0.1)),
            math.log1p(np.count_nonzero(lacks < -1.8)),
            math.log1p(min(self.wins[_IS_CMA].sum(), 10)),
            math.log1p(min(self.wins[~_IS_CMA].sum(), 10)),
            *self._of_waiting(CMA),
            *self._of_waiting(LOCAL),
        ]
        of_move = [
            np.log1p(np.minimum(self.tries, 30)),
            np.log1p(np.minimum(self.wins, 10)),
            np.log1p(np.minimum(self.failures, 30)),
            np.sqrt(self.spent / spent),
            np.where(self.tries, self._decades(self._last_values - self.best) - typical_lack, 0),
        ]
        return np.column_stack([np.tile(of_run, (len(MOVES), 1)), *of_move])

    def _of_waiting(self, place: str) -> list[float | Floats]:
        if not (pursuit := self.waiting.get(place)):
            return [0.0] * 7
        lack, (_, gain, pace) = pursuit.value - self.best, self._slices[pursuit]
        return [
            1.0,
            lack > 0,
            lack > gain,
            gain == 0,
            self._decades(gain) + 1,
            min(max(pace, -1), 4) / 2,
            math.log(min(pursuit.evaluations / self.course.dim, 1000) / 30) / 2,
        ]

    def _decades(self, differences: Floats | float) -> Floats:
        """From -2 for 1e-10 of the way down from the first sample, to 0 for all of it."""
        shares = np.divide(differences, self._typical_value - self.best)
        return np.log10(np.fmax(np.fmin(shares, 1), 1e-10)) / 5


def _shape(covariance: Floats | None) -> list[float]:
    """How uneven the variables' scales are, and how much they are correlated."""
    if covariance is None or (dim := len(covariance)) == 1:
        return [0.0, 0.0]
    deviations = np.sqrt(covariance.diagonal())
    correlations = abs(covariance / deviations / deviations[:, None])
    unevenness = min(math.log10(deviations.max() / deviations.min()), 4) / 2
    return [unevenness, (correlations.sum() - dim) / (dim * dim - dim)]


def _gain_and_pace(levels: list[float], stretches: float) -> tuple[float, float]:
    middle = levels[(len(levels) - 1) // 2] if levels else math.inf
    early, late = (levels[0] - middle, middle - levels[-1]) if levels else (0.0, 0.0)
    if not (0 < early < math.inf and 0 < late < math.inf):
        return late if late > 0 else 0.0, 0.0
    return late, (math.log10(early) - math.log10(late)) / stretches
