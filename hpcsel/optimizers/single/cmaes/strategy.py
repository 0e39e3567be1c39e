"""CMA-ES's parameters, its start, and the order of its steps."""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from hpcsel.core.types import Floats
from hpcsel.kernels.simd import LANES, aligned_zeros
from hpcsel.optimizers.operators.lanes import aligned_ints
from hpcsel.optimizers.operators.sorting import sorting_network
from hpcsel.optimizers.settings import Count, Settings
from hpcsel.optimizers.single.batch import Batch
from hpcsel.optimizers.single.cmaes import state
from hpcsel.optimizers.single.cmaes.sampling import sample, unfold
from hpcsel.optimizers.single.cmaes.stopping import (
    HISTORY_STRIDE,
    MAX_VARIANCE_RATIO,
    has_stalled,
    stop_runs,
)
from hpcsel.optimizers.single.cmaes.update import update
from hpcsel.optimizers.single.lockstep import LockStepOptimizer

_START_POINTS = 20  # the best of which is the first mean


class CMAESSettings(Settings):
    pop_size: Annotated[Count, Field(ge=6)] = 20  # below 6, pycma mirrors its samples
    sigma: Annotated[float, Field(ge=1e-15, le=1000)] = 0.1  # as a share of each range
    tolfun: Annotated[float, Field(ge=0)] = 1e-11
    tolx: Annotated[float, Field(ge=0)] = 1e-11


class CMAES(LockStepOptimizer):
    model, pymoo_name, revision = CMAESSettings, "CMAES", 1

    @property
    def first_population(self) -> tuple[int, str]:
        return _START_POINTS, "lhs"

    @property
    def rows(self) -> int:
        return max(self.settings.pop_size, _START_POINTS)

    def numbers_a_run(self, dim: int) -> int:
        return dim * max(self.rows, state.MATRICES * dim)

    def start(self, batch: Batch) -> Callable[[], object]:
        return Strategies(batch, self.settings).step


class Strategies:
    """The search distributions of a batch of runs."""

    def __init__(self, batch: Batch, settings: CMAESSettings) -> None:
        blocks, dim, size = batch.blocks, batch.dim, settings.pop_size
        self.batch, self.size, self.generation = batch, size, 0
        self.constants, weights = state.constants_and_weights(
            dim, size, settings.sigma, settings.tolfun, settings.tolx
        )
        learning_rate = self.constants[state.C_1] + self.constants[state.C_MU]
        self.decompose_every = math.ceil(1 / (10 * dim * learning_rate))
        self.history: list[Floats] = []

        self.scalars = aligned_zeros(blocks, state.SCALARS, LANES)
        self.scalars[:, state.SIGMA], self.scalars[:, state.RECORD] = settings.sigma, np.inf
        self.vectors = aligned_zeros(blocks, state.VECTORS, dim, LANES)
        self.vectors[:, state.MEAN] = self.vectors[:, state.ANCHOR] = _first_means(batch)
        self.vectors[:, state.SCALING] = min(1.0, state.MAX_STD / settings.sigma)
        self.vectors[:, state.AXES] = 1.0
        self.matrices = aligned_zeros(blocks, state.MATRICES, dim, dim, LANES)
        self.matrices[...] = np.eye(dim)[..., None]
        batch.asked[batch.asked > 0] = size

        width = (size + size % 2) * LANES
        self.samples = samples = aligned_zeros(blocks, dim, width)
        scratch = aligned_zeros(dim + 1, dim, LANES), aligned_zeros(dim + 2, width)
        recent = aligned_zeros(blocks, 10 + 30 * dim // size, LANES)
        arrays = self.scalars, self.vectors, self.matrices
        told = batch.fitness, batch.asked, *arrays
        sorting = sorting_network(size), aligned_ints(width)
        self._to_update = *told, samples, self.constants, weights, *sorting, *scratch
        self._to_stop = *told, self.constants, recent, size
        asking = batch.points, batch.asked, batch.streams, batch.box
        self._to_sample = *asking, *arrays, samples, *scratch, size

    def step(self) -> None:
        if generation := self.generation:
            update(*self._to_update, generation)
            if generation % HISTORY_STRIDE == 0:
                self.history.append(self.scalars[:, state.BEST : state.MEDIAN + 1].copy())
                stalled = has_stalled(self.history, self.constants[state.PATIENCE])
                self.scalars[:, state.STALLED] = stalled
            if stop_runs(*self._to_stop, generation):
                for block, run in np.argwhere(self.scalars[:, state.ILL_CONDITIONED]):
                    self._recondition(block, run)
        sample(*self._to_sample, generation % self.decompose_every == 0)
        self.generation += 1

    def _recondition(self, block: int, run: int) -> None:
        """Move C's variances into the scaling or, once in a run, all of C into the frame."""
        scalars, vectors, matrices = (
            array[block, ..., run] for array in (self.scalars, self.vectors, self.matrices)
        )
        variances = matrices[state.COVARIANCE].diagonal()
        if variances.max() >= MAX_VARIANCE_RATIO * variances.min():
            deviations = np.sqrt(variances)
            matrices[state.COVARIANCE] /= np.outer(deviations, deviations)
            vectors[state.SCALING] *= deviations
            vectors[state.PATH_C] /= deviations
            scalars[state.STALE] = 1.0
            return
        # einsum, because the rounding of BLAS may depend on its threads.
        basis, axes, scaling = matrices[state.BASIS], vectors[state.AXES], vectors[state.SCALING]
        root, inverse = (np.einsum("ki,k,kj->ij", basis, d, basis) for d in (axes, 1 / axes))
        matrices[state.FRAME] = scaling[:, None] * root
        vectors[state.MEAN] = np.einsum("ij,j->i", inverse, vectors[state.MEAN] / scaling)
        vectors[state.PATH_C] = np.einsum("ij,j->i", inverse, vectors[state.PATH_C])
        matrices[state.COVARIANCE] = matrices[state.BASIS] = np.eye(len(axes))
        vectors[state.SCALING] = vectors[state.AXES] = scalars[state.REFRAMED] = 1.0


def _first_means(batch: Batch) -> Floats:
    """Each run's best point, in the coordinates of the search, as (blocks, dim, LANES)."""
    rows = batch.fitness.reshape(batch.blocks, 1, -1, LANES).argmin(axis=2, keepdims=True)
    points = batch.points.reshape(batch.blocks, batch.dim, -1, LANES)
    lower, upper = batch.box[..., None]
    return unfold((np.take_along_axis(points, rows, axis=2)[:, :, 0] - lower) / (upper - lower))
