"""The moves that a schedule chooses from: an algorithm, and where its search begins."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from hpcsel.optimizers.auto.course import R_ALGORITHM, Course
from hpcsel.optimizers.auto.pursuits import (
    BFGS,
    CMA,
    LOCAL,
    STEP,
    TRUST_REGION,
    Descent,
    Evolution,
    Pursuit,
)
from hpcsel.optimizers.searches import Start

FIRST_STEP = 0.2  # as a share of each range


class Origin(Enum):
    PAUSE = auto()  # a search that waits goes on
    ANYWHERE = auto()
    NEAR = auto()  # the best point, at a random scale
    BEST = auto()  # with the step and the shape of the search that found it


class Move(NamedTuple):
    algorithm: str  # or the place of a search that waits
    origin: Origin
    grows: bool = False  # whether its population doubles each time


_SHARES = {  # of the budget, in proportion
    Move(CMA, Origin.PAUSE): 0,  # it needs none, since it always goes on
    Move(LOCAL, Origin.PAUSE): 1,
    Move(CMA, Origin.ANYWHERE): 0.8,
    Move(CMA, Origin.ANYWHERE, grows=True): 1.5,
    Move(CMA, Origin.NEAR): 0.8,
    Move(CMA, Origin.NEAR, grows=True): 1.2,
    Move(CMA, Origin.BEST): 0.3,
    Move(BFGS, Origin.ANYWHERE): 1.5,
    Move(BFGS, Origin.NEAR): 0.5,
    Move(BFGS, Origin.BEST): 0.4,
    Move(TRUST_REGION, Origin.ANYWHERE): 1.2,
    Move(TRUST_REGION, Origin.BEST): 0.15,
    Move(R_ALGORITHM, Origin.BEST): 0.4,
    Move(STEP, Origin.BEST): 1.7,
}
MOVES, SHARES = tuple(_SHARES), np.array([*_SHARES.values()], dtype=np.float64)


def begin(course: Course, move: Move, tries: int, leader: Pursuit) -> Pursuit:
    """`tries` is how often the move was made before, and `leader` has found the best point."""
    chance, dim = course.generator.random, course.dim
    growth = 3 * 2 ** min(tries, 8) if move.grows else 1 + chance()
    if move.origin is Origin.ANYWHERE or course.best_value == math.inf:
        start = Start(0.3 + 0.4 * chance(dim), 0.25) if move.grows else Start(step=FIRST_STEP)
    elif move.origin is Origin.NEAR:
        step = 0.1 * (0.2 if move.grows else 0.03) ** chance()
        x = course.best_point() + step * (3 * chance(dim) - 1.5)
        start = Start(1 - abs(1 - abs(x)), step)  # mirrored at the bounds
    elif move.algorithm == STEP:
        start = course.warm(0, Start(step=FIRST_STEP))
    elif move.algorithm == R_ALGORITHM and not (leader.waits and leader.algorithm == CMA):
        start = course.warm(0, Start(step=0.1 * 0.03 ** chance()))
    else:
        step = leader.step * 3 if leader.waits else max(leader.step, 1e-7) * 1000 ** chance()
        step, growth = min(max(step, 1e-12), 0.1 * 0.3 ** chance()), 1.0
        start = course.warm(0, Start(step=step, covariance=leader.covariance))
    if move.algorithm == CMA:
        return Evolution(course, start, growth)
    return Descent(course, move.algorithm, start)
