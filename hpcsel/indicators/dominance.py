"""Non-dominated sorting of two minimised objectives in O(n log n).

The helpers take the objectives as two arrays, `first` and `second`, and name points by their
indices in `order`. No value may be NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel


@helper
def _precedes(first: Floats, second: Floats, i: np.uint64, j: np.uint64) -> bool:
    return (first[i] < first[j]) | ((first[i] == first[j]) & (second[i] < second[j]))


@helper
def merge_sorted(
    first: Floats, second: Floats, source: Ints, start: int, middle: int, stop: int, target: Ints
) -> None:
    """Merge the sorted `source[start:middle]` and `source[middle:stop]` into `target`, stably."""
    # Unsigned indices spare numba's test for negative ones, which is on the critical path.
    u = np.uint64
    left, right, out = start, middle, start
    left_end, right_end, out_end = middle - 1, stop - 1, stop - 1
    # Working from both ends gives the processor two independent chains.
    for _ in range(min(middle - start, stop - middle)):
        i, j = source[u(left)], source[u(right)]
        swap = _precedes(first, second, u(j), u(i))
        target[u(out)] = j if swap else i
        left, right, out = left + 1 - swap, right + swap, out + 1
        i, j = source[u(left_end)], source[u(right_end)]
        swap = _precedes(first, second, u(j), u(i))
        target[u(out_end)] = i if swap else j
        left_end, right_end, out_end = left_end - swap, right_end - 1 + swap, out_end - 1
    for k in range(out, out_end + 1):
        swap = left > left_end or (
            right <= right_end and _precedes(first, second, u(source[right]), u(source[left]))
        )
        target[k] = source[right] if swap else source[left]
        left, right = left + 1 - swap, right + swap


@helper(inline=False)
def sort_pairs(
    first: Floats, second: Floats, order: Ints, start: int, stop: int, spare: Ints
) -> None:
    """Sort `order[start:stop]` by `first`, then `second`, stably. `spare` is as long as `order`."""
    count = stop - start
    levels = 0
    while 1 << levels < count:
        levels += 1
    source, target = order, spare
    for level in range(levels - 1, -1, -1):  # halves that differ by one point at most
        allow_interrupt(level, 16 * count)
        for part in range(1 << level):
            low, high = part * count >> level, (part + 1) * count >> level
            middle = (2 * part + 1) * count >> level + 1
            merge_sorted(first, second, source, start + low, start + middle, start + high, target)
        source, target = target, source
    if levels % 2:
        for k in range(start, stop):
            order[k] = spare[k]


@helper(inline=False)
def rank_sorted(
    first: Floats, second: Floats, order: Ints, count: int, ranks: Ints, floors: Floats
) -> int:
    """Set `ranks[i]` (0 is best) for each i of the sorted `order[:count]`; count the fronts.

    `floors` is scratch for `count` numbers. Equal points share a rank.
    """
    fronts, rank, previous = 0, 0, 0
    for k in range(count):
        i = order[k]
        value = second[i]
        if k == 0 or first[i] != first[previous] or value != second[previous]:
            # The first front whose lowest point so far lies above this one.
            rank, span = 0, fronts
            while span > 1:
                half = span >> 1
                rank += half * (floors[np.uint64(rank + half - 1)] <= value)
                span -= half
            if span:
                rank += floors[np.uint64(rank)] <= value
            floors[np.uint64(rank)] = value
            fronts = max(fronts, rank + 1)
        ranks[i] = rank
        previous = i
    return fronts


@kernel(allocates=False)
def _rank(first: Floats, second: Floats, order: Ints, ranks: Ints, floors: Floats) -> None:
    sort_pairs(first, second, order, np.int64(0), order.size, ranks)
    rank_sorted(first, second, order, order.size, ranks, floors)


def objective_columns(objectives: ArrayLike) -> Floats:
    """Check points (n, 2), and give a copy of shape (2, n)."""
    try:
        points = np.asarray(objectives, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"objectives must be an array of numbers: {error}") from None
    if points.shape == (0,):
        points = points.reshape(0, 2)
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(f"objectives must have shape (n, 2), not {points.shape}")
    if np.isnan(points).any():
        raise InputError("objectives must not be NaN; leave those points out")
    return np.array(points.T, order="C")


def dominance_ranks(objectives: ArrayLike) -> Ints:
    """Each point's front: 0 if nothing dominates it, 1 if only those points do, and so on."""
    first, second = objective_columns(objectives)
    ranks = np.empty(first.size, dtype=np.int64)
    _rank(first, second, np.arange(first.size), ranks, np.empty(first.size))
    return ranks


def nondominated(objectives: ArrayLike) -> Bools:
    """Whether no other point dominates each point."""
    return dominance_ranks(objectives) == 0


def staircase(first: Floats, second: Floats) -> Ints:
    """The indices of the distinct non-dominated points among finite ones, by rising `first`."""
    order = np.argsort(first, kind="stable")
    heights = second[order]
    order = order[heights < np.minimum.accumulate(np.append(np.inf, heights))[:-1]]
    return order[np.diff(first[order], append=np.inf) > 0]
