"""A (mu + lambda) genetic algorithm with SBX and polynomial mutation, as pymoo's GA."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    gather,
    lane_numbers,
    load,
    splat,
    store,
    where,
)
from hpcsel.optimizers.operators.lanes import (
    aligned_copy,
    aligned_ints,
    compress,
    copy_individual,
    copy_rows,
    count_lanes,
    expand,
    largest_lane,
    scatter,
)
from hpcsel.optimizers.operators.sorting import shuffle_rows, sort_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import mutation_rate, sbx
from hpcsel.optimizers.settings import Count, Crossover, Mutation, Sampling, Settings
from hpcsel.optimizers.single.batch import Batch
from hpcsel.optimizers.single.lockstep import LockStepOptimizer
from hpcsel.optimizers.single.population import fingerprint, is_among, mutate

_ROUNDS = 100  # of breeding again for duplicates; a run that gets no child from them ends
_TOO_CLOSE = 1e-15  # of the range: parents that differ by no more are not crossed
_PAIR = 2 * LANES
_LANE_BITS = LANES.bit_length() - 1


class GASettings(Settings):
    pop_size: Count = 20
    n_offsprings: Count | None = None  # pop_size
    sampling: Sampling = "random"
    crossover: Crossover = Crossover()
    mutation: Mutation = Mutation()
    eliminate_duplicates: bool = True


class GA(LockStepOptimizer):
    model, pymoo_name, revision = GASettings, "GA", 1

    def __init__(self, name: str, parameters: Any) -> None:
        super().__init__(name, parameters)
        self.children = self.settings.n_offsprings or self.settings.pop_size
        self.parameters["n_offsprings"] = self.children

    @property
    def rows(self) -> int:
        return max(self.settings.pop_size, self.children + 1)  # one takes what is rejected

    def start(self, batch: Batch) -> Callable[[], object]:
        settings, dim, mu = self.settings, batch.dim, self.settings.pop_size
        crossover, mutation = settings.crossover, settings.mutation
        parents = aligned_copy(batch.points[..., : mu * LANES])
        parent_fitness = aligned_copy(batch.fitness[:, : mu * LANES])
        batch.fitness[...] = np.inf  # there are no children yet
        width = (mu + self.children + 1) * LANES
        return functools.partial(
            _step,
            *(batch.points, batch.fitness, batch.asked, batch.streams, batch.box),
            *(parents, parent_fitness),
            *(sorting_network(mu + self.children, mu), sorting_network(mu)),
            *(aligned_zeros(6, dim, width), aligned_ints(3, max(2 * width, dim))),
            np.array([crossover.prob, crossover.prob_var, crossover.eta]),
            np.array([mutation.prob, mutation_rate(dim, mutation.prob_var), mutation.eta]),
            *(self.children, settings.eliminate_duplicates),
        )


@helper
def _fork(state: Lanes, branch: int) -> Lanes:
    """A stream of its own for one pass, whose length depends on the other lanes."""
    return scramble(state + STEP * np.uint64(branch))


@helper
def _select(
    parents: Floats,
    fitness: Floats,
    brood: Floats,
    width: int,
    network: Ints,
    order: Ints,
    state: Lanes,
) -> None:
    """Fill `brood` with the winners of binary tournaments among concatenated permutations."""
    for start in range(0, 2 * width, len(fitness)):
        state = shuffle_rows(order, start, len(fitness), network, state)
    for at in range(0, width, LANES):
        one, other = load(order, 2 * at), load(order, 2 * at + LANES)
        winner = where(gather(fitness, other) < gather(fitness, one), other, one)
        copy_individual(brood, at, parents, winner)


@helper
def _cross(
    brood: Floats,
    width: int,
    needed: Lanes,
    box: Floats,
    crossover: Floats,
    work: Floats,
    counts: Ints,
    state: Lanes,
) -> None:
    """SBX on neighbours in `brood`. The variables that cross are packed side by side first."""
    chance, rate, eta = crossover[0], crossover[1], crossover[2]
    for d in range(len(brood)):
        too_close = _TOO_CLOSE * (box[1, d] - box[0, d])
        mating_state, own_state, count = state, _fork(state, -1 - d), 0
        for at in range(0, width, _PAIR):
            mates, _, mating_state = draw_two(mating_state)  # the same for every variable
            choice, uniform, own_state = draw_two(own_state)
            first, second = load(brood, (d, at)), load(brood, (d, at + LANES))
            crosses = (mates < chance) & (choice < rate) & (needed > at)
            crosses = crosses & (abs(first - second) > too_close)
            store(work, (0, d, at), where(crosses, choice, 1.0))
            compress(work[1, d], count, crosses, first)
            compress(work[2, d], count, crosses, second)
            compress(work[3, d], count, crosses, uniform)
            count += count_lanes(crosses)
        counts[d] = count
    for d in range(len(brood)):
        for at in range(0, counts[d], LANES):
            first, second = load(work, (1, d, at)), load(work, (2, d, at))
            low, high = sbx(first, second, box[0, d], box[1, d], load(work, (3, d, at)), eta)
            store(work, (1, d, at), low)
            store(work, (2, d, at), high)
    for d in range(len(brood)):
        count = 0
        for at in range(0, width, _PAIR):
            choice = load(work, (0, d, at))
            crosses, swap = choice < 1.0, choice < 0.5 * rate
            low = expand(work[1, d], count, crosses, load(brood, (d, at)))
            high = expand(work[2, d], count, crosses, load(brood, (d, at + LANES)))
            store(brood, (d, at), where(swap, high, low))
            store(brood, (d, at + LANES), where(swap, low, high))
            count += count_lanes(crosses)


@helper
def _choose_mutations(
    marks: Floats, width: int, needed: Lanes, chance: float, rate: float, state: Lanes
) -> None:
    for at in range(0, width, _PAIR):
        first, second, state = draw_two(state)
        scale1 = where((first < chance) & (needed > at), 1.0 / rate, math.inf)
        scale2 = where((second < chance) & (needed > at), 1.0 / rate, math.inf)
        for d in range(len(marks)):
            first, second, state = draw_two(state)
            store(marks, (d, at), first * scale1)
            store(marks, (d, at + LANES), second * scale2)


@kernel(allocates=False)
def _step(
    points: Floats,
    fitness: Floats,
    asked: Ints,
    streams: Seeds,
    box: Floats,
    all_parents: Floats,
    all_parent_fitness: Floats,
    survival_network: Ints,
    shuffle_network: Ints,
    work: Floats,
    integers: Ints,
    crossover: Floats,
    mutation: Floats,
    n_children: int,
    unique: bool,
) -> None:
    order, known, counts = integers[0], integers[1], integers[2]
    brood, keys = work[4], work[5, 0]
    parent_width, child_width = all_parents.shape[2], n_children * LANES
    for block in range(len(points)):
        children, parents, parent_fitness = (
            points[block],
            all_parents[block],
            all_parent_fitness[block],
        )
        # The best of parents and children survive; a parent wins a tie.
        copy_rows(brood, 0, parents, parent_width)
        copy_rows(brood, parent_width, children, child_width)
        copy_rows(work[5, :1], 0, all_parent_fitness[block : block + 1], parent_width)
        copy_rows(work[5, :1], parent_width, fitness[block : block + 1], child_width)
        sort_rows(keys, order, parent_width + child_width, survival_network)
        for at in range(0, parent_width, LANES):
            copy_individual(parents, at, brood, load(order, at))
            store(parent_fitness, at, load(keys, at))
            store(known, at, fingerprint(parents, at))
        for at in range(0, child_width, LANES):
            store(known, parent_width + at, load(known, 0))

        state = load(streams, (block, 0))
        wanted, born = where(load(asked, (block, 0)) > 0, child_width, 0), splat(0)
        for attempt in range(_ROUNDS):
            needed = wanted - born  # as offsets
            width = (largest_lane(needed) + LANES) // _PAIR * _PAIR
            if not width:
                break
            forks = _fork(state, 3 * attempt), _fork(state, 3 * attempt + 1)
            _select(parents, parent_fitness, brood, width, shuffle_network, order, forks[0])
            _cross(brood, width, needed, box, crossover, work, counts, forks[1])
            marking = _fork(state, 3 * attempt + 2)
            _choose_mutations(work[0], width, needed, mutation[0], mutation[1], marking)
            mutate(brood, width, box, mutation[2], work, counts)
            known_width = parent_width + largest_lane(born)
            for at in range(0, width, LANES):
                digest = fingerprint(brood, at)
                fresh = (needed > at // _PAIR * _PAIR) & (born < wanted)
                if unique:
                    span = min(known_width + at, parent_width + child_width)
                    fresh = fresh & ~is_among(digest, known, span)
                slots = where(fresh, born, child_width) + lane_numbers()
                scatter(known, slots + parent_width, digest)
                for d in range(len(brood)):
                    scatter(children[d], slots, load(brood, (d, at)))
                born = where(fresh, born + LANES, born)
        store(asked, (block, 0), born >> _LANE_BITS)
        store(streams, (block, 0), state + STEP * np.uint64(3 * _ROUNDS))
