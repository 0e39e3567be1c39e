"""Building a model anew, around the best point and in coordinates that make it rounder.

The trust region is a ball in those coordinates, so over time it takes the shape of the function's
level sets. Starting afresh also sheds far points, and the rounding errors of the updates.
"""

import math
from typing import NamedTuple

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.optimizers.single.local.algebra import (
    add,
    cholesky,
    combine,
    copy,
    dot,
    invert_triangle,
    largest,
    scale,
)
from hpcsel.optimizers.single.local.interpolation import (
    Quadratic,
    begin_set,
    correct,
    free_slot,
    insert,
    make_explicit,
    solve_for,
    times_hessian,
    to_z,
)

_FARTHEST = 30.0  # point to keep, in radii


class ReshapingRoom(NamedTuple):
    """Working space that all runs share."""

    points: Floats
    values: Floats
    distances: Floats
    first_matrix: Floats
    second_matrix: Floats
    third_matrix: Floats
    vector: Floats


@helper
def reshape(model: Quadratic, room: ReshapingRoom) -> None:
    """Move the origin to the centre, and change coordinates so that the radius is 1."""
    status, dim = model.status, len(model.base)
    change, undo, spare = room.first_matrix, room.second_matrix, room.third_matrix
    times_hessian(model, model.z[status.centre], room.vector)
    add(room.vector, 1.0, model.gradient)
    for slot in range(status.count):
        allow_interrupt(slot, dim * dim)
        make_explicit(model, slot)
    _rounder_metric(model, change, spare)
    invert_triangle(change, undo)
    combine(room.vector, undo, model.gradient)
    for _ in range(2):  # undoᵀ @ hessian @ undo
        _transposed_product(model.hessian, undo, spare, model.hessian)
    is_misleading = status.agreement < 0.5 * status.spread
    kept = max(status.agreement / status.spread, 0.0) if is_misleading else 1.0
    for d in range(dim):
        allow_interrupt(d, dim * dim)
        combine(change[d], model.metric, spare[d])
        scale(model.hessian[d], kept)
        for i in range(d):
            model.hessian[d, i] = model.hessian[i, d]
    for d in range(dim):
        copy(spare[d], model.metric[d])
    invert_triangle(model.metric, spare)
    _transpose(spare, model.axes)
    status.radius, status.agreement, status.spread = 1.0, 0.0, 0.0


@helper
def _rounder_metric(model: Quadratic, out: Floats, wanted: Floats) -> None:
    """The triangle that takes z to new coordinates, whose unit ball has the region's volume."""
    dim, radius, unit = len(out), model.status.radius, 0.0
    for d in range(dim):
        unit = max(unit, largest(model.hessian[d]))
    for i in range(dim):
        allow_interrupt(i, dim * dim)
        for j in range(dim):
            reach = radius**2 * dot(model.axes[i], model.axes[j])  # keeps the region in the box
            curvature = model.hessian[i, j] / unit
            wanted[i, j] = 0.03 * reach + (curvature if abs(curvature) <= 1.0 else 0.0)
    # A shift of the diagonal limits the change of shape. Half of it must make the matrix definite.
    shift = 0.7
    while not _factor_shifted(wanted, 0.5 * shift, out) and shift < 1e6:
        shift *= 3.0
    _factor_shifted(wanted, shift, out)
    volume = 0.0
    for d in range(dim):
        volume += math.log(out[d, d])
    for d in range(dim):
        scale(out[d], math.exp(-volume / dim) / radius)


@helper(inline=False)
def _factor_shifted(matrix: Floats, shift: float, out: Floats) -> bool:
    for d in range(len(matrix)):
        copy(matrix[d], out[d])
        out[d, d] += shift
    return cholesky(out)


@helper
def _transposed_product(left: Floats, right: Floats, spare: Floats, out: Floats) -> None:
    for d in range(len(left)):
        allow_interrupt(d, right.size)
        combine(left[d], right, spare[d])
    _transpose(spare, out)


@helper
def _transpose(matrix: Floats, out: Floats) -> None:
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            out[i, j] = matrix[j, i]


@helper
def refill(model: Quadratic, room: ReshapingRoom, best: Floats, count: int) -> None:
    """Make a new set around `best` from the first `count` points, nearest first, and fit it."""
    status, z = model.status, room.vector
    copy(best, model.base)
    for j in range(count):
        allow_interrupt(j, model.metric.size)
        copy(model.points[j], room.points[j])
        to_z(model, model.points[j], z)
        room.values[j] = model.values[j]
        room.distances[j] = dot(z, z) if model.values[j] < math.inf else math.inf
    begin_set(model, status.best)
    for turn in range(count):
        allow_interrupt(turn, 2 * model.inverse.size)
        nearest = 0
        for j in range(count):
            nearest = j if room.distances[j] < room.distances[nearest] else nearest
        if not room.distances[nearest] < _FARTHEST**2:
            break
        if room.distances[nearest] > 1e-8:
            to_z(model, room.points[nearest], z)
            novelty = solve_for(model, z)
            slot = free_slot(model, z, novelty)
            if slot >= 0:
                insert(model, slot, room.points[nearest], z, room.values[nearest], novelty)
        room.distances[nearest] = math.inf
    _fit(model, room.values, z)


@helper
def _fit(model: Quadratic, errors: Floats, image: Floats) -> None:
    status = model.status
    for slot in range(1, status.count):
        if model.values[slot] < math.inf:
            allow_interrupt(slot, model.hessian.size)
            combine(model.z[slot], model.hessian, image)
            rise = dot(model.gradient, model.z[slot]) + 0.5 * dot(image, model.z[slot])
            errors[slot] = model.values[slot] - status.best - rise
    for slot in range(1, status.count):
        if model.values[slot] < math.inf:
            correct(model, slot, errors[slot])
