"""The links among points that tie for the best value, which have no better point.

pflacco links each to the nearest equal point outside its surroundings, the 5 % of all points that
are nearest to it. Eight points that lie close together seek the edges of their surroundings at
once, a lane each, and skip the boxes of points that are too far from all eight.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.algebra import TILE, in_whole_vectors
from hpcsel.features.ela.neighbours import Seekers, offer, scan, seekers_at, tile_of_squares
from hpcsel.features.ela.sample import ElaSample
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    lane_bits,
    load,
    maximum,
    minimum,
    padded,
    splat,
    store,
    to_int,
    where,
)

_SURROUNDINGS = 0.05  # pflacco's fast_k
_BOX = 32  # points
MARGIN = 1.5  # how far a trial overshoots the edge, in standard errors
_QUARTERINGS = 3  # of a range of values, before the values outside it are dropped


class _Boxes(NamedTuple):
    """The tied points and then the others, in spatial order. Infinite ones fill the last box."""

    points: Floats  # (boxes, dim, points in a box)
    rows: Ints
    tied: int
    lower: Floats  # the corners of the boxes: (dim, boxes)
    upper: Floats
    trial: Floats  # (dim, some): evenly spaced points, which show about how far the edge is


class _Held(NamedTuple):
    """What eight seekers need to know of the points around them."""

    squares: Floats  # a vector of squared distances for each of `partners`
    partners: Ints  # their positions in `_Boxes.rows`
    boxes: Ints  # those within reach
    spare: Floats  # scratch, as large as `squares`


def _in_spatial_order(points: Floats, places: Ints) -> Ints:
    """Split `places` along the widest variable, then each part, down to single vectors."""
    if places.size <= LANES:
        return places
    widths = np.ptp(points.take(places, axis=1), axis=1)
    for level in range((places.size - 1).bit_length(), LANES.bit_length() - 1, -1):
        axis = widths.argmax()
        widths[axis] /= 2
        parts = np.arange(places.size) >> level
        places = places[np.argsort(4.0 * parts + points[axis].take(places))]  # |points| < 2
    return places


@helper(inline=False)
def _narrow(values: Floats, size: int, rank: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Narrow each lane's range from `low` to `high` around its value of this `rank`.

    Returns a floor below that value, a ceiling, and how many values lie up to the floor.
    """
    floor, below = splat(-1.0), splat(0)
    for _ in range(_QUARTERINGS):
        quarter = 0.25 * (high - low)
        a, b, c = low + quarter, low + 2.0 * quarter, low + 3.0 * quarter
        to_a = to_b = to_c = splat(0)
        for slot in range(size):
            vector = load(values, slot * LANES)
            to_a = where(vector <= a, to_a + 1, to_a)
            to_b = where(vector <= b, to_b + 1, to_b)
            to_c = where(vector <= c, to_c + 1, to_c)
        for pivot, count in ((a, to_a), (b, to_b), (c, to_c)):
            over = count > rank
            high = where(over, minimum(high, pivot), high)
            floor, below = where(over, floor, pivot), where(over, below, count)
        low = maximum(low, floor)
    return floor, high, below


@helper(inline=False)
def _select(values: Floats, size: int, rank: Lanes, spare: Floats) -> Lanes:
    """In each lane of `size` vectors, the value of this `rank`, and its rank among equal values.

    Infinite values are left out, and none is negative. `spare` is scratch, and may be `values`.
    """
    while True:
        low, high = splat(math.inf), splat(0.0)
        for slot in range(size):
            vector = load(values, slot * LANES)
            low, high = minimum(low, vector), maximum(high, where(vector < math.inf, vector, 0.0))
        if not lane_bits(low < high):
            return high, rank
        floor, high, below = _narrow(values, size, rank, low, high)
        kept = 0
        for slot in range(size):
            vector = load(values, slot * LANES)
            inside = (floor < vector) & (vector <= high)
            store(spare, kept * LANES, where(inside, vector, math.inf))
            kept += lane_bits(inside) != 0
        values, size, rank = spare, kept, rank - below


