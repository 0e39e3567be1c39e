"""The formulas of MW1 to MW14 (Ma and Wang, 2019), for two objectives."""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels import vmath
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, Lanes, load, minimum, splat, sqrt, store
from hpcsel.problems.cmop.terms import (
    PI,
    cos_pi,
    cube,
    exp,
    mw_distance,
    power,
    root,
    sin_pi,
    square,
)

_ARCTAN = tuple((-1) ** (k // 2) / k for k in range(23, 0, -2))


@helper
def _angle(cosine: Lanes, sine: Lanes) -> Lanes:
    """An angle of the first quadrant, from the series for the tangent of its eighth."""
    tangent = sine / (1.0 + cosine)
    for _ in range(2):
        tangent /= 1.0 + sqrt(1.0 + tangent * tangent)
    return 8.0 * tangent * vmath.polynomial(tangent * tangent, _ARCTAN)


@helper
def _below(f1: Lanes, f2: Lanes, height: float, bend: float) -> Lanes:
    """How far a point is below a parabola."""
    return height - bend * f1 * f1 - f2


@helper
def _swell(f1: Lanes, f2: Lanes, height: float, slope: float, run: float, rise: float) -> Lanes:
    """How far a point is below a wavy line."""
    return height - slope * f1 - f2 + 0.08 * sin_pi(2.0 * (f2 / rise - f1 / run))


@helper(inline=False)
def _beyond_the_paper(number: int, x: Lanes, g: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The objectives and constraints of MW1, 2, 4, 5, 9 and 12."""
    f1 = g * x
    c2 = c3 = splat(0.0)
    if number <= 2:
        f1, f2 = x, g - (0.85 if number == 1 else 1.0) * x
        wave = square(sin_pi((number + 1) * math.sqrt(2) * (f2 - f1)))
        c1 = f1 + f2 - 1.0 - 0.5 * square(square(wave))
    elif number == 4:
        f1, f2 = g * (1.0 - x), g * x
        c1 = f1 + f2 - 1.0 - 0.4 * square(square(square(sin_pi(2.5 * (f2 - f1)))))
    elif number == 5:
        height = root(1.0 - x * x)
        f2 = g * height
        wave = sin_pi(6 / PI * cube(0.5 * PI - 2.0 * abs(_angle(x, height) - 0.25 * PI)))
        c1 = g * g - square(1.7 - 0.4 * x * height)
        c2, c3 = square(1.0 + 0.5 * wave) - g * g, square(1.0 - 0.45 * wave) - g * g
    elif number == 9:
        f2 = g * (1.0 - power(x, 0.6))
        inner = _below(f1, f2, 1.0, 0.64) * _below(f1, f2, 1.0, 0.36)
        outer = _below(f1 + 0.35, f2, 1.35**2, 1.0) * _below(f1 + 0.15, f2, 1.15**2, 1.0)
        c1 = minimum(inner, outer)
    else:
        f2 = g * (0.85 - 0.8 * x - 0.08 * abs(sin_pi(3.2 * x)))
        c1 = -_swell(f1, f2, 1.0, 0.625, 1.6, 1.0) * _swell(f1, f2, 1.4, 0.875, 1.6, 1.4)
        c2 = _swell(f1, f2, 1.0, 0.8, 1.5, 1.0) * _swell(f1, f2, 1.8, 1.125, 1.6, 1.8)
    return f1, f2, c1, c2, c3


@kernel(allocates=False)
def mw(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    distance, number, dim = int(settings[0]), int(settings[1]), columns.shape[0]
    for i in range(0, count, LANES):
        x, g = load(columns, (0, i)), mw_distance(distance, columns, i)
        f1 = g * x
        c2 = c3 = c4 = splat(0.0)
        if number == 3:
            f1, f2 = x, g - x
            wave = square(sin_pi(0.75 * math.sqrt(2) * (f2 - f1)))
            c1 = f1 + f2 - 1.05 - 0.45 * cube(wave)
            c2 = 0.85 - f1 - f2 + 0.3 * wave
        elif number == 6:
            height = root(1.1 * 1.1 - x * x)
            f2 = g * height
            wave = square(cos_pi(6 / PI * square(square(_angle(x / 1.1, height / 1.1)))))
            wave *= square(square(wave))
            c1 = square(f1 / (1.0 + 0.15 * wave)) + square(f2 / (1.0 + 0.75 * wave)) - 1.0
        elif number == 7:
            height = root(1.0 - x * x)
            f2 = g * height
            wave = square(square(square(4.0 * x * height * (2.0 * x * x - 1.0))))  # sin(4a)^8
            c1 = f1 * f1 + f2 * f2 - square(1.2 + 0.4 * wave * wave)
            c2 = square(1.15 - 0.2 * wave) - f1 * f1 - f2 * f2
        elif number == 8:
            f1, f2 = g * cos_pi(0.5 * x), g * sin_pi(0.5 * x)
            c1 = g * g - square(1.25 - 0.5 * square(sin_pi(3.0 * x)))
        elif number == 10:
            bias = x if dim == 2 else power(x, dim - 1.0)
            f1, f2 = f1 * bias, g * (1.0 - square(x * bias))
            c1 = -_below(f1, f2, 2.0, 4.0) * _below(f1, f2, 2.0, 8.0)
            c2 = _below(f1, f2, 2.0, 2.0) * _below(f1, f2, 2.0, 16.0)
            c3 = _below(f1, f2, 1.0, 1.0) * _below(f1, f2, 1.2, 1.2)
        elif number == 11:
            f2 = g * root(2.0 - x * x)
            c1 = -_below(f1, f2, 3.0, 1.0) * _below(f1, f2, 3.0, 2.0)
            c2 = _below(f1, f2, 3.0, 0.625) * _below(f1, f2, 3.0, 7.0)
            c3 = -_below(f1, f2, 1.62, 0.18) * _below(f1, f2, 1.125, 0.125)
            c4 = _below(f1, f2, 2.07, 0.23) * _below(f1, f2, 0.63, 0.07)
        elif number == 13:
            f2 = g * (5.0 - exp(x) - 0.5 * abs(sin_pi(3.0 * x)))
            u = 5.0 - 0.5 * sin_pi(3.0 * f1) - f2
            c1 = -(u - 1.0 - f1 - 0.5 * f1 * f1) * (u - 1.0 - 0.7 * f1)
            c2 = (u - exp(f1)) * (u - 1.0 - 0.4 * f1)
        elif number == 14:
            wave = 1.5 * sin_pi(1.1 * x * x)
            f1, f2 = x, g * (6.0 - exp(x) - wave)
            c1 = f2 - (5.1 - x - 0.5 * x * x - wave)
        else:
            f1, f2, c1, c2, c3 = _beyond_the_paper(number, x, g)
        rows = (f1, f2, c1, c2, c3, c4)
        for row in range(values.shape[0]):
            store(values, (row, i), rows[row])
