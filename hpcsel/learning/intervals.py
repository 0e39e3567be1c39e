"""95 % intervals by a seeded bootstrap over groups of rows, such as the problems of a function."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.splits import label_codes

RESAMPLES = 1000
_AT_ONCE = 100  # resamples in memory


class Interval(NamedTuple):
    """Each has the shape of one row of the input. The ends are NaN if there is one group only."""

    value: Floats
    low: Floats
    high: Floats


def bootstrap_mean(
    values: ArrayLike, groups: ArrayLike, seed: int, partners: ArrayLike | None = None
) -> Interval:
    """The mean over the rows (axis 0) of `values`. `groups` has one label per row."""
    return bootstrap_ratio(values, np.ones(np.shape(groups)), groups, seed, partners)


def bootstrap_ratio(
    numerators: ArrayLike,
    denominators: ArrayLike,
    groups: ArrayLike,
    seed: int,
    partners: ArrayLike | None = None,
) -> Interval:
    """The sum over rows of `numerators` divided by that of `denominators`; NaN where that is 0.

    `denominators` has the same shape, or one number per row. A row that also belongs to a second
    group, its partner, counts once for each pair of draws of the two: Owen's pigeonhole bootstrap.
    """
    above, below = np.asarray(numerators, np.float64), np.asarray(denominators, np.float64)
    shape = above.shape[1:]
    labels = np.concatenate([groups, groups if partners is None else partners])
    codes = np.sort(label_codes(labels).reshape(2, -1), axis=0)
    count = int(codes.max()) + 1
    cells, cell_of_row = np.unique(codes[0] * count + codes[1], return_inverse=True)
    first, second = np.divmod(cells, count)
    above, below = _sums(above, cell_of_row), _sums(below, cell_of_row)

    value = _ratios(above.sum(axis=0), below.sum(axis=0))
    ends = np.full((2, len(value)), np.nan)
    if len(cells) > 1:
        rng = np.random.default_rng(seed)
        batches = []
        for _ in range(RESAMPLES // _AT_ONCE):
            draws = rng.multinomial(count, np.full(count, 1 / count), size=_AT_ONCE)
            weights = draws[:, first] * np.where(first == second, 1.0, draws[:, second])
            batches.append(_ratios(weights @ above, weights @ below))
        resampled = np.concatenate(batches)
        defined = ~np.isnan(resampled).all(axis=0) & ~np.isnan(value)
        if defined.any():
            ends[:, defined] = np.nanquantile(resampled[:, defined], [0.025, 0.975], axis=0)
    low, high = np.minimum(ends[0], value), np.maximum(ends[1], value)  # rounding, or few groups
    return Interval(value.reshape(shape), low.reshape(shape), high.reshape(shape))


def _sums(terms: Floats, cells: Ints) -> Floats:
    """(cells, columns): the sums over each cell's rows."""
    columns = terms.reshape(len(terms), -1).T
    return np.array([np.bincount(cells, column) for column in columns], np.float64).T


def _ratios(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
