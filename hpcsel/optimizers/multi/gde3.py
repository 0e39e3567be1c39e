"""GDE3 (Kukkonen and Lampinen, 2005) for two objectives, as pymoo has it, with DE/rand/1/bin."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    gather,
    lane_numbers,
    maximum,
    minimum,
    padded,
    splat,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.multi import rank_and_crowding, survival
from hpcsel.optimizers.multi.breeding import lane_streams
from hpcsel.optimizers.multi.pool import VARIABLES, PoolParameters, PoolSearches
from hpcsel.optimizers.operators.variates import draw_two
from hpcsel.optimizers.parameters import Count, Probability, Sampling
from hpcsel.optimizers.searches import Batch
from hpcsel.optimizers.single.lockstep import sample_blocks
from hpcsel.optimizers.single.population import back_inside
from hpcsel.problems.constrained import Constrained

_Range = Annotated[
    list[Annotated[float, Field(ge=0, le=10)]],
    Field(min_length=2, max_length=2),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given, given]),
]


class GDE3Parameters(PoolParameters):
    pop_size: Annotated[Count, Field(ge=4)] = 200
    sampling: Sampling = "lhs"
    variant: Literal["DE/rand/1/bin"] = "DE/rand/1/bin"
    F: _Range = Field(default=[0.0, 1.0])  # each trial draws its own from this range
    CR: Probability = 0.5
    gamma: Probability = 1e-4  # the relative jitter of F, from variable to variable


@helper
def _three_others(
    own: Lanes, size: int, u: Lanes, v: Lanes, w: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Members that differ from `own` and from each other, from three uniform numbers."""
    a, b, c = to_int(u * (size - 1.0)), to_int(v * (size - 2.0)), to_int(w * (size - 3.0))
    b += where(b >= a, 1, 0)
    c += where(c >= minimum(a, b), 1, 0)
    c += where(c >= maximum(a, b), 1, 0)
    return a + where(a >= own, 1, 0), b + where(b >= own, 1, 0), c + where(c >= own, 1, 0)


@kernel(allocates=False)
def _make_trials(
    pool: Floats,
    streams: Seeds,
    box: Floats,
    size: int,
    recipe: tuple[float, float, float, float],
    columns: Floats,
) -> None:
    first_scale, last_scale, cr, jitter = recipe
    dim, slots = box.shape[1], pool.shape[2]
    width = slots // 3
    for run in range(streams.size):
        members, state = pool[run], lane_streams(streams, run)
        for i in range(0, size, LANES):
            own = minimum(lane_numbers() + i, size - 1)
            u, v, state = draw_two(state)
            w, share, state = draw_two(state)
            base, plus, minus = _three_others(own, size, u, v, w)
            scale = first_scale + share * (last_scale - first_scale)
            # A variable is forced only where chance crosses none, so the chances are read twice.
            spot, _, state = draw_two(state)
            chances, least = state, splat(1.0)
            for _ in range(dim):
                chance, u, state = draw_two(state)
                least = minimum(least, chance)
            forced = where(least < cr, -1, to_int(spot * float(dim)))
            for d in range(dim):
                chance, u, chances = draw_two(chances)
                v, w, state = draw_two(state)
                row = (VARIABLES + d) * slots + width
                origin = gather(members, base + row)
                step = gather(members, plus + row) - gather(members, minus + row)
                donor = origin + scale * (1.0 + jitter * (u - 0.5)) * step
                donor = back_inside(donor, origin, box[0, d], box[1, d], v)
                x = where((chance < cr) | (forced == d), donor, gather(members, own + row))
                store(columns, (d, run * width + i), x)


class GDE3(PoolSearches):
    model, pymoo_name, revision_in_own_units = GDE3Parameters, "GDE3", None

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self._recipe = (*parameters.F, parameters.CR, parameters.gamma)
        self._lists = survival.scratch(survival.Lists, 3 * self.width)
        self._crowding = np.zeros((self.runs, 3 * self.width))

    def first_batch(self) -> Batch:
        batch, blocks = super().first_batch(), padded(self.runs) // LANES
        if self.parameters.sampling == "lhs":
            points = aligned_zeros(blocks, self.dim, self.size * LANES)
            streams = np.resize(self.streams, (blocks, LANES))
            sample_blocks(points, streams, self.runs, self.box, self.size, "lhs")
            self.streams[:] = streams.flat[: self.runs]
            by_run = points.reshape(blocks, self.dim, self.size, LANES).transpose(1, 0, 3, 2)
            columns = batch.columns.reshape(self.dim, self.runs, -1)
            columns[..., : self.size] = by_run.reshape(self.dim, -1, self.size)[:, : self.runs]
        return batch

    def breed(self, count: int) -> Batch:
        _make_trials(self.pool, self.streams, self.box, self.size, self._recipe, self.batch.columns)
        return self.batch

    def survive(self, count: int, held: int) -> None:
        state = self.pool, self.streams, self._crowding
        rank_and_crowding.survive(*state, self.size, count, held, True, self._lists, self.survived)
