"""A (mu + lambda) genetic algorithm with SBX and polynomial mutation, as pymoo's GA."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    bits_of,
    copysign,
    gather,
    lane_bits,
    lane_numbers,
    load,
    scatter,
    splat,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import (
    aligned_copy,
    aligned_ints,
    copy_individuals,
    copy_rows,
    largest_lane,
    list_lanes,
    list_offsets,
    upto,
)
from hpcsel.optimizers.operators.sorting import (
    shuffle_rows,
    shuffling_network,
    shuffling_room,
    sort_rows,
    sorting_network,
)
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import mutation_rate, sbx
from hpcsel.optimizers.parameters import Count, Crossover, Mutation, PopulationParameters, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials
from hpcsel.optimizers.single.population import Marked, fingerprint, is_among, list_marked, mutate

_ATTEMPTS = 100  # to breed children that are no duplicates; a run that gets none ends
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


class _Breeding(NamedTuple):
    parents: Floats
    fitness: Floats
    survival_network: Ints
    shuffling_network: Ints
    brood: Floats  # scratch, as are the next seven: the candidates for children
    marks: Floats  # of the brood's variables that are to change
    marked: Marked
    keys: Floats  # (1, width), to sort by
    order: Ints
    known: Ints  # the fingerprints of the parents, and then of the children
    origins: Ints  # two lists of offsets, for `copy_individuals`
    targets: Ints
    crossover: tuple[float, float, float]  # the chance of a pair, that of a variable, and eta
    mutation: tuple[float, float, float]  # the same
    children: int
    unique: bool


class GA(LockStepSearches):
    model, pymoo_name = GAParameters, "GA"

    @staticmethod
    def rows(parameters: Any) -> int:
        return max(parameters.pop_size, parameters.children)

    def make_step(self) -> Callable[[], object]:
        given, dim, mu = self.parameters, self.dim, self.parameters.pop_size
        crossover, mutation = given.crossover, given.mutation
        width = (mu + given.children + 1) * LANES
        ga = _Breeding(
            parents=aligned_copy(self.trials.points[..., : mu * LANES]),
            fitness=aligned_copy(self.trials.fitness[:, : mu * LANES]),
            survival_network=sorting_network(mu + given.children, mu),
            shuffling_network=shuffling_network(mu),
            brood=aligned_zeros(dim, width),
            marks=aligned_zeros(dim, width),
            marked=Marked.room_for(dim * width),
            keys=aligned_zeros(1, shuffling_room(width)),
            order=aligned_ints(2 * width),
            known=aligned_ints(2 * width),
            origins=aligned_ints(width),
            targets=aligned_ints(width),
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
def _survive(ga: _Breeding, block: int, children: Floats, fitness: Floats, running: Lanes) -> None:
    """The best of parents and children become the parents. A parent wins a tie."""
    parents, keys = ga.parents[block], ga.keys[0]
    parent_width, child_width = parents.shape[1], ga.children * LANES
    copy_rows(ga.brood, 0, parents, parent_width)
    copy_rows(ga.brood, parent_width, children, child_width)
    copy_rows(ga.keys, 0, ga.fitness[block : block + 1], parent_width)
    copy_rows(ga.keys, parent_width, fitness, child_width)
    sort_rows(keys, ga.order, parent_width + child_width, ga.survival_network)
    count = list_offsets(ga.targets, 0, where(running, parent_width, 0))
    for i in upto(count):
        ga.origins[i] = ga.order[np.uint64(ga.targets[i])]
    copy_individuals(parents, ga.targets, ga.brood, ga.origins, count)
    for at in range(0, parent_width, LANES):
        store(ga.fitness, (block, at), load(keys, at))
        store(ga.known, at, fingerprint(parents, at))


@helper
def _select(ga: _Breeding, block: int, widths: Lanes, state: Lanes) -> None:
    """Fill the brood with the winners of binary tournaments among concatenated permutations."""
    fitness, order = ga.fitness[block], ga.order
    for start in range(0, 2 * largest_lane(widths), len(fitness)):
        state = shuffle_rows(order[start:], ga.keys[0], len(fitness), ga.shuffling_network, state)
    count = list_offsets(ga.targets, 0, widths)
    for i in upto(count):
        at = ga.targets[i] + (ga.targets[i] & -LANES)  # the same lane, in twice the row
        one, other = order[np.uint64(at)], order[np.uint64(at + LANES)]
        wins = fitness[np.uint64(other)] < fitness[np.uint64(one)]
        ga.origins[i] = order[np.uint64(at + LANES * wins)]
    copy_individuals(ga.brood, ga.targets, ga.parents[block], ga.origins, count)


@helper
def _cross(ga: _Breeding, width: int, widths: Lanes, box: Floats, state: Lanes) -> None:
    """SBX on neighbours in the brood. A variable's mark is its variate, negated for a swap."""
    (chance, rate, eta), brood, marks, marked = ga.crossover, ga.brood, ga.marks, ga.marked
    rates, mating_state = ga.keys[0], state
    for at in range(0, width, _PAIR):
        mates, _, mating_state = draw_two(mating_state)
        store(rates, at, where((mates < chance) & (widths > at), rate, 0.0))
    for d in range(len(brood)):
        too_close, own_state = _TOO_CLOSE * (box[1, d] - box[0, d]), _fork(state, -1 - d)
        for at in range(0, width, _PAIR):
            choice, uniform, own_state = draw_two(own_state)
            gap = abs(load(brood, (d, at)) - load(brood, (d, at + LANES)))
            crosses = (choice < load(rates, at)) & (gap > too_close)
            store(marks, (d, at), where(crosses, copysign(uniform, choice - 0.5 * rate), 1.0))
    for i in range(0, list_marked(marks, width, np.int64(_PAIR), box, marked), LANES):
        places, lower, upper = load(marked.places, i), load(marked.lower, i), load(marked.upper, i)
        first, second, mark = (
            gather(brood, places),
            gather(brood, places + LANES),
            gather(marks, places),
        )
        low, high = sbx(first, second, lower, upper, abs(mark), eta)
        swap = to_int(bits_of(mark)) < 0
        scatter(brood, places, where(swap, high, low))
        scatter(brood, places + LANES, where(swap, low, high))


