"""Points that are evaluated for the model's sake: the first ones, and those that repair a set."""

import math

from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import uniform
from hpcsel.optimizers.single.local.algebra import add, copy, dot, largest, scale, squared_distance
from hpcsel.optimizers.single.local.base import in_box
from hpcsel.optimizers.single.local.interpolation import Quadratic, add_curvature, to_z
from hpcsel.optimizers.single.local.subproblem import DescentRoom, descend


@helper
def place_design(model: Quadratic, points: Floats) -> None:
    """Two points along each axis: on both sides of the base, or on one where a bound is close."""
    x, dim = model.base, len(model.base)
    for i in range(dim):
        for d in range(dim):
            points[i, d] = in_box(x[d] + model.axes[i, d])
            points[dim + i, d] = in_box(x[d] - model.axes[i, d])
        ahead, behind = squared_distance(points[i], x), squared_distance(points[dim + i], x)
        if min(ahead, behind) < 0.1 * max(ahead, behind):
            longer, shorter = (i, dim + i) if ahead > behind else (dim + i, i)
            for d in range(dim):
                points[shorter, d] = 0.5 * (x[d] + points[longer, d])


@helper
def add_design(model: Quadratic, base_value: float, points: Floats, fitness: Floats) -> int:
    """List the base and the design after a warm start's points. Returns the number of all."""
    first = min(model.status.count, len(model.z) - len(points))
    copy(model.base, model.points[first])
    model.values[first] = base_value
    for row in range(len(points)):
        copy(points[row], model.points[first + 1 + row])
        model.values[first + 1 + row] = fitness[row]
    return first + 1 + len(points)


@helper
def slot_to_repair(model: Quadratic) -> int:
    """A stand-in's, or the farthest point's if too few are near the centre for a slope; or -1."""
    status, near, farthest, most = model.status, 0, 0, 0.0
    for slot in range(status.count):
        if model.values[slot] == math.inf:
            return slot
        distance = squared_distance(model.z[slot], model.z[status.centre])
        near += distance < (2.1 * status.radius) ** 2
        if distance > most:
            farthest, most = slot, distance
    return farthest if near <= len(model.base) else -1


@helper
def place_repair(
    model: Quadratic,
    work: DescentRoom,
    slot: int,
    uphill: Floats,
    slope: Floats,
    spare: Floats,
    x: Floats,
) -> None:
    """Set `x` where the slot's Lagrange function changes fast, and downhill if there is room."""
    status, first = model.status, len(x) + 1
    lagrange = model.inverse[first + slot]
    copy(lagrange[1:], slope)
    add_curvature(model.z, lagrange[first : first + status.count], model.z[status.centre], slope)
    scale(slope, math.copysign(1.0 / largest(slope), dot(slope, uphill)))
    change = descend(model, work, slope, status.radius, 0.0, x)
    if change < 0.5 * status.radius * math.sqrt(dot(slope, slope)):
        scale(slope, -1.0)
        if descend(model, work, slope, status.radius, 0.0, spare) > change:
            copy(spare, x)


@helper(inline=False)
def place_companions(model: Quadratic, points: Floats, z: Floats, streams: Seeds, run: int) -> None:
    """Points for idle workers, around the first: they try other lengths, and renew the model."""
    centre, dim = model.points[model.status.centre], len(z)
    to_z(model, points[0], z)
    spread = math.sqrt(squared_distance(z, model.z[model.status.centre]) / dim)
    for row in range(1, len(points)):
        length = 0.4 + 1.8 * uniform(streams, run)
        for d in range(dim):
            points[row, d] = centre[d] + length * (points[0, d] - centre[d])
        for i in range(dim):
            add(points[row], 1.4 * spread * (uniform(streams, run) - 0.5), model.axes[i])
        for d in range(dim):
            points[row, d] = in_box(points[row, d])
