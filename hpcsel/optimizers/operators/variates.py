"""Random variates for one run per lane. `state` is a vector of streams from `kernels.random`.

Each draw returns the advanced state last. A draw that only some lanes need must advance only
those, or a run would depend on its neighbours.
"""

import math

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import STEP, scramble, uniform_lanes
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    bits_of,
    fma,
    from_bits,
    maximum,
    minimum,
    polynomial,
    sqrt,
    store,
)
from hpcsel.kernels.vmath import exponent_and_mantissa, multiple_of

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased exponent in the low bits
_LN2 = math.log(2)
_LOW_HALF = np.uint64(2**32 - 1)

# Taylor series, highest power first.
_EXP = tuple(1 / math.factorial(k) for k in range(7, -1, -1))
_ATANH = tuple(2 / k for k in range(9, 0, -2))
_SIN = tuple((-1) ** (k // 2) / math.factorial(k) for k in range(11, 0, -2))
_COS = tuple((-1) ** (k // 2) / math.factorial(k) for k in range(12, -1, -2))


@helper
def rough_log(x: Lanes) -> Lanes:
    """log x for finite x >= 0, to eight digits: enough to shape a variate, at half the cost."""
    exponent, mantissa = exponent_and_mantissa(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return fma(exponent, _LN2, s * polynomial(s * s, _ATANH))


@helper
def rough_exp(x: Lanes) -> Lanes:
    """exp x to eight digits. It saturates at |x| = 700."""
    x = minimum(maximum(x, -700.0), 700.0)
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    return polynomial(fma(rounded - _ROUNDER, -_LN2, x), _EXP) * from_bits(bits_of(rounded) << 52)


@helper
def draw(state: Lanes) -> tuple[Lanes, Lanes]:
    """A number in [0, 1)."""
    state = state + STEP
    return uniform_lanes(state), state


@helper
def draw_two(state: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Two numbers in [0, 1), of 32 bits each."""
    state = state + STEP
    bits = scramble(state)
    return multiple_of(2.0**-32, bits >> 32), multiple_of(2.0**-32, bits & _LOW_HALF), state


@helper
def draw_normals(state: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Two independent standard normals (Box and Muller, on a half circle with a random sign)."""
    state = state + STEP
    bits = scramble(state)
    radius = sqrt(-2.0 * rough_log(multiple_of(2.0**-36, bits >> 28) + 2.0**-37))
    radius = from_bits(bits_of(radius) ^ (bits << 63))
    # The low 28 bits, read with a sign, are the angle in half turns.
    angle = (multiple_of(2.0**-28, (bits & (2**28 - 1)) ^ 2**27) - 0.5) * math.pi
    square = angle * angle
    return radius * polynomial(square, _COS), radius * angle * polynomial(square, _SIN), state


@helper
def fill_normals(first: Floats, second: Floats, width: int, state: Lanes) -> Lanes:
    for at in range(0, width, LANES):
        one, other, state = draw_normals(state)
        store(first, at, one)
        store(second, at, other)
    return state
