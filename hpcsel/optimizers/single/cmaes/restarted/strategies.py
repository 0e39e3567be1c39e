"""IPOP-CMA-ES and BIPOP-CMA-ES: how a search starts, and with what population."""

import functools
import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import fill_uniform
from hpcsel.kernels.simd import LANES, aligned_zeros, load, padded, store
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.parameters import MAX_POPULATION, Count, RestartParameters
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.cmaes import state as shared
from hpcsel.optimizers.single.cmaes.restarted import state
from hpcsel.optimizers.single.cmaes.restarted.algebra import cholesky
from hpcsel.optimizers.single.cmaes.restarted.generation import advance
from hpcsel.optimizers.single.cmaes.sampling import fold, unfold
from hpcsel.optimizers.single.loops import LoopSearches, Requests

_FEWEST_MEMBERS, _MOST_DOUBLINGS = 4, 9


class RestartedParameters(RestartParameters):
    pop_size: Annotated[Count, Field(ge=_FEWEST_MEMBERS)] | None = None  # of the first search
    sigma: Annotated[float, Field(ge=1e-12, le=1000)] = 0.2  # as a share of each range
    diagonal: bool = False

    def population(self, dim: int, doublings: int = 0) -> int:
        first = self.pop_size or max(6, 4 + int(3 * math.log(dim)))
        return min(first << min(doublings, _MOST_DOUBLINGS), MAX_POPULATION)


class Snapshot(NamedTuple):
    """A search as it stands, in the unit box of the free variables."""

    mean: Floats
    step: float  # the root mean square of the variables' deviations
    covariance: Floats  # in units of `step`
    condition: float  # of the covariance
    pop_size: int
    generations: int


class IPOP(LoopSearches):
    """Each restart doubles the population (Auger and Hansen, 2005)."""

    model, numbers_at_once = RestartedParameters, 2**22

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        runs, width, rows = self.runs, padded(self.dim), 1 if parameters.diagonal else self.dim
        window = shared.recent_generations(self.dim, _FEWEST_MEMBERS)
        self.cma = state.FactoredDistributions(
            np.zeros((runs, state.NUMBERS)),
            np.zeros((runs, shared.CONSTANTS)),
            aligned_zeros(runs, state.VECTORS, width),
            aligned_zeros(runs, rows, width),
            aligned_zeros(runs, rows, width),
            aligned_zeros(runs, shared.SCALARS, LANES),
            aligned_zeros(runs, window, LANES),
            weights=np.zeros((runs, 0)),
            normals=np.zeros((runs, 0, width)),
            ranks=np.zeros(0, dtype=np.int64),
            weighted=np.zeros((0, width)),
        )
        self.cma.numbers[:, state.INCUMBENT] = self.cma.records[:, shared.RECORD] = np.inf
        self._identity = np.ones((1, width)) if rows == 1 else np.eye(rows, width)
        self._identity[:, self.dim :] = 0.0
        self._all_runs = np.arange(runs)
        self._draw = bound(_draw, self.requests.streams, then=(0, self._identity[0]))

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        largest = parameters.population(dim, _MOST_DOUBLINGS)
        return padded(dim) * max(largest, 1 if parameters.diagonal else dim)

    def make_room(self, rows: int) -> None:
        super().make_room(rows)
        cma, width = self.cma, padded(self.dim)
        self.cma = cma._replace(
            weights=with_rows(cma.weights, rows),
            normals=with_rows(cma.normals, rows + 1),
            ranks=np.zeros(rows, dtype=np.int64),
            weighted=aligned_zeros(rows + 1, width),
        )
        self._advance = bound(advance, self._generations(), self.cma, then=(self._all_runs,))
        self.step = functools.partial(self._advance, self._all_runs)

    def _generations(self) -> Requests:
        """Where whole generations are sampled to."""
        return self.requests

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        for run, count in zip(runs.tolist(), restarts.tolist(), strict=True):
            self.start_search(run, start, self.parameters.population(self.dim, count))

    def start_search(self, run: int, start: Start, pop_size: int) -> None:
        """Replace a run's search, between a `tell` and an `ask`. `start` is in the unit box."""
        if not _FEWEST_MEMBERS <= pop_size <= MAX_POPULATION:
            raise InputError(f"pop_size must be from {_FEWEST_MEMBERS} to {MAX_POPULATION:,}")
        if pop_size > self.requests.points.shape[1]:
            self.make_room(padded(pop_size))
        cma, dim, diagonal = self.cma, self.dim, self.parameters.diagonal
        numbers, vectors, records = cma.numbers[run], cma.vectors[run], cma.records[run]
        incumbent = min(numbers[state.INCUMBENT], records[shared.RECORD, 0])
        numbers[:] = vectors[:] = records[:] = 0.0
        numbers[state.LEAST_MEDIAN] = records[shared.RECORD] = np.inf
        numbers[state.SIGMA], numbers[state.SIZE] = start.step or self.parameters.sigma, pop_size
        numbers[state.WINDOW] = shared.recent_generations(dim, pop_size)
        constants, weights = shared.constants_and_weights(dim, pop_size, diagonal=diagonal)
        cma.constants[run], cma.weights[run, :pop_size] = constants, weights
        cma.factor[run] = cma.learnt[run] = self._identity
        if start.covariance is not None:
            self._take_covariance(cma.factor[run], start.covariance)

        x, (points, values) = start.x, start.best_known(MAX_POPULATION)
        if len(values):
            points, values = points[values < np.inf], values[values < np.inf]
        if len(values):
            x, incumbent = points[0] if x is None else x, min(incumbent, values[0])
        numbers[state.INCUMBENT] = incumbent
        vectors[state.MEAN, :dim] = 0.1 + 0.8 * self.uniform(run, dim) if x is None else unfold(x)
        if x is not None and not (len(values) and (points == x).all(axis=1).any()):
            vectors[state.PROPOSAL, :dim], numbers[state.REACH] = x, 1.0
        self._first_generation(run, points, values)

    def _take_covariance(self, factor: Floats, covariance: Floats) -> None:
        variances = covariance.diagonal()
        if not (np.isfinite(covariance).all() and (variances > 0).all()):
            raise InputError("a start's covariance must be finite, with variances above 0")
        if len(factor) > 1:
            factor[:, : self.dim] = np.triu(covariance + np.diag(1e-14 * variances))
            if _cholesky(factor):
                return
        factor[:] = self._identity  # correlations that no distribution has are dropped
        factor[:, : self.dim] *= np.sqrt(variances)

    def _first_generation(self, run: int, points: Floats, values: Floats) -> None:
        """Sample it. `points` have been evaluated before the search."""
        self._generations().asked[run] = 1
        self._advance(self._all_runs[run : run + 1])

    def uniform(self, run: int, count: int) -> Floats:
        self._draw(run, numbers := np.empty(count))
        return numbers

    def snapshot(self, run: int = 0) -> Snapshot:
        numbers, factor = self.cma.numbers[run], self.cma.factor[run, :, : self.dim]
        if len(factor) == 1:
            axes, covariance = abs(factor[0]), np.diag(factor[0] ** 2)
        else:  # einsum, because the rounding of BLAS may depend on its threads
            axes = np.linalg.svd(factor, compute_uv=False)
            covariance = np.einsum("ki,kj->ij", factor, factor)
        variance = covariance.trace() / self.dim
        _fold_in_place(mean := self.cma.vectors[run, state.MEAN].copy())
        return Snapshot(
            mean=mean[: self.dim],
            step=float(numbers[state.SIGMA] * math.sqrt(variance)),
            covariance=covariance / variance,
            condition=float(axes.max() / max(axes.min(), 1e-100 * axes.max())) ** 2,
            pop_size=int(numbers[state.SIZE]),
            generations=int(numbers[state.GENERATION]),
        )


