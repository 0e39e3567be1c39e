"""What runs next: a fixed opening, and then moves that share the budget in set proportions."""

import math

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.course import R_ALGORITHM, Course, Steps
from hpcsel.optimizers.auto.moves import FIRST_STEP, MOVES, SHARES, Move, Origin, begin
from hpcsel.optimizers.auto.pursuits import (
    BFGS,
    CMA,
    LOCAL,
    MOST_FOR_MODELS,
    STEP,
    TRUST_REGION,
    Descent,
    Evolution,
    Pursuit,
)
from hpcsel.optimizers.searches import Start

_ALL = 10_000  # points of the log
_CHALLENGE_AFTER = 60  # evaluations per variable, which suffice for most smooth functions
_RESUME, _RESUME_LOCAL = (MOVES.index(Move(place, Origin.PAUSE)) for place in (CMA, LOCAL))
_CHALLENGE = MOVES.index(Move(R_ALGORITHM, Origin.BEST))
# How much of a move's failures still counts once there is a new best point.
_KEPT = np.array([0.7 * (move.origin in (Origin.ANYWHERE, Origin.NEAR)) for move in MOVES])


class Schedule:
    leader: Pursuit  # the search that found the best point

    def __init__(self, course: Course) -> None:
        self.course, self.best = course, math.inf
        self.tries, self.failures, self.spent = np.zeros((3, len(MOVES)))
        self.waiting: dict[str, Pursuit] = {}
        self._challenged: Pursuit | None = None

    def opening(self, start: Start) -> Steps:
        """A small sample, a local search from its best point, and a CMA-ES that looks wider."""
        course, dim, is_alone = self.course, self.course.dim, self.course.workers == 1
        points = course.generator.random((course.in_whole_rounds(min(dim, 20) + 1), dim))
        points[-1 if start.x is None else 0] = 0.5 if start.x is None else start.x
        yield from course.sample(points)
        start = course.warm(_ALL, Start(step=FIRST_STEP * (1 + 0.5 * course.generator.random())))
        has_model = dim <= (7 if is_alone else 3)  # beyond, gradients are quicker
        self.leader = first = Descent(course, TRUST_REGION if has_model else BFGS, start, has_model)
        yield from self.follow(first)
        if dim <= MOST_FOR_MODELS:
            start = course.warm(_ALL if first.waits and has_model else 0, Start(step=0.15))
            yield from self.follow(Evolution(course, start, 1.25 if is_alone else 1))

    def next_move(self) -> Steps:
        course = self.course
        if course.best_value < self.best:  # the user has told it a better point
            return self.follow(Descent(course, BFGS, course.warm(0, Start(step=0.01))))
        move = MOVES[index := self.choose()]
        if move.origin is Origin.PAUSE:
            return self.follow(self.waiting.pop(move.algorithm), index)
        return self.follow(begin(course, move, int(self.tries[index]), self.leader), index)

    def follow(self, pursuit: Pursuit, index: int | None = None) -> Steps:
        """A search, or a slice of one. It is that move, or part of the opening."""
        before = pursuit.evaluations
        yield from pursuit.go_on()
        if has_won := pursuit.value < self.best - 1e-12 * abs(pursuit.value):  # not just rounding
            self.leader = pursuit
            self.failures *= _KEPT
        self.best = min(self.best, pursuit.value)
        if index is not None:
            self.tries[index] += 1
            self.failures[index] += not has_won
            self.spent[index] += pursuit.evaluations - before
        if pursuit.waits:
            if displaced := self.waiting.get(pursuit.place):
                displaced.waits = False
            self.waiting[pursuit.place] = pursuit

    def choose(self) -> int:
        """A CMA-ES runs to its end. If that is slow in coming, the r-algorithm tries it once."""
        leader, dim = self.leader, self.course.dim
        if leader.algorithm == R_ALGORITHM and leader.waits and leader.evaluations < 500 * dim:
            return _RESUME_LOCAL
        if not (search := self.waiting.get(CMA)):
            return self.furthest_behind(self._shares())
        is_slow = search.evaluations > _CHALLENGE_AFTER * dim
        if is_slow and search is leader and search is not self._challenged:
            self._challenged = search
            return _CHALLENGE
        return _RESUME

    def furthest_behind(self, shares: Floats) -> int:
        """The move that has had the least of its share of the budget."""
        claims = shares / (self.spent + 20 * self.course.dim)
        return int(np.where([*map(self.is_possible, range(len(MOVES)))], claims, -1).argmax())

    def _shares(self) -> Floats:
        shares = SHARES.copy()
        if self.course.dim > MOST_FOR_MODELS:  # a new start would lose too much that was learnt
            shares[_RESUME_LOCAL] = 0.5 * shares.sum()
        return shares

    def is_possible(self, index: int) -> bool:
        algorithm, origin, _ = MOVES[index]
        if origin is Origin.PAUSE:
            return self.waiting.get(algorithm) is self.leader
        if origin is Origin.BEST and self.failures[index] > 1:
            return False
        if algorithm == TRUST_REGION:
            return self.course.dim <= MOST_FOR_MODELS
        return algorithm != STEP or self.course.workers == 1  # it has one point at a time
