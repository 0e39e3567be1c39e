"""The step of a trust region: truncated conjugate gradients that slide along the bounds."""

import math
from typing import NamedTuple

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.optimizers.single.local.algebra import add, combine, copy, dot, fill, largest, scale
from hpcsel.optimizers.single.local.base import advance_to_bound
from hpcsel.optimizers.single.local.interpolation import Quadratic, times_hessian


class DescentRoom(NamedTuple):
    """Working space that all runs share. Vectors are in the model's coordinates, but `in_x`."""

    normals: Floats  # an orthonormal basis of those of the bounds that hold
    held: Bools
    step: Floats
    residual: Floats
    direction: Floats
    image: Floats  # of the direction under the Hessian
    in_x: Floats


@helper(inline=False)
def descend(
    model: Quadratic,
    work: DescentRoom,
    gradient: Floats,
    radius: float,
    curvature: float,
    x: Floats,
) -> float:
    """Set `x` to a low point within `radius` of the centre, and return its promised gain.

    The function has this gradient at the centre and the model's Hessian times `curvature`.
    """
    step, residual, direction, image = work.step, work.residual, work.direction, work.image
    dim, unit, gain, holding = len(x), largest(gradient), 0.0, 0
    copy(model.points[model.status.centre], x)
    if not 0.0 < unit < math.inf:
        return 0.0
    for d in range(dim):
        step[d], image[d], residual[d], work.held[d] = 0.0, 0.0, -gradient[d] / unit, False
    combine(residual, model.metric, work.in_x)
    for d in range(dim):
        if x[d] == (1.0 if work.in_x[d] > 0.0 else 0.0):
            allow_interrupt(d, dim * dim)
            holding = _hold(model.axes, work, d, holding)
    fill(direction, 0.0)
    last_square = math.inf
    for turn in range(2 * dim + 2):
        allow_interrupt(turn, 8 * dim * dim)
        _project(work.normals, holding, residual)
        square = dot(residual, residual)
        if holding == dim or not math.sqrt(square) * radius > 1e-5 * gain + 1e-14 * radius:
            break
        scale(direction, square / last_square)
        add(direction, 1.0, residual)
        if curvature:
            times_hessian(model, direction, image)
        bend, to_edge = curvature * dot(direction, image) / unit, _to_edge(step, direction, radius)
        wanted = min(to_edge, square / bend) if bend > 0.0 else to_edge
        combine(direction, model.axes, work.in_x)
        for d in range(dim):
            work.in_x[d] *= not work.held[d]
        length, met = advance_to_bound(x, work.in_x, wanted)
        add(step, length, direction)
        add(residual, -length * curvature / unit, image)
        gain += length * (square - 0.5 * length * bend)
        last_square = square
        if met >= 0:
            last_square = math.inf
            holding = _hold(model.axes, work, met, holding)
        elif length == to_edge:
            break
    return gain * unit


@helper
def _to_edge(step: Floats, direction: Floats, radius: float) -> float:
    along, spare = dot(step, direction), max(radius * radius - dot(step, step), 0.0)
    square = dot(direction, direction)
    return (math.sqrt(along * along + square * spare) - along) / square


@helper(inline=False)
def _hold(axes: Floats, work: DescentRoom, d: int, holding: int) -> int:
    """Keep variable `d` where it is from now on. Returns the new number of normals."""
    normal, work.held[d] = work.normals[holding], True
    for i in range(len(normal)):
        normal[i] = axes[i, d]
    _project(work.normals, holding, normal)
    length = math.sqrt(dot(normal, normal))
    scale(normal, 1.0 / length if length > 0.0 else 0.0)
    return holding + 1


@helper
def _project(normals: Floats, holding: int, vector: Floats) -> None:
    for i in range(holding):
        add(vector, -dot(normals[i], vector), normals[i])
