"""exp, log, sin, cos and pow on vectors. numba reaches no vector maths library on most CPUs."""

import math

import numpy as np

from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    Lanes,
    bits_of,
    floor,
    fma,
    from_bits,
    maximum,
    minimum,
    splat,
    to_float,
    to_int,
    where,
)

# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_PI_MIDDLE, _PI_LOW = 1.2246467991473532e-16, -2.9947698097183397e-33
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.uint64)

# Taylor series, highest power first.
_EXP = tuple(1 / math.factorial(k) for k in range(13, 0, -1))
_ATANH = tuple(2 / k for k in range(21, 1, -2))
_SIN = tuple((-1) ** (k // 2) / math.factorial(k) for k in range(21, 1, -2))


@helper
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    value = splat(coefficients[0])
    for i in range(1, len(coefficients)):
        value = fma(value, x, coefficients[i])
    return value


@helper
def _power_of_two(n: Lanes) -> Lanes:
    return from_bits(bits_of(n + (_ROUNDER + 1023)) << 52)


@helper
def exp(x: Lanes) -> Lanes:
    x = minimum(maximum(x, -746.0), 710.0)
    n = fma(x, 1 / _LN2_HIGH, _ROUNDER) - _ROUNDER
    r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
    half = floor(0.5 * n)  # two factors reach the subnormals and infinity
    return fma(polynomial(r, _EXP), r, 1.0) * _power_of_two(half) * _power_of_two(n - half)


@helper
def log(x: Lanes) -> Lanes:
    subnormal = x < 2.0**-1022
    bits = bits_of(where(subnormal, x * 2.0**54, x))
    exponent = to_int(bits - _SQRT_HALF_BITS) >> 52
    mantissa = from_bits(bits - bits_of(exponent << 52))  # from sqrt(1/2) to sqrt(2)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    n = to_float(exponent) - where(subnormal, 54.0, 0.0)
    value = fma(n, _LN2_HIGH, fma(s * s * s, polynomial(s * s, _ATANH), s + s))
    special = where(x == 0.0, -math.inf, where(x < 0.0, math.nan, x))
    return where((x > 0.0) & (x < math.inf), value, special)


@helper
def power(x: Lanes, y: Lanes) -> Lanes:
    """x ** y for x >= 0 and y != 0. The relative error grows with |y log x|."""
    return exp(y * log(x))


@helper
def _sin_after(x: Lanes, half_turns: Lanes, rounded: Lanes) -> Lanes:
    """sin(x - pi half_turns), negated where the integer in `rounded` is odd."""
    r = fma(half_turns, -_PI_LOW, fma(half_turns, -_PI_MIDDLE, fma(half_turns, -math.pi, x)))
    r = minimum(maximum(r, -2.0), 2.0)  # keeps the result bounded where |x| passes 1e15
    value = fma(r * r * r, polynomial(r * r, _SIN), r)
    return from_bits(bits_of(value) ^ (bits_of(rounded) << 63))


@helper
def sin(x: Lanes) -> Lanes:
    rounded = fma(x, 1 / math.pi, _ROUNDER)
    return _sin_after(x, rounded - _ROUNDER, rounded)


@helper
def cos(x: Lanes) -> Lanes:
    rounded = fma(x, 1 / math.pi, 0.5) + _ROUNDER
    return _sin_after(x, rounded - _ROUNDER - 0.5, rounded)
