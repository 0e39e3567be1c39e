"""A trust region on quadratic models, in the manner of Powell's BOBYQA.

Unlike BOBYQA's, the set of points grows beyond 2 D + 1, and the region adapts its shape.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.runs import Shared, of_run
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import (
    add,
    copy,
    dot,
    fill,
    scale,
    squared_distance,
)
from hpcsel.optimizers.single.local.base import (
    EPSILON,
    STARTING,
    LocalSearches,
    Status,
    resolution,
    status_type,
    take_in,
)
from hpcsel.optimizers.single.local.geometry import (
    add_design,
    place_companions,
    place_design,
    place_repair,
    slot_to_repair,
)
from hpcsel.optimizers.single.local.interpolation import (
    MODEL_FLOATS,
    MODEL_INTEGERS,
    Quadratic,
    correct,
    free_slot,
    insert,
    rate_memory,
    slot_to_evict,
    solve_for,
    times_hessian,
    to_z,
)
from hpcsel.optimizers.single.local.reshaping import ReshapingRoom, refill, reshape
from hpcsel.optimizers.single.local.subproblem import DescentRoom, descend
from hpcsel.optimizers.single.loops import Requests

_DESIGN, _DESCENT, _REPAIR = 1, 2, 3
_MOST_AT_ONCE = 16
_STATUS = status_type(
    floats=MODEL_FLOATS + "floor "  # of the radius; it falls only when the model can be trusted
    "promise "  # the gain that the model gave for its last step
    "misfit "  # its recent errors, as a share of the changes of value; from 0 to 1
    "base_value",
    integers=MODEL_INTEGERS + "age "  # evaluations since the model was built anew
    "calm "  # how often in a row the floor fell with nothing to gain
    "repairs",  # since the last gain or fall of the floor
)


class RegionState(NamedTuple):
    model: Quadratic
    best: Floats
    room: Shared[ReshapingRoom]
    descent: Shared[DescentRoom]
    offsets: Shared[Floats]
    workers: Shared[Ints]
    slope: Shared[Floats]  # the model's gradient at the centre
    new_z: Shared[Floats]
    move: Shared[Floats]
    spare: Shared[Floats]


def _most_points(dim: int) -> int:
    return max(2 * dim + 1, min((dim + 1) * (dim + 2) // 2, 5 * dim + 1, 200))


class TrustRegion(LocalSearches):
    status_type = _STATUS

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.workers = np.ones(1, dtype=np.int64)  # it asks for so many points, if it has room
        dim, zeros, most = self.dim, self.zeros, _most_points(self.dim)
        size = dim + 1 + most
        model = Quadratic(
            self.status,
            points=zeros(most + 1, dim),
            values=zeros(most + 1),
            z=zeros(most, dim),
            inverse=zeros(size, size),
            gradient=zeros(dim),
            hessian=zeros(dim, dim),
            weights=zeros(most),
            metric=zeros(dim, dim),
            axes=zeros(dim, dim),
            base=zeros(dim),
            column=np.zeros(size),
            solved=np.zeros(size),
            old_row=np.zeros(size),
        )
        shapes = [(most + 1, dim), (most + 1,), (most + 1,), *[(dim, dim)] * 3, (dim,)]
        room = ReshapingRoom(*(np.zeros(shape) for shape in shapes))
        descent = DescentRoom(np.zeros((dim, dim)), np.zeros(dim, np.bool_), *np.zeros((5, dim)))
        vectors = np.zeros((4, dim))
        state = RegionState(model, self.best, room, descent, self.offsets, self.workers, *vectors)
        self.bind(_step, state, rows=max(2 * dim, _MOST_AT_ONCE))

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return (dim + 1 + _most_points(dim)) ** 2

    def prepare(self, runs: Ints, start: Start) -> None:
        model, axes = self.state.model, self.axes(start)
        metric = axes if start.covariance is None else np.triu(np.linalg.inv(axes))
        model.axes[runs], model.metric[runs] = axes.T, metric
        if start.points is not None and start.values is not None and start.x is not None:
            distances = np.linalg.norm((start.points - start.x) @ metric.T, axis=1)
            order = distances.argsort(kind="stable")[: _most_points(self.dim)]
            order = order[distances[order] < 3 * self.status["step"][runs[0]] * self.dim**0.5]
            model.points[runs, : len(order)] = start.points[order]
            model.values[runs, : len(order)] = start.values[order]
            self.status["count"][runs] = len(order)

    def shape(self, run: int) -> Floats:
        return self.state.model.axes[run].T @ self.state.model.axes[run]


@kernel(allocates=False)
def _step(state: RegionState, requests: Requests) -> None:
    for run in range(len(requests.asked)):
        search = of_run(state, run)
        if take_in(search.model.status, search.best, requests, run):
            points, fitness = requests.points[run], requests.fitness[run, : requests.asked[run]]
            requests.asked[run] = _advance(search, points, fitness)
            if requests.asked[run] == 1 and state.workers[0] > 1:
                requests.asked[run] = count = min(state.workers[0], len(points))
                place_companions(search.model, points[:count], state.move, requests.streams, run)


@helper
def _advance(search: RegionState, points: Floats, fitness: Floats) -> int:
    """Learn from the values, and write the next request. Returns its number of points."""
    model, status, dim = search.model, search.model.status, len(search.best)
    listed = 0  # if not 0, a new set is made from that many of the model's `points`
    failed = status.phase == _DESCENT and not status.best < model.values[status.centre]
    if status.phase == STARTING:
        _begin(model, search.best)
        if status.count < 2 * dim + 1:  # a warm start may have brought enough
            status.phase = _DESIGN
            place_design(model, points)
            return 2 * dim
        listed = status.count
    elif status.phase == _DESIGN:
        listed = add_design(model, status.base_value, points[: 2 * dim], fitness)
    else:
        for row in range(len(fitness)):
            listed = max(listed, _learn(search, points[row], fitness[row]))
            status.phase = _REPAIR  # only the first point had a promise to keep
    while status.calm < 2 and not _is_exhausted(search):
        if listed or _is_worn(model):
            _build(search, listed or status.count)
        if _choose_point(search, failed, points[0]):
            return 1
        listed, failed = 0, False
    return 0


@helper
def _begin(model: Quadratic, x: Floats) -> None:
    status = model.status
    status.radius, status.floor, status.base_value = 1.0, 1.0, status.best
    copy(x, model.base)
    fill(model.gradient, 0.0)
    fill(model.weights, 0.0)
    for d in range(len(x)):
        fill(model.hessian[d], 0.0)
        scale(model.axes[d], status.step)
        scale(model.metric[d], 1.0 / status.step)


@helper
def _choose_point(search: RegionState, failed: bool, x: Floats) -> bool:
    """Set `x` to a descent or, after a `failed` one, a repair. If neither helps, look closer."""
    model, status = search.model, search.model.status
    times_hessian(model, model.z[status.centre], search.slope)
    add(search.slope, 1.0, model.gradient)
    if not failed:
        status.phase = _DESCENT
        status.promise = descend(model, search.descent, search.slope, status.radius, 1.0, x)
        if status.promise > 4.0 * EPSILON * abs(status.best) and _is_new(search, x):
            return True
        status.radius = status.floor
    slot = slot_to_repair(model)
    if slot >= 0 and status.repairs <= 2 * len(x):
        status.phase = _REPAIR
        status.repairs += 1
        place_repair(model, search.descent, slot, search.slope, search.move, search.spare, x)
        if _is_new(search, x):
            return True
    if status.radius <= status.floor:
        status.floor *= 0.3 if failed else 0.01
        status.radius = 0.5 * status.radius if failed else status.floor
        status.calm += not failed
        status.repairs = 0
    return False


@helper
def _learn(search: RegionState, x: Floats, value: float) -> int:
    """Update the radius and the model. Returns the number of points to build anew from, or 0."""
    model, status, z, move = search.model, search.model.status, search.new_z, search.move
    centre, gain = model.z[status.centre], model.values[status.centre] - value
    to_z(model, x, z)
    for d in range(len(x)):
        move[d], search.spare[d] = z[d] - centre[d], 0.5 * (centre[d] + z[d])
    times_hessian(model, search.spare, search.slope)
    error = -gain - dot(model.gradient, move) - dot(search.slope, move)
    status.age += 1
    misfit = abs(error) / (abs(gain) + abs(gain + error))
    status.misfit += ((misfit if misfit < 1.0 else 1.0) - status.misfit) / (len(x) + 4)
    if status.phase == _DESCENT:
        _adapt_radius(status, gain / status.promise, math.sqrt(dot(move, move)))
    if gain > 0.0:
        status.step = math.sqrt(squared_distance(x, model.points[status.centre]) / len(x))
        status.repairs = 0
    if not abs(error) < math.inf:
        if status.phase == _REPAIR:  # another would be the same point again
            status.repairs = 2 * len(x) + 1
        return 0
    novelty = solve_for(model, z)
    rate_memory(model, value, error)
    slot = free_slot(model, z, novelty)
    if slot < 0:
        slot = slot_to_evict(model, z if gain > 0.0 else centre, novelty)
    if slot < 0:  # a new best is the base of the next set
        return status.count if gain > 0.0 else 0
    insert(model, slot, x, z, value, novelty)
    correct(model, slot, error)
    status.centre = slot if gain > 0.0 else status.centre
    return 0


@helper
def _adapt_radius(status: Status, ratio: float, length: float) -> None:
    """`ratio` is the share of its promise that a step of this length has gained."""
    if ratio > 0.0:
        radius, status.calm = max(0.5 * status.radius, 2.5 * length if ratio > 0.5 else length), 0
    else:  # the failed point has mended the model, and a wide region sees past ripples
        radius = min(0.95 * status.radius if ratio > -math.inf else 0.5 * length, length)
    status.radius = radius if radius >= 1.5 * status.floor else status.floor


@helper
def _is_worn(model: Quadratic) -> bool:
    status, centre = model.status, model.z[model.status.centre]
    is_off_centre = dot(centre, centre) > (10.0 * status.radius) ** 2
    return is_off_centre or not 0.1 < status.radius < 10.0 or status.age > 1.5 * len(centre) + 1


@helper
def _build(search: RegionState, listed: int) -> None:
    model, status = search.model, search.model.status
    if status.phase > _DESIGN:
        status.floor /= status.radius
        reshape(model, search.room)
    refill(model, search.room, search.best, listed)
    status.age = 0


@helper
def _is_new(search: RegionState, x: Floats) -> bool:
    """Whether the function can tell `x` from the best point."""
    for d in range(len(x)):
        if abs(x[d] - search.best[d]) > 4.0 * resolution(x[d], search.offsets[d]):
            return True
    return False


@helper
def _is_exhausted(search: RegionState) -> bool:
    """Whether the region is thinner than rounding allows."""
    model = search.model
    for d in range(len(search.best)):
        blur = model.metric[d, d] * resolution(search.best[d], search.offsets[d])
        if not 4.0 * blur < model.status.radius:
            return True
    return False
