"""ic: the information content of the slopes along a tour (Muñoz, Kirley and Halgamuge, 2015)."""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.neighbours import Neighbours, nearest_listed
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    WIDE,
    Lanes,
    aligned_zeros,
    fma,
    lane,
    lane_bits,
    load_wide,
    minimum,
    splat_wide,
    store,
    trailing_zeros,
)

NAMES = ("h_max", "eps_s", "eps_max", "eps_ratio", "m0")
THRESHOLDS = np.insert(10 ** np.linspace(-5, 15, 1000), 0, 0.0)
_SETTLED = 0.05
# Rows of the table of counts: 3 a + b + 4 for the symbols a and then b, and last the sign changes.
_UNEQUAL_PAIRS, _SIGN_CHANGES = [1, 2, 3, 5, 6, 7], 9
_RESCALE = "the slopes are too {} for the thresholds; scale y"


class _Unvisited(NamedTuple):
    """The points that the tour has yet to visit, packed into the first slots."""

    points: Floats  # in wide vectors; an empty slot is infinitely far away
    places: Ints  # by slot
    slots: Ints  # by place; the number of places, for one that has no slot
    squares: Floats  # scratch


@helper
def _nearest_unvisited(points: Floats, rows: Ints, i: int, left: _Unvisited, count: int) -> Lanes:
    """The place of the nearest of `count` points, and its squared distance.

    The least distance is found first and its owner after, so that few branches are mispredicted.
    """
    lanes = splat_wide(math.inf)
    for start in range(0, count, WIDE):
        squares = splat_wide(0.0)
        for axis in range(points.shape[0]):
            gap = load_wide(left.points, (axis, start)) - points[axis, np.uint64(i)]
            squares = fma(gap, gap, squares)
        store(left.squares, start, squares)
        lanes = minimum(lanes, squares)
    best, least = -1, math.inf
    for k in range(WIDE):
        least = min(least, lane(lanes, k))
    for start in range(0, count, WIDE):
        owners = lane_bits(load_wide(left.squares, start) == least)
        while owners:
            place = left.places[start + trailing_zeros(owners)]
            owners &= owners - 1
            if best < 0 or rows[place] < rows[best]:
                best = place
    return best, least


