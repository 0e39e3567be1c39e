"""BFGS within bounds, on finite differences.

A search begins with a survey: central differences as wide as the first step, which see past
ripples, and whose second derivatives scale the variables. It goes on with narrow forward
differences, changes to central ones when those stall, and ends when these stall too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.runs import Shared, of_run
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import (
    combine,
    copy,
    dot,
    fill,
    largest,
    scale,
)
from hpcsel.optimizers.single.local.base import (
    EPSILON,
    STARTING,
    LocalSearches,
    Status,
    in_box,
    resolution,
    status_type,
    take_in,
)
from hpcsel.optimizers.single.local.bounded_step import bend_at_bounds, hold
from hpcsel.optimizers.single.local.differences import WIDEST, derivatives, place_probes
from hpcsel.optimizers.single.local.line_search import (
    LINE_FLOATS,
    LINE_INTEGERS,
    begin_line,
    continue_line,
)
from hpcsel.optimizers.single.loops import Requests

_SURVEY, _GRADIENT, _LINE, _ENDED = 1, 2, 3, 4
_REACH = 4.0  # of each variable's first move, in steps
_MOST_SURVEYS = 8  # to find a width that shows a slope
_STATUS = status_type(
    floats="value "  # at `x`
    "gain "  # of the last step; 0 if the last line search failed
    "precision "  # of the values, as a share of them
    "noise "  # the error of a value near `x`
    "last_rise "  # the line search's last that was not 0
    "survey_width " + LINE_FLOATS,
    integers="central warm surveys "  # `warm`: whether the start gave a covariance
    "gradients " + LINE_INTEGERS,
)


class BFGSState(NamedTuple):
    status: Status
    best: Floats
    x: Floats
    gradient: Floats
    curvature: Floats  # roughly the Hessian's diagonal, which sets the widths of the differences
    inverse: Floats  # of the Hessian
    held: Bools  # variables that cannot go downhill
    move: Floats  # the direction of the line search, and then the step that it took
    change: Floats  # of the gradient over that step
    spare: Shared[Floats]
    reduced: Shared[Floats]  # the inverse Hessian of the variables that are not held
    offsets: Shared[Floats]
    workers: Shared[Ints]


class BFGS(LocalSearches):
    status_type = _STATUS

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.workers = np.ones(1, dtype=np.int64)  # with more, a trial brings its gradient along
        dim, zeros = self.dim, self.zeros
        state = BFGSState(
            self.status,
            self.best,
            x=zeros(dim),
            gradient=zeros(dim),
            curvature=zeros(dim),
            inverse=zeros(dim, dim),
            held=np.zeros((self.runs, dim), dtype=np.bool_),
            move=zeros(dim),
            change=zeros(dim),
            spare=np.zeros(dim),
            reduced=np.zeros((dim, dim)),
            offsets=self.offsets,
            workers=self.workers,
        )
        self.bind(_step, state, rows=2 * dim + 1)

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return 2 * dim * dim

    def prepare(self, runs: Ints, start: Start) -> None:
        axes = self.axes(start)
        self.state.inverse[runs] = axes @ axes.T
        self.status["warm"][runs] = start.covariance is not None

    def shape(self, run: int) -> Floats:
        return self.state.inverse[run]


@kernel(allocates=False)
def _step(state: BFGSState, requests: Requests) -> None:
    for run in range(len(requests.asked)):
        search = of_run(state, run)
        if take_in(search.status, search.best, requests, run):
            _advance(search, requests.points[run], requests.fitness[run, : requests.asked[run]])
            requests.asked[run] = _request(search, requests.points[run])


@helper
def _advance(search: BFGSState, points: Floats, fitness: Floats) -> None:
    """Learn from the values, and choose the next phase."""
    status = search.status
    if status.phase == STARTING:
        status.precision, status.survey_width = EPSILON, status.step
        status.phase = _SURVEY
        return
    going = has_probes = True
    if status.phase == _LINE:
        trial, value = points[len(fitness) - 1], fitness[len(fitness) - 1]
        # With its gradient at hand, a good trial is not worth refining.
        is_low = status.value - value > 0.9 * (status.value - status.best)
        has_probes = len(fitness) > 1 and is_low
        if has_probes:
            status.best = value
            copy(trial, search.best)
        tolerance = math.inf if has_probes else 0.1 / len(trial)
        going = _follow_line(search, value - status.value, tolerance)
    if going and has_probes and status.phase != _LINE:
        going = _take_gradient(search, points, fitness)
    if not going:
        status.phase = _ENDED if status.central else _GRADIENT
        status.central, status.gain = True, 0.0


@helper
def _request(search: BFGSState, points: Floats) -> int:
    status, x, dim = search.status, search.x, len(search.x)
    if status.phase == _ENDED:
        return 0
    if status.phase == _LINE:  # the trial comes last, after its probes if workers are free for them
        count = (2 * dim if status.central else dim) * (search.workers[0] > 1)
        for d in range(dim):
            points[count, d] = in_box(x[d] + status.trial * search.move[d])
        if not count:
            return 1
        x = points[count]
    if status.phase == _SURVEY:
        copy(search.best, x)
        status.value, status.central = status.best, True
    for d in range(dim):
        if status.phase == _SURVEY:
            width = status.survey_width
        else:  # where the errors from noise and from curvature are equal
            width = 2.0 * math.sqrt(status.noise / search.curvature[d])
            width = width if width < 1e-4 else 1e-4  # NaN too
            width *= 100.0 if status.central else 1.0
        width = max(width, 1e3 * resolution(x[d], search.offsets[d]))
        place_probes(x, d, width, status.central > 0, points)
    return (2 * dim if status.central else dim) + (status.phase == _LINE)


@helper
def _take_gradient(search: BFGSState, points: Floats, fitness: Floats) -> bool:
    """Update the model, and begin a line search. False if the search has stalled."""
    status, x, gradient = search.status, search.x, search.gradient
    central, is_survey = status.central > 0, status.phase == _SURVEY
    for d in range(len(x)):
        if not central and fitness[d] == math.inf:
            return False
    status.noise = status.precision * abs(status.value)
    for d in range(len(x)):
        slope, second, blocked = derivatives(x, status.value, d, central, points, fitness)
        search.change[d], gradient[d] = slope - gradient[d], slope
        search.held[d] = blocked or x[d] == (0.0 if slope > 0.0 else 1.0)
        status.noise += abs(slope) * resolution(x[d], search.offsets[d])
        if is_survey:
            search.curvature[d] = abs(second)
    if is_survey:
        if largest(gradient) == 0.0:
            return _survey_again(status, fitness)
        _first_inverse(search)
        status.central = False
    elif status.gain > 0.0:
        _update_inverse(search)
    status.gradients += 1
    promise = _choose_direction(search)
    error = 0.0  # what the errors of forward differences alone would promise
    for d in range(len(x)):
        error += 4.0 * status.noise * (search.reduced[d, d] * search.curvature[d])
    begin_line(status, dot(gradient, search.move))
    status.phase, status.last_rise = _LINE, 0.0
    return -status.slope > 100.0 * status.noise and (central or promise > 10.0 * error)


@helper
def _survey_again(status: Status, fitness: Floats) -> bool:
    """Look closer if some probes were invalid, and farther on a plateau."""
    status.surveys += 1
    status.survey_width *= 0.05 if largest(fitness) == math.inf else 20.0
    return status.surveys < _MOST_SURVEYS and status.survey_width < 20.0 * WIDEST


@helper
def _first_inverse(search: BFGSState) -> None:
    """A warm start's covariance at the length of its step, or Newton's method per variable."""
    status, gradient, inverse = search.status, search.gradient, search.inverse
    steepest = largest(gradient)
    if status.warm:
        for d in range(len(gradient)):
            search.spare[d] = gradient[d] / steepest
        combine(search.spare, inverse, search.move)
        length = math.sqrt(dot(search.spare, search.move) / len(gradient))
        for d in range(len(gradient)):
            scale(inverse[d], status.step / (steepest * length))
        return
    for d in range(len(gradient)):
        least = max(abs(gradient[d]), 1e-4 * steepest) / (_REACH * status.step)
        fill(inverse[d], 0.0)
        inverse[d, d] = 1.0 / max(search.curvature[d], least)


@helper
def _update_inverse(search: BFGSState) -> None:
    status, move, change, inverse = search.status, search.move, search.change, search.inverse
    image, dim = search.spare, len(move)
    for d in range(dim):
        if search.held[d] and move[d] == 0.0:
            change[d] = 0.0
    bend = dot(move, change)
    if not bend > 1e-8 * status.gain:
        return
    if status.gain > 1e6 * status.noise:
        # Biggs: a cubic through both values and slopes gives the curvature at the step's end.
        factor = 6.0 * (status.gain + dot(search.gradient, move)) / bend - 2.0
        scale(change, min(max(factor, 1 / 3), 3.0))
        bend = dot(move, change)
    combine(change, inverse, image)
    # Updates soon correct steps that are too long, but not those that are too short (Al-Baali).
    growth = min(max(bend / dot(change, image), 1.0), 1e3) ** 1.25
    scale(image, growth)
    weight = 0.5 * (1.0 + dot(change, image) / bend)
    for d in range(dim):
        image[d] = (weight * move[d] - image[d]) / bend
        search.curvature[d] *= dim / (dim + 1.0)
        search.curvature[d] += change[d] * (change[d] / bend)
    for i in range(dim):
        for j in range(dim):
            inverse[i, j] = growth * inverse[i, j] + (move[i] * image[j] + image[i] * move[j])


@helper
def _choose_direction(search: BFGSState) -> float:
    """Aim at the model's least point. Returns the slope, downhill, of the whole step to it."""
    status, reduced, step = search.status, search.reduced, search.spare
    for d in range(len(step)):
        copy(search.inverse[d], reduced[d])
    for d in range(len(step)):
        if search.held[d]:
            allow_interrupt(d, reduced.size)
            hold(reduced, d)
    combine(search.gradient, reduced, step)
    promise = dot(search.gradient, step)
    # Expect no more than a little above the last gain.
    trust = min(1.0, 3.0 * status.gain / promise) if status.gain > 0.0 else 1.0
    scale(step, -min(trust, 1.0 / largest(step)))
    bend_at_bounds(search.x, step, reduced, search.move)
    return promise


@helper
def _follow_line(search: BFGSState, rise: float, tolerance: float) -> bool:
    """Go on with the line search, or take its step. False if the search has stalled."""
    status, x, move = search.status, search.x, search.move
    if 0.0 < abs(rise) < math.inf:
        status.last_rise = abs(rise)
    if continue_line(status, rise, tolerance):
        is_visible = rise != 0.0 and -status.slope * status.trial > 10.0 * status.noise
        if status.low > 0.0 or (is_visible and status.trial > 1e-6):
            return True
        if status.gradients > 1:
            # So short a step shows the function's own noise, such as that of a solver within.
            noise = min(status.last_rise, 1e-4 * abs(status.value))
            if noise > status.noise:
                status.precision, status.noise = noise / abs(status.value), noise
            return False
    status.gain = status.value - status.best  # one of the survey's probes may be the best
    if status.gain > 0.0:
        for d in range(len(x)):
            move[d] = search.best[d] - x[d]
        status.step = math.sqrt(dot(move, move) / len(x))
        copy(search.best, x)
    status.value, status.phase = status.best, _GRADIENT
    return status.gain > 10.0 * status.noise
