"""`auto` as a compiled algorithm: it hands each call to the member that the schedule chose."""

from typing import Any, ClassVar

import numpy as np

from hpcsel.core.types import Bools, Ints, Seeds
from hpcsel.optimizers.auto.course import Course
from hpcsel.optimizers.auto.log import add_points
from hpcsel.optimizers.auto.schedule import Schedule
from hpcsel.optimizers.parameters import Count, RestartParameters
from hpcsel.optimizers.searches import Batch, Searches, Start


class AutoParameters(RestartParameters):
    workers: Count = 1  # how many points are evaluated at once; requests are sized for that


class Auto(Searches):
    """The opening is a run's first search, and each later move counts as a restart."""

    model = AutoParameters
    schedule_type: Any = Schedule
    numbers_at_once = 1  # runs go different ways, so each has a driver of its own
    variants: ClassVar = {  # which the driver runs in its place on such problems
        "integer": "hpcsel.optimizers.auto.mixed:MixedSearch",
        "noisy": "hpcsel.optimizers.auto.noisy:NoisySearch",
    }

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.course = Course(problem, seeds, left, parameters.workers)
        self.schedule, self._has_ended = self.schedule_type(self.course), False

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return 4096 * dim

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        self.offer(start)
        self._steps = self.schedule.next_move() if restarts[0] else self.schedule.opening(start)
        self._has_ended = False
        self.go_on()

    def offer(self, known: Start) -> None:
        """Take in points of the unit box that were evaluated elsewhere."""
        points, values = known.best_known(len(self.course.log.values))
        if (valid := np.flatnonzero(values < np.inf)[::-1]).size:  # the best are the last to leave
            add_points(self.course.log, points[valid], values[valid])

    def go_on(self) -> bool:
        self._has_ended = not self.left[0] or next(self._steps, True) is not None
        return not self._has_ended

    def ask(self) -> Batch | None:
        while not (batch := self.course.member.ask()):
            if not self.go_on():
                return None
        return batch

    def tell(self) -> Batch:
        return self.course.member.tell()

    def advance(self, recorder: Any) -> None:
        self.course.member.advance(recorder)
        while self.go_on():
            self.course.member.advance(recorder)

    def ended(self) -> Bools:
        return np.array([self._has_ended])
