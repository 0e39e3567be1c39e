"""Differential evolution, as pymoo's DE."""

import re
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    floor,
    fma,
    gather,
    lane_bits,
    lane_numbers,
    load,
    splat,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_copy, aligned_ints
from hpcsel.optimizers.operators.sorting import shuffle_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw, draw_two
from hpcsel.optimizers.operators.variation import mutation_rate
from hpcsel.optimizers.parameters import PopulationParameters, Probability, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials
from hpcsel.optimizers.single.population import back_inside, best_offsets, keep_improved, mutate

# The index is how many of a donor's parents are not drawn at random.
_SELECTIONS = ("rand", "best", "target-to-best")
_VARIANT = re.compile(rf"DE/({'|'.join(_SELECTIONS)})/([12])/(bin|exp)")
_MUTATION_ETA = 20.0
_REDRAWS = 9


class DEParameters(PopulationParameters):
    always_keyed = "pop_size sampling variant F CR prob_mut"
    sampling: Sampling = "random"
    variant: str = "DE/best/1/bin"
    F: Annotated[float, Field(ge=0, le=10)] = 0.5
    CR: Probability = 0.2
    prob_mut: Probability = 0.1

    def scheme(self) -> tuple[int, int, bool]:
        """The numbers of fixed and of all parents, and whether the crossover is exponential."""
        if not (parts := _VARIANT.fullmatch(self.variant)):
            raise ValueError(
                "variant must be DE/SELECTION/1 or 2/bin or exp, with the selection rand, best or "
                f"target-to-best, such as 'DE/rand/1/bin'; not {self.variant!r}"
            )
        return _SELECTIONS.index(parts[1]), 1 + 2 * int(parts[2]), parts[3] == "exp"

    @model_validator(mode="after")
    def _has_enough_parents(self) -> Self:
        fixed, parents, _ = self.scheme()
        if self.pop_size <= parents - fixed:
            raise ValueError(f"{self.variant} needs a pop_size of at least {parents - fixed + 1}")
        return self


class _Population(NamedTuple):
    members: Floats
    fitness: Floats
    network: Ints
    parents: Ints
    work: Floats
    integers: Ints


class _Recipe(NamedTuple):
    fixed: int
    exponential: bool
    scale: float
    cr: float
    mutation_chance: float
    mutation_rate: float


class DE(LockStepSearches):
    model, pymoo_name = DEParameters, "DE"

    def make_step(self) -> Callable[[], object]:
        given, dim, width = self.parameters, self.dim, self.width
        fixed, parents, exponential = given.scheme()
        population = _Population(
            members=aligned_copy(self.trials.points),
            fitness=aligned_copy(self.trials.fitness),
            network=sorting_network(given.pop_size),
            parents=aligned_ints(parents, width),
            work=aligned_zeros(4, dim, width),
            integers=aligned_ints(max(2 * width, dim)),
        )
        recipe = _Recipe(fixed, exponential, given.F, given.CR, given.prob_mut, mutation_rate(dim))
        return bound(_step, self.trials, population, recipe)


@helper
def _clashes(parents: Ints, fixed: int, k: int, at: int, chosen: Lanes) -> Lanes:
    clash = chosen == lane_numbers() + at
    for earlier in range(fixed, k):
        clash = clash | (chosen == load(parents, (earlier, at)))
    return clash


@helper
def _choose_parents(parents: Ints, fixed: int, best: Lanes, network: Ints, state: Lanes) -> Lanes:
    """Offsets of the base, then of each difference. Random ones differ, also from the target."""
    width = parents.shape[1]
    for k in range(fixed):
        for at in range(0, width, LANES):
            store(parents, (k, at), best if k == fixed - 1 else lane_numbers() + at)
    for k in range(fixed, len(parents)):
        state = shuffle_rows(parents[k], 0, width, network, state)
        for at in range(0, width, LANES):
            chosen = load(parents, (k, at))
            clash = _clashes(parents, fixed, k, at, chosen)
            for _ in range(_REDRAWS):
                uniform, advanced = draw(state)
                state = where(clash, advanced, state)
                other = to_int(uniform * (width // LANES)) * LANES + lane_numbers()
                chosen = where(clash, other, chosen)
                clash = _clashes(parents, fixed, k, at, chosen)
                if not lane_bits(clash):
                    break
            store(parents, (k, at), chosen)
    return state


@helper
def _choose_variables(work: Floats, at: int, recipe: _Recipe, state: Lanes) -> Lanes:
    """Mark with numbers below 1 the variables to mutate (`work[0]`) and to cross (`work[3]`).

    The marks are uniform, and serve again for the mutation and for the repair of a donor.
    pymoo forces a variable only where chance chose none, unlike the textbook's j_rand.
    """
    dim, cr, rate = work.shape[1], recipe.cr, recipe.mutation_rate
    first, second, state = draw_two(state)
    forced_cross, forced_mutant = first * dim, second * dim
    first, second, state = draw_two(state)
    mutates, start = first < recipe.mutation_chance, floor(second * dim)
    none_crossed, none_mutated, length = splat(0) == 0, mutates, splat(0.0)
    for d in range(dim):
        first, second, state = draw_two(state)
        store(work, (3, d, at), first * (1.0 / cr))
        store(work, (0, d, at), where(mutates, second * (1.0 / rate), 1.0))
        none_crossed = none_crossed & (first >= cr)
        none_mutated = none_mutated & (second >= rate)
        length = where((first < cr) & (length == d), length + 1.0, length)
    if recipe.exponential:  # as many variables in a row as there were successes before a failure
        none_crossed = length == 0.0
        for d in range(dim):
            uniform, state = draw(state)
            past_start = where(start > d, dim, 0.0) + d - start
            store(work, (3, d, at), where(past_start < length, uniform, 1.0))
    for d in range(dim):
        forced = none_crossed & (floor(forced_cross) == d)
        store(work, (3, d, at), where(forced, forced_cross - d, load(work, (3, d, at))))
        forced = none_mutated & (floor(forced_mutant) == d)
        store(work, (0, d, at), where(forced, forced_mutant - d, load(work, (0, d, at))))
    return state


@kernel(allocates=False)
def _step(trials: Trials, de: _Population, recipe: _Recipe) -> None:
    blocks, dim, width = trials.points.shape
    parents, work, box = de.parents, de.work, trials.box
    for block in range(blocks):
        points, population = trials.points[block], de.members[block]
        keep_improved(population, de.fitness[block], points, trials.fitness[block], de.integers)
        best, state = best_offsets(de.fitness[block], width), load(trials.streams, (block, 0))
        state = _choose_parents(parents, recipe.fixed, best, de.network, state)
        for at in range(0, width, LANES):
            state = _choose_variables(work, at, recipe, state)
        for at in range(0, width, LANES):
            base, plus, minus = (
                load(parents, (0, at)),
                load(parents, (1, at)),
                load(parents, (2, at)),
            )
            for d in range(dim):
                x = population[d]
                origin, difference = gather(x, base), gather(x, plus) - gather(x, minus)
                if len(parents) > 3:
                    difference += gather(x, load(parents, (3, at)))
                    difference -= gather(x, load(parents, (4, at)))
                mark = load(work, (3, d, at))
                donor = fma(difference, recipe.scale, origin)
                donor = back_inside(donor, origin, box[0, d], box[1, d], mark)
                store(points, (d, at), where(mark < 1.0, donor, load(x, at)))
        mutate(points, width, box, _MUTATION_ETA, work, de.integers)
        store(trials.streams, (block, 0), state)
