"""Differential evolution, as pymoo's DE."""

import functools
import re
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import Field, model_validator

from hpcsel.core.types import Floats, Ints, Seeds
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
from hpcsel.optimizers.operators.lanes import aligned_copy, aligned_ints
from hpcsel.optimizers.operators.sorting import shuffle_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw, draw_two
from hpcsel.optimizers.operators.variation import mutation_rate
from hpcsel.optimizers.settings import Count, Probability, Sampling, Settings
from hpcsel.optimizers.single.batch import Batch
from hpcsel.optimizers.single.lockstep import LockStepOptimizer
from hpcsel.optimizers.single.population import back_inside, best_offsets, keep_improved, mutate

# The index is how many of a donor's parents are not drawn at random.
_SELECTIONS = ("rand", "best", "target-to-best")
_VARIANT = re.compile(rf"DE/({'|'.join(_SELECTIONS)})/([12])/(bin|exp)")
_MUTATION_ETA = 20.0
_REDRAWS = 9


class DESettings(Settings):
    pop_size: Count = 20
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


class DE(LockStepOptimizer):
    model, pymoo_name, revision = DESettings, "DE", 1

    def start(self, batch: Batch) -> Callable[[], object]:
        settings, width = self.settings, self.rows * LANES
        fixed, parents, exponential = settings.scheme()
        return functools.partial(
            _step,
            *(batch.points, batch.fitness, batch.streams, batch.box),
            *(aligned_copy(batch.points), aligned_copy(batch.fitness)),
            *(sorting_network(self.rows), aligned_ints(parents, width)),
            *(aligned_zeros(4, batch.dim, width), aligned_ints(max(2 * width, batch.dim))),
            *(fixed, exponential, settings.F, settings.CR),
            *(settings.prob_mut, mutation_rate(batch.dim)),
        )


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
def _choose_variables(
    work: Floats, at: int, exponential: bool, cr: float, chance: float, rate: float, state: Lanes
) -> Lanes:
    """Mark with numbers below 1 the variables to mutate (`work[0]`) and to cross (`work[3]`).

    The marks are uniform, and serve again for the mutation and for the repair of a donor.
    pymoo forces a variable only where chance chose none, unlike the textbook's j_rand.
    """
    dim = work.shape[1]
    first, second, state = draw_two(state)
    forced_cross, forced_mutant = first * dim, second * dim
    first, second, state = draw_two(state)
    mutates, start = first < chance, floor(second * dim)
    none_crossed, none_mutated, length = splat(0) == 0, mutates, splat(0.0)
    for d in range(dim):
        first, second, state = draw_two(state)
        store(work, (3, d, at), first * (1.0 / cr))
        store(work, (0, d, at), where(mutates, second * (1.0 / rate), 1.0))
        none_crossed = none_crossed & (first >= cr)
        none_mutated = none_mutated & (second >= rate)
        length = where((first < cr) & (length == d), length + 1.0, length)
    if exponential:  # as many variables in a row as there were successes before a failure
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
def _step(
    points: Floats,
    fitness: Floats,
    streams: Seeds,
    box: Floats,
    members: Floats,
    member_fitness: Floats,
    network: Ints,
    parents: Ints,
    work: Floats,
    integers: Ints,
    fixed: int,
    exponential: bool,
    scale: float,
    cr: float,
    mutation_chance: float,
    rate: float,
) -> None:
    _, dim, width = points.shape
    for block in range(len(points)):
        trials, population, state = points[block], members[block], load(streams, (block, 0))
        keep_improved(population, member_fitness[block], trials, fitness[block], integers)
        best = best_offsets(member_fitness[block], width)
        state = _choose_parents(parents, fixed, best, network, state)
        for at in range(0, width, LANES):
            state = _choose_variables(work, at, exponential, cr, mutation_chance, rate, state)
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
                donor = fma(difference, scale, origin)
                donor = back_inside(donor, origin, box[0, d], box[1, d], mark)
                store(trials, (d, at), where(mark < 1.0, donor, load(x, at)))
        mutate(trials, width, box, _MUTATION_ETA, work, integers)
        store(streams, (block, 0), state)
