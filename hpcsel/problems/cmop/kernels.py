"""The formulas of the 36 benchmarks, one kernel a family. The two variables are x and y."""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels import vmath
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, Lanes, load, maximum, minimum, splat, sqrt, store, where

PI = math.pi
DTLZ1, DTLZ2, CONVEX_DTLZ2, DTLZ3 = range(4)
C1, C2, C3, DC1, DC2, DC3 = range(6)
BNH, SRN, TNK = range(3)

_ARCTAN = tuple((-1) ** (k // 2) / k for k in range(23, 0, -2))
_ELLIPSE_CENTRES = tuple((float(p), k + 0.5 - p) for k in (1, 2, 3) for p in range(k + 1))


# Not inlined: some forty copies would take long to compile.
@helper(inline=False)
def _sin_pi(x: Lanes) -> Lanes:
    return vmath.sin(PI * x)


@helper(inline=False)
def _exp(x: Lanes) -> Lanes:
    return vmath.exp(x)


@helper
def _cos_pi(x: Lanes) -> Lanes:
    return _sin_pi(0.5 - x)


@helper
def _square(x: Lanes) -> Lanes:
    return x * x


@helper
def _cube(x: Lanes) -> Lanes:
    return x * x * x


@helper
def _root(x: Lanes) -> Lanes:
    return sqrt(maximum(x, 0.0))


@helper
def _angle(cosine: Lanes, sine: Lanes) -> Lanes:
    """An angle of the first quadrant, from the series for the tangent of its eighth."""
    tangent = sine / (1.0 + cosine)
    for _ in range(2):
        tangent /= 1.0 + sqrt(1.0 + tangent * tangent)
    return 8.0 * tangent * vmath.polynomial(tangent * tangent, _ARCTAN)


@helper
def _ripples(y: Lanes) -> Lanes:
    """DTLZ's 1 + (y - 0.5)^2 - cos(20 pi (y - 0.5)), in a form that is exact near its minimum."""
    return _square(y - 0.5) + 2.0 * _square(_sin_pi(10.0 * (y - 0.5)))


@helper
def _below(f1: Lanes, f2: Lanes, height: float, bend: float) -> Lanes:
    """How far a point is below a parabola."""
    return height - bend * f1 * f1 - f2


@kernel(allocates=False)
def mw(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    number = int(settings[0])
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        if number == 6 or number == 8 or number == 10 or number == 13:
            z = 1.0 - _exp(-10.0 * _square(y - 0.5))
            g = 1.0 + 0.05 * z * z + 3.0 * _square(_sin_pi(z))
        else:
            g = 1.0 + 2.0 * _square(y + _square(x - 0.5) - 1.0)
        f1 = g * x
        c2 = c3 = c4 = splat(0.0)
        if number == 3:
            f1, f2 = x, g - x
            wave = _square(_sin_pi(0.75 * math.sqrt(2) * (f2 - f1)))
            c1 = f1 + f2 - 1.05 - 0.45 * _cube(wave)
            c2 = 0.85 - f1 - f2 + 0.3 * wave
        elif number == 6:
            height = _root(1.1 * 1.1 - x * x)
            f2 = g * height
            wave = _square(_cos_pi(6 / PI * _square(_square(_angle(x / 1.1, height / 1.1)))))
            wave *= _square(_square(wave))
            c1 = _square(f1 / (1.0 + 0.15 * wave)) + _square(f2 / (1.0 + 0.75 * wave)) - 1.0
        elif number == 7:
            height = _root(1.0 - x * x)
            f2 = g * height
            wave = _square(_square(_square(4.0 * x * height * (2.0 * x * x - 1.0))))  # sin(4a)^8
            c1 = f1 * f1 + f2 * f2 - _square(1.2 + 0.4 * wave * wave)
            c2 = _square(1.15 - 0.2 * wave) - f1 * f1 - f2 * f2
        elif number == 8:
            f1, f2 = g * _cos_pi(0.5 * x), g * _sin_pi(0.5 * x)
            c1 = g * g - _square(1.25 - 0.5 * _square(_sin_pi(3.0 * x)))
        elif number == 10:
            f1, f2 = f1 * x, g * (1.0 - _square(x * x))
            c1 = -_below(f1, f2, 2.0, 4.0) * _below(f1, f2, 2.0, 8.0)
            c2 = _below(f1, f2, 2.0, 2.0) * _below(f1, f2, 2.0, 16.0)
            c3 = _below(f1, f2, 1.0, 1.0) * _below(f1, f2, 1.2, 1.2)
        elif number == 11:
            f2 = g * _root(2.0 - x * x)
            c1 = -_below(f1, f2, 3.0, 1.0) * _below(f1, f2, 3.0, 2.0)
            c2 = _below(f1, f2, 3.0, 0.625) * _below(f1, f2, 3.0, 7.0)
            c3 = -_below(f1, f2, 1.62, 0.18) * _below(f1, f2, 1.125, 0.125)
            c4 = _below(f1, f2, 2.07, 0.23) * _below(f1, f2, 0.63, 0.07)
        elif number == 13:
            f2 = g * (5.0 - _exp(x) - 0.5 * abs(_sin_pi(3.0 * x)))
            u = 5.0 - 0.5 * _sin_pi(3.0 * f1) - f2
            c1 = -(u - 1.0 - f1 - 0.5 * f1 * f1) * (u - 1.0 - 0.7 * f1)
            c2 = (u - _exp(f1)) * (u - 1.0 - 0.4 * f1)
        else:
            wave = 1.5 * _sin_pi(1.1 * x * x)
            f1, f2 = x, g * (6.0 - _exp(x) - wave)
            c1 = f2 - (5.1 - x - 0.5 * x * x - wave)
        rows = (f1, f2, c1, c2, c3, c4)
        for row in range(values.shape[0]):
            store(values, (row, i), rows[row])


@kernel(allocates=False)
def dtlz(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    shape, constraints = int(settings[0]), int(settings[1])
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        g = 100.0 * _ripples(y) if shape == DTLZ1 or shape == DTLZ3 else _square(y - 0.5)  # noqa: SIM109
        if shape == DTLZ1:
            f1, f2 = 0.5 * (1.0 + g) * x, 0.5 * (1.0 + g) * (1.0 - x)
        else:
            f1, f2 = (1.0 + g) * _cos_pi(0.5 * x), (1.0 + g) * _sin_pi(0.5 * x)
        if shape == CONVEX_DTLZ2:
            f1, f2 = _square(f1 * f1), f2 * f2
        c2 = c3 = splat(0.0)
        if constraints == C1 and shape == DTLZ1:
            c1 = f1 / 0.5 + f2 / 0.6 - 1.0
        elif constraints == C1:
            c1 = -(f1 * f1 + f2 * f2 - 16.0) * (f1 * f1 + f2 * f2 - 36.0)
        elif constraints == C2 and shape == DTLZ2:
            to_axes = minimum(_square(f1 - 1.0) + f2 * f2, f1 * f1 + _square(f2 - 1.0))
            to_middle = _square(f1 - math.sqrt(0.5)) + _square(f2 - math.sqrt(0.5))
            c1 = minimum(to_axes, to_middle) - 0.01
        elif constraints == C2:
            c1 = 0.01 - 0.5 * _square(f1 - f2)
        elif constraints == C3:
            c1, c2 = 1.0 - 2.0 * f1 - f2, 1.0 - f1 - 2.0 * f2
        elif constraints == DC2:
            c1, c2 = 0.5 - _cos_pi(3.0 * g), 0.5 - _exp(-g)
        else:
            c1 = 0.5 - _cos_pi(3.0 * x)
            if constraints == DC3:
                c2, c3 = 0.5 - _cos_pi(3.0 * y), 0.5 - _cos_pi(3.0 * g)
        rows = (f1, f2, c1, c2, c3)
        for row in range(values.shape[0]):
            store(values, (row, i), rows[row])


@kernel(allocates=False)
def ctp(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    """`settings` has sin(theta), cos(theta), a, b, c, d and e of each constraint; none is CTP1."""
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        g = 1.0 + y * y + 20.0 * _square(_sin_pi(y))  # Rastrigin
        f2 = g - x
        if settings.size == 0:
            f2 = g * _exp(-x / g)
            store(values, (2, i), 0.858 * _exp(-0.541 * x) - f2)
            store(values, (3, i), 0.728 * _exp(-0.295 * x) - f2)
        for k in range(0, settings.size, 7):
            sine, cosine, a, b = settings[k], settings[k + 1], settings[k + 2], settings[k + 3]
            c, d, e = settings[k + 4], settings[k + 5], settings[k + 6]
            along, across = (f2 - e) * sine + x * cosine, (f2 - e) * cosine - x * sine
            wave = abs(_sin_pi(b * (along * along if c == 2 else along)))
            wave = sqrt(wave) if d == 0.5 else _square(wave if d == 2 else _cube(wave))
            store(values, (2 + k // 7, i), a * wave - across)
        store(values, (0, i), x)
        store(values, (1, i), f2)


@kernel(allocates=False)
def das_cmop(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    number, eta, zeta, gamma = int(settings[0]), settings[1], settings[2], settings[3]
    outer = 0.5 - math.log(zeta) if zeta > 0 else 0.0
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        g = _square(y - _sin_pi(0.5 * x)) if number <= 3 else _ripples(y)
        height = 1.0 - (x * x if number % 3 == 1 else _root(x))
        if number % 3 == 0:
            height += 0.5 * abs(_sin_pi(5.0 * x))
        f1, f2 = x + g, height + g
        if zeta == 0:
            band = splat(0.0)
        elif zeta == 1:  # the band has closed to an equality
            band = abs(g - 0.5) - 1e-4
        else:
            band = -(outer - g) * (g - 0.5)
        store(values, (0, i), f1)
        store(values, (1, i), f2)
        store(values, (2, i), 2.0 * eta - 1.0 - _sin_pi(20.0 * x))
        store(values, (3, i), band)
        for k in range(len(_ELLIPSE_CENTRES)):
            u, v = f1 - _ELLIPSE_CENTRES[k][0], f2 - _ELLIPSE_CENTRES[k][1]
            inside = 0.5 * gamma - _square(u + v) * (1 / 0.6) - _square(v - u) * (1 / 2.4)
            store(values, (4 + k, i), inside)


@kernel(allocates=False)
def classic(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    which = int(settings[0])
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        radius = x * x + y * y
        if which == BNH:
            f1, f2 = 4.0 * radius, _square(x - 5.0) + _square(y - 5.0)
            c1, c2 = _square(x - 5.0) + y * y - 25.0, 7.7 - _square(x - 8.0) - _square(y + 3.0)
        elif which == SRN:
            f1, f2 = 2.0 + _square(x - 2.0) + _square(y - 1.0), 9.0 * x - _square(y - 1.0)
            c1, c2 = radius - 225.0, x - 3.0 * y + 10.0
        else:
            f1, f2 = x, y
            wave = where(radius > 0.0, (y * y - x * x) / radius, 1.0)  # cos(2 atan2(x, y))
            for _ in range(3):
                wave = 2.0 * wave * wave - 1.0
            c1, c2 = 1.0 + 0.1 * wave - radius, _square(x - 0.5) + _square(y - 0.5) - 0.5
        rows = (f1, f2, c1, c2)
        for row in range(len(rows)):
            store(values, (row, i), rows[row])
