"""Unbounded archives of non-dominated points, one a run, that keep I_CMOP up to date.

An archive is a staircase in the normalised space, by rising first objective, between two
sentinels. It is cut into short blocks, so that an insertion moves few points however many
there are, and adds just the area that the new point gains.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.kernels.jit import helper, kernel

THRESHOLD = 1.0  # tau*: no feasible set scores above it, and every infeasible one does
_BLOCK = 32


class _Stairs(NamedTuple):
    """Every array has the run as its first axis. A block's place is its rank by first point."""

    steps: Floats  # by block, position and objective
    sizes: Ints  # by block
    blocks: Ints  # by place
    heads: Floats  # by place: the block's least first objective
    live: Ints  # how many places are filled
    used: Ints  # how many blocks have been handed out


@helper
def _locate(stairs: _Stairs, run: int, value: float) -> tuple[int, int]:
    """The place and position of the last step that starts at or before `value`."""
    place, span = 0, stairs.live[run]
    while span > 1:
        half = span >> 1
        place += half * (stairs.heads[run, np.uint64(place + half)] <= value)
        span -= half
    block = stairs.blocks[run, place]
    position, span = 0, stairs.sizes[run, block]
    while span > 1:
        half = span >> 1
        position += half * (stairs.steps[run, block, np.uint64(position + half), 0] <= value)
        span -= half
    return place, position


@helper
def _shift(steps: Floats, start: int, stop: int, by: int) -> None:
    """Move a block's steps from `start` to `stop` one place up, or any number down."""
    for k in range(stop - start if by else 0):
        source = stop - 1 - k if by > 0 else start + k
        origin, target = np.uint64(source), np.uint64(source + by)
        steps[target, 0], steps[target, 1] = steps[origin, 0], steps[origin, 1]


@helper
def _split(stairs: _Stairs, run: int, place: int) -> None:
    old, new, half = stairs.blocks[run, place], stairs.used[run], _BLOCK // 2
    for k in range(half):
        for objective in range(2):
            stairs.steps[run, new, k, objective] = stairs.steps[run, old, half + k, objective]
    stairs.sizes[run, old] = stairs.sizes[run, new] = half
    blocks, heads = stairs.blocks[run], stairs.heads[run]
    for k in range(stairs.live[run], place + 1, -1):
        blocks[k], heads[k] = blocks[k - 1], heads[k - 1]
    blocks[place + 1], heads[place + 1] = new, stairs.steps[run, new, 0, 0]
    stairs.live[run] += 1
    stairs.used[run] += 1


@helper
def _insert(stairs: _Stairs, run: int, first: float, second: float) -> float:
    """Add a point that dominates (1, 1), and give the area gained."""
    home, position = _locate(stairs, run, first)
    blocks, heads, sizes = stairs.blocks[run], stairs.heads[run], stairs.sizes[run]
    left, height = first, stairs.steps[run, blocks[home], position, 1]
    if height <= second:
        return 0.0
    gain, place, k = 0.0, home, position + 1
    while True:  # over the steps that the point dominates, to the first that it does not
        if k == sizes[blocks[place]]:
            place, k = place + 1, 0
        step = stairs.steps[run, blocks[place], k]
        gain += (step[0] - left) * (height - second)
        if step[1] < second:
            break
        left, height, k = step[0], step[1], k + 1
    if place > home:
        block = blocks[place]
        heads[place] = stairs.steps[run, block, k, 0]
        _shift(stairs.steps[run, block], k, sizes[block], -k)
        sizes[block] -= k
        emptied = place - home - 1
        for later in range(place, stairs.live[run] if emptied else 0):
            blocks[later - emptied], heads[later - emptied] = blocks[later], heads[later]
        stairs.live[run] -= emptied
        k = sizes[blocks[home]]
    block = blocks[home]
    steps = stairs.steps[run, block]
    _shift(steps, k, sizes[block], position + 2 - k)
    sizes[block] += position + 2 - k
    steps[position + 1, 0], steps[position + 1, 1] = first, second
    if sizes[block] == _BLOCK:
        _split(stairs, run, home)
    return gain


@kernel(allocates=False)
def _add(
    stairs: _Stairs,
    frame: Floats,
    scales: Floats,
    points: Floats,
    admitted: Bools,
    start: int,
    stop: int,
    indicator: Floats,
    course: Floats,
) -> None:
    for run in range(points.shape[0]):
        value = indicator[run]
        for i in range(start, stop):
            if admitted[run, i] and points[run, 2, i] > 0:
                value = min(value, THRESHOLD + points[run, 2, i] / scales[run, 0])
            elif admitted[run, i]:
                first = (points[run, 0, i] - frame[0, 0]) / frame[1, 0]
                second = (points[run, 1, i] - frame[0, 1]) / frame[1, 1]
                if first < 1 and second < 1:
                    value = min(value, 0.0) - _insert(stairs, run, first, second)
                elif value > 0:
                    distance = math.hypot(max(first - 1, 0.0), max(second - 1, 0.0))
                    value = min(value, distance / scales[run, 1], THRESHOLD)
            course[run, i] = value
        indicator[run] = value


class Archives:
    """`indicator` is each run's I_CMOP: infinite until a point has been added.

    `scales` (runs, 2) holds the divisors of the violation and of the distance.
    """

    def __init__(self, ideal: Floats, nadir: Floats, scales: Floats) -> None:
        runs = len(scales)
        self._frame = np.array([ideal, np.subtract(nadir, ideal)], dtype=np.float64)
        self._scales = np.ascontiguousarray(scales, dtype=np.float64)
        self.indicator = np.full(runs, np.inf)
        steps = np.zeros((runs, 1, _BLOCK, 2))
        steps[:, 0, :2] = (-np.inf, 1.0), (1.0, -np.inf)
        self._stairs = _Stairs(
            steps,
            sizes=np.full((runs, 1), 2),
            blocks=np.zeros((runs, 1), dtype=np.int64),
            heads=np.full((runs, 1), -np.inf),
            live=np.ones(runs, dtype=np.int64),
            used=np.ones(runs, dtype=np.int64),
        )
        self.course = np.empty((runs, 0))  # the indicator after each point of the latest `add`
        self._room = 0  # how many more points surely fit

    def add(self, points: Floats, admitted: Bools, start: int, stop: int) -> None:
        """Add the `admitted` (runs, n) of `points` (runs, 3 or more, n), from `start` to `stop`.

        A point's first rows are its two objectives and its violation. Nothing is checked.
        """
        if stop - start > self._room:
            self._make_room(stop - start)
        self._room -= stop - start
        if stop > self.course.shape[1]:
            self.course = np.empty((len(self.course), stop))
        state = self._stairs, self._frame, self._scales
        _add(*state, points, admitted, start, stop, self.indicator, self.course)

    def _make_room(self, count: int) -> None:
        # A point causes one split at most, and a block that has just split is half empty.
        used, capacity = int(self._stairs.used.max()), self._stairs.heads.shape[1]
        needed = used + min(count, used + count // (_BLOCK // 2) + 1)
        if needed > capacity:
            capacity = 2 * needed
            grown: list[Any] = []
            for old in self._stairs[:4]:
                grown.append(np.empty((len(old), capacity, *old.shape[2:]), dtype=old.dtype))
                grown[-1][:, :used] = old[:, :used]
            self._stairs = _Stairs._make([*grown, *self._stairs[4:]])
        self._room = max(count, capacity - used)
