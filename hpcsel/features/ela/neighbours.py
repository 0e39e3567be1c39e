"""Exact nearest-point searches: in a point's list of neighbours first, then among all points.

Points are named by their places in the sorted sample. Of equally near ones, the one from the
earliest row of the sample wins.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.algebra import TILE, in_whole_vectors
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    lane_bits,
    load,
    minimum,
    splat,
    store,
    where,
)


class Neighbours(NamedTuple):
    """All points within one radius of point i are `places[starts[i] : starts[i + 1]]`.

    Those at distance zero are left out, since there can be any number of them.
    """

    starts: Ints
    places: Ints
    squares: Floats
    coincides: Ints  # 1 for a point that has another at distance zero, else 0


class Seekers(NamedTuple):
    """Points that each seek the nearest of some candidates. Every array holds whole vectors.

    A candidate counts only if it lies no nearer than the edge, and at the edge itself only if it
    comes from the edge's row or a later one. No point finds itself.
    """

    points: Floats  # a row for each variable
    rows: Ints
    edges: Floats  # squared distances
    edge_rows: Ints
    squares: Floats  # to the point found, else infinite
    found: Ints  # its row


def seekers_at(points: Floats, rows: Ints, places: Ints) -> Seekers:
    """The points at `places`, with their edges at zero."""
    places = in_whole_vectors(places)
    size = places.size
    edge_rows, found = np.zeros((2, size), np.int64)
    edges, squares = np.zeros(size), np.full(size, math.inf)
    own = points.take(places, axis=1, out=aligned_zeros(len(points), size), mode="clip")
    return Seekers(own, rows[places], edges, edge_rows, squares, found)


@kernel(allocates=False)
def _fill_lists(ends: Ints, squares: Floats, lists: Neighbours) -> None:
    starts = lists.starts
    for pair in range(squares.size):
        starts[np.uint64(ends[pair, 0])] += 1
        starts[np.uint64(ends[pair, 1])] += 1
    for i in range(1, starts.size):
        starts[i] += starts[i - 1]
    for pair in range(squares.size):
        for side in range(2):
            point = np.uint64(ends[pair, side])
            starts[point] -= 1
            slot = np.uint64(starts[point])
            lists.places[slot], lists.squares[slot] = ends[pair, 1 - side], squares[pair]


def neighbour_lists(ends: Ints, squares: Floats, coincides: Ints) -> Neighbours:
    """The lists, from the near pairs and their squared distances."""
    starts = np.zeros(coincides.size + 1, np.int64)
    lists = Neighbours(starts, np.empty(ends.size, np.int64), np.empty(ends.size), coincides)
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


@helper
def tile_of_squares(points: Floats, first: int, others: Floats, j: int) -> Lanes:
    """`squares_from` for each of the four points from `first`."""
    a = b = c = d = splat(0.0)
    for axis in range(np.uint64(points.shape[0])):
        partners = load(others, (axis, j))
        da = partners - points[axis, np.uint64(first)]
        db = partners - points[axis, np.uint64(first + 1)]
        dc = partners - points[axis, np.uint64(first + 2)]
        dd = partners - points[axis, np.uint64(first + 3)]
        a, b, c, d = fma(da, da, a), fma(db, db, b), fma(dc, dc, c), fma(dd, dd, d)
    return a, b, c, d


@helper
def nearest_listed(lists: Neighbours, i: int, rows: Ints, keys: Ints, limit: int) -> Lanes:
    """The nearest neighbour of `i` whose key is below `limit`, and its squared distance.

    If the list cannot tell, they are -1 and infinity.
    """
    best, least = -1, math.inf
    if lists.coincides[i]:
        return best, least
    for slot in range(np.uint64(lists.starts[i]), np.uint64(lists.starts[i + 1])):
        j = lists.places[slot]
        square = lists.squares[slot] + (0.0 if keys[np.uint64(j)] < limit else math.inf)
        if square == least and best >= 0 and rows[j] < rows[best]:
            best = j
        best = j if square < least else best
        least = min(least, square)
    return best, least


@helper
def offer(seekers: Seekers, at: int, squares: Lanes, row: int) -> None:
    """Let the vector of `seekers` that starts at `at` take the point of `row`, if it is nearer."""
    edges, least, found = (
        load(seekers.edges, at),
        load(seekers.squares, at),
        load(seekers.found, at),
    )
    counts = (squares > edges) | ((squares == edges) & (row >= load(seekers.edge_rows, at)))
    is_nearer = (squares < least) | ((squares == least) & (row < found))
    taken = counts & is_nearer & (row != load(seekers.rows, at))
    store(seekers.squares, at, where(taken, squares, least))
    store(seekers.found, at, where(taken, row, found))


@kernel(allocates=False)
def _scan(points: Floats, rows: Ints, seekers: Seekers, limits: Ints) -> None:
    for at in range(0, limits.size, LANES):
        allow_interrupt(at // LANES, points.size)
        count, least = limits[at + LANES - 1], load(seekers.squares, at)
        for first in range(0, count, TILE):
            tile = tile_of_squares(points, first, seekers.points, at)
            if lane_bits(minimum(minimum(tile[0], tile[1]), minimum(tile[2], tile[3])) <= least):
                for j in range(first, min(first + TILE, count)):
                    squares = where(j < load(limits, at), tile[j - first], math.inf)
                    offer(seekers, at, squares, rows[j])
                least = load(seekers.squares, at)


def scan(points: Floats, rows: Ints, seekers: Seekers, limits: Ints) -> None:
    """Offer each point of `seekers` all places below its limit. The limits must not fall."""
    _scan(points, rows, seekers, in_whole_vectors(limits))
