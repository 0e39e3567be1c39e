"""Particle swarm optimisation with the fuzzy adaptation of Zhan et al. (2009), as pymoo's PSO."""

import math
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    gather,
    lane_bits,
    load,
    maximum,
    minimum,
    scatter,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_copy, aligned_ints
from hpcsel.optimizers.operators.variates import draw, draw_two, rough_exp
from hpcsel.optimizers.operators.variation import clip, mutation_rate, polynomial_mutation_by_lane
from hpcsel.optimizers.parameters import Count, PopulationParameters, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials
from hpcsel.optimizers.single.population import (
    back_inside,
    best_offsets,
    keep_improved,
    squared_distance,
)

_REDRAWS = 20  # of a particle that would leave the box
_MUTATION_CHANCE = 0.9
_W, _C1, _C2, _HAS_MOVED = range(4)  # the rows of `factors`

Factor = Annotated[float, Field(ge=0, le=10)]


class PSOParameters(PopulationParameters):
    always_keyed = (
        "pop_size sampling w c1 c2 adaptive initial_velocity max_velocity_rate pertube_best"
    )
    pop_size: Annotated[Count, Field(ge=2)] = 20
    sampling: Sampling = "lhs"
    w: Annotated[float, Field(ge=-10, le=10)] = 0.9
    c1: Factor = 2.0
    c2: Factor = 2.0
    adaptive: bool = True
    initial_velocity: Literal["random", "zero"] = "random"
    max_velocity_rate: Annotated[float, Field(gt=0, le=100)] = 0.2
    pertube_best: bool = True  # pymoo's spelling


class _Swarm(NamedTuple):
    bests: Floats  # each particle's best point
    fitness: Floats  # and its value
    velocities: Floats
    limits: Floats  # of each variable's velocity
    factors: Floats
    leaders: Floats
    work: Floats
    known: Ints
    adaptive: bool
    mutation_rate: float


class PSO(LockStepSearches):
    model, pymoo_name = PSOParameters, "PSO"

    def make_step(self) -> Callable[[], object]:
        given, blocks, dim, width = self.parameters, self.blocks, self.dim, self.width
        swarm = _Swarm(
            bests=aligned_copy(self.trials.points),
            fitness=aligned_copy(self.trials.fitness),
            velocities=aligned_zeros(blocks, dim, width),
            limits=given.max_velocity_rate * (self.box[1] - self.box[0]),
            factors=aligned_zeros(blocks, 4, LANES),
            leaders=aligned_zeros(blocks, dim, LANES),
            work=aligned_zeros(dim + 1, width + LANES),
            known=aligned_ints(2 * width),
            adaptive=given.adaptive,
            mutation_rate=mutation_rate(dim) if given.pertube_best else 0.0,
        )
        swarm.factors[:, :_HAS_MOVED] = [[given.w], [given.c1], [given.c2]]
        if given.initial_velocity == "random":
            fastest = swarm.limits * min(1.0, self.first.step or 1.0)
            _draw_velocities(swarm.velocities, self.trials.streams, fastest)
        return bound(_step, self.trials, swarm)


@kernel(allocates=False)
def _draw_velocities(velocities: Floats, streams: Seeds, limits: Floats) -> None:
    for block in range(len(velocities)):
        state = load(streams, (block, 0))
        for d in range(len(limits)):
            for at in range(0, velocities.shape[2], LANES):
                uniform, state = draw(state)
                store(velocities, (block, d, at), uniform * limits[d])
        store(streams, (block, 0), state)


