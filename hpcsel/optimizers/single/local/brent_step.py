"""Brent-STEP (Baudiš and Pošík): a global search along each variable, taking turns.

Each variable's line holds the points tried on it, with their values less the best one. When
another variable improves, those differences stay true if the function is separable. Now and then
a line tests that on one point, and forgets its points if the test fails.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.runs import of_run
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import copy, parabola
from hpcsel.optimizers.single.local.base import (
    EPSILON,
    STARTING,
    LocalSearches,
    Status,
    status_type,
    take_in,
)
from hpcsel.optimizers.single.loops import Requests

_TRYING, _TESTING = 1, 2
_MOST_POINTS = 256  # on a line
_PATIENCE = 100  # turns of each line without a gain, before the search ends
_NARROWEST = 1e-12  # interval that is still split
_BRENT_PERIOD = 10  # every so many turns take Brent's step even if it promises no gain
_FIRST_TEST = 4  # turns; the time to the next test doubles with each one passed
_STATUS = status_type(floats="value", integers="variable idle gains")
_LINE = np.dtype(
    (
        np.record,
        [(name, "i8") for name in ("count", "turns", "test_at", "gains_seen")] + [("step", "f8")],
    )
)


class BrentState(NamedTuple):
    status: Status
    best: Floats
    x: Floats  # where the lines cross
    lines: Status
    positions: Floats  # per line, in rising order
    rises: Floats


class BrentSTEP(LocalSearches):
    status_type = _STATUS

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        dim, zeros, lines = self.dim, self.zeros, np.zeros((self.runs, self.dim), _LINE)
        positions, rises = zeros(dim, _MOST_POINTS), zeros(dim, _MOST_POINTS)
        self.bind(
            _step, BrentState(self.status, self.best, zeros(dim), lines, positions, rises), rows=1
        )

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return dim * _MOST_POINTS

    def prepare(self, runs: Ints, start: Start) -> None:
        variances = 1.0 if start.covariance is None else start.covariance.diagonal()
        self.state.lines["step"][runs] = self.status["step"][runs, None] * np.sqrt(variances)

    def shape(self, run: int) -> Floats:
        return np.diag(self.state.lines["step"][run] ** 2)


@kernel(allocates=False)
def _step(state: BrentState, requests: Requests) -> None:
    for run in range(len(requests.asked)):
        search = of_run(state, run)
        if take_in(search.status, search.best, requests, run):
            requests.asked[run] = _advance(
                search, requests.points[run, 0], requests.fitness[run, 0]
            )


@helper
def _advance(search: BrentState, point: Floats, value: float) -> int:
    """Learn from the value, and write the next point. Returns 0 if there is none."""
    status, dim = search.status, len(point)
    if status.phase == STARTING:
        copy(point, search.x)
        status.value, status.variable = value, dim - 1
        for d in range(dim):
            _forget(search, d)
    else:
        _learn(search, status.variable, point[status.variable], value)
    while status.idle < _PATIENCE * dim:
        status.variable = d = (status.variable + 1) % dim
        status.idle += 1
        position = _next_position(search, d)
        if position >= 0.0:
            copy(search.x, point)
            point[d] = position
            return 1
    return 0


@helper
def _forget(search: BrentState, d: int) -> None:
    line = search.lines[d]
    line.count, line.turns, line.test_at, line.gains_seen = 1, 0, _FIRST_TEST, search.status.gains
    search.positions[d, 0], search.rises[d, 0] = search.x[d], 0.0


@helper
def _learn(search: BrentState, d: int, position: float, value: float) -> None:
    status, line = search.status, search.lines[d]
    positions, rises, rise = search.positions[d], search.rises[d], value - status.value
    if status.phase == _TESTING:
        expected = rises[_index(positions, position)]
        if rise == expected or abs(rise - expected) <= 0.01 * abs(rise) + _noise(status):
            line.test_at, line.gains_seen = 2 * line.turns + _FIRST_TEST, status.gains
            return
        _forget(search, d)
    i = line.count
    while i > 0 and positions[i - 1] > position:
        positions[i], rises[i] = positions[i - 1], rises[i - 1]
        i -= 1
    positions[i], rises[i] = position, rise
    line.count += 1
    if rise < 0.0:
        for i in range(line.count):
            rises[i] -= rise
        status.step = line.step = abs(position - search.x[d])
        status.value, search.x[d] = value, position
        if -rise > _noise(status):
            status.idle = 0
            status.gains += 1
            line.gains_seen += 1


@helper
def _next_position(search: BrentState, d: int) -> float:
    """Where to evaluate this line next, or -1 if it has nothing to try."""
    status, line, x = search.status, search.lines[d], search.x[d]
    positions, rises = search.positions[d, : line.count], search.rises[d, : line.count]
    here = _index(positions, x)
    line.turns += 1
    status.phase = _TRYING
    if line.turns > line.test_at and line.gains_seen < status.gains and line.count > 1:
        status.phase = _TESTING
        return positions[here - 1 if here else 1]
    if line.count == _MOST_POINTS:
        _forget(search, d)
        return -1.0
    # First enclose the best point, and only later look at the bounds.
    if here == 0 and x > 0.0:
        return max(x - 2.0 * max(line.step, _NARROWEST), 0.0)
    if here == line.count - 1 and x < 1.0:
        return min(x + 2.0 * max(line.step, _NARROWEST), 1.0)
    position, rise = _brent(positions, rises)
    if position >= 0.0 and (rise < -_noise(status) or line.turns % _BRENT_PERIOD == 0):
        return position
    if positions[0] > 0.0 or positions[-1] < 1.0:
        return 0.0 if positions[0] > 0.0 else 1.0
    return _easiest_middle(positions, rises, _noise(status))


@helper
def _brent(positions: Floats, rises: Floats) -> tuple[float, float]:
    """Brent's step among the three neighbours whose parabola dips lowest, and that dip."""
    position, lowest = -1.0, math.inf
    for i in range(1, len(positions) - 1):
        if not rises[i] < min(rises[i - 1], rises[i + 1]):
            continue
        a, b = positions[i - 1] - positions[i], positions[i + 1] - positions[i]
        slope, second = parabola(a, (rises[i - 1] - rises[i]) / a, b, (rises[i + 1] - rises[i]) / b)
        move = -slope / second
        dip = rises[i] + 0.5 * slope * move
        if dip < lowest and b - a > 4.0 * _NARROWEST:
            # A parabola through one far point creeps, so the golden section brings that in.
            if max(-a, b) > 100.0 * min(-a, b) or abs(move) < _NARROWEST:
                wider = a if -a > b else b
                move = math.copysign(min(0.382 * abs(wider), math.sqrt(-a * b)), wider)
            position, lowest = positions[i] + move, dip
    return position, lowest


@helper
def _easiest_middle(positions: Floats, rises: Floats, margin: float) -> float:
    """STEP: the middle of the interval where the flattest parabola would beat the best value."""
    position, easiest, left = -1.0, math.inf, math.sqrt(rises[0] + margin)
    for i in range(1, len(positions)):
        right, width = math.sqrt(rises[i] + margin), positions[i] - positions[i - 1]
        # Beside an invalid value, the valid end speaks for both.
        height = left + right if left + right < math.inf else 4.0 * min(left, right)
        if width > _NARROWEST and height < easiest * width:
            position, easiest = positions[i - 1] + 0.5 * width, height / width
        left = right
    return position


@helper
def _index(positions: Floats, position: float) -> int:
    i = 0
    while positions[i] != position:
        i += 1
    return i


@helper
def _noise(status: Status) -> float:
    return 16.0 * EPSILON * abs(status.value)
