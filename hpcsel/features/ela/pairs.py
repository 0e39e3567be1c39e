"""One pass over all pairs of points, which serves disp, nbc and ic.

It sums the distances, and keeps only two small sets of pairs: those in a bracket around the
median, and those within a radius. A trial of some pairs sets the bracket and the radius. The
trial decides the time taken, never a result.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.algebra import TILE, lane_sum
from hpcsel.features.ela.neighbours import Neighbours, neighbour_lists, tile_of_squares
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    copysign,
    fma,
    lane_bits,
    lane_numbers,
    load,
    padded,
    splat,
    sqrt,
    store,
    trailing_zeros,
    where,
)

MARGIN = 2.5  # half the bracket, in standard errors of the trial's median
_FEW_POINTS = 100  # up to here, keeping every pair is cheaper than a trial
_SMALLEST = math.ulp(0.0)


class Survey(NamedTuple):
    """The mean and the median leave out distances of zero, and are NaN if there is no other."""

    mean: float
    median: float
    neighbours: Neighbours  # empty unless asked for


class _Limits(NamedTuple):
    """Squared distances, with radius <= low <= high."""

    low: float
    high: float
    radius: float


class _Kept(NamedTuple):
    middle: Floats  # squared distances strictly inside the bracket
    near: Floats  # squared distances below the radius, zeros apart
    ends: Ints  # the two points of each of `near`
    coincides: Ints  # as in `Neighbours`


class _Tally(NamedTuple):
    """Counts of pairs. They go on when `_Kept` is full."""

    total: float
    zeros: int
    below: int  # the bracket, zeros apart
    at_low: int
    middle: int
    at_high: int
    near: int


@helper
def _hold(squares: Lanes, limits: _Limits, held: Floats, slot: int, row: int) -> int:
    """Store one row of a tile; return the tile's bits for the lanes that need a closer look."""
    store(held, (slot * TILE + row) * LANES, squares)
    wanted = squares <= where(squares < limits.low, limits.radius, limits.high)
    return lane_bits(wanted) << row * LANES


@helper
def _scan_points(
    points: Floats, first: int, last: int, limits: _Limits, held: Floats, codes: Ints
) -> Lanes:
    """Pair each of up to four points with all before it, in tiles of four points by one vector.

    A tile with a wanted lane stays in `held`, with no branch to mispredict. The rows of `codes`
    get its slot in `held` above the 32 bits of its wanted lanes, and its first partner. Lanes that
    are no pair pass as negative zeros.
    """
    total, below, tiles = splat(0.0), splat(0), np.int64(0)
    for j in range(0, last, LANES):
        a, b, c, d = tile_of_squares(points, first, points, j)
        if j + LANES > first:
            ahead = lane_numbers() + (j - first)
            a, b = where(ahead < 0, a, -0.0), where(ahead < 1, b, -0.0)
            c = where(ahead < 2, c, -0.0) if first + 2 <= last else splat(-0.0)
            d = where(ahead < 3, d, -0.0) if first + 3 <= last else splat(-0.0)
        total += (sqrt(a) + sqrt(b)) + (sqrt(c) + sqrt(d))
        below = where(a < limits.low, below + 1, below)
        below = where(b < limits.low, below + 1, below)
        below = where(c < limits.low, below + 1, below)
        below = where(d < limits.low, below + 1, below)
        wanted = _hold(a, limits, held, tiles, 0) | _hold(b, limits, held, tiles, 1)
        wanted |= _hold(c, limits, held, tiles, 2) | _hold(d, limits, held, tiles, 3)
        codes[0, np.uint64(tiles)], codes[1, np.uint64(tiles)] = tiles << 32 | wanted, j
        tiles += wanted != 0
    return lane_sum(total), lane_sum(below), tiles


@helper
def _count_ties(
    held: Floats, tile: int, first: int, partner: int, limits: _Limits, coincides: Ints, ties: Lanes
) -> Lanes:
    """Count a tile's zeros and ends of the bracket, all at once since a grid has so many.

    `ties` counts, in each lane, the blanks that are no pair, the zeros, and those at either end.
    Returns the new counts, and the bits of the lanes that they took.
    """
    blanks, zeros, at_low, at_high = ties
    taken, copies, partners = 0, 0, load(coincides, partner)
    for row in range(TILE):
        squares = load(held, (tile * TILE + row) * LANES)
        is_zero, is_low, is_high = squares == 0, squares == limits.low, squares == limits.high
        is_copy = is_zero & (copysign(splat(1.0), squares) > 0)
        blanks, zeros = blanks + where(is_zero & ~is_copy, 1, 0), zeros + where(is_copy, 1, 0)
        at_low, at_high = at_low + where(is_low, 1, 0), at_high + where(is_high & ~is_low, 1, 0)
        partners = where(is_copy, 1, partners)
        copies |= lane_bits(is_copy) << row * LANES
        taken |= lane_bits(is_zero | is_low | is_high) << row * LANES
    if copies:
        store(coincides, partner, partners)
        for row in range(TILE):
            coincides[first + row] |= (copies >> row * LANES & 0xFF) != 0
    return (blanks, zeros, at_low, at_high), taken