@kernel(allocates=False)
def _walk(
    points: Floats, rows: Ints, lists: Neighbours, left: _Unvisited, tour: Ints, steps: Floats
) -> None:
    """From `tour[0]`, always step to the nearest point left; `steps` get the squared lengths."""
    for step in range(steps.size):
        allow_interrupt(step, points.size // LANES)
        here, count = tour[step], steps.size - step
        slot = left.slots[here]
        for axis in range(points.shape[0]):
            left.points[axis, slot] = left.points[axis, count]
        left.points[0, count] = math.inf
        left.places[slot] = left.places[count]
        left.slots[left.places[slot]] = slot
        left.slots[here] = rows.size
        there, square = nearest_listed(lists, here, rows, left.slots, rows.size)
        if there < 0:
            there, square = _nearest_unvisited(points, rows, here, left, count)
        tour[step + 1], steps[step] = there, square


@kernel(allocates=False)
def _count(signs: Ints, lives: Ints, stack: Ints, changes: Ints) -> None:
    """How each count changes from one threshold to the next.

    Step i has its sign under the first `lives[i]` thresholds, and is zero under the rest.
    """
    height = 0
    for i in range(signs.size):
        if i:
            a, b = signs[i - 1], signs[i]
            both, either = min(lives[i - 1], lives[i]), max(lives[i - 1], lives[i])
            survivor = 3 * a + 4 if lives[i - 1] > lives[i] else b + 4
            changes[3 * a + b + 4, 0] += 1
            changes[3 * a + b + 4, both] -= 1
            changes[survivor, both] += 1
            changes[survivor, either] -= 1
        # An earlier step is next to this one from when all between are zero until either is.
        since = 0
        while height:
            earlier = stack[height - 1]
            differs = signs[earlier] != signs[i]
            changes[_SIGN_CHANGES, since] += differs
            changes[_SIGN_CHANGES, min(lives[earlier], lives[i])] -= differs
            if lives[earlier] > lives[i]:
                break
            since = lives[earlier]
            height -= 1
        stack[height] = i
        height += 1


def _without_repeats(sample: ElaSample) -> tuple[Ints, Floats]:
    """The place of each point's earliest row, and by place, the mean of its distinct values."""
    if not sample.has_repeats:
        return np.arange(sample.n), sample.sorted_y
    n, point, y = sample.n, sample.originals, sample.sorted_y
    value = np.append(0, (y[1:] != y[:-1]).cumsum())  # equal values get one number
    _, distinct = np.unique(point * n + value, return_index=True)
    owners = point[distinct]
    means = np.bincount(owners, (y[distinct] + 0.0) / np.bincount(owners)[owners])
    earliest = np.full(n, n)
    np.minimum.at(earliest, point, sample.order)
    return np.flatnonzero(sample.order == earliest[point]), means[point].astype(float)


def _slopes(sample: ElaSample, places: Ints, y: Floats) -> Floats:
    """Along the tour of `places` that starts at the first row."""
    count, lists = places.size, sample.pairs.neighbours
    points = aligned_zeros(sample.dim + 1, -(-count // WIDE) * WIDE)
    points[:-1, :count], points[0, count:] = sample.points.take(places, axis=1), math.inf
    left = _Unvisited(points[:-1], places.copy(), np.full(sample.n, sample.n), points[-1])
    left.slots[places] = np.arange(count)
    tour, steps = np.full(count, sample.order.argmin()), np.empty(count - 1)
    _walk(sample.points, sample.order, lists, left, tour, steps)
    heights = y[tour]
    slopes = (heights[1:] - heights[:-1]) / (np.sqrt(steps) * sample.length_unit)
    slopes[np.isnan(slopes)] = 0.0
    return slopes


def compute(sample: ElaSample) -> list[Value] | str:
    places, y = _without_repeats(sample)
    if places.size < 3:
        return "there are fewer than three distinct points"
    if (y[places] == y[places[0]]).all():
        return [0.0, CONSTANT_Y, CONSTANT_Y, CONSTANT_Y, 0.0]
    slopes = _slopes(sample, places, y)
    lives = THRESHOLDS.searchsorted(np.abs(slopes), "right") * (slopes != 0)
    changes = np.zeros((_SIGN_CHANGES + 1, THRESHOLDS.size + 1), np.int64)
    _count(np.sign(slopes).astype(np.int64), lives, np.empty_like(lives), changes)
    shares = changes[[*_UNEQUAL_PAIRS, _SIGN_CHANGES], :-1].cumsum(axis=1) / (places.size - 2)
    pairs, partial = shares[:-1], shares[-1]
    # eps_max compares entropies exactly, so the terms are rounded and added as pflacco's are.
    entropy = 0.0 - (pairs * np.log(np.where(pairs > 0, pairs, 1.0)) / math.log(6)).sum(axis=0)
    highest = THRESHOLDS[entropy == entropy.max()]
    settled, informative = THRESHOLDS[entropy < _SETTLED], THRESHOLDS[partial > 0.5 * partial[0]]

    eps_s: Value = _RESCALE.format("steep")
    if settled.size:
        eps_s = math.log10(settled[0]) if settled[0] else "the entropy is low at threshold zero"
    eps_ratio: Value = "the slope never changes sign"
    if informative.size:
        eps_ratio = math.log10(informative[-1]) if informative[-1] else _RESCALE.format("gentle")
    eps_max = (highest[(highest.size - 1) // 2] + highest[highest.size // 2]) / 2
    return [entropy.max(), eps_s, eps_max, eps_ratio, partial[0]]
