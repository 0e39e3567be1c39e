"""A (mu, lambda) evolution strategy with self-adapted step sizes, as pymoo's ES.

A generation is large, so it is bred one run at a time, with one child per lane.
"""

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
    WIDE,
    aligned_zeros,
    fma,
    gather,
    lane,
    lane_bits,
    lane_numbers,
    load,
    load_wide,
    minimum,
    padded,
    scatter,
    splat,
    store,
    where,
)
from hpcsel.kernels.vmath import whole_part
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_ints, list_lanes, upto
from hpcsel.optimizers.operators.sorting import sort_rows, sorting_network
from hpcsel.optimizers.operators.variates import draw_normals, draw_two, rough_exp
from hpcsel.optimizers.parameters import MAX_POPULATION, Count, PopulationParameters, Sampling
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials

_REDRAWN_PAIRS = 5  # of a variable that would leave the box
_WIDE_STEPS = STEP * np.arange(WIDE, dtype=np.uint64)
# The rows of `work` hold one variable of one run: of each child's parent, and of the child.
_WORK_ROWS = 6
_PARENT, _PARENT_SIGMA, _CHILD, _STEP, _OWN, _SPARE = range(_WORK_ROWS)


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
    sigmas: Floats  # (blocks, dim, LANES, rows): of each variable of each point
    widest: Floats  # the largest sigma of each variable
    network: Ints
    order: Ints  # scratch, as are the next three
    shared: Floats  # (LANES, rows): the normal variate that all variables of a child share
    work: Floats
    listed: Ints
    mu: int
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
        rows = padded(given.children) + WIDE
        es = _Strategy(
            sigmas=aligned_zeros(self.blocks, dim, LANES, padded(given.children)),
            widest=(self.box[1] - self.box[0]) / math.sqrt(dim),
            network=sorting_network(given.children, given.pop_size),
            order=aligned_ints(width),
            shared=aligned_zeros(LANES, rows),
            work=aligned_zeros(_WORK_ROWS, rows),
            listed=aligned_ints(rows),
            mu=given.pop_size,
            shared_rate=given.phi / math.sqrt(2 * dim),
            own_rate=given.phi / math.sqrt(2 * math.sqrt(dim)),
            gamma=math.nan if given.gamma is None else given.gamma,
        )
        es.sigmas[...] = (es.widest * min(1.0, self.first.step or 1.0))[:, None, None]
        return bound(_step, self.trials, es)


@helper
def _draw_normals(first: Floats, second: Floats, count: int, state: np.uint64) -> np.uint64:
    """`count` pairs. From the back, so that `second` may start where `first` ends."""
    for at in range((count - 1) & -WIDE, -1, -WIDE):
        one, other, _ = draw_normals(load_wide(_WIDE_STEPS, 0) + (state + STEP * np.uint64(at)))
        store(first, at, one)
        store(second, at, other)
    return state + STEP * np.uint64(count)


@helper
def _draw_mates(mates: Ints, children: int, state: np.uint64) -> np.uint64:
    """A random child for each child, in two halves."""
    half = (children + 1) // 2
    for at in range((half - 1) & -LANES, -1, -LANES):
        first, second, _ = draw_two(across_lanes(state + STEP * np.uint64(at)))
        store(mates, at, whole_part(first * children))
        store(mates, half + at, whole_part(second * children))
    return state + STEP * np.uint64(half)


@helper
def _take_turns(target: Floats, ranked: Floats, mu: int, children: int) -> None:
    """Parents take turns, by rank."""
    for start in range(0, children, mu):
        for at in range(0, min(mu, children - start), LANES):
            store(target, start + at, load(ranked, at))


