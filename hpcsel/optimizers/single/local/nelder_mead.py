"""Nelder and Mead's simplex search, with Gao and Han's coefficients for the dimension."""

import math
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.runs import of_run
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import add, copy, fill, squared_distance
from hpcsel.optimizers.single.local.base import (
    EPSILON,
    STARTING,
    LocalSearches,
    Status,
    in_box,
    status_type,
    take_in,
)
from hpcsel.optimizers.single.loops import Requests

_NEW_VERTICES, _REFLECTION, _EXPANSION, _CONTRACTION = 1, 2, 3, 4
_SMALLEST = 1e-13  # simplex, as a share of each range
_STATUS = status_type(
    floats="first_step built_value "  # the best value when the simplex was last built
    "reflected_value checked_value",
    integers="iterations idle_checks",
)


class SimplexState(NamedTuple):
    status: Status
    best: Floats
    vertices: Floats
    values: Floats
    order: Ints  # of the vertices, from the best to the worst
    total: Floats  # of the vertices
    reflected: Floats
    axes: Floats  # rows: the edges of a new simplex


class NelderMead(LocalSearches):
    status_type = _STATUS

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        dim, zeros = self.dim, self.zeros
        state = SimplexState(
            self.status,
            self.best,
            vertices=zeros(dim + 1, dim),
            values=zeros(dim + 1),
            order=np.zeros((self.runs, dim + 1), dtype=np.int64),
            total=zeros(dim),
            reflected=zeros(dim),
            axes=zeros(dim, dim),
        )
        self.bind(_step, state, rows=dim)

    def prepare(self, runs: Ints, start: Start) -> None:
        self.state.axes[runs] = self.axes(start).T

    def shape(self, run: int) -> Floats:
        edges = self.state.axes[run]
        if self.status[run]["iterations"]:
            edges = self.state.vertices[run] - self.state.vertices[run].mean(axis=0)
        return edges.T @ edges


@kernel(allocates=False)
def _step(state: SimplexState, requests: Requests) -> None:
    for run in range(len(requests.asked)):
        search = of_run(state, run)
        if take_in(search.status, search.best, requests, run):
            requests.asked[run] = _advance(search, requests.points[run], requests.fitness[run])


@helper
def _advance(search: SimplexState, points: Floats, fitness: Floats) -> int:
    """Learn from the values, and write the next request. Returns its number of points."""
    status, values, order, dim = search.status, search.values, search.order, len(search.best)
    trial, value, worst = points[0], fitness[0], values[order[dim]]
    size = max(dim, 2)  # in one dimension, Gao and Han would shrink to a point
    if status.phase == STARTING:
        status.first_step = status.step
        return _build(search, points)
    if status.phase == _NEW_VERTICES:
        for rank in range(1, dim + 1):
            copy(points[rank - 1], search.vertices[order[rank]])
            values[order[rank]] = fitness[rank - 1]
            _sort_in(values, order, rank)
    elif status.phase == _REFLECTION and not values[order[0]] <= value < values[order[dim - 1]]:
        copy(trial, search.reflected)
        status.reflected_value = value
        if value < values[order[0]]:
            return _propose(search, _EXPANSION, 1.0 + 2.0 / size, trial)
        contraction = 0.75 - 0.5 / size
        return _propose(search, _CONTRACTION, contraction if value < worst else -contraction, trial)
    elif status.phase == _CONTRACTION and not (value <= status.reflected_value and value < worst):
        return _shrink(search, 1.0 - 1.0 / size, points)
    else:
        if status.phase == _EXPANSION and not value < status.reflected_value:
            trial, value = search.reflected, status.reflected_value
        vertex = search.vertices[order[dim]]
        for d in range(dim):
            search.total[d] += trial[d] - vertex[d]
            vertex[d] = trial[d]
        values[order[dim]] = value
        _sort_in(values, order, dim)
    status.iterations += 1
    is_check_due = status.phase == _NEW_VERTICES or status.iterations % (2 * dim + 2) == 0
    if is_check_due and _has_converged(search):
        return _build(search, points) if _may_be_flattened(search) else 0
    return _propose(search, _REFLECTION, 1.0, points[0])


@helper
def _build(search: SimplexState, points: Floats) -> int:
    """Ask for a new simplex at the best point, with each edge on the side that has more room."""
    status, best = search.status, search.best
    for i in range(len(best)):
        edge, room = search.axes[i], 0.0
        for d in range(len(best)):
            room += edge[d] * (0.5 - best[d])
        for d in range(len(best)):
            points[i, d] = in_box(best[d] + math.copysign(status.first_step, room) * edge[d])
        search.order[i + 1] = i + 1
    copy(best, search.vertices[0])
    search.order[0], search.values[0], status.built_value = 0, status.best, status.best
    status.phase, status.idle_checks, status.checked_value = _NEW_VERTICES, 0, math.inf
    return len(best)


@helper
def _propose(search: SimplexState, phase: int, reach: float, out: Floats) -> int:
    """Ask for the point that lies `reach` beyond the other vertices' centre, from the worst."""
    worst, share = search.vertices[search.order[len(out)]], 1.0 / len(out)
    for d in range(len(out)):
        centre = (search.total[d] - worst[d]) * share
        out[d] = in_box(centre + reach * (centre - worst[d]))
    search.status.phase = phase
    return 1


@helper
def _shrink(search: SimplexState, factor: float, points: Floats) -> int:
    best = search.vertices[search.order[0]]
    for i in range(len(best)):
        vertex = search.vertices[search.order[i + 1]]
        for d in range(len(best)):
            points[i, d] = best[d] + factor * (vertex[d] - best[d])
    search.status.phase = _NEW_VERTICES
    return len(best)


@helper
def _sort_in(values: Floats, order: Ints, rank: int) -> None:
    """Move the vertex at `rank` to its place among those before it."""
    vertex = order[rank]
    while rank > 0 and values[vertex] < values[order[rank - 1]]:
        order[rank] = order[rank - 1]
        rank -= 1
    order[rank] = vertex


@helper
def _has_converged(search: SimplexState) -> bool:
    """Measure the simplex, and sum it afresh, so that rounding errors do not pile up."""
    status, dim, widest = search.status, len(search.best), 0.0
    fill(search.total, 0.0)
    for i in range(dim + 1):
        add(search.total, 1.0, search.vertices[i])
        widest = max(widest, squared_distance(search.vertices[i], search.best))
    status.step = math.sqrt(widest / dim)
    status.idle_checks = 0 if status.best < status.checked_value else status.idle_checks + 1
    status.checked_value = status.best
    is_level = search.values[search.order[dim]] - status.best <= _noise(status)
    return is_level or status.step < _SMALLEST or status.idle_checks > 30 + dim


@helper
def _may_be_flattened(search: SimplexState) -> bool:
    """A simplex that was pressed flat against a bound cannot leave it, but a new one can."""
    status, on_bound = search.status, False
    for x in search.best:
        on_bound |= min(x, 1.0 - x) < 1e-9
    return on_bound and status.built_value - status.best > 100.0 * _noise(status)


@helper
def _noise(status: Status) -> float:
    return 16.0 * EPSILON * abs(status.best)
