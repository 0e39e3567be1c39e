"""Small dense linear algebra. Unlike BLAS, its bits do not depend on the number of threads."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, Lanes, fma, lane, lane_numbers, load, padded, splat, where

TILE = 4  # rows that are multiplied at once, in registers
_PANEL_NUMBERS = 2**16  # of the rows that are used again and again, so that they stay in the cache


def tiled(count: int) -> int:
    """`count` rounded up to whole tiles."""
    return -(-count // TILE) * TILE


def in_whole_vectors(numbers: Ints) -> Ints:
    """`numbers`, with the last one repeated to fill a vector."""
    return numbers.take(np.arange(padded(numbers.size)), mode="clip")


@helper
def lane_sum(v: Lanes) -> float:
    even = (lane(v, 0) + lane(v, 4)) + (lane(v, 2) + lane(v, 6))
    return even + ((lane(v, 1) + lane(v, 5)) + (lane(v, 3) + lane(v, 7)))


@helper
def _add_scaled(sums: Lanes, factor: Lanes, v: Lanes) -> Lanes:
    first, second = fma(factor, v[0], sums[0]), fma(factor, v[1], sums[1])
    return first, second, fma(factor, v[2], sums[2]), fma(factor, v[3], sums[3])


@helper
def _tile(rows: Floats, i: int, j: int, start: int, stop: int) -> Lanes:
    """The products of four rows from `i` and four from `j`, summed within each lane."""
    zero = splat(0.0)
    a = b = c = d = (zero, zero, zero, zero)
    for k in range(start, stop, LANES):
        v = (
            load(rows, (j, k)),
            load(rows, (j + 1, k)),
            load(rows, (j + 2, k)),
            load(rows, (j + 3, k)),
        )
        a = _add_scaled(a, load(rows, (i, k)), v)
        b = _add_scaled(b, load(rows, (i + 1, k)), v)
        c = _add_scaled(c, load(rows, (i + 2, k)), v)
        d = _add_scaled(d, load(rows, (i + 3, k)), v)
    return a, b, c, d


@helper
def _panel(length: int) -> int:
    """How many rows of this length to keep in the cache."""
    return (_PANEL_NUMBERS // (length + 1) // TILE + 1) * TILE


@helper(inline=False)
def add_products(rows: Floats, start: int, stop: int, gram: Floats) -> None:
    """Add the dot products of `rows[:, start:stop]` to the lower triangle of `gram`.

    The rows come in whole tiles, and the range in whole vectors.
    """
    panel = _panel(stop - start)
    for first in range(0, rows.shape[0], panel):
        for i in range(first, rows.shape[0], TILE):
            allow_interrupt(i // TILE, panel * (stop - start))
            for j in range(first, min(first + panel, i + 1), TILE):
                a, b, c, d = _tile(rows, i, j, start, stop)
                for t in range(TILE):
                    gram[i, j + t] += lane_sum(a[t])
                    gram[i + 1, j + t] += lane_sum(b[t])
                    gram[i + 2, j + t] += lane_sum(c[t])
                    gram[i + 3, j + t] += lane_sum(d[t])


@helper
def _eliminate(matrix: Floats, i: int, j: int, products: Lanes, floors: Floats) -> None:
    """Finish entry (i, j) of the factor. `products` are those of the whole vectors before it."""
    whole = j - j % LANES
    last = load(matrix, (i, whole)) * load(matrix, (j, whole))
    rest = matrix[i, j] - lane_sum(products + where(lane_numbers() < j - whole, last, 0.0))
    if j < i:
        matrix[i, j] = rest * matrix[j, j]
    else:
        matrix[i, i] = 1.0 / math.sqrt(rest) if rest > floors[i] else 0.0


@helper(inline=False)
def cholesky(matrix: Floats, size: int, floors: Floats) -> int:
    """Factor the lower triangle of `matrix[:size, :size]` in place; return the rank.

    The diagonal holds reciprocals. A variable whose pivot is not above its floor depends on the
    earlier ones, and is left out with a zero. `matrix` must hold whole tiles of whole vectors.
    """
    panel = _panel(size)
    for first in range(0, size, panel):
        stop = min(first + panel, size)
        for j in range(0, stop, TILE):
            allow_interrupt(j // TILE, (stop - first) * stop)
            for i in range(max(first, j), stop, TILE):
                products = _tile(matrix, i, j, np.int64(0), j - j % LANES)
                for column in range(min(TILE, size - j)):
                    for row in range(column if i == j else 0, min(TILE, size - i)):
                        _eliminate(matrix, i + row, j + column, products[row][column], floors)
    rank = 0
    for i in range(size):
        rank += matrix[i, i] > 0
    return rank


@kernel(allocates=False)
def regress(gram: Floats, floors: Floats, coefficients: Floats) -> tuple[int, float]:
    """Least squares from the Gram matrix of the columns and then the target, which it overwrites.

    Returns the rank of the columns and the residual sum of squares.
    """
    size = coefficients.size
    residual = gram[size, size]
    rank = cholesky(gram, size + 1, floors) - (gram[size, size] > 0)
    for i in range(size - 1, -1, -1):
        rest = gram[size, i]
        residual -= rest * rest
        for j in range(i + 1, size):
            rest -= gram[j, i] * coefficients[j]
        coefficients[i] = rest * gram[i, i]
    return rank, max(residual, 0.0)
