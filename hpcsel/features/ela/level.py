"""ela_level: how well LDA and QDA separate the best rows (Mersmann and others, 2011).

Class 0 is that of the first row. Folds and estimators are those of scikit-learn 1.2.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.features.ela.algebra import add_products, cholesky, lane_sum, tiled
from hpcsel.features.ela.sample import ElaSample, Value
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    fma,
    load,
    padded,
    splat,
    store,
    where,
)

PERCENTS = (10, 25, 50)
NAMES = tuple(f"{name}_{p}" for p in PERCENTS for name in ("mmce_lda", "mmce_qda", "lda_qda"))
FOLDS = 10
_POOLED = 2  # after the two classes
# Shares of a variable's variance, below which it counts as determined by the others.
_CLASS_FLOOR, _POOLED_FLOOR = 1e-13, 1e-8


class _Cells(NamedTuple):
    """The rows by class and then fold. Each cell fills whole vectors, with zeros at its end."""

    starts: Ints
    sizes: Ints
    centres: Floats  # of each class
    rows: Floats  # each variable less its class's centre, and then ones
    moments: Floats  # the products of `rows` in each cell


class _Model(NamedTuple):
    """What nine folds teach."""

    means: Floats  # of each class, from its centre
    factors: Floats  # of the covariance of each class, and of the pooled one
    floors: Floats
    whitened: Floats  # scratch


@kernel(allocates=False)
def _deal(scores: Floats, members: Ints, cells: _Cells) -> None:
    """Fill the cells from the rows `members`, which hold class 0 and then class 1."""
    dim, first = cells.centres.shape[1], 0
    for cell in range(2 * FOLDS):
        allow_interrupt(cell, cells.rows.size)
        start, size = cells.starts[cell], cells.sizes[cell]
        for axis in range(dim):
            centre = cells.centres[cell // FOLDS, axis]
            for i in range(size):
                row = np.uint64(members[np.uint64(first + i)])
                cells.rows[axis, np.uint64(start + i)] = scores[axis, row] - centre
        for i in range(size):
            cells.rows[dim, start + i] = 1.0
        add_products(cells.rows, start, cells.starts[cell + 1], cells.moments[cell])
        first += size


@helper(inline=False)
def _distances(cells: _Cells, at: int, own: int, model: _Model, to: int, metric: int) -> Lanes:
    """Squared Mahalanobis distances from a vector of rows of class `own` to the class `to`."""
    total = splat(0.0)
    for i in range(cells.centres.shape[1]):
        mean = cells.centres[to, i] - cells.centres[own, i] + model.means[to, i]
        rest = load(cells.rows, (i, at)) - mean
        for j in range(i):
            rest = fma(load(model.whitened, (j, 0)), -model.factors[metric, i, j], rest)
        rest *= model.factors[metric, i, i]
        store(model.whitened, (i, 0), rest)
        total = fma(rest, rest, total)
    return total


@helper(inline=False)
def _train(cells: _Cells, totals: Floats, fold: int, model: _Model) -> tuple[float, float]:
    """Fit without `fold`. Returns twice the log odds of class 1 at equal distances, for LDA and
    for QDA; the latter is NaN if a class's covariance is singular."""
    dim = cells.centres.shape[1]
    both = totals[0, dim, dim] + totals[1, dim, dim] - cells.sizes[fold] - cells.sizes[FOLDS + fold]
    priors = volumes = 0.0
    for c in range(2):
        cell, sign = c * FOLDS + fold, 2 * c - 1
        count = totals[c, dim, dim] - cells.sizes[cell]
        for i in range(dim):
            model.means[c, i] = (totals[c, dim, i] - cells.moments[cell, dim, i]) / count
            model.floors[i] = _CLASS_FLOOR * totals[c, i, i] / count
            for j in range(i + 1):
                scatter = totals[c, i, j] - cells.moments[cell, i, j]
                scatter -= count * model.means[c, i] * model.means[c, j]
                model.factors[c, i, j] = scatter / (count - 1)
                earlier = model.factors[_POOLED, i, j] if c else 0.0
                model.factors[_POOLED, i, j] = earlier + scatter / (both - 2)
        if cholesky(model.factors[c], dim, model.floors) < dim or count <= dim:
            volumes = math.nan
        priors += 2 * sign * math.log(count)
        for i in range(dim):
            volumes += 2 * sign * math.log(model.factors[c, i, i])
    for i in range(dim):
        model.floors[i] = _POOLED_FLOOR * model.factors[_POOLED, i, i] + 1e-24
    cholesky(model.factors[_POOLED], dim, model.floors)
    return priors, priors + volumes


