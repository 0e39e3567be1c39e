"""The children of the genetic algorithms: tournaments, SBX, mutation, and no duplicates."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, fill_uniform, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    bits_of,
    gather,
    lane_bits,
    lane_numbers,
    load,
    splat,
    store,
    where,
)
from hpcsel.optimizers.multi.pool import VARIABLES, VIOLATION, PoolParameters, PoolSearches
from hpcsel.optimizers.multi.survival import dominates
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.operators.variation import mutation_rate, polynomial_mutation, sbx
from hpcsel.optimizers.parameters import Crossover, Eta, Mutation, Probability
from hpcsel.optimizers.searches import Batch
from hpcsel.problems.constrained import Constrained

_MOST_ROUNDS = 100  # of mating again for duplicates; the last round's are accepted


class CloseCrossover(Crossover):
    prob: Probability = 1.0
    eta: Eta = 30.0


class GeneticParameters(PoolParameters):
    always_keyed = "archive pop_size crossover mutation eliminate_duplicates"
    crossover: CloseCrossover = CloseCrossover()
    mutation: Mutation = Mutation()
    eliminate_duplicates: bool = True


class _Recipe(NamedTuple):
    size: int
    width: int
    two_archives: bool  # C-TAEA's tournament, and its one child a pair
    by_crowding: bool  # NSGA-II's tournament
    rounds: int
    widest: float  # the range past which pymoo's absolute threshold for crossing holds
    crossover_prob: float
    crossover_prob_var: float
    crossover_eta: float
    mutation_prob: float
    mutation_prob_var: float
    mutation_eta: float


class _Scratch(NamedTuple):
    draws: Floats
    deck: Ints
    entrants: Ints
    parents: Ints  # (2, width)
    brood: Floats  # (dim, 2 * width): first children, then second children
    prints: Seeds
    seen: Seeds  # a hash set of fingerprints, with 0 for empty


@helper
def lane_streams(streams: Seeds, run: int) -> Lanes:
    """A vector of new streams from one run's, which advances."""
    state = scramble((bits_of(lane_numbers()) + 1) * STEP + streams[run])
    streams[run] += STEP * np.uint64(LANES)
    return state


@helper
def deal(draws: Floats, deck: Ints, count: int, out: Ints) -> None:
    """The first `count` cards of one random permutation after another, from as many `draws`."""
    size = deck.size
    for k in range(size):
        deck[k] = k
    for start in range(0, count, size):
        for k in range(min(size, count - start)):
            other = np.uint64(k + int(draws[start + k] * (size - k)))
            out[start + k] = deck[other]
            deck[other], deck[k] = deck[k], deck[other]


@helper
def _hold_tournaments(
    members: Floats,
    pairs: int,
    sources: Floats,
    crowding: Floats,
    recipe: _Recipe,
    scratch: _Scratch,
) -> None:
    """A tie goes to the first entrant, who is a random one of the two."""
    violation = members[VIOLATION]
    deal(scratch.draws, scratch.deck, 4 * pairs, scratch.entrants)
    for pair in range(pairs):
        for role in range(2):
            base = recipe.width
            if recipe.two_archives:
                base += base * (scratch.draws[4 * pairs + pair] >= sources[role])
            a = np.uint64(base + scratch.entrants[4 * pair + 2 * role])
            b = np.uint64(base + scratch.entrants[4 * pair + 2 * role + 1])
            if recipe.two_archives:
                upset = (violation[b] == 0) & ((violation[a] > 0) | dominates(members, b, a))
            elif recipe.by_crowding:
                lonelier = (crowding[b] > crowding[a]) & (not dominates(members, a, b))
                upset = violation[b] < violation[a]
                upset |= (violation[b] == 0) & (dominates(members, b, a) | lonelier)
            else:
                upset = violation[b] < violation[a]
            scratch.parents[role, pair] = b if upset else a


@helper
def _mate(
    members: Floats, pairs: int, box: Floats, state: Lanes, recipe: _Recipe, scratch: _Scratch
) -> Lanes:
    """Fill the brood. With one child a pair, that is the first."""
    brood, slots = scratch.brood, members.shape[1]
    for i in range(0, pairs, LANES):
        crossing, coin, state = draw_two(state)
        mothers, fathers = load(scratch.parents, (0, i)), load(scratch.parents, (1, i))
        mothers, fathers = where(coin < 0.5, mothers, fathers), where(coin < 0.5, fathers, mothers)
        for d in range(box.shape[1]):
            row = (VARIABLES + d) * slots
            one, other = gather(members, mothers + row), gather(members, fathers + row)
            chance, uniform, state = draw_two(state)
            crossed = (crossing < recipe.crossover_prob) & (chance < recipe.crossover_prob_var)
            crossed &= abs(one - other) > 1e-14 * min(recipe.widest, box[1, d] - box[0, d])
            low, high = sbx(one, other, box[0, d], box[1, d], uniform, recipe.crossover_eta)
            swapped = chance < 0.5 * recipe.crossover_prob_var
            store(brood, (d, i), where(crossed, where(swapped, high, low), one))
            store(brood, (d, recipe.width + i), where(crossed, where(swapped, low, high), other))
    for start in range(0, recipe.width if recipe.two_archives else brood.shape[1], recipe.width):
        for i in range(start, start + pairs, LANES):
            eligible, _, state = draw_two(state)
            for d in range(box.shape[1]):
                chance, uniform, state = draw_two(state)
                mutated = (eligible < recipe.mutation_prob) & (chance < recipe.mutation_prob_var)
                if lane_bits(mutated):
                    x = load(brood, (d, i))
                    moved = polynomial_mutation(
                        x, box[0, d], box[1, d], uniform, recipe.mutation_eta
                    )
                    store(brood, (d, i), where(mutated, moved, x))
    return state


