"""Linear algebra on rows that are padded with zeros to whole vectors.

Triangular matrices are upper ones, with zeros below the diagonal.
"""

import math

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, Lanes, fma, lane, lane_numbers, load, splat, store, where

_LEAST_PIVOT = 1e-15  # as a share of its diagonal entry; a smaller one is rounding


@helper
def vector_of(column: int) -> int:
    """Where the vector that holds this column starts."""
    return max(column, 0) & -LANES


@helper
def add_rows(total: Lanes, factors: Floats, rows: Floats, count: int, at: int) -> Lanes:
    """`total` plus the first `count` of `rows` times `factors`, in the vector from column `at`."""
    for k in range(count):
        total = fma(factors[k], load(rows, (k, at)), total)
    return total


@helper
def dot(first: Floats, second: Floats, start: int, end: int) -> float:
    total = splat(0.0)
    for at in range(vector_of(start), end, LANES):
        total = fma(load(first, at), load(second, at), total)
    low = (lane(total, 0) + lane(total, 4)) + (lane(total, 2) + lane(total, 6))
    return low + ((lane(total, 1) + lane(total, 5)) + (lane(total, 3) + lane(total, 7)))


@helper
def clear(row: Floats) -> None:
    for at in range(0, len(row), LANES):
        store(row, at, splat(0.0))


@helper
def set_diagonal(matrix: Floats, entry: float) -> None:
    """Make `matrix` a multiple of the identity."""
    for i in range(len(matrix)):
        for at in range(0, matrix.shape[1], LANES):
            store(matrix, (i, at), where(lane_numbers() + at == i, entry, 0.0))


@helper(inline=False)
def cholesky(matrix: Floats) -> bool:
    """Turn the upper triangle of a symmetric matrix into U, such that it was U'U.

    Whole vectors to the left of the diagonal must be zero already.
    False if it was not positive definite. U is then that of a similar matrix that is.
    """
    definite = True
    for i in range(len(matrix)):
        allow_interrupt(i, matrix.size // LANES)
        least, above = _LEAST_PIVOT * abs(matrix[i, i]) + 1e-300, matrix[:, i]
        for at in range(vector_of(i), matrix.shape[1], LANES):
            store(matrix, (i, at), -add_rows(-load(matrix, (i, at)), above, matrix, i, at))
        sound = matrix[i, i] > least
        root = math.sqrt(matrix[i, i] if sound else least)
        scale, definite = 1.0 / root if sound else 0.0, definite and sound
        for at in range(vector_of(i), matrix.shape[1], LANES):
            column = lane_numbers() + at
            row = where(column > i, load(matrix, (i, at)) * scale, 0.0)
            store(matrix, (i, at), where(column == i, root, row))
    return definite


@helper(inline=False)
def solve_transposed(upper: Floats, x: Floats) -> None:
    """Replace x by the solution of U'z = x."""
    for i in range(len(upper)):
        z = x[i] / upper[i, i]
        for at in range(vector_of(i), upper.shape[1], LANES):
            rest = fma(-z, load(upper, (i, at)), load(x, at))
            store(x, at, where(lane_numbers() + at == i, z, rest))


@helper
def solve(upper: Floats, right: Floats, x: Floats) -> None:
    """Write the solution of Ux = `right` to x."""
    clear(x)
    for i in range(len(upper) - 1, -1, -1):
        x[i] = (right[i] - dot(upper[i], x, i, len(upper))) / upper[i, i]


@helper(inline=False)
def absorb(upper: Floats, rows: Floats, columns: int) -> None:
    """Take further `rows` of a least-squares problem into the R of its QR, by reflections.

    The `columns` include the right-hand sides, which follow the triangle. `rows` is overwritten.
    """
    for i in range(len(upper)):
        below, squares = rows[:, i], 0.0
        for k in range(len(rows)):
            squares += below[k] * below[k]
        length = math.sqrt(upper[i, i] ** 2 + squares)
        head = upper[i, i] + length
        scale = 1.0 / (length * head)
        for at in range(vector_of(columns - 1), vector_of(i) - 1, -LANES):  # `below` changes last
            top = load(upper, (i, at))
            image = add_rows(head * top, below, rows, len(rows), at) * scale
            image = where(lane_numbers() + at >= i, image, 0.0)
            store(upper, (i, at), fma(head, image, -top))
            for k in range(len(rows)):
                store(rows, (k, at), fma(-below[k], image, load(rows, (k, at))))


@helper(inline=False)
def rank(values: Floats, count: int, ranks: Ints) -> None:
    """The places from 0 of the first `count` values, which hold no NaN. Earlier ones win ties."""
    for at in range(0, count, LANES):
        own, index, ahead = load(values, at), lane_numbers() + at, splat(0)
        for k in range(count):
            ahead += where((own > values[k]) | ((own == values[k]) & (index > k)), 1, 0)
        store(ranks, at, ahead)
