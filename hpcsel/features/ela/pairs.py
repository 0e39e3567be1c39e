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
from hpcsel.features.ela.neighbours import Neighbours, neighbour_lists
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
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

MARGIN = 3.0  # half the bracket, in standard errors of the trial's median
_FEW_POINTS = 100  # up to here, keeping every pair is cheaper than a trial
_SMALLEST = math.ulp(0.0)


class Survey(NamedTuple):
    """The mean and the median leave out distances of zero, and are NaN if there is no other."""

    mean: float
    median: float
    has_repeats: bool
    neighbours: Neighbours  # empty unless asked for


class _Limits(NamedTuple):
    """Squared distances, with radius <= low <= high."""

    low: float
    high: float
    radius: float


class _Kept(NamedTuple):
    middle: Floats  # squared distances strictly inside the bracket
    near: Floats  # squared distances below the radius
    ends: Ints  # the two points of each of `near`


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

    A tile with a wanted lane stays in `held`, with no branch to mispredict. Its code is its first
    partner above the 32 bits of its lanes. Lanes that are no pair pass as zeros.
    """
    total, below, tiles = splat(0.0), splat(0), np.int64(0)
    for j in range(0, last, LANES):
        a = b = c = d = splat(0.0)
        for axis in range(points.shape[0]):
            partners = load(points, (axis, j))
            da = partners - points[axis, np.uint64(first)]
            db = partners - points[axis, np.uint64(first + 1)]
            dc = partners - points[axis, np.uint64(first + 2)]
            dd = partners - points[axis, np.uint64(first + 3)]
            a, b, c, d = fma(da, da, a), fma(db, db, b), fma(dc, dc, c), fma(dd, dd, d)
        if j + LANES > first:
            ahead = lane_numbers() + (j - first)
            a, b = where(ahead < 0, a, 0.0), where(ahead < 1, b, 0.0)
            c = where(ahead < 2, c, 0.0) if first + 2 <= last else splat(0.0)
            d = where(ahead < 3, d, 0.0) if first + 3 <= last else splat(0.0)
        total += (sqrt(a) + sqrt(b)) + (sqrt(c) + sqrt(d))
        below = where(a < limits.low, below + 1, below)
        below = where(b < limits.low, below + 1, below)
        below = where(c < limits.low, below + 1, below)
        below = where(d < limits.low, below + 1, below)
        wanted = _hold(a, limits, held, tiles, 0) | _hold(b, limits, held, tiles, 1)
        wanted |= _hold(c, limits, held, tiles, 2) | _hold(d, limits, held, tiles, 3)
        codes[np.uint64(tiles)] = j << 32 | wanted
        tiles += wanted != 0
    return lane_sum(total), lane_sum(below), tiles


@kernel(allocates=False)
def _scan(points: Floats, n: int, limits: _Limits, held: Floats, codes: Ints, kept: _Kept) -> Lanes:
    """The fields of a `_Tally`. The last place of each array in `kept` is scratch."""
    total = 0.0
    zeros = below = at_low = middle = at_high = near = 0
    for last in range(n - 1, 0, -TILE):
        first = max(last + 1 - TILE, 0)
        more_total, more_below, tiles = _scan_points(points, first, last, limits, held, codes)
        total += more_total
        below += more_below
        for tile in range(tiles):
            partner, wanted = codes[tile] >> 32, codes[tile] & 0xFFFFFFFF
            while wanted:
                bit = trailing_zeros(wanted)
                wanted &= wanted - 1
                i, j = first + bit // LANES, partner + bit % LANES
                square = held[np.uint64(tile * TILE * LANES + bit)]
                if square == 0 or square == limits.low or square == limits.high:
                    if square == 0:
                        below -= 1
                        if not j < i <= last:
                            continue
                        zeros += 1
                    elif square == limits.low:
                        at_low += 1
                    else:
                        at_high += 1
                kept.middle[np.uint64(min(middle, kept.middle.size - 1))] = square
                middle += (limits.low < square) & (square < limits.high)
                slot = np.uint64(min(near, kept.near.size - 1))
                kept.near[slot], kept.ends[slot, 0], kept.ends[slot, 1] = square, i, j
                near += square < limits.radius
    return total, zeros, below, at_low, middle, at_high, near


@kernel(allocates=False)
def _fill_trial(points: Floats, ring: Ints, shuffled: Floats, out: Floats) -> None:
    """Row r of `out` pairs each point with the one r + 1 places further round the ring."""
    for axis in range(points.shape[0]):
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
    """Squared distances of about pairs^(2/3) random pairs, which use all points equally."""
    if n <= _FEW_POINTS:
        return np.empty(0)
    squares = aligned_zeros(math.ceil(0.8 * n ** (1 / 3)), padded(n))
    ring = _ring(n, sum(squares.shape))
    _fill_trial(points, ring, np.empty(ring.size), squares)
    return squares.ravel()


def _smallest(values: Floats, rank: int) -> float:
    """Select in place. NumPy is far quicker with one rank a call than with several."""
    values.partition(rank)
    return float(values[rank])


def _bracket(trial: Floats, margin: float) -> tuple[float, float, float]:
    """Its ends, and the share of the pairs that it should hold."""
    if not trial.all():
        trial = trial[trial > 0]
    centre, reach = trial.size // 2, math.ceil(0.5 * margin * math.sqrt(trial.size))
    if centre + reach >= trial.size - 1:
        return _SMALLEST, math.inf, 1.0
    low = _smallest(trial, centre - reach)
    return low, _smallest(trial[centre - reach :], 2 * reach), (2 * reach + 1) / trial.size


def _median(tally: _Tally, limits: _Limits, middle: Floats, count: int) -> float | None:
    """The median of `count` distances, or None if the bracket missed it."""
    roots = []
    for rank in {(count - 1) // 2, count // 2}:
        rank -= tally.below + tally.at_low
        if not -tally.at_low <= rank < tally.middle + tally.at_high:
            return None
        if 0 <= rank < tally.middle:
            roots.append(math.sqrt(_smallest(middle[: tally.middle], rank)))
        else:
            roots.append(math.sqrt(limits.low if rank < 0 else limits.high))
    return sum(roots) / len(roots)


def survey(points: Floats, n: int, with_neighbours: bool = False) -> Survey:
    """Survey the pairs among the first `n` columns of `points`."""
    pairs, trial = n * (n - 1) // 2, _trial(points, n)
    radius, near_room = 0.0, 1
    if with_neighbours and trial.size:
        per_point = min(4 + points.shape[0], 24)  # of neighbours, on average
        radius = _smallest(trial, trial.size * per_point // n)
        near_room = 2 * per_point * n
    held, codes = aligned_zeros(TILE * padded(n)), np.empty(padded(n) // LANES, np.int64)
    margin, room = MARGIN, 0
    while True:
        low, high, share = _bracket(trial, margin)
        limits = _Limits(low, high, min(radius, low))
        room = max(room, min(int(1.5 * share * pairs), pairs, 1000 * n)) + 1
        kept = _Kept(np.empty(room), np.empty(near_room), np.empty((near_room, 2), np.int64))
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
    neighbours = neighbour_lists(n, kept.ends[:near], kept.near[:near])
    return Survey(tally.total / count if count else math.nan, median, tally.zeros > 0, neighbours)