@helper
def _fingerprint(points: Floats, start: int, count: int, box: Floats, prints: Seeds) -> None:
    """Hash the last `dim` rows of `count` slots, to about 1e-16 of each variable's range."""
    dim = box.shape[1]
    for i in range(0, count, LANES):
        bits = splat(np.uint64(0))
        for d in range(dim):
            x = load(points, (points.shape[0] - dim + d, start + i))
            bits = scramble(bits + bits_of(x - box[0, d] + 0.5 * (box[1, d] - box[0, d])))
        store(prints, i, bits | np.uint64(1))


@helper
def _is_new(seen: Seeds, fingerprint: np.uint64) -> bool:
    """Whether the set lacked the fingerprint, which it now has."""
    last = np.uint64(seen.size - 1)
    place = (fingerprint >> np.uint64(32)) & last
    while (seen[place] != 0) & (seen[place] != fingerprint):
        place = (place + np.uint64(1)) & last
    new = seen[place] == 0
    seen[place] = fingerprint
    return new


@kernel(allocates=False)
def _breed(
    pool: Floats,
    streams: Seeds,
    sources: Floats,
    crowding: Floats,
    box: Floats,
    count: int,
    recipe: _Recipe,
    scratch: _Scratch,
    columns: Floats,
) -> None:
    width, litter = recipe.width, 1 if recipe.two_archives else 2
    for run in range(streams.size):
        members = pool[run]
        for k in range(scratch.seen.size):
            scratch.seen[k] = 0
        for archive in range(2 if recipe.two_archives else 1):
            _fingerprint(members, (1 + archive) * width, recipe.size, box, scratch.prints)
            for k in range(recipe.size):
                _is_new(scratch.seen, scratch.prints[k])
        state = lane_streams(streams, run)
        made = 0
        for attempt in range(1, recipe.rounds + 1):
            pairs = (count - made + litter - 1) // litter
            fill_uniform(streams, run, scratch.draws[: 5 * pairs])
            _hold_tournaments(members, pairs, sources[run], crowding[run], recipe, scratch)
            state = _mate(members, pairs, box, state, recipe, scratch)
            for start in range(0, litter * width, width):
                _fingerprint(scratch.brood, start, pairs, box, scratch.prints)
                for k in range(pairs):
                    if made < count:
                        for d in range(box.shape[1]):
                            columns[d, run * width + made] = scratch.brood[d, start + k]
                        made += _is_new(scratch.seen, scratch.prints[k]) | (
                            attempt == recipe.rounds
                        )
            if made == count:
                break


class GeneticSearches(PoolSearches):
    """Generations of children, of which a subclass says who survives."""

    model: ClassVar[type[GeneticParameters]] = GeneticParameters
    two_archives = by_crowding = False

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        crossover, mutation, width = parameters.crossover, parameters.mutation, self.width
        # The chance that a pair's first and second parent are of the population, not the archive.
        self.sources = np.ones((self.runs, 2))
        self.crowding = np.zeros((self.runs, 3 * width))  # each member's distance, by slot
        self._recipe = _Recipe(
            self.size,
            width,
            self.two_archives,
            self.by_crowding,
            _MOST_ROUNDS if parameters.eliminate_duplicates else 1,
            1.0 if problem.standard_units else np.inf,
            *(crossover.prob, crossover.prob_var, crossover.eta),
            *(mutation.prob, mutation_rate(problem.dim, mutation.prob_var), mutation.eta),
        )
        self._scratch = _Scratch(
            draws=np.zeros(5 * width),
            deck=np.zeros(self.size, dtype=np.int64),
            entrants=np.zeros(4 * width, dtype=np.int64),
            parents=np.zeros((2, width), dtype=np.int64),
            brood=np.zeros((problem.dim, 2 * width)),
            prints=np.zeros(width, dtype=np.uint64),
            seen=np.zeros(1 << (12 * width).bit_length(), dtype=np.uint64),
        )

    def breed(self, count: int) -> Batch:
        state = self.pool, self.streams, self.sources, self.crowding, self.box
        _breed(*state, count, self._recipe, self._scratch, self.batch.columns)
        return self.batch
