"""The survival of NSGA-II and GDE3: whole fronts, then the least crowded points of the last.

A crowding distance is a share of its front's extent, so the objectives need no scales.
"""

import math

import numpy as np

from hpcsel.core.types import Bools, Floats, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import integer
from hpcsel.optimizers.multi import survival
from hpcsel.optimizers.multi.pool import VIOLATION
from hpcsel.optimizers.multi.survival import Lists


@helper
def _beats(members: Floats, a: int, b: int) -> bool:
    """By a smaller violation, or by dominance at an equal one."""
    violation = members[VIOLATION]
    is_level = violation[a] == violation[b]
    return (violation[a] < violation[b]) | (is_level & survival.dominates(members, a, b))


@helper
def _drop_losers(members: Floats, count: int, total: int, lists: Lists, kept: Bools) -> int:
    """Take out of `order` each child or parent that the other beats, and count who is left."""
    width = members.shape[1] // 3
    for k in range(total):
        kept[lists.order[k]] = True
    for k in range(count):
        kept[k], kept[width + k] = (
            not _beats(members, width + k, k),
            not _beats(members, k, width + k),
        )
    left = 0
    for k in range(total):
        slot = lists.order[left] = lists.order[k]
        left += kept[slot]
    return left


@helper
def _score_front(members: Floats, start: int, stop: int, lists: Lists) -> None:
    """Score the sorted front `grouped[start:stop]` by minus each point's crowding distance.

    Equal points share one distance between their first and their last, as in pymoo.
    """
    first, second, front, scores = members[0], members[1], lists.grouped, lists.scores
    for k in range(start, stop):
        scores[front[k]] = -math.inf if stop - start <= 2 else 0.0
    span1 = first[front[stop - 1]] - first[front[start]]
    span2 = second[front[start]] - second[front[stop - 1]]
    k = start if span1 > 0 else stop
    while k < stop:
        head, beyond = front[k], k + 1
        while beyond < stop and first[front[beyond]] == first[head]:
            beyond += 1
        tail = front[beyond - 1]
        if k == start or beyond == stop:
            scores[head] = scores[tail] = -math.inf
        else:
            a, b = front[k - 1], front[beyond]
            scores[head] -= (first[head] - first[a]) / span1 + (second[head] - second[b]) / span2
            scores[tail] -= (first[b] - first[head]) / span1 + (second[a] - second[head]) / span2
        k = beyond


@helper
def _select(start: int, cut: int, stop: int, streams: Seeds, run: int, lists: Lists) -> None:
    """Bring the least scores of `grouped[start:stop]` before `cut`, with ties left to chance."""
    slots, scores, u = lists.grouped, lists.scores, np.uint64
    while start < cut < stop:  # quickselect
        pivot = scores[slots[start + integer(streams, run, stop - start)]]
        below = start
        for k in range(start, stop):
            slot = slots[u(k)]
            slots[u(k)], slots[u(below)] = slots[u(below)], slot
            below += scores[u(slot)] < pivot
        if cut <= below:
            stop = below
            continue
        start = below
        for k in range(below, stop):
            slot = slots[u(k)]
            slots[u(k)], slots[u(start)] = slots[u(start)], slot
            start += scores[u(slot)] == pivot
        for k in range(below, cut if cut < start else below):
            other = k + integer(streams, run, start - k)
            slots[k], slots[other] = slots[other], slots[k]


@kernel(allocates=False)
def survive(
    pool: Floats,
    streams: Seeds,
    crowding: Floats,
    size: int,
    count: int,
    held: int,
    duels: bool,
    lists: Lists,
    survived: Bools,
) -> None:
    """With `duels`, child k first meets member k. `crowding` gets the new members' distances."""
    width = pool.shape[2] // 3
    for run in range(streams.size):
        members, kept = pool[run], survived[run]
        survival.sort_children(members, count, lists)
        total = survival.unite(members, count, width, held, lists)
        if duels and held:
            total = _drop_losers(members, count, total, lists, kept)
        feasible = survival.split(members, total, lists, kept)
        if feasible <= size:
            survival.keep_least_violating(members, feasible, total, size, streams, run, lists, kept)
        if feasible:
            last, before = survival.last_front(
                members[0], members[1], lists.feasible, feasible, min(size, feasible), lists
            )
            for k in range(feasible):
                slot = lists.feasible[k]
                lists.niches[slot] = min(lists.ranks[slot], last + 1)
            survival.group(lists.feasible, feasible, last + 2, lists)
            for rank in range(last + 1):
                _score_front(members, lists.starts[rank], lists.starts[rank + 1], lists)
            if feasible > size:
                _select(before, size, lists.starts[last + 1], streams, run, lists)
                for k in range(size):
                    kept[lists.grouped[k]] = True
        survival.adopt(members, total, kept, width, lists)
        for k in range(min(size, total)):
            crowding[run, width + k] = -lists.scores[lists.spare[k]]
