"""Small dense linear algebra in plain loops, which give the same bits on every machine."""

import math

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper


@helper
def copy(source: Floats, out: Floats) -> None:
    for i in range(len(out)):  # a slice assignment takes seconds to compile
        out[i] = source[i]


@helper
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@helper
def scale(out: Floats, factor: float) -> None:
    for i in range(len(out)):
        out[i] *= factor


@helper
def add(out: Floats, factor: float, vector: Floats) -> None:
    for i in range(len(out)):
        out[i] += factor * vector[i]


@helper
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def largest(vector: Floats) -> float:
    """The largest magnitude."""
    most = 0.0
    for i in range(len(vector)):
        most = max(most, abs(vector[i]))
    return most


@helper
def squared_distance(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@helper(inline=False)
def combine(weights: Floats, rows: Floats, out: Floats) -> None:
    """The weighted sum of the first rows. For a symmetric matrix, that is its product."""
    fill(out, 0.0)
    for i in range(len(weights)):
        if weights[i] != 0.0:
            add(out, weights[i], rows[i])


@helper(inline=False)
def cholesky(matrix: Floats) -> bool:
    """Replace a symmetric matrix by the upper triangle R of Rᵀ R, if it is positive definite."""
    for i in range(len(matrix)):
        allow_interrupt(i, matrix.size)
        row = matrix[i, i:]
        for k in range(i):
            add(row, -matrix[k, i], matrix[k, i:])
            matrix[i, k] = 0.0
        if not row[0] > 0.0:
            return False
        scale(row, 1.0 / math.sqrt(row[0]))
    return True


@helper(inline=False)
def invert_triangle(upper: Floats, out: Floats) -> None:
    for i in range(len(upper) - 1, -1, -1):
        allow_interrupt(i, upper.size)
        fill(out[i], 0.0)
        out[i, i] = 1.0
        for k in range(i + 1, len(upper)):
            add(out[i], -upper[i, k], out[k])
        scale(out[i], 1.0 / upper[i, i])


@helper
def parabola(a: float, slope_a: float, b: float, slope_b: float) -> tuple[float, float]:
    """The slope and second derivative at 0, from the slopes of the chords to `a` and to `b`."""
    second = 2.0 * (slope_a - slope_b) / (a - b)
    return slope_a - 0.5 * second * a, second
