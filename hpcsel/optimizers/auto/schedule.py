"""What runs next."""

import math

from hpcsel.optimizers.auto.course import Course, Steps
from hpcsel.optimizers.auto.log import RUN
from hpcsel.optimizers.searches import Start


class Schedule:
    def __init__(self, course: Course) -> None:
        self._course, self._moves, self._settled = course, 0, math.inf

    def opening(self, start: Start) -> Steps:
        course = self._course
        points = course.generator.random((course.dim + 1 if course.dim < 50 else 1, course.dim))
        points[-1 if start.x is None else 0] = 0.5 if start.x is None else start.x
        yield from course.sample(points)
        step = 0.15 + 0.1 * course.generator.random()
        yield from self._descend(course.warm(RUN, 1000, Start(step=step)))

    def next_move(self) -> Steps:
        course = self._course
        if course.best_value < self._settled:
            warm = course.warm(RUN, 1000, Start(step=0.01))
            yield from self._descend(warm)
            yield from self._evolve(course.warm(RUN, 1000, Start(step=0.01)), 0)
            self._settled = course.best_value
            return
        self._moves += 1
        if self._moves % 2:
            yield from self._evolve(Start(step=0.2), self._moves // 2)
        else:
            yield from self._descend(Start(step=0.2))

    def _descend(self, start: Start) -> Steps:
        self._course.begin("BFGS", start)
        yield from self._follow(100 * self._course.dim)

    def _evolve(self, start: Start, doublings: int) -> Steps:
        course = self._course
        size = max(6, 4 + int(3 * math.log(course.dim))) << min(doublings, 8)
        course.begin("lq-CMA-ES", start, max(size, course.workers), course.dim > 50)
        yield from self._follow(math.inf)

    def _follow(self, longest: float) -> Steps:
        course = self._course
        end = course.spent + longest
        while course.goes_on and course.spent < end:
            course.allow(10 * course.dim)
            yield
