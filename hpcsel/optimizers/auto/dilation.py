"""Shor's r-algorithm on finite differences, for kinks such as those of penalties and of maxima.

It steps downhill until it has crossed a valley, and then shrinks its axes along the difference
of the gradients on the two sides. Bounds are mirrors, which makes an active one another kink.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.runs import Shared, of_run
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import add, combine, copy, dot, largest, scale
from hpcsel.optimizers.single.local.base import (
    STARTING,
    LocalSearches,
    Status,
    in_box,
    status_type,
    take_in,
)
from hpcsel.optimizers.single.loops import Requests

_GRADIENT, _LINE = 1, 2
_MOST_STRIDES_AT_ONCE = 8
_DILATION = 3.0
_STEADY_STRIDES, _GROWTH = 5, 1.3  # after so many in a line, each is longer by this factor
_LONGEST_STRIDE = 0.5
_STATUS = status_type(
    floats="value width record",  # `width`: of the differences, in strides
    integers="strides idle iterations",  # `idle`: iterations since the `record` value
)


class DilationState(NamedTuple):
    status: Status
    best: Floats
    x: Floats
    axes: Floats  # rows, each as long as a stride along it
    gradient: Floats  # in terms of the axes
    stride: Floats
    change: Shared[Floats]  # scratch, as is the next
    image: Shared[Floats]
    workers: Shared[Ints]


class Dilation(LocalSearches):
    status_type = _STATUS

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.workers = np.ones(1, dtype=np.int64)  # so many strides are tried at once
        dim, zeros = self.dim, self.zeros
        own = zeros(dim), zeros(dim, dim), zeros(dim), zeros(dim)
        state = DilationState(
            self.status, self.best, *own, np.zeros(dim), np.zeros(dim), self.workers
        )
        self.bind(_step, state, rows=max(dim, _MOST_STRIDES_AT_ONCE))

    def prepare(self, runs: Ints, start: Start) -> None:
        self.state.axes[runs] = self.axes(start).T * self.status["step"][runs[0]]

    def shape(self, run: int) -> Floats:
        return self.state.axes[run].T @ self.state.axes[run]


@kernel(allocates=False)
def _step(state: DilationState, requests: Requests) -> None:
    for run in range(len(requests.asked)):
        search = of_run(state, run)
        if take_in(search.status, search.best, requests, run):
            goes_on = _learn(search, requests.fitness[run, : requests.asked[run]])
            requests.asked[run] = _request(search, requests.points[run]) if goes_on else 0


@helper
def _learn(search: DilationState, fitness: Floats) -> bool:
    status = search.status
    if status.phase == STARTING:
        copy(search.best, search.x)
        status.value = status.record = status.best
        status.width, status.phase = 0.01, _GRADIENT
        return True
    if status.phase == _GRADIENT:
        return _take_gradient(search, fitness)
    for value in fitness:
        if not _follow_line(search, value):
            break
    return status.step > 1e-15


@helper
def _request(search: DilationState, points: Floats) -> int:
    status, x = search.status, search.x
    is_line = status.phase == _LINE
    count = min(search.workers[0], _MOST_STRIDES_AT_ONCE) if is_line else len(x)
    length, total = 1.0, 0.0
    for row in range(count):
        total += length
        length *= _GROWTH if status.strides + row + 1 >= _STEADY_STRIDES else 1.0
        for d in range(len(x)):
            move = total * search.stride[d] if is_line else status.width * search.axes[row, d]
            points[row, d] = in_box(1.0 - abs(1.0 - abs(x[d] + move)))
    return count


@helper
def _follow_line(search: DilationState, value: float) -> bool:
    """Take one stride. False if those that were to follow it are of no use."""
    status, x = search.status, search.x
    if value == math.inf:
        _resize(search, 0.3)
        return False
    for d in range(len(x)):
        x[d] += search.stride[d]
        if not 0.0 <= x[d] <= 1.0:
            x[d], search.stride[d] = in_box(1.0 - abs(1.0 - abs(x[d]))), -search.stride[d]
            for i in range(len(x)):
                search.axes[i, d] = -search.axes[i, d]
    has_risen, status.value = not value < status.value, value
    status.strides += 1
    if has_risen:
        status.phase = _GRADIENT
        _resize(search, 0.85 if status.strides == 1 else 1.0)
    elif status.strides >= _STEADY_STRIDES:
        _resize(search, _GROWTH)
    return not has_risen


@helper(inline=False)
def _resize(search: DilationState, factor: float) -> None:
    for i in range(len(search.x)):
        scale(search.axes[i], factor)
    scale(search.stride, factor)
    scale(search.gradient, factor)
    search.status.step *= factor


@helper
def _take_gradient(search: DilationState, fitness: Floats) -> bool:
    """Shrink the axes, and begin a line. False if the search has stalled."""
    status, gradient, change, dim = search.status, search.gradient, search.change, len(search.x)
    steepest = 0.0
    for i in range(dim):
        if fitness[i] < math.inf:
            steepest = max(steepest, abs(fitness[i] - status.value) / status.width)
    if not 1e-300 < steepest < 1e300:  # a plateau: look farther
        status.width *= 10.0
        return status.width <= 1.0
    for i in range(dim):  # a failure counts as uphill
        slope = min((fitness[i] - status.value) / status.width, steepest)
        change[i], gradient[i] = (slope - gradient[i]) / steepest, slope
    square = dot(change, change)
    if status.iterations and 1e-12 < square < math.inf:
        shrink = (1.0 / _DILATION - 1.0) / square
        combine(change, search.axes, search.image)
        for i in range(dim):
            add(search.axes[i], shrink * change[i], search.image)
        add(gradient, shrink * dot(change, gradient), change)
    for i in range(dim):
        change[i] = gradient[i] / steepest
    scale(change, -1.0 / math.sqrt(dot(change, change)))
    combine(change, search.axes, search.stride)
    status.step = math.sqrt(dot(search.stride, search.stride) / dim)
    if largest(search.stride) > _LONGEST_STRIDE:
        _resize(search, _LONGEST_STRIDE / largest(search.stride))
    status.idle = 0 if status.best < status.record else status.idle + 1
    status.record, status.strides, status.phase = status.best, 0, _LINE
    status.iterations += 1
    return status.step > 1e-15 and status.idle < 4 * dim + 10
