"""The steps of survival that the algorithms share, on one run's `members` of a pool.

A population is kept in the order of its objectives, so only the children need sorting.
"""

from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.indicators.dominance import merge_sorted, rank_sorted, sort_pairs
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import fill_uniform
from hpcsel.kernels.simd import Lanes, floor, maximum, minimum, where
from hpcsel.optimizers.multi.pool import VIOLATION


class Lists(NamedTuple):
    """Scratch, each with room for all slots. The first six list slots; the rest go by slot."""

    children: Ints  # sorted
    order: Ints  # the children and one archive, sorted
    feasible: Ints
    infeasible: Ints
    grouped: Ints  # by niche, each from `starts[niche]` to `starts[niche + 1]`
    spare: Ints
    ranks: Ints
    niches: Ints
    scores: Floats  # smaller is better within a niche
    floors: Floats
    # These go by niche.
    starts: Ints
    counts: Ints
    active: Ints


def scratch(record: Any, slots: int) -> Any:
    """A named tuple of `Floats` and `Ints`, filled with zeros."""
    kinds = record.__annotations__.values()
    return record(*(np.zeros(slots, np.float64 if kind is Floats else np.int64) for kind in kinds))


@helper
def dominates(members: Floats, a: int | np.uint64, b: int | np.uint64) -> bool:
    first, second = members[0], members[1]
    no_worse = (first[a] <= first[b]) & (second[a] <= second[b])
    return no_worse & ((first[a] < first[b]) | (second[a] < second[b]))


@helper
def sort_children(members: Floats, count: int, lists: Lists) -> None:
    for k in range(count):
        lists.children[k] = k
    sort_pairs(members[0], members[1], lists.children, np.int64(0), count, lists.spare)


@helper(inline=False)
def unite(members: Floats, count: int, base: int, held: int, lists: Lists) -> int:
    """List the children and the `held` slots from `base` in `order`, and give their number."""
    for k in range(held):
        lists.spare[k] = base + k
    for k in range(count):
        lists.spare[held + k] = lists.children[k]
    merge_sorted(members[0], members[1], lists.spare, np.int64(0), held, held + count, lists.order)
    return held + count


@helper
def split(members: Floats, total: int, lists: Lists, kept: Bools) -> int:
    """Divide `order` into `feasible` and `infeasible`, and count the former. None is `kept`."""
    feasible = 0
    for k in range(total):
        slot = lists.order[k]
        lists.feasible[feasible] = lists.infeasible[k - feasible] = slot
        feasible += members[VIOLATION, slot] == 0
        kept[slot] = False
    return feasible


@helper
def keep_least_violating(
    members: Floats,
    feasible: int,
    total: int,
    size: int,
    streams: Seeds,
    run: int,
    lists: Lists,
    kept: Bools,
) -> None:
    """Keep all the feasible points, and fill up to `size` with the best of the infeasible."""
    fill_uniform(streams, run, lists.scores[: 2 * members.shape[1] // 3])  # to break ties
    violation, rest = members[VIOLATION], lists.infeasible
    sort_pairs(violation, lists.scores, rest, np.int64(0), total - feasible, lists.spare)
    for k in range(min(size, total)):
        kept[lists.feasible[k] if k < feasible else rest[k - feasible]] = True


@helper(inline=False)
def last_front(
    first: Floats, second: Floats, listed: Ints, count: int, wanted: int, lists: Lists
) -> tuple[int, int]:
    """Rank the sorted `listed[:count]`.

    Give the rank at which there are `wanted` points, and how many rank before it.
    """
    fronts = rank_sorted(first, second, listed, count, lists.ranks, lists.floors)
    sizes = lists.spare
    for rank in range(fronts):
        sizes[rank] = 0
    for k in range(count):
        sizes[lists.ranks[listed[k]]] += 1
    last = before = 0
    while before + sizes[last] < wanted:
        before += sizes[last]
        last += 1
    return last, before


@helper
def nearest_line(first: Lanes, second: Lanes, size: int) -> tuple[Lanes, Lanes]:
    """The nearest of `size` Das-Dennis lines to points >= 0, and the squared distance to it."""
    last = size - 1.0
    share = where(first + second > 0.0, first / (first + second), 0.0)
    line = minimum(floor(where(share <= 1.0, maximum(share, 0.0), 1.0) * last), last - 1.0)
    below, above = _off_line(first, second, line, last), _off_line(first, second, line + 1.0, last)
    return where(above < below, line + 1.0, line), minimum(below, above)


@helper
def _off_line(first: Lanes, second: Lanes, line: Lanes, last: float) -> Lanes:
    cross = first * (last - line) - second * line
    return cross * cross / (line * line + (last - line) * (last - line))


@helper(inline=False)
def group(listed: Ints, count: int, size: int, lists: Lists) -> None:
    """Put `listed[:count]` into `grouped`, keeping their order within each of `size` niches."""
    starts = lists.starts
    for niche in range(size + 1):
        starts[niche] = 0
    for k in range(count):
        starts[lists.niches[listed[k]]] += 1
    for niche in range(size):
        starts[niche + 1] += starts[niche]
    for k in range(count - 1, -1, -1):
        niche = lists.niches[listed[k]]
        starts[niche] -= 1
        lists.grouped[starts[niche]] = listed[k]


@helper(inline=False)
def adopt(members: Floats, total: int, kept: Bools, base: int, lists: Lists) -> None:
    """Move the `kept` slots of `order` to those from `base`. `spare` then lists their origins."""
    count = 0
    for k in range(total):
        lists.spare[count] = lists.order[k]
        count += kept[lists.order[k]]
    for row in range(members.shape[0]):
        for k in range(count):
            lists.floors[k] = members[row, np.uint64(lists.spare[k])]
        for k in range(count):
            members[row, np.uint64(base + k)] = lists.floors[k]
