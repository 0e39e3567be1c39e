"""What a run has seen. It is kept beside each algorithm's step, so that rounds stay compiled."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import call, helper, kernel
from hpcsel.optimizers.binding import Handle, bound, handle
from hpcsel.optimizers.single.loops import Requests

# `counts`: all values, the valid ones, when to pause, and the size of the request that waits.
SEEN, VALID, PAUSE_AT, HELD = range(4)
RUN, PHASE = range(2)  # the rows of `best_points` and `best_values`


class PointLog(NamedTuple):
    points: Floats  # a ring of the latest valid ones, in the unit box
    values: Floats
    best_points: Floats
    best_values: Floats
    counts: Ints


def new_log(dim: int, size: int) -> PointLog:
    best = np.full((2, dim), 0.5), np.full(2, np.inf)
    return PointLog(np.zeros((size, dim)), np.zeros(size), *best, np.zeros(4, dtype=np.int64))


def latest(log: PointLog, most: int) -> tuple[Floats, Floats]:
    """Up to `most` of the latest valid points, and their values."""
    valid, size = int(log.counts[VALID]), len(log.values)
    rows = np.arange(valid - min(valid, most, size), valid) % size
    return log.points[rows], log.values[rows]


def recent_median(log: PointLog, most: int) -> float:
    end = (log.counts.item(VALID) - 1) % len(log.values) + 1
    count = min(log.counts.item(VALID), most, len(log.values))
    values = np.sort(log.values.take(np.arange(end - count, end)))
    return values.item(count // 2) if count else math.inf


def watched(step: Callable[[], object], requests: Requests, log: PointLog) -> Callable[[], object]:
    """A step that also logs the values, and holds its next request back from PAUSE_AT on."""
    note, hold = bound(_note, requests, log), bound(_hold, requests.asked, log.counts)
    if handle(step):
        return bound(_in_turn, handle(note), handle(step), handle(hold))
    return lambda: (note(), step(), hold())  # the JIT is off


@helper
def _add(log: PointLog, x: Floats, value: float) -> None:
    row = log.counts[VALID] % len(log.values)
    log.counts[VALID] += 1
    log.values[row] = value
    for d in range(len(x)):
        log.points[row, d] = x[d]
    for scope in range(2):
        if value < log.best_values[scope]:
            log.best_values[scope] = value
            for d in range(len(x)):
                log.best_points[scope, d] = x[d]


@kernel(allocates=False)
def add_points(log: PointLog, points: Floats, values: Floats) -> None:
    """PointLog valid points that no algorithm asked for. They are no part of the phase."""
    for row in range(len(values)):
        own, log.best_values[PHASE] = log.best_values[PHASE], -math.inf
        _add(log, points[row], values[row])
        log.best_values[PHASE] = own


@kernel(allocates=False)
def _note(requests: Requests, log: PointLog) -> None:
    log.counts[SEEN] += requests.asked[0]
    for row in range(requests.asked[0]):
        if requests.fitness[0, row] < math.inf:
            _add(log, requests.points[0, row], requests.fitness[0, row])


@kernel(allocates=False)
def _hold(asked: Ints, counts: Ints) -> None:
    if counts[SEEN] >= counts[PAUSE_AT]:
        counts[HELD], asked[0] = asked[0], 0


@kernel(allocates=False)
def _in_turn(first: Handle, second: Handle, third: Handle) -> None:
    call(first, ())
    call(second, ())
    call(third, ())