@helper
def _choose_mutations(
    marks: Floats, width: int, widths: Lanes, chance: float, rate: float, state: Lanes
) -> None:
    for at in range(0, width, _PAIR):
        first, second, state = draw_two(state)
        scale1 = where((first < chance) & (widths > at), 1.0 / rate, math.inf)
        scale2 = where((second < chance) & (widths > at), 1.0 / rate, math.inf)
        for d in range(len(marks)):
            first, second, state = draw_two(state)
            store(marks, (d, at), first * scale1)
            store(marks, (d, at + LANES), second * scale2)


@helper
def _accept(ga: _Breeding, children: Floats, widths: Lanes, born: Lanes, wanted: Lanes) -> Lanes:
    """Add the brood to the children, but for duplicates. Returns the new widths of those `born`."""
    known, slots, parent_width = ga.known, ga.order, ga.parents.shape[2]
    known_width, count = parent_width + largest_lane(born), 0
    for at in range(0, largest_lane(widths), LANES):
        digest, fresh = fingerprint(ga.brood, at), (widths > at) & (born < wanted)
        if ga.unique:
            allow_interrupt(at // LANES, known_width // LANES + ga.children)
            fresh = fresh & ~is_among(digest, known, known_width + at)
        store(known, known_width + at, where(fresh, digest, load(known, 0)))
        store(slots, at, born + lane_numbers())
        count += list_lanes(ga.origins, count, fresh, at)
        born = where(fresh, born + LANES, born)
    for i in upto(count):  # close the gaps that duplicates left
        origin = ga.origins[i]
        ga.targets[i] = slot = slots[np.uint64(origin)]
        known[np.uint64(parent_width + slot)] = known[np.uint64(known_width + origin)]
    copy_individuals(children, ga.targets, ga.brood, ga.origins, count)
    return born


@kernel(allocates=False)
def _step(trials: Trials, ga: _Breeding) -> None:
    points, fitness, asked, streams, box = trials
    (chance, rate, eta), dim = ga.mutation, points.shape[1]
    for block in range(len(points)):
        running, state = load(asked, (block, 0)) > 0, load(streams, (block, 0))
        if not lane_bits(running):
            continue
        _survive(ga, block, points[block], fitness[block : block + 1], running)
        wanted, born = where(running, ga.children * LANES, 0), splat(0)  # both are widths
        for attempt in range(_ATTEMPTS):
            widths = (wanted - born + LANES) & -_PAIR  # of the brood, which is bred in pairs
            width = largest_lane(widths)
            if not width:
                break
            size = 4 * dim * width  # each of these steps takes about so many operations
            allow_interrupt(attempt, size)
            _select(ga, block, widths, _fork(state, 3 * attempt))
            allow_interrupt(attempt, size)
            _cross(ga, width, widths, box, _fork(state, 3 * attempt + 1))
            allow_interrupt(attempt, size)
            _choose_mutations(ga.marks, width, widths, chance, rate, _fork(state, 3 * attempt + 2))
            mutate(ga.brood, ga.marks, width, box, eta, ga.marked)
            born = _accept(ga, points[block], widths, born, wanted)
        store(asked, (block, 0), born >> _LANE_BITS)
        store(streams, (block, 0), state + STEP * np.uint64(3 * _ATTEMPTS))
