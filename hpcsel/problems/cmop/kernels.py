"""The formulas of the benchmarks but MW, one kernel a family.

The first two variables are x and y. In a family that scales, `settings` begins with the kind of
its distance g.
"""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, load, minimum, splat, sqrt, store, where
from hpcsel.problems.cmop.terms import (
    centred_distance,
    cos_pi,
    cube,
    exp,
    power,
    root,
    sin_pi,
    square,
    zdt_distance,
)

LINE, CIRCLE, CONVEX, BIASED_CIRCLE = range(4)  # the shapes of DTLZ's fronts
FREE, C1, C2, C3, DC1, DC2, DC3 = range(7)
BNH, SRN, TNK = range(3)

_ELLIPSE_CENTRES = tuple((float(p), k + 0.5 - p) for k in (1, 2, 3) for p in range(k + 1))


@kernel(allocates=False)
def dtlz(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    distance, shape, constraints = int(settings[0]), int(settings[1]), int(settings[2])
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        g = centred_distance(distance, columns, i)
        if shape == BIASED_CIRCLE:
            x = power(x, 100.0)
        if shape == LINE:
            f1, f2 = 0.5 * (1.0 + g) * x, 0.5 * (1.0 + g) * (1.0 - x)
        else:
            f1, f2 = (1.0 + g) * cos_pi(0.5 * x), (1.0 + g) * sin_pi(0.5 * x)
        if shape == CONVEX:
            f1, f2 = square(f1 * f1), f2 * f2
        c1 = c2 = c3 = splat(0.0)
        if constraints == C1 and shape == LINE:
            c1 = f1 / 0.5 + f2 / 0.6 - 1.0
        elif constraints == C1:
            c1 = -(f1 * f1 + f2 * f2 - 16.0) * (f1 * f1 + f2 * f2 - 36.0)
        elif constraints == C2 and shape == CIRCLE:
            to_axes = minimum(square(f1 - 1.0) + f2 * f2, f1 * f1 + square(f2 - 1.0))
            to_middle = square(f1 - math.sqrt(0.5)) + square(f2 - math.sqrt(0.5))
            c1 = minimum(to_axes, to_middle) - 0.01
        elif constraints == C2:
            c1 = 0.01 - 0.5 * square(f1 - f2)
        elif constraints == C3 and shape == LINE:
            c1, c2 = 1.0 - 2.0 * f1 - f2, 1.0 - f1 - 2.0 * f2
        elif constraints == C3:
            c1, c2 = 1.0 - 0.25 * f1 * f1 - f2 * f2, 1.0 - f1 * f1 - 0.25 * f2 * f2
        elif constraints == DC2:
            c1, c2 = 0.5 - cos_pi(3.0 * g), 0.5 - exp(-g)
        elif constraints != FREE:
            c1 = 0.5 - cos_pi(3.0 * x)
            if constraints == DC3:
                c2, c3 = 0.5 - cos_pi(3.0 * y), 0.5 - cos_pi(3.0 * g)
        rows = (f1, f2, c1, c2, c3)
        for row in range(values.shape[0]):
            store(values, (row, i), rows[row])


@kernel(allocates=False)
def zdt(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    """Number 7 is DTLZ7, which has the form of these."""
    distance, number = int(settings[0]), int(settings[1])
    for i in range(0, count, LANES):
        f1, g = load(columns, (0, i)), zdt_distance(distance, columns, i)
        if number == 6:
            f1 = 1.0 - exp(-4.0 * f1) * square(cube(sin_pi(6.0 * f1)))
        if number == 7:
            f2 = 2.0 * (1.0 + g) - f1 * (1.0 + sin_pi(3.0 * f1))
        elif number == 2 or number == 6:
            f2 = g - f1 * f1 / g
        else:
            f2 = g - root(f1 * g)
        if number == 3:
            f2 -= f1 * sin_pi(10.0 * f1)
        store(values, (0, i), f1)
        store(values, (1, i), f2)


@kernel(allocates=False)
def ctp(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    """Each constraint has sin(theta), cos(theta), a, b, c, d and e in `settings`; none is CTP1."""
    distance = int(settings[0])
    for i in range(0, count, LANES):
        x, g = load(columns, (0, i)), zdt_distance(distance, columns, i)
        f2 = g - x
        if settings.size == 1:
            f2 = g * exp(-x / g)
            store(values, (2, i), 0.858 * exp(-0.541 * x) - f2)
            store(values, (3, i), 0.728 * exp(-0.295 * x) - f2)
        for k in range(1, settings.size, 7):
            sine, cosine, a, b = settings[k], settings[k + 1], settings[k + 2], settings[k + 3]
            c, d, e = settings[k + 4], settings[k + 5], settings[k + 6]
            along, across = (f2 - e) * sine + x * cosine, (f2 - e) * cosine - x * sine
            wave = abs(sin_pi(b * (along * along if c == 2 else along)))
            wave = sqrt(wave) if d == 0.5 else square(wave if d == 2 else cube(wave))
            store(values, (2 + k // 7, i), a * wave - across)
        store(values, (0, i), x)
        store(values, (1, i), f2)


@kernel(allocates=False)
def das_cmop(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    distance, number = int(settings[0]), int(settings[1])
    eta, zeta, gamma = settings[2], settings[3], settings[4]
    outer = 0.5 - math.log(zeta) if zeta > 0 else 0.0
    for i in range(0, count, LANES):
        x, g = load(columns, (0, i)), centred_distance(distance, columns, i)
        height = 1.0 - (x * x if number % 3 == 1 else root(x))
        if number % 3 == 0:
            height += 0.5 * abs(sin_pi(5.0 * x))
        f1, f2 = x + g, height + g
        if zeta == 0:
            band = splat(0.0)
        elif zeta == 1:  # the band has closed to an equality
            band = abs(g - 0.5) - 1e-4
        else:
            band = -(outer - g) * (g - 0.5)
        store(values, (0, i), f1)
        store(values, (1, i), f2)
        store(values, (2, i), 2.0 * eta - 1.0 - sin_pi(20.0 * x))
        store(values, (3, i), band)
        for k in range(len(_ELLIPSE_CENTRES)):
            u, v = f1 - _ELLIPSE_CENTRES[k][0], f2 - _ELLIPSE_CENTRES[k][1]
            inside = 0.5 * gamma - square(u + v) * (1 / 0.6) - square(v - u) * (1 / 2.4)
            store(values, (4 + k, i), inside)


@kernel(allocates=False)
def classic(settings: Floats, columns: Floats, count: int, values: Floats) -> None:
    which = int(settings[0])
    for i in range(0, count, LANES):
        x, y = load(columns, (0, i)), load(columns, (1, i))
        radius = x * x + y * y
        if which == BNH:
            f1, f2 = 4.0 * radius, square(x - 5.0) + square(y - 5.0)
            c1, c2 = square(x - 5.0) + y * y - 25.0, 7.7 - square(x - 8.0) - square(y + 3.0)
        elif which == SRN:
            f1, f2 = 2.0 + square(x - 2.0) + square(y - 1.0), 9.0 * x - square(y - 1.0)
            c1, c2 = radius - 225.0, x - 3.0 * y + 10.0
        else:
            f1, f2 = x, y
            wave = where(radius > 0.0, (y * y - x * x) / radius, 1.0)  # cos(2 atan2(x, y))
            for _ in range(3):
                wave = 2.0 * wave * wave - 1.0
            c1, c2 = 1.0 + 0.1 * wave - radius, square(x - 0.5) + square(y - 0.5) - 0.5
        rows = (f1, f2, c1, c2)
        for row in range(len(rows)):
            store(values, (row, i), rows[row])
