"""The raw functions under BBOB's transformations, each on a block (see `transforms`).

Sums that cancel at the optimum keep COCO's form, so that the same values tie there.
"""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    WIDE,
    Lanes,
    fma,
    lane_bits,
    load_wide,
    maximum,
    minimum,
    rint,
    splat_wide,
    sqrt,
    store,
    where,
)
from hpcsel.kernels.vmath import exp, log, log_of_normal, sin, sin_pi_squared

SCHWEFEL_DEPTH = 418.9828872724339
_FAR_SCHAFFERS = 1e20


@helper
def squares(z: Floats, dim: int, weights: Floats) -> Lanes:
    total = splat_wide(0.0)
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        total += weights[i] * v * v
    return total


@helper
def penalty(x: Floats, dim: int) -> Lanes:
    """The squared distance from the box [-5, 5]."""
    total = splat_wide(0.0)
    for i in range(dim):
        excess = maximum(abs(load_wide(x, i * WIDE)) - 5.0, 0.0)
        total = fma(excess, excess, total)
    return total


@helper
def overflow_to_infinity(value: Lanes, x: Floats, dim: int) -> Lanes:
    """Only a NaN in x gives NaN. Any other arose from an overflow, which is infinite in COCO."""
    if not lane_bits(value != value):
        return value
    magnitude = splat_wide(math.inf)
    for i in range(dim):
        magnitude += abs(load_wide(x, i * WIDE))
    return where(value != value, magnitude, value)


@helper
def slope(z: Floats, dim: int, gradients: Floats) -> Lanes:
    """Falls until each coordinate reaches 5, and is flat from there."""
    total = splat_wide(0.0)
    for i in range(dim):
        total += 5.0 * gradients[i] - gradients[i] * minimum(load_wide(z, i * WIDE), 5.0)
    return total


@helper
def ripples(z: Floats, dim: int) -> Lanes:
    """Rastrigin's 10 (D - sum of cos(2 pi z))."""
    total = splat_wide(0.0)
    for i in range(dim):
        total += fma(sin_pi_squared(load_wide(z, i * WIDE)), -2.0, 1.0)
    return 10.0 * (dim - total)


@helper
def _valley(z: Floats, i: int, offset: float) -> Lanes:
    here = load_wide(z, i * WIDE) + offset
    bend = here * here - (load_wide(z, (i + 1) * WIDE) + offset)
    return 100.0 * bend * bend + (here - 1.0) * (here - 1.0)


@helper
def rosenbrock(z: Floats, dim: int, offset: float) -> Lanes:
    total = splat_wide(0.0)
    for i in range(dim - 1):
        total += _valley(z, i, offset)
    return total


@helper
def griewank_rosenbrock(z: Floats, dim: int) -> Lanes:
    total = splat_wide(0.0)
    for i in range(dim - 1):
        height = _valley(z, i, 0.5)
        cosine = fma(sin_pi_squared(height * (0.5 / math.pi)), -2.0, 1.0)
        total += height * (1 / 4000) - cosine
    return 10.0 + 10.0 * total / (dim - 1)


@helper
def powers(z: Floats, dim: int) -> Lanes:
    """The sum of |z| to powers that rise from 2 to 6."""
    first, last = load_wide(z, 0), load_wide(z, (dim - 1) * WIDE)
    total, cube = first * first, last * last * last
    for i in range(1, dim - 1):
        v = load_wide(z, i * WIDE)
        total = fma(v * v, exp(4.0 * i / (dim - 1) * log_of_normal(abs(v))), total)
    return fma(cube, cube, total)


@helper
def weierstrass(z: Floats, dim: int) -> Lanes:
    """Each term, 1 + cos(2 pi 3^k (z + 1/2)), is u / 2 for u = 4 sin^2(pi 3^k z)."""
    total = splat_wide(0.0)
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        # Tripling the angle maps u to u (3 - u)^2, which can multiply an error by 9. So it runs
        # five times only, from k = 0 and from k = 6.
        low, high = 4.0 * sin_pi_squared(v), 4.0 * sin_pi_squared(729.0 * v)
        terms, weight = fma(high, 1 / 64, low), 1.0
        for _ in range(5):
            low *= (3.0 - low) * (3.0 - low)
            high *= (3.0 - high) * (3.0 - high)
            weight *= 0.5
            terms = fma(fma(high, 1 / 64, low), weight, terms)
        total += terms
    mean = total * (0.5 / dim)
    return 10.0 * mean * mean * mean


