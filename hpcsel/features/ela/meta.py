"""ela_meta: how well linear and quadratic models fit (Mersmann and others, 2011).

Each model holds all the divisors of its terms, so shifting or scaling a variable changes none of
the fits. They are made on standard scores, where the columns are close to orthogonal.
"""

from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.algebra import in_whole_vectors, regress
from hpcsel.features.ela.design import gram_matrix, one_blas_thread, triangular_factor
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.simd import aligned_zeros, padded

NAMES = (
    "lin_simple.adj_r2",
    "lin_simple.intercept",
    "lin_simple.coef.min",
    "lin_simple.coef.max",
    "lin_simple.coef.max_by_min",
    "lin_w_interact.adj_r2",
    "quad_simple.adj_r2",
    "quad_simple.cond",
    "quad_w_interact.adj_r2",
)
_LINEAR, _INTERACTIONS, _QUADRATIC, _FULL = range(4)
_WELL_POSED = 1e-4  # the share of a column that the earlier ones must leave, or QR takes over
_SINGULAR = 1e-12  # of the largest singular value


def _widths(dim: int) -> tuple[int, ...]:
    """The number of columns of each model, without the intercept."""
    return dim, dim * (dim + 1) // 2, 2 * dim, dim * (2 * dim + 1)


def widest_fit(dim: int, n: int) -> int:
    """The columns of the largest model that `n` rows determine."""
    return max((width for width in _widths(dim) if n > width + 1), default=0)


@lru_cache(maxsize=4)
def _terms(dim: int, width: int) -> tuple[Ints, list[Ints]]:
    """The terms of the models up to `width` columns, with y last; each model's places in them.

    The base rows are 1, the variables, their squares, and y.
    """
    ones = [(0, row) for row in range(2 * dim + 1)]
    models = [ones[: dim + 1], ones[: dim + 1], ones, ones]
    for model, rows in ((_INTERACTIONS, dim), (_FULL, 2 * dim)):
        if _widths(dim)[model] <= width:
            models[model] = models[model] + list(combinations(range(1, rows + 1), 2))
    target = (0, 2 * dim + 1)
    terms = [*sorted({term for model in models for term in model}), target]
    place = {term: i for i, term in enumerate(terms)}
    return np.array(terms), [np.array([place[t] for t in [*model, target]]) for model in models]


class _Regression(NamedTuple):
    adjusted_r2: Value
    slopes: Floats | str  # for the standard scores of the variables that vary


class _Models:
    """The four fits, on the variables that vary."""

    def __init__(self, sample: ElaSample) -> None:
        self.sample = sample
        scores, _, deviations = sample.standardized
        self.varying = np.flatnonzero(deviations[:-1])
        dim, n = self.varying.size, sample.n
        self.base = aligned_zeros(2 * dim + 2, padded(n))
        base = self.base[:, :n]
        base[0], base[1 : dim + 1], base[-1] = 1.0, scores[self.varying], scores[-1]
        base[dim + 1 : -1] = np.square(base[1 : dim + 1]) - 1
        wanted = zip(_widths(dim), _widths(sample.dim), strict=True)
        width = max((ours for ours, counted in wanted if n > counted + 1), default=0)
        self.terms, self.places = _terms(dim, width)
        self.gram = gram_matrix(self.base, self.terms)

    @cached_property
    def _factor(self) -> Floats:
        return triangular_factor(self.base, self.terms)

    def _solve_carefully(self, places: Ints) -> tuple[int, float, Floats]:
        with one_blas_thread():
            design, target = self._factor[:, places[:-1]], self._factor[:, -1]
            solution, _, rank, _ = np.linalg.lstsq(design, target, rcond=_SINGULAR)
            return int(rank), np.square(design @ solution - target).sum(), solution.astype(float)

    def fit(self, model: int) -> _Regression:
        """Fit the full model last: it overwrites the Gram matrix, to save a copy."""
        n, width, places = self.sample.n, _widths(self.sample.dim)[model], self.places[model]
        if n <= width + 1:
            reason = f"a model with {width + 1:,} coefficients needs more rows than that"
            return _Regression(reason, reason)
        gram = self.gram
        if model != _FULL:
            filled = in_whole_vectors(places)
            gram = gram.take(filled, axis=0).take(filled, axis=1)
        solution = np.empty(places.size - 1)
        floors = _WELL_POSED * np.maximum(gram.diagonal(), 1e-6 * n)
        rank, residual = regress(gram, floors, solution)
        if rank < solution.size:
            rank, residual, solution = self._solve_carefully(places)
        return _Regression(
            CONSTANT_Y if self.sample.constant else 1 - residual / (n - width - 1),
            solution[1:] if rank == solution.size else "the model's columns are linearly dependent",
        )

    def coefficients(self, slopes: Floats, power: int) -> Floats:
        """In the sample's own units. A constant variable gets zero."""
        deviations = self.sample.standardized.deviations
        coefficients = np.zeros(self.sample.dim)
        coefficients[self.varying] = slopes * deviations[-1]
        for _ in range(power):
            coefficients[self.varying] /= deviations[self.varying]
        return coefficients


def _spread(coefficients: Floats) -> Value:
    sizes = np.abs(coefficients)
    return sizes.max() / sizes.min() if sizes.min() else "the smallest coefficient is zero"


def compute(sample: ElaSample) -> list[Value] | str:
    models = _Models(sample)
    linear, interactions, quadratic, full = (models.fit(model) for model in range(4))
    plane: list[Value]
    if isinstance(linear.slopes, str):
        plane = [linear.slopes] * 4
    else:
        coefficients, means = models.coefficients(linear.slopes, 1), sample.standardized.means
        intercept, sizes = means[-1] - (coefficients * means[:-1]).sum(), np.abs(coefficients)
        plane = [intercept, sizes.min(), sizes.max(), _spread(coefficients)]
    if isinstance(quadratic.slopes, str):
        condition: Value = quadratic.slopes
    else:
        condition = _spread(models.coefficients(quadratic.slopes[models.varying.size :], 2))
    fits = interactions.adjusted_r2, quadratic.adjusted_r2
    return [linear.adjusted_r2, *plane, *fits, condition, full.adjusted_r2]
