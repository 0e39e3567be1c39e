"""C-TAEA's thinning of its convergence archive, one point at a time.

Each of the most crowded niches nominates its worst member or, if the niche's closest pair is
closer than that member is to any survivor, the worse of the pair. The worst nominee goes.

A deletion can only lengthen a distance or better a nominee. So both are remembered, and checked
only when they come out on top.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, lane, lane_numbers, load, splat, where
from hpcsel.optimizers.multi import survival
from hpcsel.optimizers.multi.survival import Lists


class Crowd(NamedTuple):
    """Scratch, each with room for all slots."""

    # By position in `Lists.grouped`; minus infinity once deleted.
    fitness: Floats
    closeness: Floats  # at least minus the squared distance to the nearest later niche mate
    partners: Ints  # that mate's position, or -1 if it is yet to be found
    # By position in `Lists.active`, the most crowded niches.
    stakes: Floats  # the nominee's fitness
    nominees: Ints  # its position
    witnesses: Ints  # the slot whose closeness to it makes it the nominee, or -1
    # By slot.
    places: Ints  # its position in `Lists.feasible`


@helper
def _largest(values: Floats, start: int, stop: int) -> int:
    """Where the largest of `values[start:stop]` is. It reads up to a vector past `stop`."""
    best, most = start, values[start]
    if stop - start <= LANES:
        for k in range(start + 1, stop):
            best, most = (k, values[k]) if values[k] > most else (best, most)
        return best
    bests, mosts = splat(start), splat(most)
    for k in range(start, stop, LANES):
        here, value = lane_numbers() + k, load(values, k)
        larger = (value > mosts) & (here < stop)
        bests, mosts = where(larger, here, bests), where(larger, value, mosts)
    for k in range(LANES):
        larger = lane(mosts, k) > most
        best, most = lane(bests, k) if larger else best, max(most, lane(mosts, k))
    return best


@helper
def _closest_pair(
    members: Floats, start: int, stop: int, lists: Lists, crowd: Crowd, kept: Bools
) -> int:
    """The position of the earlier one of a niche's two closest members."""
    while True:
        at = _largest(crowd.closeness, start, stop)
        if crowd.partners[at] >= 0 and kept[lists.grouped[crowd.partners[at]]]:
            return at
        _find_partner(members, at, stop, lists, crowd, kept)


@helper
def _find_partner(
    members: Floats, at: int, stop: int, lists: Lists, crowd: Crowd, kept: Bools
) -> None:
    slot, least, partner = lists.grouped[at], math.inf, at
    for k in range(at + 1, stop):
        other = lists.grouped[k]
        across = (members[0, other] - members[0, slot]) ** 2
        if across >= least:  # the niche is in the order of the first objective
            break
        squared = across + (members[1, other] - members[1, slot]) ** 2
        if kept[other] & (squared < least):
            least, partner = squared, k
    crowd.closeness[at], crowd.partners[at] = -least, partner


@helper
def _survivor_within(
    members: Floats, slot: int, reach: float, count: int, lists: Lists, crowd: Crowd, kept: Bools
) -> int:
    """A surviving slot whose squared distance from `slot` is at most `reach`, or -1."""
    for step in (-1, 1):
        k = crowd.places[slot] + step
        while 0 <= k < count:
            other = lists.feasible[k]
            across = (members[0, other] - members[0, slot]) ** 2
            if across > reach:
                break
            if kept[other] and across + (members[1, other] - members[1, slot]) ** 2 <= reach:
                return other
            k += step
    return -1


@helper
def _nominate(
    members: Floats, entry: int, count: int, lists: Lists, crowd: Crowd, kept: Bools
) -> None:
    niche = lists.active[entry]
    start, stop = lists.starts[niche], lists.starts[niche + 1]
    nominee, witness = _largest(crowd.fitness, start, stop), -1
    if lists.counts[niche] > 2:  # else the worst member is one of the pair
        one = _closest_pair(members, start, stop, lists, crowd, kept)
        other = crowd.partners[one]
        if nominee != one and nominee != other:
            worst, reach = lists.grouped[nominee], -crowd.closeness[one]
            witness = _survivor_within(members, worst, reach, count, lists, crowd, kept)
            if witness < 0:
                nominee = one if crowd.fitness[one] > crowd.fitness[other] else other
    crowd.stakes[entry], crowd.nominees[entry] = crowd.fitness[nominee], nominee
    crowd.witnesses[entry] = witness


@helper(inline=False)
def thin(members: Floats, count: int, size: int, lists: Lists, crowd: Crowd, kept: Bools) -> None:
    """Of the `count` slots in `feasible`, all `kept`, keep only `size`."""
    survival.group(lists.feasible, count, size, lists)
    for k in range(count):
        crowd.places[lists.feasible[k]] = k
        crowd.fitness[k] = lists.scores[lists.grouped[k]]
        crowd.closeness[k], crowd.partners[k] = 0.0, -1
    level, crowded = 0, 0
    for niche in range(size):
        start, stop = lists.starts[niche], lists.starts[niche + 1]
        lists.counts[niche] = stop - start
        level = max(level, stop - start)
        lists.spare[crowded] = niche
        crowded += stop - start > 1
        for at in range(start, stop if stop - start > 2 else start):
            _find_partner(members, at, stop, lists, crowd, kept)
    excess = count - size
    while excess:
        entries = 0
        for k in range(crowded):
            lists.active[entries] = lists.spare[k]
            entries += lists.counts[lists.spare[k]] == level
        # First every entry nominates; then the worst nominee goes, if it still is the nominee.
        nominated = 0
        while entries and excess:
            entry = nominated if nominated < entries else _largest(crowd.stakes, 0, entries)
            witness = crowd.witnesses[entry]
            if entry == nominated or (witness >= 0 and not kept[witness]):
                _nominate(members, entry, count, lists, crowd, kept)
                nominated += entry == nominated
                continue
            at = crowd.nominees[entry]
            kept[lists.grouped[at]] = False
            crowd.fitness[at] = crowd.closeness[at] = -np.inf
            lists.counts[lists.active[entry]] -= 1
            excess, entries = excess - 1, entries - 1
            lists.active[entry], crowd.stakes[entry] = lists.active[entries], crowd.stakes[entries]
            crowd.nominees[entry] = crowd.nominees[entries]
            crowd.witnesses[entry] = crowd.witnesses[entries]
        level -= 1