@helper
def schaffers(z: Floats, dim: int, spare: Floats) -> Lanes:
    total = splat_wide(0.0)
    for i in range(dim - 1):
        here, following = load_wide(z, i * WIDE), load_wide(z, (i + 1) * WIDE)
        square = here * here + following * following
        wave = sin_pi_squared(50 / math.pi * exp(0.1 * log_of_normal(square)))
        # Far out the phase is so large that its last bit shows, and only libm's agrees with COCO.
        far = square > _FAR_SCHAFFERS
        lanes = lane_bits(far)
        if lanes != 0:
            store(spare, 0, where(far, square, wave))
            for k in range(WIDE):
                if lanes >> k & 1:
                    sine = math.sin(50.0 * math.pow(spare[k], 0.1))
                    spare[k] = sine * sine
            wave = load_wide(spare, 0)
        total = fma(sqrt(sqrt(square)), 1.0 + wave, total)
    mean = total * (1 / (dim - 1))
    return mean * mean


@helper
def schwefel(z: Floats, dim: int, operands: Floats) -> Lanes:
    """`operands` are the optimal coordinate of the raw function over 100, then the scales."""
    centre = operands[0]
    total, outside, previous = splat_wide(0.0), splat_wide(0.0), splat_wide(0.0)
    for i in range(dim):
        here = load_wide(z, i * WIDE)
        coupled = here + centre + 0.25 * previous  # rounded about the centre, as in COCO
        v = 100.0 * ((coupled - centre) * operands[1 + i] + centre)
        excess = maximum(abs(v) - 500.0, 0.0)
        outside = fma(excess, excess, outside)
        total += v * sin(sqrt(abs(v)))
        previous = here
    return 0.01 * (outside + SCHWEFEL_DEPTH - total / dim)


@helper
def peaks(z: Floats, dim: int, rows: Floats) -> Lanes:
    """10 less the highest of Gallagher's peaks, 10 exp(-depth - sum of (a z + b)^2).

    A peak's row is its depth, then a and b of each coordinate. Depths rise from row to row.
    """
    least = splat_wide(math.inf)
    for row in range(0, rows.size, 2 * dim + 1):
        if not lane_bits(least > rows[row]):
            break  # no later peak is high enough for any of the points
        depth = splat_wide(rows[row])
        for j in range(dim):
            distance = fma(load_wide(z, j * WIDE), rows[row + 2 * j + 1], rows[row + 2 * j + 2])
            depth = fma(distance, distance, depth)
        least = minimum(least, depth)
    return 10.0 - 10.0 * exp(-least)


@helper
def katsuura(z: Floats, dim: int, exponent: float) -> Lanes:
    logarithm, product = splat_wide(0.0), splat_wide(1.0)
    for i in range(dim):
        # Let d be the distance of 2^j z from the integers. Terms j and j + 1 add up to
        # min(d, 1/4) 2^(1 - j), and two folds take `gap`, which is 1/2 - d, on to j + 2.
        doubled = 2.0 * load_wide(z, i * WIDE)
        gap = 0.5 - abs(doubled - rint(doubled))
        total, weight = splat_wide(2 / 3 * (1 - 0.25**16)), 1.0
        for _ in range(16):
            total = fma(maximum(gap, 0.25), -weight, total)
            gap = abs(abs(fma(gap, 4.0, -1.0)) - 0.5)
            weight *= 0.25
        product *= fma(total, i + 1.0, 1.0)
        if i % 64 == 63 or i == dim - 1:  # before the product can overflow
            logarithm += log(product)
            product = splat_wide(1.0)
    return 10.0 / (dim * dim) * (exp(exponent * logarithm) - 1.0)


@helper
def funnels(z: Floats, dim: int, distance: float, steepness: float) -> Lanes:
    """The lower of Lunacek's two bowls."""
    near, far = splat_wide(0.0), splat_wide(0.0)
    for i in range(dim):
        v = load_wide(z, i * WIDE)
        near += v * v
        far = fma(v + distance, v + distance, far)
    return minimum(near, fma(far, steepness, float(dim)))
