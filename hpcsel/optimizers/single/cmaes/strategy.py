"""CMA-ES's parameters, its start, and the order of its steps."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hpcsel.core.types import Floats
from hpcsel.kernels.simd import LANES, aligned_zeros
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_ints
from hpcsel.optimizers.operators.sorting import sorting_network
from hpcsel.optimizers.parameters import Count, PopulationParameters
from hpcsel.optimizers.single.cmaes import state
from hpcsel.optimizers.single.cmaes.sampling import sample, unfold
from hpcsel.optimizers.single.cmaes.stopping import (
    HISTORY_STRIDE,
    MAX_VARIANCE_RATIO,
    has_stalled,
    stop_runs,
)
from hpcsel.optimizers.single.cmaes.update import update
from hpcsel.optimizers.single.lockstep import LockStepSearches, Trials

_START_POINTS = 20  # the best of which is the first mean
_TOL_FUN, _TOL_FUN_HISTORY = 1e-11, 1e-12


class CMAESParameters(PopulationParameters):
    always_keyed = "pop_size sigma tolfun tolx"
    pop_size: Annotated[Count, Field(ge=6)] = 20  # below 6, pycma mirrors its samples
    sigma: Annotated[float, Field(ge=1e-15, le=1000)] = 0.1  # as a share of each range
    tolfun: Annotated[float, Field(ge=0)] = _TOL_FUN
    tolx: Annotated[float, Field(ge=0)] = 1e-11


class CMAES(LockStepSearches):
    model, pymoo_name, revision_in_own_units = CMAESParameters, "CMAES", 1

    @staticmethod
    def rows(parameters: Any) -> int:
        return max(parameters.pop_size, _START_POINTS)

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return dim * max(cls.rows(parameters), state.MATRICES * dim)

    def first_population(self) -> tuple[int, str]:
        return (_START_POINTS, "lhs") if self.first.x is None else (1, "random")

    def make_step(self) -> Callable[[], object]:
        given, blocks, dim, size = self.parameters, self.blocks, self.dim, self.parameters.pop_size
        sigma, width = self.first.step or given.sigma, (size + size % 2) * LANES
        self.cma = cma = state.Distributions(
            aligned_zeros(blocks, state.SCALARS, LANES),
            aligned_zeros(blocks, state.VECTORS, dim, LANES),
            aligned_zeros(blocks, state.MATRICES, dim, dim, LANES),
            aligned_zeros(blocks, dim, width),
            aligned_zeros(blocks, state.recent_generations(dim, size), LANES),
            *state.constants_and_weights(dim, size, sigma, *self._value_tolerances(), given.tolx),
            network=sorting_network(size),
            order=aligned_ints(width),
            square=aligned_zeros(dim + 1, dim, LANES),
            work=aligned_zeros(dim + 2, width),
        )
        cma.scalars[:, state.SIGMA], cma.scalars[:, state.RECORD] = sigma, np.inf
        cma.vectors[:, state.MEAN] = cma.vectors[:, state.ANCHOR] = _first_means(self.trials)
        cma.vectors[:, state.SCALING] = min(1.0, state.MAX_STD / sigma)
        cma.vectors[:, state.AXES] = 1.0
        cma.matrices[...] = np.eye(dim)[..., None]
        if self.first.covariance is not None:  # which the first generation decomposes
            cma.matrices[:, state.COVARIANCE] = self.first.covariance[..., None]
        learning_rate = cma.constants[state.C_1] + cma.constants[state.C_MU]
        self._generation, self._decompose_every = 0, math.ceil(1 / (10 * dim * learning_rate))
        self._history: list[Floats] = []
        told = self.trials.fitness, self.trials.asked, cma
        self._update, self._stop = (bound(part, *told, then=(1,)) for part in (update, stop_runs))
        self._sample = bound(sample, self.trials, cma, then=(True,))
        return self._advance

    def _value_tolerances(self) -> tuple[float, float]:
        """In unknown units, only equal values count as settled, unless the user says otherwise."""
        tolfun = self.parameters.tolfun
        if self.problem.standard_units:
            return tolfun, _TOL_FUN_HISTORY
        return 0.0 if tolfun == _TOL_FUN else tolfun, math.ulp(0.0)

    def _advance(self) -> None:
        scalars = self.cma.scalars
        if generation := self._generation:
            self._update(generation)
            if generation % HISTORY_STRIDE == 0:
                self._history.append(scalars[:, state.BEST : state.MEDIAN + 1].copy())
                patience = self.cma.constants[state.PATIENCE]
                scalars[:, state.STALLED] = has_stalled(self._history, patience)
            if self._stop(generation):
                for block, run in np.argwhere(scalars[:, state.ILL_CONDITIONED]):
                    self._recondition(block, run)
        self._sample(generation % self._decompose_every == 0)
        self._generation += 1

    def _recondition(self, block: int, run: int) -> None:
        """Move C's variances into the scaling or, once in a run, all of C into the frame."""
        scalars, vectors, matrices = (array[block, ..., run] for array in self.cma[:3])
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


def _first_means(trials: Trials) -> Floats:
    """Each run's best point, in the coordinates of the search, as (blocks, dim, LANES)."""
    blocks, dim, _ = trials.points.shape
    rows = trials.fitness.reshape(blocks, 1, -1, LANES).argmin(axis=2, keepdims=True)
    points = trials.points.reshape(blocks, dim, -1, LANES)
    lower, upper = trials.box[..., None]
    return unfold((np.take_along_axis(points, rows, axis=2)[:, :, 0] - lower) / (upper - lower))