@kernel(allocates=False)
def _cross_validate(cells: _Cells, totals: Floats, model: _Model, errors: Floats) -> None:
    """Add the mean error rates of LDA and QDA to `errors`."""
    dim = cells.centres.shape[1]
    for fold in range(FOLDS):
        odds = _train(cells, totals, fold, model)
        for quadratic in range(2):
            wrong = splat(0.0)
            for own in range(2):
                cell = own * FOLDS + fold
                for at in range(cells.starts[cell], cells.starts[cell + 1], LANES):
                    allow_interrupt(at // LANES, 4 * dim * (dim + 8))
                    lead = splat(odds[quadratic])
                    for to in range(2):
                        metric = to if quadratic else _POOLED
                        lead += (1 - 2 * to) * _distances(cells, at, own, model, to, metric)
                    wrong += where(lead * (2 * own - 1) > 0, 0.0, load(cells.rows, (dim, at)))
            rate = lane_sum(wrong) / (cells.sizes[fold] + cells.sizes[FOLDS + fold])
            errors[quadratic] += math.nan if math.isnan(odds[quadratic]) else rate
    errors[0] /= FOLDS
    errors[1] /= FOLDS


def _error_rates(sample: ElaSample, labels: Bools) -> Floats:
    scores, dim = sample.standardized.scores, sample.dim
    classes = np.flatnonzero(labels == labels[0]), np.flatnonzero(labels != labels[0])
    # The labels of class 0 and then of class 1 are dealt round the folds.
    dealt = (np.array([[classes[0].size], [sample.n]]) + (FOLDS - 1 - np.arange(FOLDS))) // FOLDS
    dealt[1] -= dealt[0]
    sizes = dealt.ravel()
    starts = np.concatenate([[0], (-(-sizes // LANES) * LANES).cumsum()])
    # Sums are taken about a member of each class, so that a narrow class keeps its precision.
    centres = scores.T[[members[0] for members in classes], :dim].copy()
    height = tiled(dim + 1)
    moments = np.zeros((2 * FOLDS, height, height))
    cells = _Cells(starts, sizes, centres, aligned_zeros(height, starts[-1]), moments)
    _deal(scores, np.concatenate(classes), cells)
    factors = np.zeros((3, tiled(dim), padded(dim)))
    model = _Model(np.empty((2, dim)), factors, np.empty(dim), np.empty((dim, LANES)))
    errors = np.zeros(2)
    _cross_validate(cells, moments.reshape(2, FOLDS, height, height).sum(axis=1), model, errors)
    return errors


def _at_percent(sample: ElaSample, percent: int) -> list[Value]:
    labels = sample.y < sample.quantile(percent / 100)
    if np.count_nonzero(labels) < FOLDS:
        return [f"fewer than {FOLDS} rows lie below the {percent} % quantile of y"] * 3
    linear, quadratic = _error_rates(sample, labels)
    if math.isnan(quadratic):
        return [linear, *[f"a class at the {percent} % quantile has a singular covariance"] * 2]
    return [linear, quadratic, linear / quadratic if quadratic else "QDA makes no error"]


def compute(sample: ElaSample) -> list[Value] | str:
    return [value for percent in PERCENTS for value in _at_percent(sample, percent)]
