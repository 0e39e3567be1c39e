"""NSGA-III (Deb and Jain, 2014) for two objectives, as pymoo has it."""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import integer
from hpcsel.kernels.simd import LANES, load, store, to_int
from hpcsel.optimizers.multi import survival
from hpcsel.optimizers.multi.breeding import GeneticSearches
from hpcsel.optimizers.multi.survival import Lists
from hpcsel.problems.constrained import Constrained

# The rows of a run's `frame`, which holds points of the objective space. There are two extremes.
_SCALES, _IDEAL, _WORST, _EXTREMES = range(4)


@helper
def _off_axis(first: float, second: float, frame: Floats, axis: int) -> float:
    """The achievement function that an axis's extreme point minimises."""
    a = (first - frame[_IDEAL, 0]) * frame[_SCALES, 0]
    b = (second - frame[_IDEAL, 1]) * frame[_SCALES, 1]
    a, b = 0.0 if a < 1e-3 else a, 0.0 if b < 1e-3 else b
    return max(1e6 * a, b) if axis else max(a, 1e6 * b)


@helper
def _normalise(members: Floats, feasible: int, frame: Floats, lists: Lists) -> tuple[float, float]:
    """Update the frame from the ranked feasible points; give the nadir's offsets from the ideal."""
    worst1 = worst2 = -math.inf
    least2 = frame[_IDEAL, 1]
    leaders = 0
    for k in range(feasible):
        slot = lists.feasible[k]
        worst1, worst2 = members[0, slot], max(worst2, members[1, slot])
        least2 = min(least2, members[1, slot])
        lists.spare[leaders] = slot
        leaders += lists.ranks[slot] == 0
    front1, front2 = members[0, lists.spare[leaders - 1]], members[1, lists.spare[0]]
    least1 = min(frame[_IDEAL, 0], members[0, lists.feasible[0]])
    frame[_IDEAL, 0], frame[_IDEAL, 1] = least1, least2
    frame[_WORST, 0], frame[_WORST, 1] = (
        max(frame[_WORST, 0], worst1),
        max(frame[_WORST, 1], worst2),
    )

    earlier = frame[_EXTREMES, 0], frame[_EXTREMES, 1], frame[-1, 0], frame[-1, 1]
    for axis in range(2):
        best = math.inf
        for k in range(-2, leaders):
            if k < 0:
                first, second = earlier[2 * k + 4], earlier[2 * k + 5]
            else:
                first, second = members[0, lists.spare[k]], members[1, lists.spare[k]]
            value = _off_axis(first, second, frame, axis)
            if value < best:
                best = value
                frame[_EXTREMES + axis, 0], frame[_EXTREMES + axis, 1] = first, second

    # Where the line through the extremes (a, b) and (c, d) meets the axes.
    a, b = frame[_EXTREMES, 0] - least1, frame[_EXTREMES, 1] - least2
    c, d = frame[-1, 0] - least1, frame[-1, 1] - least2
    span1, span2 = (a * d - b * c) / (d - b), (a * d - b * c) / (a - c)
    scale1, scale2 = frame[_SCALES, 0], frame[_SCALES, 1]
    if span1 * scale1 > 1e-6 and span2 * scale2 > 1e-6:
        span1, span2 = min(span1, frame[_WORST, 0] - least1), min(span2, frame[_WORST, 1] - least2)
    else:
        span1, span2 = front1 - least1, front2 - least2
    span1 = span1 if span1 * scale1 > 1e-6 else worst1 - least1
    span2 = span2 if span2 * scale2 > 1e-6 else worst2 - least2
    return max(span1, 1e-12 / scale1), max(span2, 1e-12 / scale2)


@helper
def _fill_niches(
    wanted: int, size: int, streams: Seeds, run: int, lists: Lists, kept: Bools
) -> None:
    """Keep `wanted` of the grouped candidates, serving the emptiest niches first."""
    grouped, counts, active, served = lists.grouped, lists.counts, lists.active, lists.spare
    untaken = lists.infeasible  # by niche: where its remaining candidates start
    open_niches = 0
    for niche in range(size):
        active[open_niches], untaken[niche] = niche, lists.starts[niche]
        open_niches += lists.starts[niche + 1] > lists.starts[niche]
    level = 0
    while wanted:
        emptiest = still_open = 0
        for k in range(open_niches):
            niche = served[emptiest] = active[still_open] = active[k]
            is_open = untaken[niche] < lists.starts[niche + 1]
            emptiest += is_open & (counts[niche] <= level)
            still_open += is_open
        open_niches = still_open
        for k in range(min(emptiest, wanted)):
            if emptiest > wanted:
                other = k + integer(streams, run, emptiest - k)
                served[k], served[other] = served[other], served[k]
            niche = served[k]
            choice = start = untaken[niche]
            if level:
                choice += integer(streams, run, lists.starts[niche + 1] - start)
            else:
                for j in range(start + 1, lists.starts[niche + 1]):
                    closer = lists.scores[grouped[j]] < lists.scores[grouped[choice]]
                    choice = j if closer else choice
            kept[grouped[choice]] = True
            grouped[choice] = grouped[start]
            untaken[niche] += 1
        wanted -= min(emptiest, wanted)
        level += 1


@kernel(allocates=False)
def _survive(
    pool: Floats,
    streams: Seeds,
    frames: Floats,
    size: int,
    count: int,
    held: int,
    lists: Lists,
    survived: Bools,
) -> None:
    width = pool.shape[2] // 3
    for run in range(streams.size):
        members, frame, kept = pool[run], frames[run], survived[run]
        survival.sort_children(members, count, lists)
        total = survival.unite(members, count, width, held, lists)
        feasible = survival.split(members, total, lists, kept)
        last, before, span1, span2 = 0, 0, 1.0, 1.0
        if feasible:
            last, before = survival.last_front(
                members[0], members[1], lists.feasible, feasible, min(size, feasible), lists
            )
            span1, span2 = _normalise(members, feasible, frame, lists)
        if feasible <= size:
            survival.keep_least_violating(members, feasible, total, size, streams, run, lists, kept)
        else:
            for i in range(0, 2 * width, LANES):
                first = (load(members, (0, i)) - frame[_IDEAL, 0]) / span1
                second = (load(members, (1, i)) - frame[_IDEAL, 1]) / span2
                line, distance = survival.nearest_line(first, second, size)
                store(lists.niches, i, to_int(line))
                store(lists.scores, i, distance)
            for niche in range(size):
                lists.counts[niche] = 0
            candidates = 0
            for k in range(feasible):
                slot = lists.feasible[candidates] = lists.feasible[k]
                kept[slot] = lists.ranks[slot] < last
                lists.counts[lists.niches[slot]] += kept[slot]
                candidates += lists.ranks[slot] == last
            survival.group(lists.feasible, candidates, size, lists)
            _fill_niches(size - before, size, streams, run, lists, kept)
        survival.adopt(members, total, kept, width, lists)


class NSGA3(GeneticSearches):
    pymoo_name = "NSGA3"

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self._frames = np.full((self.runs, _EXTREMES + 2, 2), np.inf)
        self._frames[:, _WORST] = -np.inf
        self._lists = survival.scratch(Lists, 3 * self.width)

    def survive(self, count: int, held: int) -> None:
        self._frames[:, _SCALES] = self.scales
        state = self.pool, self.streams, self._frames
        _survive(*state, self.size, count, held, self._lists, self.survived)