@kernel(allocates=False)
def _scan(points: Floats, n: int, limits: _Limits, held: Floats, codes: Ints, kept: _Kept) -> Lanes:
    """The fields of a `_Tally`. The last place of `kept.middle` and of `kept.near` is scratch."""
    total = 0.0
    below = middle = near = 0
    ties = splat(0), splat(0), splat(0), splat(0)
    for last in range(n - 1, 0, -TILE):
        allow_interrupt(last // TILE, n * len(points))
        first = max(last + 1 - TILE, 0)
        more_total, more_below, tiles = _scan_points(points, first, last, limits, held, codes)
        total += more_total
        below += more_below
        # Each round takes one lane of every tile left. A loop for each tile would be mispredicted.
        while tiles:
            count, tiles = tiles, 0
            for t in range(np.uint64(count)):
                code = codes[0, t]
                tile, bit = code >> 32, trailing_zeros(code)
                partner = codes[1, np.uint64(tile)]
                square = held[np.uint64(tile * TILE * LANES + bit)]
                if square == 0 or square == limits.low or square == limits.high:
                    ties, taken = _count_ties(
                        held, tile, first, partner, limits, kept.coincides, ties
                    )
                    code &= ~taken
                else:
                    code &= code - 1
                    kept.middle[np.uint64(min(middle, kept.middle.size - 1))] = square
                    middle += square > limits.low
                    slot = np.uint64(min(near, kept.near.size - 1))
                    kept.near[slot] = square
                    kept.ends[slot, 0] = first + bit // LANES
                    kept.ends[slot, 1] = partner + bit % LANES
                    near += square < limits.radius
                codes[0, np.uint64(tiles)] = code
                tiles += (code & 0xFFFFFFFF) != 0
    blanks, zeros = lane_sum(ties[0]), lane_sum(ties[1])
    return total, zeros, below - blanks - zeros, lane_sum(ties[2]), middle, lane_sum(ties[3]), near


@kernel(allocates=False)
def _fill_trial(points: Floats, ring: Ints, shuffled: Floats, out: Floats) -> None:
    """Row r of `out` pairs each point with the one r + 1 places further round the ring."""
    for axis in range(points.shape[0]):
        allow_interrupt(axis, out.size)
        for i in range(shuffled.size):
            shuffled[i] = points[axis, ring[i]]
        for r in range(out.shape[0]):
            for i in range(0, out.shape[1], LANES):
                gap = load(shuffled, i) - load(shuffled, i + r + 1)
                store(out, (r, i), fma(gap, gap, load(out, (r, i))))


@lru_cache(maxsize=16)
def _ring(n: int, length: int) -> Ints:
    return np.resize(np.random.default_rng(0).permutation(n), length)


def _trial(points: Floats, n: int) -> Floats:
    """Squared distances of about pairs^(2/3) random pairs, less any zeros."""
    if n <= _FEW_POINTS:
        return np.empty(0)
    squares = aligned_zeros(math.ceil(0.8 * n ** (1 / 3)), padded(n))
    ring = _ring(n, sum(squares.shape))
    _fill_trial(points, ring, np.empty(ring.size), squares)
    return squares.ravel() if squares.min() else squares[squares > 0]


def _smallest(values: Floats, rank: int) -> float:
    """Select in place. NumPy is far quicker with one rank a call than with several."""
    values.partition(rank)
    return float(values[rank])


def _bracket(trial: Floats, margin: float) -> tuple[float, float, float]:
    """Its ends, and the share of the pairs that it should hold."""
    centre, reach = trial.size // 2, math.ceil(0.5 * margin * math.sqrt(trial.size))
    if centre + reach >= trial.size - 1:
        return _SMALLEST, math.inf, 1.0
    low = _smallest(trial, centre - reach)
    return low, _smallest(trial[centre - reach :], 2 * reach), (2 * reach + 1) / trial.size


def _median(tally: _Tally, limits: _Limits, middle: Floats, count: int) -> float | None:
    """The median of `count` distances, or None if the bracket missed it."""
    ranks = [rank - tally.below - tally.at_low for rank in ((count - 1) // 2, count // 2)]
    if ranks[0] < -tally.at_low or ranks[1] >= tally.middle + tally.at_high:
        return None
    squares = [limits.low if rank < 0 else limits.high for rank in ranks]
    middle = middle[: tally.middle]
    if 0 <= ranks[0] < middle.size:
        squares[0] = _smallest(middle, ranks[0])
    if 0 <= ranks[1] < middle.size:
        squares[1] = middle[ranks[1] :].min()  # the smaller ones now stand before it
    return (math.sqrt(squares[0]) + math.sqrt(squares[1])) / 2


def survey(points: Floats, n: int, with_neighbours: bool = False) -> Survey:
    """Survey the pairs among the first `n` columns of `points`."""
    pairs, trial = n * (n - 1) // 2, _trial(points, n)
    radius, near_room = 0.0, 1
    if with_neighbours and trial.size:
        per_point = min(4 + points.shape[0], 24)  # of neighbours, on average
        radius = _smallest(trial, trial.size * per_point // n)
        near_room = 2 * per_point * n
    held, codes = aligned_zeros(TILE * padded(n)), np.empty((2, padded(n) // LANES), np.int64)
    coincides = np.zeros(padded(n), np.int64)
    margin, room = MARGIN, 0
    while True:
        low, high, share = _bracket(trial, margin)
        limits = _Limits(low, high, min(radius, low))
        room = max(room, min(int(1.5 * share * pairs), pairs, 1000 * n)) + 1
        ends = np.empty((near_room, 2), np.int64)
        kept = _Kept(np.empty(room), np.empty(near_room), ends, coincides)
        tally = _Tally(*_scan(points, n, limits, held, codes, kept))
        if tally.middle >= room:
            room = tally.middle
            continue
        count = pairs - tally.zeros
        median = _median(tally, limits, kept.middle, count) if count else math.nan
        if median is not None:
            break
        margin *= 3
    near = tally.near if tally.near < near_room else 0  # a partial list would mislead
    neighbours = neighbour_lists(kept.ends[:near], kept.near[:near], coincides[:n])
    return Survey(tally.total / count if count else math.nan, median, neighbours)