@helper
def _evolutionary_factor(bests: Floats, leader: Floats, box: Floats, work: Floats) -> Lanes:
    """The leader's mean distance to the swarm, on the scale of the particles' own (0 to 1)."""
    dim, width = bests.shape
    scaled, totals = work[:dim], work[dim]
    for d in range(dim):
        scale = 1.0 / (box[1, d] - box[0, d])
        for at in range(0, width, LANES):
            store(scaled, (d, at), (load(bests, (d, at)) - load(leader, (d, 0))) * scale)
        store(scaled, (d, width), splat(0.0))
    for first in range(0, width + LANES, LANES):  # the last is the leader
        allow_interrupt(first // LANES, (dim + 8) * width // LANES)
        total = splat(0.0)
        for second in range(0, first, LANES):
            distance = sqrt(squared_distance(scaled, first, second))
            total += distance
            if first < width:
                store(totals, second, load(totals, second) + distance)
        store(totals, first, total)
    least, most, size = splat(math.inf), splat(0.0), width // LANES
    for at in range(0, width, LANES):
        least, most = minimum(least, load(totals, at)), maximum(most, load(totals, at))
    least, most = least / (size - 1), most / (size - 1)
    return (load(totals, width) / size - least) / (most - least + 1e-32)


@helper
def _adapt(factors: Floats, f: Lanes, uniform: Lanes) -> None:
    """Shift c1 and c2 as the state with the largest membership asks; the first wins a tie."""
    exploring = clip(minimum(5.0 * f - 2.0, 8.0 - 10.0 * f), 0.0, 1.0)
    exploiting = clip(minimum(10.0 * f - 2.0, 3.0 - 5.0 * f), 0.0, 1.0)
    converging = clip(1.5 - 5.0 * f, 0.0, 1.0)
    jumping_out = clip(5.0 * f - 3.5, 0.0, 1.0)
    most = maximum(maximum(exploring, exploiting), maximum(converging, jumping_out))
    late = converging == most
    shift1 = where(exploring == most, 1.0, where((exploiting == most) | late, 0.5, -1.0))
    shift2 = where((exploring == most) | (exploiting == most), -shift1, where(late, 0.5, 1.0))
    delta = fma(uniform, 0.05, 0.05)
    c1 = clip(fma(shift1, delta, load(factors, (_C1, 0))), 1.5, 2.5)
    c2 = clip(fma(shift2, delta, load(factors, (_C2, 0))), 1.5, 2.5)
    too_large = c1 + c2 > 4.0
    c1 = where(too_large, 4.0 * c1 / (c1 + c2), c1)
    store(factors, (_C1, 0), c1)
    store(factors, (_C2, 0), where(too_large, 4.0 * c2 / (c1 + c2), c2))  # pymoo uses the new c1
    store(factors, (_W, 0), 1.0 / fma(rough_exp(-2.6 * f), 1.5, 1.0))


@helper
def _fly(
    particles: Floats, swarm: _Swarm, block: int, box: Floats, running: Lanes, state: Lanes
) -> Lanes:
    velocities, bests, leader = swarm.velocities[block], swarm.bests[block], swarm.leaders[block]
    factors, limits, proposed = swarm.factors[block], swarm.limits, swarm.work
    dim, width = particles.shape
    w, c1, c2 = load(factors, (_W, 0)), load(factors, (_C1, 0)), load(factors, (_C2, 0))
    for at in range(0, width, LANES):
        allow_interrupt(at, 8 * dim)
        pending = running
        for _ in range(1 + _REDRAWS):
            advanced, outside = state, splat(0) != 0
            for d in range(dim):
                own, social, advanced = draw_two(advanced)
                x = load(particles, (d, at))
                v = fma(c1 * own, load(bests, (d, at)) - x, w * load(velocities, (d, at)))
                v = clip(fma(c2 * social, load(leader, (d, 0)) - x, v), -limits[d], limits[d])
                outside = outside | (x + v < box[0, d]) | (x + v > box[1, d])
                store(proposed, (d, 0), v)
            # A lane that is done keeps its state, and so draws the same numbers again.
            pending = outside & running
            if not lane_bits(pending):
                break
            state = where(pending, advanced, state)
        state = advanced
        for d in range(dim):
            x, v = load(particles, (d, at)), load(proposed, (d, 0))
            moved = x + v
            if lane_bits(pending):
                uniform, advanced = draw(state)
                state = where(pending, advanced, state)
                moved = back_inside(moved, x, box[0, d], box[1, d], uniform)
            store(particles, (d, at), moved)
            store(velocities, (d, at), v)
    return state


@kernel(allocates=False)
def _step(trials: Trials, swarm: _Swarm) -> None:
    points, fitness, asked, streams, box = trials
    (dim, width), rate = points.shape[1:], swarm.mutation_rate
    for block in range(len(points)):
        running = load(asked, (block, 0)) > 0
        if not lane_bits(running):
            continue
        particles, own, leader = points[block], swarm.bests[block], swarm.leaders[block]
        factors, state = swarm.factors[block], load(streams, (block, 0))
        keep_improved(own, swarm.fitness[block], particles, fitness[block], swarm.known)
        if swarm.adaptive and factors[_HAS_MOVED, 0]:
            uniform, state = draw(state)
            _adapt(factors, _evolutionary_factor(own, leader, box, swarm.work), uniform)
        factors[_HAS_MOVED, 0] = 1.0
        best = best_offsets(swarm.fitness[block], width)
        for d in range(dim):
            store(leader, (d, 0), gather(own[d], best))
        state = _fly(particles, swarm, block, box, running, state)
        if rate:  # the best particle becomes a mutant of its personal best
            first, second, state = draw_two(state)
            chance, eta = where(first < _MUTATION_CHANCE, rate, 0.0), fma(second, 25.0, 5.0)
            for d in range(dim):
                first, second, state = draw_two(state)
                x = load(leader, (d, 0))
                mutant = polynomial_mutation_by_lane(x, box[0, d], box[1, d], second, eta)
                scatter(particles[d], best, where(first < chance, mutant, x))
        store(streams, (block, 0), state)
