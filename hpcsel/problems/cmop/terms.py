"""What the benchmarks' formulas share, above all the distance g from the front.

The first variable, x, is a position along the front, and the others set g.
"""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels import vmath
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import Lanes, load, maximum, splat, sqrt

PI = math.pi
# The kinds of distance. With GIVEN, the last variable is g itself.
GIVEN, MW_POWERS, MW_WELLS, MW_CHAIN = range(4)
SPHERE, RIPPLES, STEEP_RIPPLES, LINKED, RASTRIGIN, FINE_RASTRIGIN = range(4, 10)
MEAN, ROOT_OF_MEAN, ROOTS = range(10, 13)


# Not inlined: some sixty copies would take long to compile.
@helper(inline=False)
def sin_pi(x: Lanes) -> Lanes:
    return vmath.sin(PI * x)


@helper(inline=False)
def exp(x: Lanes) -> Lanes:
    return vmath.exp(x)


@helper(inline=False)
def power(x: Lanes, exponent: float) -> Lanes:
    """x ** exponent for x >= 0."""
    return vmath.power(x, exponent) if exponent else splat(1.0)


@helper
def cos_pi(x: Lanes) -> Lanes:
    return sin_pi(0.5 - x)


@helper
def square(x: Lanes) -> Lanes:
    return x * x


@helper
def cube(x: Lanes) -> Lanes:
    return x * x * x


@helper
def root(x: Lanes) -> Lanes:
    return sqrt(maximum(x, 0.0))


@helper
def mw_distance(kind: int, columns: Floats, i: int) -> Lanes:
    dim = columns.shape[0]
    if kind == GIVEN:
        return load(columns, (dim - 1, i))
    g, step = splat(1.0), 1 / dim
    for d in range(1, dim):
        y = load(columns, (d, i))
        if kind == MW_CHAIN:
            g += 2.0 * square(y + square(load(columns, (d - 1, i)) - 0.5) - 1.0)
        elif kind == MW_WELLS:
            z = 1.0 - exp(-10.0 * square(y - d * step))
            g = g + 0.1 * step * z * z + 3.0 * square(sin_pi(z))
        else:
            g += 1.0 - exp(-10.0 * square(power(y, dim - 2.0) - 0.5 - 0.5 * d * step))
    return g


@helper
def centred_distance(kind: int, columns: Floats, i: int) -> Lanes:
    """The distances of DTLZ1 to DTLZ6 and of DAS-CMOP, which are 0 at best."""
    dim = columns.shape[0]
    if kind == GIVEN:
        return load(columns, (dim - 1, i))
    g, centre = splat(0.0), sin_pi(0.5 * load(columns, (0, i))) if kind == LINKED else splat(0.5)
    for d in range(1, dim):
        y = load(columns, (d, i))
        if RIPPLES <= kind <= STEEP_RIPPLES:
            # 1 + (y - 0.5)^2 - cos(20 pi (y - 0.5)), in a form that is exact near its minimum.
            g += square(y - 0.5) + 2.0 * square(sin_pi(10.0 * (y - 0.5)))
        else:
            g += power(y, 0.1) if kind == ROOTS else square(y - centre)
    return 100.0 * g if kind == STEEP_RIPPLES else g


@helper
def zdt_distance(kind: int, columns: Floats, i: int) -> Lanes:
    """The distances of ZDT, CTP and DTLZ7, which are 1 at best."""
    dim = columns.shape[0]
    if kind == GIVEN:
        return load(columns, (dim - 1, i))
    if RASTRIGIN <= kind <= FINE_RASTRIGIN:
        g, frequency = splat(1.0), 1.0 if kind == RASTRIGIN else 2.0
        for d in range(1, dim):
            y = load(columns, (d, i))
            g = g + y * y + 20.0 * square(sin_pi(frequency * y))
        return g
    total = splat(0.0)
    for d in range(1, dim):
        total += load(columns, (d, i))
    mean = total / (dim - 1.0)
    return 1.0 + 9.0 * (mean if kind == MEAN else root(root(mean)))