class BIPOP(IPOP):
    """Searches with small populations and steps spend as much as IPOP's (Hansen, 2009)."""

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self._doublings, self._spent_large = [0] * self.runs, [0] * self.runs
        self._large_since: dict[int, int] = {}  # what was left when a large search began

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        for run, count in zip(runs.tolist(), restarts.tolist(), strict=True):
            if count:
                self._restart(run, start)
            else:  # which counts as a small search
                self.start_search(run, start, self.parameters.population(self.dim))

    def _restart(self, run: int, start: Start) -> None:
        left, given = int(self.left[run]), self.parameters
        self._spent_large[run] += self._large_since.pop(run, left) - left
        spent_large = self._spent_large[run]
        if self.budget - left - spent_large >= spent_large:
            self._doublings[run] += 1
            self._large_since[run] = left
            self.start_search(run, start, given.population(self.dim, self._doublings[run]))
            return
        first, large = given.population(self.dim), given.population(self.dim, self._doublings[run])
        u, v = self.uniform(run, 2).tolist()
        size = int(first * (large / first) ** (u * u))
        self.start_search(run, start._replace(step=given.sigma * 0.01**v), size)
        constants = self.cma.constants[run]
        longest = min(constants[shared.MAX_GENERATIONS], 0.5 * spent_large / size)
        constants[shared.MAX_GENERATIONS] = longest


def with_rows(array: Any, rows: int) -> Floats:
    """A copy with more rows per run."""
    larger = aligned_zeros(len(array), rows, *array.shape[2:])
    larger[:, : array.shape[1]] = array
    return larger


@kernel(allocates=False)
def _draw(streams: Seeds, run: int, numbers: Floats) -> None:
    fill_uniform(streams, run, numbers)


@kernel(allocates=False)
def _cholesky(matrix: Floats) -> bool:
    return cholesky(matrix)


@kernel(allocates=False)
def _fold_in_place(x: Floats) -> None:
    for at in range(0, len(x), LANES):
        store(x, at, fold(load(x, at)))
