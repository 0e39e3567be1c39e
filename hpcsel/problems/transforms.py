"""BBOB's transformations of the variables, in place on a block.

A block holds WIDE points in a flat array: coordinate i of all of them starts at i * WIDE.
"""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    WIDE,
    Lanes,
    floor,
    lane_bits,
    load_wide,
    splat_wide,
    sqrt,
    store,
    where,
)
from hpcsel.kernels.vmath import exp, exp_near_zero, log_of_normal, sin_pi

# Past this logarithm of its growth, T_asy needs libm's last bit (see `landscapes.schaffers`).
_STEEP_GROWTH = 12.0


@helper
def rotate(z: Floats, dim: int, rows: Floats, result: Floats) -> None:
    """`result` = b + M z, where each of `rows` is b_i and then row i of M. Rounds as COCO does."""
    for i in range(dim):
        row = i * (dim + 1)
        total = splat_wide(rows[row])
        for j in range(dim):
            total += load_wide(z, j * WIDE) * rows[row + 1 + j]
        store(result, i * WIDE, total)


@helper
def scale(z: Floats, dim: int, factors: Floats) -> None:
    """Multiply by the first `dim` factors where positive, and by the next `dim` elsewhere."""
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        store(z, i * WIDE, v * where(v > 0.0, factors[i], factors[dim + i]))


@helper(inline=False)
def oscillate(z: Floats, dim: int) -> None:
    """T_osz."""
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        logarithm, positive = log_of_normal(abs(v)), v > 0.0
        fast = sin_pi(logarithm * where(positive, 10 / math.pi, 5.5 / math.pi))
        slow = sin_pi(logarithm * where(positive, 7.9 / math.pi, 3.1 / math.pi))
        store(z, i * WIDE, v * exp_near_zero(0.049 * (fast + slow)))


@helper
def break_symmetry(z: Floats, dim: int, strengths: Floats) -> None:
    """T_asy: z ** (1 + strength sqrt(z)) where z is positive. The first strength is zero."""
    for i in range(1, dim):
        v = load_wide(z, i * WIDE)
        growth = where(v > 0.0, strengths[i] * sqrt(abs(v)) * log_of_normal(abs(v)), 0.0)
        steep = growth > _STEEP_GROWTH
        store(z, i * WIDE, where(steep, v, v * exp(growth)))
        lanes = lane_bits(steep)
        if lanes != 0:
            for k in range(WIDE):
                if lanes >> k & 1:
                    at = i * WIDE + k
                    z[at] = math.pow(z[at], 1.0 + strengths[i] * math.sqrt(z[at]))


@helper
def round_to_plateaus(z: Floats, dim: int) -> Lanes:
    """Round to integers, or to tenths near zero. Returns the slope that is left on a plateau."""
    slope = abs(load_wide(z, 0)) * 1e-4
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        store(z, i * WIDE, where(abs(v) > 0.5, floor(v + 0.5), floor(10.0 * v + 0.5) / 10.0))
    return slope