@helper
def _find_parents(es: _Strategy, points: Floats, sigmas: Floats, run: int) -> None:
    work, children = es.work, len(points) // LANES
    for rank in upto(es.mu):
        offset = np.uint64(es.order[rank * np.uint64(LANES) + np.uint64(run)])
        work[_CHILD, rank], work[_SPARE, rank] = points[offset], sigmas[offset // np.uint64(LANES)]
    _take_turns(work[_PARENT], work[_CHILD], es.mu, children)
    _take_turns(work[_PARENT_SIGMA], work[_SPARE], es.mu, children)


@helper
def _breed(es: _Strategy, sigmas: Floats, shared: Floats, widest: float, children: int) -> None:
    """Mutate the step sizes, and then the variable. The first children move towards the best."""
    work, differential = es.work, 0 if math.isnan(es.gamma) else es.mu - 1
    for at in range(0, children, LANES):
        exponent = fma(load(work, (_OWN, at)), es.own_rate, load(shared, at) * es.shared_rate)
        # A step size is averaged with that of a random child's parent.
        size = load(work, (_PARENT_SIGMA, at)) + gather(work[_PARENT_SIGMA], load(es.listed, at))
        size = minimum(0.5 * size * rough_exp(exponent), widest)
        store(sigmas, at, size)
        store(work, (_CHILD, at), fma(load(work, (_STEP, at)), size, load(work, (_PARENT, at))))
    for at in range(0, differential, LANES):
        inside, difference = (
            lane_numbers() + at < differential,
            work[_PARENT, 0] - load(work, (_PARENT, at + 1)),
        )
        child = fma(difference, es.gamma, load(work, (_PARENT, at)))
        store(work, (_CHILD, at), where(inside, child, load(work, (_CHILD, at))))
        store(sigmas, at, where(inside, load(work, (_PARENT_SIGMA, at)), load(sigmas, at)))


@helper
def _is_outside(x: Any, lower: float, upper: float) -> Any:
    return (x < lower) | (x > upper)


@helper
def _redraw_outside(
    es: _Strategy, sigmas: Floats, lower: float, upper: float, children: int, state: np.uint64
) -> np.uint64:
    """Mutate each parent again until its child is inside the box, or else leave it as it is."""
    work, count = es.work, 0
    for at in range(0, children, LANES):
        outside = _is_outside(load(work, (_CHILD, at)), lower, upper)
        if lane_bits(outside):
            count += list_lanes(es.listed, count, outside & (lane_numbers() + at < children), at)
    done = tries = 0
    while done < count:
        draws = count - done  # each child takes at least one
        state = _draw_normals(work[_OWN], work[_STEP], draws, state)
        for i in upto(draws):
            child = np.uint64(es.listed[np.uint64(done)])
            parent, sigma = work[_PARENT, child], sigmas[child]
            one, other = (
                fma(splat(work[_OWN, i]), sigma, parent),
                fma(splat(work[_STEP, i]), sigma, parent),
            )
            x = lane(other, 0) if _is_outside(lane(one, 0), lower, upper) else lane(one, 0)
            fails = _is_outside(x, lower, upper)
            work[_CHILD, child] = parent if fails else x
            tries = (tries + 1) * (fails & (tries + 1 < _REDRAWN_PAIRS))
            done += tries == 0
    return state


@helper
def _put_in_lane(points: Floats, run: int, row: Floats) -> None:
    children = len(points) // LANES
    for at in range(0, children & -LANES, LANES):
        scatter(points[at * LANES + run :], lane_numbers() * LANES, load(row, at))
    for child in range(children & -LANES, children):
        points[child * LANES + run] = row[child]


@kernel(allocates=False)
def _step(trials: Trials, es: _Strategy) -> None:
    (blocks, dim, width), box, work = trials.points.shape, trials.box, es.work
    children = width // LANES
    half = (children + 1) // 2
    for block in range(blocks):
        asked, streams = trials.asked[block], trials.streams[block]
        if not lane_bits(load(asked, 0) > 0):
            continue
        sort_rows(trials.fitness[block], es.order, width, es.network)
        for run in range(LANES):
            if asked[run]:
                streams[run] = _draw_normals(
                    es.shared[run], es.shared[run, half:], half, streams[run]
                )
        for d in range(dim):
            allow_interrupt(d, 8 * width)
            for run in range(LANES):
                if not asked[run]:
                    continue
                points, sigmas = trials.points[block, d], es.sigmas[block, d, run]
                _find_parents(es, points, sigmas, run)
                state = _draw_normals(work[_OWN], work[_STEP], children, streams[run])
                state = _draw_mates(es.listed, children, state)
                _breed(es, sigmas, es.shared[run], es.widest[d], children)
                streams[run] = _redraw_outside(es, sigmas, box[0, d], box[1, d], children, state)
                _put_in_lane(points, run, work[_CHILD])
