"""C-TAEA (Li, Chen, Fu and Yao, 2019) for two objectives, as pymoo has it.

The population is the convergence archive. The diversity archive ignores the constraints, and
fills the niches that the population neglects.
"""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.indicators.dominance import merge_sorted, sort_pairs
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, load, maximum, store, to_int, where
from hpcsel.optimizers.multi import survival
from hpcsel.optimizers.multi.breeding import GeneticSearches
from hpcsel.optimizers.multi.crowding import Crowd, thin
from hpcsel.optimizers.multi.pool import HUGE, VIOLATION
from hpcsel.optimizers.multi.survival import Lists
from hpcsel.optimizers.operators.variation import clip
from hpcsel.problems.constrained import Constrained

_LEAST_WEIGHT = 1e-4  # stands for 0


@helper
def _associate(
    members: Floats, count: int, size: int, frame: Floats, lists: Lists, scaled: Floats
) -> None:
    """Lower the ideal to the children, and give every slot its niche, fitness and scaled values."""
    ideal, scales = frame[0], frame[1]
    for objective in range(2):
        least = ideal[objective]
        for k in range(count):
            least = min(least, members[objective, k])
        ideal[objective] = least
    for i in range(0, members.shape[1], LANES):
        for objective in range(2):
            value = load(members, (objective, i)) * scales[objective]
            store(scaled, (objective, i), clip(value, -HUGE, HUGE))
        first = load(scaled, (0, i)) - ideal[0] * scales[0]
        second = load(scaled, (1, i)) - ideal[1] * scales[1]
        line, _ = survival.nearest_line(first, second, size)
        weight = line / (size - 1.0)
        first /= where(weight > 0.0, weight, _LEAST_WEIGHT)
        second /= where(weight < 1.0, 1.0 - weight, _LEAST_WEIGHT)
        store(lists.niches, i, to_int(line))
        store(lists.scores, i, maximum(first, second))


@helper
def _choose_convergent(
    members: Floats, scaled: Floats, total: int, size: int, lists: Lists, crowd: Crowd, kept: Bools
) -> None:
    feasible = survival.split(members, total, lists, kept)
    if feasible > size:
        last, _ = survival.last_front(members[0], members[1], lists.feasible, feasible, size, lists)
        count = 0
        for k in range(feasible):
            slot = lists.feasible[count] = lists.feasible[k]
            kept[slot] = lists.ranks[slot] <= last
            count += kept[slot]
        thin(scaled, count, size, lists, crowd, kept)
        return
    for k in range(feasible):
        kept[lists.feasible[k]] = True
    wanted = min(size, total) - feasible
    if wanted:
        violation, rest, count = members[VIOLATION], lists.infeasible, total - feasible
        sort_pairs(violation, lists.scores, rest, np.int64(0), count, lists.spare)
        last, before = survival.last_front(violation, lists.scores, rest, count, wanted, lists)
        for k in range(count):
            rank = lists.ranks[rest[k]]
            kept[rest[k]] = (rank < last) | ((rank == last) & (before < wanted))
            before += rank == last


@helper
def _choose_diverse(total: int, size: int, lists: Lists, kept: Bools) -> None:
    """Choose from `order`, given the population's `counts` by niche."""
    survival.group(lists.order, total, size, lists)
    starts, active, quotas = lists.starts, lists.active, lists.infeasible
    open_niches = 0
    for niche in range(size):
        active[open_niches], quotas[niche] = niche, 0
        open_niches += starts[niche + 1] > starts[niche]
    wanted, turn = min(size, total), 0
    while wanted:
        turn, still_open = turn + 1, 0
        for k in range(open_niches):
            niche = active[still_open] = active[k]
            left = starts[niche + 1] - starts[niche] - quotas[niche]
            taken = min(max(turn - lists.counts[niche], 0), left, wanted)
            quotas[niche] += taken
            wanted -= taken
            still_open += taken < left
        open_niches = still_open
    # A niche's fittest point is dominated only by one that ties with it, which a stable sort
    # leaves before it. So dominance needs no test.
    grouped, scores = lists.grouped, lists.scores
    for k in range(total):
        kept[grouped[k]] = False
    for niche in range(size):
        start, stop, quota = starts[niche], starts[niche + 1], quotas[niche]
        if quota == 1:
            best = grouped[start]
            for k in range(start + 1, stop):
                best = grouped[k] if scores[grouped[k]] < scores[best] else best
            kept[best] = True
        elif quota:
            if quota < stop - start:
                sort_pairs(scores, scores, grouped, start, stop, lists.spare)
            for k in range(start, start + quota):
                kept[grouped[k]] = True


@helper
def _choose_sources(members: Floats, size: int, lists: Lists, sources: Floats) -> None:
    """Restricted mating: by how many of each archive's points neither archive dominates."""
    width = members.shape[1] // 3
    for k in range(size):
        lists.spare[k], lists.spare[size + k] = width + k, 2 * width + k
    merge_sorted(members[0], members[1], lists.spare, np.int64(0), size, 2 * size, lists.order)
    convergent = diverse = 0
    left = low = math.inf  # the latest non-dominated point
    for k in range(2 * size):
        slot = lists.order[k]
        first, second = members[0, slot], members[1, slot]
        leads = (second < low) | ((second == low) & (first == left))
        left, low = first if second < low else left, min(low, second)
        convergent += leads & (slot < 2 * width)
        diverse += leads & (slot >= 2 * width)
    sources[0], sources[1] = convergent > diverse, convergent / (2 * size)


@kernel(allocates=False)
def _survive(
    pool: Floats,
    frames: Floats,
    scaled: Floats,
    sources: Floats,
    size: int,
    count: int,
    held: int,
    lists: Lists,
    crowd: Crowd,
    survived: Bools,
    diverse: Bools,
) -> None:
    width = pool.shape[2] // 3
    for run in range(pool.shape[0]):
        members, kept = pool[run], survived[run]
        _associate(members, count, size, frames[run], lists, scaled)
        survival.sort_children(members, count, lists)
        total = survival.unite(members, count, width, held, lists)
        _choose_convergent(members, scaled, total, size, lists, crowd, kept)
        for niche in range(size):
            lists.counts[niche] = 0
        for k in range(total):
            lists.counts[lists.niches[lists.order[k]]] += kept[lists.order[k]]
        survival.adopt(members, total, kept, width, lists)
        survival.unite(members, count, 2 * width, held, lists)
        _choose_diverse(total, size, lists, diverse)
        survival.adopt(members, total, diverse, 2 * width, lists)
        _choose_sources(members, size, lists, sources[run])


class CTAEA(GeneticSearches):
    pymoo_name, two_archives = "CTAEA", True

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        slots = 3 * self.width
        self._frames = np.full((self.runs, 2, 2), np.inf)  # each run's ideal, then its scales
        self._scaled = np.zeros((2, slots))
        self._scratch_lists = survival.scratch(Lists, slots), survival.scratch(Crowd, slots)
        self._diverse = np.zeros(slots, dtype=np.bool_)

    def survive(self, count: int, held: int) -> None:
        self._frames[:, 1] = self.scales
        state = self.pool, self._frames, self._scaled, self.sources
        _survive(*state, self.size, count, held, *self._scratch_lists, self.survived, self._diverse)
