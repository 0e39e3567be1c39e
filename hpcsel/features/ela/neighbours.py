"""Exact nearest-point searches: in a point's list of neighbours first, then among all points.

Points are named by their places in the sorted sample. Of equally near ones, the one from the
earliest row of the sample wins.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, Lanes, fma, lane, lane_bits, load, splat


class Neighbours(NamedTuple):
    """All points within one radius of point i are `places[starts[i] : starts[i + 1]]`."""

    starts: Ints
    places: Ints
    squares: Floats


@kernel(allocates=False)
def _fill_lists(ends: Ints, squares: Floats, lists: Neighbours) -> None:
    starts = lists.starts
    for pair in range(squares.size):
        starts[ends[pair, 0]] += 1
        starts[ends[pair, 1]] += 1
    for i in range(1, starts.size):
        starts[i] += starts[i - 1]
    for pair in range(squares.size):
        for side in range(2):
            slot = starts[ends[pair, side]] - 1
            starts[ends[pair, side]] = slot
            lists.places[slot], lists.squares[slot] = ends[pair, 1 - side], squares[pair]


def neighbour_lists(n: int, ends: Ints, squares: Floats) -> Neighbours:
    """The lists of `n` points, from the near pairs and their squared distances."""
    lists = Neighbours(
        np.zeros(n + 1, np.int64), np.empty(ends.size, np.int64), np.empty(ends.size)
    )
    _fill_lists(ends, squares, lists)
    return lists


@helper
def squares_from(points: Floats, i: int, others: Floats, j: int) -> Lanes:
    """Squared distances from point `i` to the vector of `others` that starts at `j`."""
    squares = splat(0.0)
    for axis in range(points.shape[0]):
        gap = load(others, (axis, j)) - points[axis, np.uint64(i)]
        squares = fma(gap, gap, squares)
    return squares


@helper(inline=False)
def nearest_listed(lists: Neighbours, i: int, rows: Ints, keys: Ints, limit: int) -> Lanes:
    """The nearest neighbour of `i` whose key is below `limit`, else -1; its squared distance."""
    best, least = -1, math.inf
    for slot in range(np.uint64(lists.starts[i]), np.uint64(lists.starts[i + 1])):
        j = lists.places[slot]
        square = lists.squares[slot] + (0.0 if keys[np.uint64(j)] < limit else math.inf)
        if square == least and best >= 0 and rows[j] < rows[best]:
            best = j
        best = j if square < least else best
        least = min(least, square)
    return best, least


@helper(inline=False)
def nearest_scanned(
    points: Floats, i: int, others: Floats, rows: Ints, count: int, skipped: int
) -> Lanes:
    """The nearest of the first `count` of `others` but `skipped`; its squared distance."""
    best, least = -1, math.inf
    for start in range(0, count, LANES):
        squares = squares_from(points, i, others, start)
        if lane_bits(squares <= least):
            for j in range(start, min(start + LANES, count)):
                square = lane(squares, j - start)
                if j != skipped and (square < least or (square == least and rows[j] < rows[best])):
                    best, least = j, square
    return best, least
