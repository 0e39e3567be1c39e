"""A (mu, lambda) evolution strategy with self-adapted step sizes, as pymoo's ES."""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, across_lanes
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    floor,
    fma,
    gather,
    lane,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    store,
    where,
)
from hpcsel.kernels.vmath import whole_part
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_ints
from hpcsel.optimizers.operators.sorting import sort_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw_normals, draw_two, fill_normals, rough_exp
from hpcsel.optimizers.parameters import MAX_POPULATION, Count, PopulationParameters, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials

_REDRAWN_PAIRS = 5  # of a variable that would leave the box


class ESParameters(PopulationParameters):
    always_keyed = "pop_size n_offsprings phi gamma sampling"
    n_offsprings: Count | None = None  # pop_size / rule
    rule: Annotated[float, Field(ge=1 / MAX_POPULATION, le=0.5)] = 1 / 7
    phi: Annotated[float, Field(ge=0, le=100)] = 1.0
    gamma: Annotated[float, Field(ge=0, le=100)] | None = 0.85
    sampling: Sampling = "random"

    @field_validator("gamma", mode="before")
    @classmethod
    def _false_is_off(cls, gamma: Any) -> Any:
        return None if gamma is False else gamma  # TOML has no None

    @property
    def children(self) -> int:
        return self.n_offsprings or math.floor(self.pop_size / self.rule)

    @model_validator(mode="after")
    def _has_enough_children(self) -> Self:
        if self.n_offsprings and "rule" in self.model_fields_set:
            raise ValueError("rule only sets n_offsprings, so give one of the two")
        if not 2 * self.pop_size <= self.children <= MAX_POPULATION:
            raise ValueError(
                f"n_offsprings must be from twice the pop_size ({2 * self.pop_size:,}) to "
                f"{MAX_POPULATION:,}, not {self.children:,}"
            )
        return self

    def as_data(self) -> dict[str, Any]:
        data = super().as_data() | {"n_offsprings": self.children}
        return {name: value for name, value in data.items() if name != "rule"}


class _Strategy(NamedTuple):
    sigmas: Floats  # of each variable of each point
    widest: Floats  # the largest sigma of each variable
    network: Ints
    order: Ints  # scratch, as are the next three
    mates: Ints  # the offsets of parents
    parents: Floats  # one variable of each, and its sigma
    work: Floats
    shared_rate: float
    own_rate: float
    gamma: float  # NaN for no differential steps


class ES(LockStepSearches):
    model, pymoo_name = ESParameters, "ES"

    @staticmethod
    def rows(parameters: Any) -> int:
        return parameters.children

    def make_step(self) -> Callable[[], object]:
        given, dim, width = self.parameters, self.dim, self.width
        es = _Strategy(
            sigmas=aligned_zeros(self.blocks, dim, width),
            widest=(self.box[1] - self.box[0]) / math.sqrt(dim),
            network=sorting_network(given.children, given.pop_size),
            order=aligned_ints(width),
            mates=aligned_ints(width + LANES),
            parents=aligned_zeros(2, given.pop_size * LANES),
            work=aligned_zeros(5, width + LANES),
            shared_rate=given.phi / math.sqrt(2 * dim),
            own_rate=given.phi / math.sqrt(2 * math.sqrt(dim)),
            gamma=math.nan if given.gamma is None else given.gamma,
        )
        es.sigmas[...] = (es.widest * min(1.0, self.first.step or 1.0))[:, None]
        return bound(_step, self.trials, es)


@helper
def _draw_normals(first: Floats, second: Floats, width: int, running: Lanes, state: Lanes) -> Lanes:
    """`fill_normals`. A run that is alone in the first lane uses all lanes for its own draws."""
    if lane_bits(running) != 1:
        return fill_normals(first, second, width, state)
    rows = width // LANES
    for start in range(0, rows, LANES):
        one, other, _ = draw_normals(across_lanes(lane(state, 0) + STEP * np.uint64(start)))
        for i in range(LANES):
            if start + i < rows:
                at = np.uint64((start + i) * LANES)
                first[at], second[at] = lane(one, i), lane(other, i)
    return state + STEP * np.uint64(rows)


@helper
def _redraw_outside(
    x: Lanes, parent: Lanes, sigma: Lanes, lower: float, upper: float, running: Lanes, state: Lanes
) -> tuple[Lanes, Lanes]:
    """Mutate the parent again until it is inside the box, or else leave it as it is."""
    outside = running & ((x < lower) | (x > upper))
    for _ in range(_REDRAWN_PAIRS):
        if not lane_bits(outside):
            break
        one, other, advanced = draw_normals(state)
        state = where(outside, advanced, state)
        one, other = fma(one, sigma, parent), fma(other, sigma, parent)
        x = where(outside, where((one < lower) | (one > upper), other, one), x)
        outside = running & ((x < lower) | (x > upper))
    return where(outside, parent, x), state


@helper
def _parent_offsets(uniform: Lanes, children: int, mu: int) -> Lanes:
    child = floor(uniform * children)
    turn = floor((child + 0.5) * (1.0 / mu))
    return whole_part(fma(turn, -mu, child)) * LANES + lane_numbers()


@kernel(allocates=False)
def _step(trials: Trials, es: _Strategy) -> None:
    points, fitness, asked, streams, box = trials
    sigmas, order, parents, work, gamma = es.sigmas, es.order, es.parents, es.work, es.gamma
    dim, width = points.shape[1:]
    parent_width = parents.shape[1]
    mu, children = parent_width // LANES, width // LANES
    differential = 0 if math.isnan(gamma) else parent_width - LANES
    shared, own, steps, factors, mate_sigmas = work[0], work[1], work[2], work[3], work[4]
    for block in range(len(points)):
        running, state = load(asked, (block, 0)) > 0, load(streams, (block, 0))
        if not lane_bits(running):
            continue
        sort_rows(fitness[block], order, width, es.network)
        half = (children + 1) // 2 * LANES
        state = _draw_normals(shared, shared[half:], half, running, state)
        for d in range(dim):
            allow_interrupt(d, 8 * width)
            x, sigma, lower, upper = parents[0], parents[1], box[0, d], box[1, d]
            for at in range(0, parent_width, LANES):
                store(x, at, gather(points[block, d], load(order, at)))
                store(sigma, at, gather(sigmas[block, d], load(order, at)))
            state = _draw_normals(own, steps, width, running, state)
            for at in range(0, width, LANES):
                exponent = fma(load(own, at), es.own_rate, load(shared, at) * es.shared_rate)
                store(factors, at, rough_exp(exponent))
            # A step size is averaged with that of a random child's parent.
            for at in range(0, half, LANES):
                first, second, state = draw_two(state)
                store(es.mates, at, _parent_offsets(first, children, mu))
                store(es.mates, half + at, _parent_offsets(second, children, mu))
            for at in range(0, width, LANES):
                store(mate_sigmas, at, gather(sigma, load(es.mates, at)))
            parent = 0  # parents take turns, by rank
            for at in range(0, width, LANES):
                origin, size = load(x, parent), load(sigma, parent)
                if at < differential:
                    child = fma(load(x, 0) - load(x, at + LANES), gamma, origin)
                else:
                    size = minimum(
                        0.5 * (size + load(mate_sigmas, at)) * load(factors, at), es.widest[d]
                    )
                    child = fma(load(steps, at), size, origin)
                child, state = _redraw_outside(child, origin, size, lower, upper, running, state)
                store(points, (block, d, at), child)
                store(sigmas, (block, d, at), size)
                parent = parent + LANES if parent + LANES < parent_width else 0
        store(streams, (block, 0), state)
