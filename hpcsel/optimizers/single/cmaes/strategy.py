"""CMA-ES's parameters, its start, and the order of its steps."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, aligned_zeros, load, splat, store
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import aligned_ints
from hpcsel.optimizers.operators.sorting import sorting_network
from hpcsel.optimizers.parameters import Count, PopulationParameters
from hpcsel.optimizers.searches import Batch
from hpcsel.optimizers.single.cmaes import state
from hpcsel.optimizers.single.cmaes.sampling import sample, unfold
from hpcsel.optimizers.single.cmaes.stopping import (
    HISTORY_STRIDE,
    MAX_VARIANCE_RATIO,
    SHORTEST_HISTORY,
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
    cma: Any = None  # the `Distributions`, once the first population has been evaluated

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
        constants, weights = state.constants_and_weights(
            dim, size, sigma, *self._value_tolerances(), given.tolx
        )
        learning_rate = constants[state.C_1] + constants[state.C_MU]
        self.cma = cma = state.Distributions(
            aligned_zeros(blocks, state.SCALARS, LANES),
            aligned_zeros(blocks, state.VECTORS, dim, LANES),
            aligned_zeros(blocks, state.MATRICES, dim, dim, LANES),
            aligned_zeros(blocks, dim, width),
            aligned_zeros(blocks, state.recent_generations(dim, size), LANES),
            history=aligned_zeros(SHORTEST_HISTORY, blocks, 2, LANES),
            course=np.zeros(2, dtype=np.int64),
            held=aligned_ints(blocks, LANES),
            constants=constants,
            weights=weights,
            network=sorting_network(size),
            order=aligned_ints(width),
            square=aligned_zeros(dim + 1, dim, LANES),
            work=aligned_zeros(dim + 2, width),
            decompose_every=math.ceil(1 / (10 * dim * learning_rate)),
        )
        cma.scalars[:, state.SIGMA], cma.scalars[:, state.RECORD] = sigma, np.inf
        cma.vectors[:, state.MEAN] = cma.vectors[:, state.ANCHOR] = _first_means(self.trials)
        cma.vectors[:, state.SCALING] = min(1.0, state.MAX_STD / sigma)
        cma.vectors[:, state.AXES] = 1.0
        cma.matrices[...] = np.eye(dim)[..., None]
        if self.first.covariance is not None:  # which the first generation decomposes
            cma.matrices[:, state.COVARIANCE] = self.first.covariance[..., None]
        self._history: list[Floats] = []
        return bound(_step, self.trials, cma)

    def _value_tolerances(self) -> tuple[float, float]:
        """In unknown units, only equal values count as settled, unless the user says otherwise."""
        tolfun = self.parameters.tolfun
        if self.problem.standard_units:
            return tolfun, _TOL_FUN_HISTORY
        return 0.0 if tolfun == _TOL_FUN else tolfun, math.ulp(0.0)

    def ask(self) -> Batch | None:
        while self.cma and (task := self.cma.course[state.WAITS_FOR]):
            scalars = self.cma.scalars
            if task == state.STAGNATION_TEST:
                self._history = self._history or [*self.cma.history]
                self._history.append(scalars[:, state.BEST : state.MEDIAN + 1].copy())
                patience = self.cma.constants[state.PATIENCE]
                scalars[:, state.STALLED] = has_stalled(self._history, patience)
            else:
                for block, run in np.argwhere(scalars[:, state.ILL_CONDITIONED]):
                    self._recondition(block, run)
            self.trials.asked[...] = self.cma.held
            self.step()
        return super().ask()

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


@helper
def _wait_for(task: int, asked: Ints, cma: state.Distributions) -> None:
    """Hold the requests back, which ends the compiled rounds."""
    cma.course[state.WAITS_FOR] = task
    for block in range(len(asked)):
        store(cma.held, (block, 0), load(asked, (block, 0)))
        store(asked, (block, 0), splat(0))


@kernel(allocates=False)
def _step(trials: Trials, cma: state.Distributions) -> None:
    """Learn, stop runs and sample. After it has waited for Python, it goes on from there."""
    generation, waited_for = cma.course[state.GENERATION], cma.course[state.WAITS_FOR]
    if generation and waited_for == state.NOTHING:
        update(trials.fitness, trials.asked, cma, generation)
        if generation % HISTORY_STRIDE == 0:
            entry = generation // HISTORY_STRIDE - 1
            if entry >= SHORTEST_HISTORY:
                return _wait_for(np.int64(state.STAGNATION_TEST), trials.asked, cma)
            for block in range(len(cma.scalars)):
                store(cma.history, (entry, block, 0, 0), load(cma.scalars, (block, state.BEST, 0)))
                store(
                    cma.history, (entry, block, 1, 0), load(cma.scalars, (block, state.MEDIAN, 0))
                )
    is_due = generation > 0 and waited_for != state.RECONDITIONING
    if is_due and stop_runs(trials.fitness, trials.asked, cma, generation):
        return _wait_for(np.int64(state.RECONDITIONING), trials.asked, cma)
    sample(trials, cma, generation % cma.decompose_every == 0)
    cma.course[state.GENERATION], cma.course[state.WAITS_FOR] = generation + 1, state.NOTHING


def _first_means(trials: Trials) -> Floats:
    """Each run's best point, in the coordinates of the search, as (blocks, dim, LANES)."""
    blocks, dim, _ = trials.points.shape
    rows = trials.fitness.reshape(blocks, 1, -1, LANES).argmin(axis=2, keepdims=True)
    points = trials.points.reshape(blocks, dim, -1, LANES)
    lower, upper = trials.box[..., None]
    return unfold((np.take_along_axis(points, rows, axis=2)[:, :, 0] - lower) / (upper - lower))
