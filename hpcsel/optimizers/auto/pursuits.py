"""How one search is followed: in slices, and only as long as there is hope for it."""

import math
from abc import ABC, abstractmethod

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.course import Course, Steps
from hpcsel.optimizers.auto.log import PHASE, RUN, recent_median
from hpcsel.optimizers.parameters import MAX_POPULATION
from hpcsel.optimizers.searches import Start

BFGS, TRUST_REGION, STEP, CMA = "BFGS", "trust-region", "Brent-STEP", "lq-CMA-ES"
LOCAL = "local"
MOST_FOR_MODELS = 30  # variables; beyond them, a quadratic model costs milliseconds per point
_MOST_FOR_COVARIANCE = 100
_MOST_SCREENED = 256  # members; a larger population gains little from a model
_HOPELESS = 0.03  # what a search may still gain, as a share of what it lacks to the best
_SAME_BASIN = 0.01  # the distance to the best point, in first steps
_LONGEST_LAG = 80  # evaluations per variable


class Pursuit(ABC):
    """A search. While it leads, it pauses after each slice, so that others can be tried."""

    place: str  # where it waits; a later search of its kind takes that place
    _slice: int  # evaluations per variable
    window: float  # the evaluations between two looks at it

    def __init__(self, course: Course, algorithm: str, start: Start) -> None:
        self._course, self.algorithm = course, algorithm
        self._first_step = self.step = start.step or 1.0
        self.evaluations, self.value, self.x = 0, math.inf, course.best_point()
        self.waits = self._has_led = False
        self.covariance: Floats | None = None  # known once it has led

    def go_on(self) -> Steps:
        course, began, was_waiting = self._course, self.evaluations, self.waits
        if was_waiting:
            course.resume(self.place)
        shortest = max(self._slice * course.dim * self._stretch(), 4 * self.window, 1.5 * began)
        self.waits = False
        while course.goes_on and not self.waits:
            spent, before = course.spent, course.phase_value
            course.allow(self.window)
            yield
            self.evaluations += course.spent - spent
            level, prospect = self.level_and_prospect(before)
            if self._is_hopeless(prospect) or self._has_stalled(level, prospect):
                break
            leads = course.phase_value <= course.best_value < math.inf
            may_wait = course.goes_on and (leads or was_waiting)
            self.waits = may_wait and self._has_had(began + shortest)
        self.value, self.x = course.phase_value, course.best_point(PHASE)
        if self.value <= course.best_value < math.inf:
            self._has_led = True
            self._note_shape()
        if self.waits:
            course.set_aside(self.place)

    def _has_had(self, evaluations: float) -> bool:
        return self.evaluations >= evaluations

    def _stretch(self) -> float:
        """How many more points a search spends on its way when workers evaluate them."""
        return math.sqrt(min(self._course.workers, 16))

    def _is_hopeless(self, prospect: float) -> bool:
        """Whether it lags and has little more to gain, or is about to find the best again."""
        course = self._course
        if not 0 < (lack := course.phase_value - course.best_value) < math.inf:
            return False
        if self._has_led:  # so the best point may well be near
            return prospect < _HOPELESS * lack
        offset = course.log.best_points[PHASE] - course.log.best_points[RUN]
        return prospect < _HOPELESS * lack or abs(offset).max() < _SAME_BASIN * self._first_step

    @abstractmethod
    def level_and_prospect(self, before: float) -> tuple[float, float]:
        """A value that falls as it advances, and about how much more it may soon gain."""

    @abstractmethod
    def _has_stalled(self, level: float, prospect: float) -> bool: ...

    @abstractmethod
    def _note_shape(self) -> None:
        """Set `step` and `covariance`."""


class Descent(Pursuit):
    """A local search. If it `tests_smoothness`, it pauses as soon as its model fits badly."""

    place = LOCAL

    def __init__(
        self, course: Course, algorithm: str, start: Start, tests_smoothness: bool = False
    ) -> None:
        super().__init__(course, algorithm, start)
        course.begin(algorithm, start)
        self._tests_smoothness = tests_smoothness
        self._idle, self._patience = 0, 1  # in windows without a gain
        self._slice = 60 if algorithm in (BFGS, TRUST_REGION) else 150
        per_variable = {BFGS: 3, TRUST_REGION: 3, STEP: 10}.get(algorithm, 6)
        self.window = (per_variable * course.dim + 6) * self._stretch()

    def level_and_prospect(self, before: float) -> tuple[float, float]:
        return self._course.phase_value, before - self._course.phase_value

    def _is_hopeless(self, prospect: float) -> bool:
        # Shor's steps cross the valleys, and so do not gain each time.
        is_regular = self.algorithm in (BFGS, TRUST_REGION) or prospect > 0 or self._idle > 1
        return is_regular and super()._is_hopeless(prospect)

    def _has_stalled(self, level: float, prospect: float) -> bool:
        course, self._idle = self._course, 0 if prospect > 0 else self._idle + 1
        if prospect > 0 and self.algorithm == STEP:  # the variables may well be separable
            self._patience = 4
        if self._idle > self._patience and self.algorithm != TRUST_REGION:
            return True
        longest = _LONGEST_LAG * course.dim * self._stretch()
        return level > course.best_value and self.evaluations > longest

    def _has_had(self, evaluations: float) -> bool:
        if not self._tests_smoothness:
            return super()._has_had(evaluations)
        misfit = self._course.member.status["misfit"][0]
        is_rough = misfit > 0.5 and self.evaluations >= self.window * min(self._stretch(), 2)
        self._tests_smoothness = not is_rough and self.evaluations < evaluations
        return not self._tests_smoothness

    def _note_shape(self) -> None:
        member = self._course.member
        self.step = float(member.status["step"][0])
        if self._course.dim <= MOST_FOR_MODELS:
            self.covariance = _usable(member.learnt(0).covariance)


class Evolution(Pursuit):
    """A CMA-ES with `growth` times the usual population."""

    place, _slice = CMA, 30

    def __init__(self, course: Course, start: Start, growth: float) -> None:
        super().__init__(course, CMA, start)
        dim = course.dim
        size = course.in_whole_rounds(int(growth * max(6, 4 + int(3 * math.log(dim)))))
        size = min(size, MAX_POPULATION)
        name = CMA if dim <= MOST_FOR_MODELS and size <= _MOST_SCREENED else "IPOP-CMA-ES"
        course.begin(name, start, size, diagonal=dim > _MOST_FOR_COVARIANCE)
        self.window, self._least, self._least_at = max(3 * dim + 6, 2 * size), math.inf, 0

    def level_and_prospect(self, before: float) -> tuple[float, float]:
        median = recent_median(self._course.log, int(self.window))
        return median, median - self._course.phase_value

    def _has_stalled(self, level: float, prospect: float) -> bool:
        if level < self._least:
            self._least, self._least_at = level, self.evaluations
        patience = max(self.window * (10 + self._course.dim), self._least_at / 4)
        return self.evaluations - self._least_at > patience

    def _note_shape(self) -> None:
        if self._course.dim <= _MOST_FOR_COVARIANCE:
            search = self._course.member.snapshot()
            self.step, self.covariance = search.step, _usable(search.covariance)


def _usable(covariance: Floats) -> Floats | None:
    return covariance if np.isfinite(covariance).all() and covariance.diagonal().all() else None
