"""A (mu, lambda) evolution strategy with self-adapted step sizes, as pymoo's ES."""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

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
    minimum,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_ints, copy_individual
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
    order: Ints
    parents: Floats  # their points, then their sigmas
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
            order=aligned_ints(width + LANES),
            parents=aligned_zeros(2, dim, given.pop_size * LANES),
            work=aligned_zeros(5, width + LANES),
            shared_rate=given.phi / math.sqrt(2 * dim),
            own_rate=given.phi / math.sqrt(2 * math.sqrt(dim)),
            gamma=math.nan if given.gamma is None else given.gamma,
        )
        es.sigmas[...] = (es.widest * min(1.0, self.first.step or 1.0))[:, None]
        return bound(_step, self.trials, es)


@helper
def _redraw_outside(
    x: Lanes, parent: Lanes, sigma: Lanes, lower: float, upper: float, state: Lanes
) -> tuple[Lanes, Lanes]:
    """Mutate the parent again until it is inside the box, or else leave it as it is."""
    outside = (x < lower) | (x > upper)
    for _ in range(_REDRAWN_PAIRS):
        if not lane_bits(outside):
            break
        one, other, advanced = draw_normals(state)
        state = where(outside, advanced, state)
        one, other = fma(one, sigma, parent), fma(other, sigma, parent)
        x = where(outside, where((one < lower) | (one > upper), other, one), x)
        outside = (x < lower) | (x > upper)
    return where(outside, parent, x), state


@helper
def _parent_offsets(uniform: Lanes, children: int, mu: int) -> Lanes:
    child = floor(uniform * children)
    turn = floor((child + 0.5) * (1.0 / mu))
    return to_int(fma(turn, -mu, child)) * LANES + lane_numbers()


@kernel(allocates=False)
def _step(trials: Trials, es: _Strategy) -> None:
    points, fitness, _, streams, box = trials
    sigmas, order, parents, work, gamma = es.sigmas, es.order, es.parents, es.work, es.gamma
    dim, width = points.shape[1:]
    parent_width = parents.shape[2]
    mu, children = parent_width // LANES, width // LANES
    differential = 0 if math.isnan(gamma) else parent_width - LANES
    shared, own, steps, factors, mates = work[0], work[1], work[2], work[3], work[4]
    for block in range(len(points)):
        state = load(streams, (block, 0))
        sort_rows(fitness[block], order, width, es.network)
        for at in range(0, parent_width, LANES):
            copy_individual(parents[0], at, points[block], load(order, at))
            copy_individual(parents[1], at, sigmas[block], load(order, at))
        half = (children + 1) // 2 * LANES
        state = fill_normals(shared, shared[half:], half, state)
        for d in range(dim):
            x, sigma, lower, upper = parents[0, d], parents[1, d], box[0, d], box[1, d]
            state = fill_normals(own, steps, width, state)
            for at in range(0, width, LANES):
                exponent = fma(load(own, at), es.own_rate, load(shared, at) * es.shared_rate)
                store(factors, at, rough_exp(exponent))
            # A step size is averaged with that of a random child's parent.
            for at in range(0, half, LANES):
                first, second, state = draw_two(state)
                store(order, at, _parent_offsets(first, children, mu))
                store(order, half + at, _parent_offsets(second, children, mu))
            for at in range(0, width, LANES):
                store(mates, at, gather(sigma, load(order, at)))
            parent = 0  # parents take turns, by rank
            for at in range(0, width, LANES):
                origin, size = load(x, parent), load(sigma, parent)
                if at < differential:
                    child = fma(load(x, 0) - load(x, at + LANES), gamma, origin)
                else:
                    size = minimum(0.5 * (size + load(mates, at)) * load(factors, at), es.widest[d])
                    child = fma(load(steps, at), size, origin)
                child, state = _redraw_outside(child, origin, size, lower, upper, state)
                store(points, (block, d, at), child)
                store(sigmas, (block, d, at), size)
                parent = parent + LANES if parent + LANES < parent_width else 0
        store(streams, (block, 0), state)
