"""One pass over all pairs of points, which serves disp, nbc and ic.

It sums the distances, and keeps only two small sets of pairs: those in a bracket around the
median, and those within a radius. A trial of some pairs sets the bracket and the radius. The
trial decides the time taken, never a result.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hpcsel.core.types import Floats, Ints
from hpcsel.features.algebra import TILE, lane_sum
from hpcsel.features.neighbours import Neighbours, neighbour_lists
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
def _flag(squares: Lanes, code: int, limits: _Limits, held: Floats, codes: Ints, n: int) -> Lanes:
    """Hold a vector for a closer look if any lane needs one, with no branch to mispredict."""
    wanted = lane_bits(squares <= where(squares < limits.low, limits.radius, limits.high))
    store(held, n * LANES, squares)
    codes[np.uint64(n)] = code | wanted
    return n + (wanted != 0)


@helper
def _scan_tile(points: Floats, top: int, limits: _Limits, held: Floats, codes: Ints) -> Lanes:
    """Pair each of the points `top`, ..., `top - 3` with all before it.

    A code is the first partner, then two bits for the point and eight for the wanted lanes.
    """
    total, below, flagged = splat(0.0), splat(0), 0
    second, third, fourth = (
        np.uint64(max(top - 1, 0)),
        np.uint64(max(top - 2, 0)),
        np.uint64(max(top - 3, 0)),
    )
    for j in range(0, top, LANES):
        a = b = c = d = splat(0.0)
        for axis in range(points.shape[0]):
            partners = load(points, (axis, j))
            da, db = partners - points[axis, np.uint64(top)], partners - points[axis, second]
            dc, dd = partners - points[axis, third], partners - points[axis, fourth]
            a, b, c, d = fma(da, da, a), fma(db, db, b), fma(dc, dc, c), fma(dd, dd, d)
        if j + LANES > top - 3:  # lanes that hold no pair pass as zeros
            gap = top - j - lane_numbers()
            a, b = where(gap > 0, a, 0.0), where(gap > 1, b, 0.0)
            c, d = where(gap > 2, c, 0.0), where(gap > 3, d, 0.0)
        total += (sqrt(a) + sqrt(b)) + (sqrt(c) + sqrt(d))
        below = where(a < limits.low, below + 1, below)
        below = where(b < limits.low, below + 1, below)
        below = where(c < limits.low, below + 1, below)
        below = where(d < limits.low, below + 1, below)
        flagged = _flag(a, j << 10, limits, held, codes, flagged)
        flagged = _flag(b, j << 10 | 256, limits, held, codes, flagged)
        flagged = _flag(c, j << 10 | 512, limits, held, codes, flagged)
        flagged = _flag(d, j << 10 | 768, limits, held, codes, flagged)
    return lane_sum(total), lane_sum(below), flagged


@kernel(allocates=False)
def _scan(points: Floats, n: int, limits: _Limits, held: Floats, codes: Ints, kept: _Kept) -> Lanes:
    """The fields of a `_Tally`. The last place of each array in `kept` is scratch."""
    total = 0.0
    zeros = below = at_low = middle = at_high = near = 0
    for top in range(n - 1, 0, -TILE):
        tile_total, tile_below, flagged = _scan_tile(points, top, limits, held, codes)
        total += tile_total
        below += tile_below
        for f in range(flagged):
            code = codes[f]
            i, wanted = top - (code >> 8 & 3), code & 255
            while wanted:
                place = trailing_zeros(wanted)
                wanted &= wanted - 1
                j, square = (code >> 10) + place, held[np.uint64(f * LANES + place)]
                if square == 0 or square == limits.low or square == limits.high:
                    if square == 0:
                        below -= 1
                        if j >= i:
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
    vectors = TILE * padded(n) // LANES + 1
    held, codes = aligned_zeros(vectors * LANES), np.empty(vectors, np.int64)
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
