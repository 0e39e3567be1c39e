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
    polynomial,
    rint,
    to_int,
    where,
)

# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_LN2_HIGH, _LN2_LOW = math.log(2), 2.3190468138462996e-17
_PI_MIDDLE, _PI_LOW = 1.2246467991473532e-16, -2.9947698097183397e-33
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.uint64)
_WHOLE_BITS = np.float64(2.0**52).view(np.uint64)  # a float whose last place is worth 1
_SIGN_BIT, _MANTISSA_BITS = np.uint64(2**63), np.uint64(2**52 - 1)


def _economised(series: list[float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """A power series cut to `terms` terms, highest first, with nearly the least error on a range.

    Each dropped power is traded for the Chebyshev polynomial of its degree.
    """
    middle, step = (low + high) / 2, ((high - low) / 4) ** 2
    monic = np.eye(len(series))
    for n in range(1, len(series)):
        monic[n] = np.roll(monic[n - 1], 1) - middle * monic[n - 1]
        if n > 1:
            monic[n] -= (2 * step if n == 2 else step) * monic[n - 2]
    kept = np.array(series)
    for n in range(len(series) - 1, terms - 1, -1):
        kept -= kept[n] * monic[n]
    return tuple(kept[terms - 1 :: -1].tolist())


_EXP_SERIES = [1 / math.factorial(k) for k in range(16)]
_SIN_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(13)]
_EXP = (*_economised(_EXP_SERIES[2:], -0.347, 0.347, 10), 1.0, 1.0)
_EXP_NEAR_ZERO = _economised(_EXP_SERIES, -0.1, 0.1, 9)
_ATANH = _economised([2 / k for k in range(3, 27, 2)], 0.0, 0.0295, 7)
_SIN = _economised(_SIN_SERIES[1:], 0.0, 2.47, 8)
_SIN_PI = _economised([c * math.pi ** (2 * k + 1) for k, c in enumerate(_SIN_SERIES)], 0, 0.25, 8)


@helper
def multiple_of(unit: float, count: Lanes) -> Lanes:
    """`unit * to_float(count)`, for a power of two and unsigned counts below 2 ** 52.

    AVX2 converts 64-bit integers one by one. This writes them into the mantissa of a float instead.
    """
    base = np.float64(unit * 2.0**52)
    return from_bits(count | base.view(np.uint64)) - base


@helper
def whole_part(x: Lanes) -> Lanes:
    """`to_int(x)` for x from 0 to 2 ** 52, which AVX2 would also convert one by one."""
    return to_int(bits_of(floor(x) + 2.0**52) & _MANTISSA_BITS)


@helper
def exponent_and_mantissa(x: Lanes) -> tuple[Lanes, Lanes]:
    """A positive normal x as mantissa * 2 ** exponent, with sqrt(1/2) <= mantissa < sqrt(2)."""
    bits = bits_of(x) + (_SIGN_BIT - _SQRT_HALF_BITS)  # adds 2048 to the exponent
    exponent = from_bits((bits >> 52) | _WHOLE_BITS) - (2.0**52 + 2048)
    return exponent, from_bits((bits & _MANTISSA_BITS) + _SQRT_HALF_BITS)


@helper
def _power_of_two(n: Lanes) -> Lanes:
    return from_bits(bits_of(n + (_ROUNDER + 1023)) << 52)


@helper
def exp(x: Lanes) -> Lanes:
    x = minimum(maximum(x, -746.0), 710.0)
    n = fma(x, 1 / _LN2_HIGH, _ROUNDER) - _ROUNDER
    r = fma(n, -_LN2_LOW, fma(n, -_LN2_HIGH, x))
    half = floor(0.5 * n)  # two factors reach the subnormals and infinity
    return polynomial(r, _EXP) * _power_of_two(half) * _power_of_two(n - half)


@helper
def exp_near_zero(x: Lanes) -> Lanes:
    """exp(x) for |x| <= 0.1."""
    return polynomial(x, _EXP_NEAR_ZERO)


@helper
def log_of_normal(x: Lanes) -> Lanes:
    """log(x) for positive normal x. Zero gives about -709, and infinity and NaN about 710."""
    exponent, mantissa = exponent_and_mantissa(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    square = s * s
    return fma(exponent, _LN2_HIGH, fma(square * s, polynomial(square, _ATANH), s + s))


@helper
def log(x: Lanes) -> Lanes:
    subnormal = x < 2.0**-1022
    value = log_of_normal(where(subnormal, x * 2.0**54, x)) - where(subnormal, 54 * _LN2_HIGH, 0.0)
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


@helper
def sin_pi(x: Lanes) -> Lanes:
    """sin(pi x) for |x| < 2 ** 51."""
    rounded = x + _ROUNDER
    r = x - (rounded - _ROUNDER)
    return from_bits(bits_of(r * polynomial(r * r, _SIN_PI)) ^ (bits_of(rounded) << 63))


@helper
def sin_pi_squared(x: Lanes) -> Lanes:
    """sin(pi x) ** 2, which is (1 - cos(2 pi x)) / 2 without its cancellation."""
    r = x - rint(x)
    value = r * polynomial(r * r, _SIN_PI)
    return value * value
