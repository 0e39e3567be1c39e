"""Gradients from finite differences that stay inside the unit box."""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.optimizers.single.local.algebra import copy, parabola

WIDEST = 0.3  # two such steps fit on one side of any point


@helper
def place_probes(x: Floats, d: int, width: float, central: bool, points: Floats) -> None:
    """Row `d` moves variable `d`. If `central`, so does row `dim + d`, the other way if it can."""
    width = min(width, WIDEST)
    move = width if x[d] + width <= 1.0 else -width
    copy(x, points[d])
    points[d, d] += move
    if central:
        copy(x, points[len(x) + d])
        points[len(x) + d, d] += -move if 0.0 <= x[d] - move <= 1.0 else 2.0 * move


@helper
def derivatives(
    x: Floats, value: float, d: int, central: bool, points: Floats, fitness: Floats
) -> tuple[float, float, bool]:
    """The first and second derivative in variable `d`, and whether invalid values lie downhill.

    The second is 0 unless two probes were valid.
    """
    other = len(x) + d if central else d
    a, b = points[d, d] - x[d], points[other, d] - x[d]
    slope_a, slope_b = (fitness[d] - value) / a, (fitness[other] - value) / b
    valid_a, valid_b = abs(slope_a) < math.inf, abs(slope_b) < math.inf
    if valid_a and valid_b:
        slope, second = parabola(a, slope_a, b, slope_b) if central else (slope_a, 0.0)
        return slope, second, False
    if valid_a or valid_b:
        slope, invalid_side = (slope_a, b) if valid_a else (slope_b, a)
        return slope, 0.0, slope * invalid_side < 0.0
    return 0.0, 0.0, True
