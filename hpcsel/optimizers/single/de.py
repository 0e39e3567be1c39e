"""Differential evolution, as pymoo's DE."""

import re
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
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
    scatter,
    splat,
    store,
    where,
)
from hpcsel.kernels.vmath import whole_part
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_copy, aligned_ints, list_lanes, pad_list
from hpcsel.optimizers.operators.sorting import shuffle_rows, shuffling_network, shuffling_room
from hpcsel.optimizers.operators.variates import draw, draw_two
from hpcsel.optimizers.operators.variation import mutation_rate
from hpcsel.optimizers.parameters import PopulationParameters, Probability, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials
from hpcsel.optimizers.single.population import (
    Marked,
    back_inside,
    best_offsets,
    keep_improved,
    mutate,
)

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
    parents: Ints  # scratch, as are the rest
    keys: Floats
    crossing: Floats  # marks of the variables that come from the donor,
    mutating: Floats  # and of those that mutate
    marked: Marked
    known: Ints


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
            network=shuffling_network(given.pop_size),
            parents=aligned_ints(parents, width),
            keys=aligned_zeros(shuffling_room(width)),
            crossing=aligned_zeros(dim, width),
            mutating=aligned_zeros(dim, width),
            marked=Marked.room_for(dim * width),
            known=aligned_ints(2 * width),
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
def _choose_parents(de: _Population, fixed: int, best: Lanes, state: Lanes) -> Lanes:
    """Offsets of the base, then of each difference. Random ones differ, also from the target."""
    parents, width = de.parents, de.parents.shape[1]
    for k in range(fixed):
        for at in range(0, width, LANES):
            store(parents, (k, at), best if k == fixed - 1 else lane_numbers() + at)
    for k in range(fixed, len(parents)):
        state = shuffle_rows(parents[k], de.keys, width, de.network, state)
        for at in range(0, width, LANES):
            chosen = load(parents, (k, at))
            clash = _clashes(parents, fixed, k, at, chosen)
            for _ in range(_REDRAWS):
                uniform, advanced = draw(state)
                state = where(clash, advanced, state)
                other = whole_part(uniform * (width // LANES)) * LANES + lane_numbers()
                chosen = where(clash, other, chosen)
                clash = _clashes(parents, fixed, k, at, chosen)
                if not lane_bits(clash):
                    break
            store(parents, (k, at), chosen)
    return state


@helper
def _choose_variables(
    de: _Population, at: int, recipe: _Recipe, running: Lanes, state: Lanes
) -> Lanes:
    """Mark with numbers below 1 the variables to cross and those to mutate.

    The marks are uniform, and serve again for the mutation and for the repair of a donor.
    pymoo forces a variable only where chance chose none, unlike the textbook's j_rand.
    """
    crossing, mutating = de.crossing, de.mutating
    dim, cr, rate = len(crossing), recipe.cr, recipe.mutation_rate
    first, second, state = draw_two(state)
    forced_cross, forced_mutant = first * dim, second * dim
    first, second, state = draw_two(state)
    mutates, start = running & (first < recipe.mutation_chance), floor(second * dim)
    none_crossed, none_mutated, length = splat(0) == 0, mutates, splat(0.0)
    for d in range(dim):
        first, second, state = draw_two(state)
        store(crossing, (d, at), first * (1.0 / cr))
        store(mutating, (d, at), where(mutates, second * (1.0 / rate), 1.0))
        none_crossed = none_crossed & (first >= cr)
        none_mutated = none_mutated & (second >= rate)
        length = where((first < cr) & (length == d), length + 1.0, length)
    if recipe.exponential:  # as many variables in a row as there were successes before a failure
        none_crossed = length == 0.0
        for d in range(dim):
            uniform, state = draw(state)
            past_start = where(start > d, dim, 0.0) + d - start
            store(crossing, (d, at), where(past_start < length, uniform, 1.0))
    for d in range(dim):
        forced = none_crossed & (floor(forced_cross) == d)
        store(crossing, (d, at), where(forced, forced_cross - d, load(crossing, (d, at))))
        forced = none_mutated & (floor(forced_mutant) == d)
        store(mutating, (d, at), where(forced, forced_mutant - d, load(mutating, (d, at))))
    return state


@helper
def _take_from_donors(
    x: Floats,
    members: Floats,
    marks: Floats,
    de: _Population,
    scale: float,
    running: Lanes,
    bounds: Floats,
) -> None:
    """Write one variable of all trials. A donor is computed only where its mark is below 1."""
    parents, crossed, count = de.parents, de.marked.places, 0
    for at in range(0, len(x), LANES):
        store(x, at, load(members, at))
        count += list_lanes(crossed, count, running & (load(marks, at) < 1.0), at)
    pad_list(crossed, count)
    for i in range(0, count, LANES):
        targets = load(crossed, i)
        base = gather(members, gather(parents[0], targets))
        difference = gather(members, gather(parents[1], targets))
        difference -= gather(members, gather(parents[2], targets))
        if len(parents) > 3:
            difference += gather(members, gather(parents[3], targets))
            difference -= gather(members, gather(parents[4], targets))
        donor, mark = fma(difference, scale, base), gather(marks, targets)
        scatter(x, targets, back_inside(donor, base, bounds[0], bounds[1], mark))


@kernel(allocates=False)
def _step(trials: Trials, de: _Population, recipe: _Recipe) -> None:
    (blocks, dim, width), box = trials.points.shape, trials.box
    for block in range(blocks):
        running, state = load(trials.asked, (block, 0)) > 0, load(trials.streams, (block, 0))
        if not lane_bits(running):
            continue
        points, members = trials.points[block], de.members[block]
        keep_improved(members, de.fitness[block], points, trials.fitness[block], de.known)
        state = _choose_parents(de, recipe.fixed, best_offsets(de.fitness[block], width), state)
        for at in range(0, width, LANES):
            state = _choose_variables(de, at, recipe, running, state)
        for d in range(dim):
            allow_interrupt(d, 4 * width)
            marks = de.crossing[d]
            _take_from_donors(points[d], members[d], marks, de, recipe.scale, running, box[:, d])
        mutate(points, de.mutating, width, box, _MUTATION_ETA, de.marked)
        store(trials.streams, (block, 0), state)
