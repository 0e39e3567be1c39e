"""ic: the information content of the slopes along a tour (Muñoz, Kirley and Halgamuge, 2015)."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.neighbours import Neighbours, nearest_listed, nearest_scanned
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import aligned_zeros

NAMES = ("h_max", "eps_s", "eps_max", "eps_ratio", "m0")
THRESHOLDS = np.insert(10 ** np.linspace(-5, 15, 1000), 0, 0.0)
_SETTLED = 0.05
# Rows of the table of counts: 3 a + b + 4 for the symbols a and then b, and last the sign changes.
_UNEQUAL_PAIRS, _SIGN_CHANGES = [1, 2, 3, 5, 6, 7], 9
_RESCALE = "the slopes are too {} for the thresholds; scale y"


@kernel(allocates=False)
def _walk(
    points: Floats,
    rows: Ints,
    lists: Neighbours,
    left: Floats,
    books: Ints,
    tour: Ints,
    steps: Floats,
) -> None:
    """From `tour[0]`, always step to the nearest point left; `steps` get the squared lengths.

    The points left are packed at the front of `left`, a copy of `points`. The rows of `books`
    hold each slot's place and row, and each place's slot, which is n once it is visited.
    """
    n = tour.size
    places, left_rows, slots = books[0], books[1], books[2]
    for step in range(n - 1):
        here, count = tour[step], n - 1 - step
        slot = slots[here]
        for axis in range(left.shape[0]):
            left[axis, slot] = left[axis, count]
        places[slot], left_rows[slot] = places[count], left_rows[count]
        slots[places[slot]] = slot
        slots[here] = n
        there, square = nearest_listed(lists, here, rows, slots, n)
        if there < 0:
            slot, square = nearest_scanned(points, here, left, left_rows, count, n)
            there = places[slot]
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


def _without_repeats(sample: ElaSample) -> ElaSample:
    """Each point once, where it first occurs, with the mean of its distinct values."""
    _, first, point = np.unique(sample.X + 0.0, axis=0, return_index=True, return_inverse=True)
    owners, values = np.unique(np.column_stack([point.ravel(), sample.y + 0.0]), axis=0).T
    owners = owners.astype(np.int64)
    means = np.bincount(owners, values / np.bincount(owners)[owners]).astype(float)
    by_row = np.argsort(first)
    return ElaSample(sample.X[first[by_row]], means[by_row])


def _slopes(sample: ElaSample) -> Floats:
    left = aligned_zeros(*sample.points.shape)
    left[:] = sample.points
    places = np.arange(sample.n)
    books = np.array([places, sample.order, places])
    tour, steps = np.full(sample.n, sample.order.argmin()), np.empty(sample.n - 1)
    _walk(sample.points, sample.order, sample.pairs.neighbours, left, books, tour, steps)
    rises = np.diff(sample.sorted_y[tour])
    return np.nan_to_num(rises / (np.sqrt(steps) * sample.length_unit), copy=False)


def compute(sample: ElaSample) -> list[Value] | str:
    if sample.pairs.has_repeats:
        sample = _without_repeats(sample)
    if sample.n < 3:
        return "there are fewer than three distinct points"
    if sample.constant:
        return [0.0, CONSTANT_Y, CONSTANT_Y, CONSTANT_Y, 0.0]
    slopes = _slopes(sample)
    lives = THRESHOLDS.searchsorted(np.abs(slopes), "right") * (slopes != 0)
    changes = np.zeros((_SIGN_CHANGES + 1, THRESHOLDS.size + 1), np.int64)
    _count(np.sign(slopes).astype(np.int64), lives, np.empty_like(lives), changes)
    shares = changes[[*_UNEQUAL_PAIRS, _SIGN_CHANGES], :-1].cumsum(axis=1) / (sample.n - 2)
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