@helper
def _reach(boxes: _Boxes, seekers: Seekers, at: int, rank: int, spare: Floats) -> Lanes:
    """A squared distance that holds more than `rank` of the trial's points, or else all points."""
    size = boxes.trial.shape[1]
    if rank >= size:
        return splat(16.0 * boxes.trial.shape[0])  # each variable spans less than 4
    for first in range(0, size, TILE):
        tile = tile_of_squares(boxes.trial, first, seekers.points, at)
        for k in range(TILE):
            store(spare, (first + k) * LANES, tile[k])
    return _select(spare, size, splat(rank), spare)[0]


@helper(inline=False)
def _hold(boxes: _Boxes, seekers: Seekers, at: int, reach: Lanes, held: _Held) -> Lanes:
    """Hold the partners within `reach` of any of the eight points. Count them, and each lane's."""
    size, near, count = 0, 0, splat(0)
    for i in range(np.uint64(boxes.lower.shape[1])):
        least = splat(0.0)  # rounded like the distances, so it never exceeds one
        for axis in range(np.uint64(boxes.lower.shape[0])):
            x = load(seekers.points, (axis, at))
            gap = x - minimum(maximum(x, boxes.lower[axis, i]), boxes.upper[axis, i])
            least = fma(gap, gap, least)
        held.boxes[np.uint64(near)] = i
        near += lane_bits(least <= reach) != 0
    for box in held.boxes[:near]:
        for first in range(0, _BOX, TILE):
            tile = tile_of_squares(boxes.points[np.uint64(box)], first, seekers.points, at)
            for k in range(TILE):
                store(held.squares, size * LANES, tile[k])
                held.partners[np.uint64(size)] = box * _BOX + first + k
                size += lane_bits(tile[k] <= reach) != 0
                count = where(tile[k] <= reach, count + 1, count)
    return size, count


@helper
def _keep_between(held: _Held, size: int, floor: Lanes, high: Lanes) -> int:
    """Drop the distances outside the range, and the partners that have none left."""
    kept = 0
    for slot in range(np.uint64(size)):
        vector = load(held.squares, np.int64(slot) * LANES)
        inside = (floor < vector) & (vector <= high)
        store(held.squares, kept * LANES, where(inside, vector, math.inf))
        held.partners[np.uint64(kept)] = held.partners[slot]
        kept += lane_bits(inside) != 0
    return kept


@helper
def _edge_rows(boxes: _Boxes, held: _Held, size: int, edges: Lanes, rank: Lanes) -> Lanes:
    """Of the partners at the edge, the row of this `rank`."""
    count = 0
    for slot in range(size):
        at_edge = load(held.squares, slot * LANES) == edges
        row = float(boxes.rows[np.uint64(held.partners[slot])])
        store(held.spare, count * LANES, where(at_edge, row, math.inf))
        count += lane_bits(at_edge) != 0
    return to_int(_select(held.spare, count, rank, held.spare)[0])


