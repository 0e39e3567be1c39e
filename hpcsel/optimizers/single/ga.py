"""A (mu + lambda) genetic algorithm with SBX and polynomial mutation, as pymoo's GA."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    compress,
    expand,
    gather,
    lane_numbers,
    load,
    scatter,
    splat,
    store,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import (
    aligned_copy,
    aligned_ints,
    copy_individual,
    copy_rows,
    count_lanes,
    largest_lane,
)
from hpcsel.optimizers.operators.sorting import shuffle_rows, sort_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import mutation_rate, sbx
from hpcsel.optimizers.parameters import Count, Crossover, Mutation, PopulationParameters, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials
from hpcsel.optimizers.single.population import fingerprint, is_among, mutate

_ROUNDS = 100  # of breeding again for duplicates; a run that gets no child from them ends
_TOO_CLOSE = 1e-15  # of the range: parents that differ by no more are not crossed
_PAIR = 2 * LANES
_LANE_BITS = LANES.bit_length() - 1


class GAParameters(PopulationParameters):
    always_keyed = "pop_size n_offsprings sampling crossover mutation eliminate_duplicates"
    n_offsprings: Count | None = None  # pop_size
    sampling: Sampling = "random"
    crossover: Crossover = Crossover()
    mutation: Mutation = Mutation()
    eliminate_duplicates: bool = True

    @property
    def children(self) -> int:
        return self.n_offsprings or self.pop_size

    def as_data(self) -> dict[str, Any]:
        return super().as_data() | {"n_offsprings": self.children}


class _Population(NamedTuple):
    parents: Floats
    fitness: Floats
    survival_network: Ints
    shuffle_network: Ints
    work: Floats
    integers: Ints
    crossover: tuple[float, float, float]  # the chance of a pair, that of a variable, and eta
    mutation: tuple[float, float, float]  # the same
    children: int
    unique: bool


class GA(LockStepSearches):
    model, pymoo_name = GAParameters, "GA"

    @staticmethod
    def rows(parameters: Any) -> int:
        return max(parameters.pop_size, parameters.children + 1)  # one takes what is rejected

    def make_step(self) -> Callable[[], object]:
        given, dim, mu = self.parameters, self.dim, self.parameters.pop_size
        crossover, mutation = given.crossover, given.mutation
        width = (mu + given.children + 1) * LANES
        ga = _Population(
            parents=aligned_copy(self.trials.points[..., : mu * LANES]),
            fitness=aligned_copy(self.trials.fitness[:, : mu * LANES]),
            survival_network=sorting_network(mu + given.children, mu),
            shuffle_network=sorting_network(mu),
            work=aligned_zeros(6, dim, width),
            integers=aligned_ints(3, max(2 * width, dim)),
            crossover=(crossover.prob, crossover.prob_var, crossover.eta),
            mutation=(mutation.prob, mutation_rate(dim, mutation.prob_var), mutation.eta),
            children=given.children,
            unique=given.eliminate_duplicates,
        )
        self.trials.fitness[...] = np.inf  # there are no children yet
        return bound(_step, self.trials, ga)


@helper
def _fork(state: Lanes, branch: int) -> Lanes:
    """A stream of its own for one pass, whose length depends on the other lanes."""
    return scramble(state + STEP * np.uint64(np.int64(branch)))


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
    crossover: tuple[float, float, float],
    work: Floats,
    counts: Ints,
    state: Lanes,
) -> None:
    """SBX on neighbours in `brood`. The variables that cross are packed side by side first."""
    chance, rate, eta = crossover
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
def _step(trials: Trials, ga: _Population) -> None:
    points, fitness, asked, streams, box = trials
    order, known, counts = ga.integers[0], ga.integers[1], ga.integers[2]
    work, brood, keys, mutation = ga.work, ga.work[4], ga.work[5, 0], ga.mutation
    parent_width, child_width = ga.parents.shape[2], ga.children * LANES
    for block in range(len(points)):
        children, parents, parent_fitness = points[block], ga.parents[block], ga.fitness[block]
        # The best of parents and children survive; a parent wins a tie.
        copy_rows(brood, 0, parents, parent_width)
        copy_rows(brood, parent_width, children, child_width)
        copy_rows(work[5, :1], 0, ga.fitness[block : block + 1], parent_width)
        copy_rows(work[5, :1], parent_width, fitness[block : block + 1], child_width)
        sort_rows(keys, order, parent_width + child_width, ga.survival_network)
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
            _select(parents, parent_fitness, brood, width, ga.shuffle_network, order, forks[0])
            _cross(brood, width, needed, box, ga.crossover, work, counts, forks[1])
            marking = _fork(state, 3 * attempt + 2)
            _choose_mutations(work[0], width, needed, mutation[0], mutation[1], marking)
            mutate(brood, width, box, mutation[2], work, counts)
            known_width = parent_width + largest_lane(born)
            for at in range(0, width, LANES):
                digest = fingerprint(brood, at)
                fresh = (needed > at // _PAIR * _PAIR) & (born < wanted)
                if ga.unique:
                    span = min(known_width + at, parent_width + child_width)
                    fresh = fresh & ~is_among(digest, known, span)
                slots = where(fresh, born, child_width) + lane_numbers()
                scatter(known, slots + parent_width, digest)
                for d in range(len(brood)):
                    scatter(children[d], slots, load(brood, (d, at)))
                born = where(fresh, born + LANES, born)
        store(asked, (block, 0), born >> _LANE_BITS)
        store(streams, (block, 0), state + STEP * np.uint64(3 * _ROUNDS))