@kernel(allocates=False)
def _link(boxes: _Boxes, seekers: Seekers, surrounding: int, trial_rank: int, held: _Held) -> None:
    """Set the edges of `seekers`, and offer it the tied points that were met on the way."""
    for at in range(0, seekers.rows.size, LANES):
        allow_interrupt(at // LANES, boxes.points.size)
        rank = trial_rank
        while True:
            reach = _reach(boxes, seekers, at, rank, held.spare)
            size, count = _hold(boxes, seekers, at, reach, held)
            if not lane_bits(count <= surrounding):
                break
            rank = 3 * rank // 2 + 1
        floor, reach, below = _narrow(held.squares, size, splat(surrounding), splat(0.0), reach)
        size = _keep_between(held, size, floor, reach)
        edges, among_equal = _select(held.squares, size, surrounding - below, held.spare)
        store(seekers.edges, at, edges)
        if lane_bits(among_equal > 0):
            rows = _edge_rows(boxes, held, size, edges, among_equal)
            # A point comes before its own copies, so if its row is later, it displaces one.
            displaces = (edges == 0.0) & (load(seekers.rows, at) >= rows)
            if lane_bits(displaces):
                rows = _edge_rows(boxes, held, size, edges, among_equal - where(displaces, 1, 0))
            store(seekers.edge_rows, at, rows)
        least = reach
        for slot in range(size):
            partner, squares = held.partners[slot], load(held.squares, slot * LANES)
            if partner < boxes.tied and lane_bits((edges <= squares) & (squares <= least)):
                offer(seekers, at, squares, boxes.rows[partner])
                least = minimum(least, load(seekers.squares, at))


def _boxes(points: Floats, rows: Ints, places: Ints, tied: int) -> _Boxes:
    dim, n = len(points), places.size
    arranged = np.full((dim, -(-n // _BOX) * _BOX), math.inf)
    arranged[:, :n] = points.take(places, axis=1)
    starts, trial_size = np.arange(0, n, _BOX), padded(math.ceil(0.5 * n ** (2 / 3)))
    lower = np.minimum.reduceat(arranged[:, :n], starts, axis=1)
    upper = np.maximum.reduceat(arranged[:, :n], starts, axis=1)
    trial = arranged.take(np.arange(trial_size) * n // trial_size, axis=1)
    by_box = np.ascontiguousarray(arranged.reshape(dim, -1, _BOX).swapaxes(0, 1))
    return _Boxes(by_box, rows[places], tied, lower, upper, trial)


def _seek(sample: ElaSample, boxes: _Boxes, places: Ints) -> Seekers:
    """Find the links of the tied `places`."""
    n, points, rows = sample.n, sample.points, sample.order
    seekers, surrounding = seekers_at(points, rows, places), math.ceil(_SURROUNDINGS * n)
    expected = boxes.trial.shape[1] * surrounding / n
    trial_rank = math.ceil(expected + MARGIN * math.sqrt(expected))
    squares, spare = aligned_zeros(2, (n + _BOX) * LANES)
    held = _Held(squares, np.empty(n + 1, np.int64), np.empty(len(boxes.points), np.int64), spare)
    _link(boxes, seekers, surrounding, trial_rank, held)
    if (lanes := np.flatnonzero(seekers.squares == math.inf)).size:  # no tied point near the edge
        lanes = in_whole_vectors(lanes)
        further = Seekers._make(array.take(lanes, axis=-1) for array in seekers)
        scan(points, rows, further, np.full(lanes.size, boxes.tied))
        seekers.found[lanes], seekers.squares[lanes] = further.found, further.squares
    return seekers


def link_tied(sample: ElaSample, tied: int) -> tuple[Ints, Floats]:
    """For each of the first `tied` places, the row it links to and their squared distance.

    The distance is infinite if all equal points lie within the surroundings.
    """
    parts = np.split(np.arange(sample.n), [tied])
    places = np.concatenate([_in_spatial_order(sample.points, part) for part in parts])
    boxes, places = _boxes(sample.points, sample.order, places, tied), places[:tied]
    # A point's first copy seeks for all of them.
    firsts = places[sample.originals[places] == places]
    seekers, lanes = _seek(sample, boxes, firsts), np.empty(tied, np.int64)
    lanes[firsts] = np.arange(firsts.size)
    lanes = lanes[sample.originals[:tied]]
    links, squares = seekers.found[lanes], seekers.squares[lanes]
    # But copies that overfill their own surroundings do not all have the same link.
    if (crowded := places[seekers.edges[lanes[places]] == 0]).size:
        seekers, count = _seek(sample, boxes, crowded), crowded.size
        links[crowded], squares[crowded] = seekers.found[:count], seekers.squares[:count]
    return links, squares
