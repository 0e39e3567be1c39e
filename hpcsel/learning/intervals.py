"""95 % intervals by a seeded bootstrap over groups of rows, such as the problems of a function."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.types import Floats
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
    """The mean over the rows (axis 0) of `values`. `groups` has one label a row."""
    return bootstrap_ratio(values, 1.0, groups, seed, partners)


def bootstrap_ratio(
    numerators: ArrayLike,
    denominators: ArrayLike,
    groups: ArrayLike,
    seed: int,
    partners: ArrayLike | None = None,
) -> Interval:
    """The sum over rows of `numerators` divided by that of `denominators`; NaN where that is 0.

    A row that also belongs to a second group, its partner, counts once for each pair of
    draws of the two: Owen's pigeonhole bootstrap.
    """
    terms = np.stack(np.broadcast_arrays(numerators, denominators), axis=1).astype(np.float64)
    shape = terms.shape[2:]
    labels = np.concatenate([groups, groups if partners is None else partners])
    codes = np.sort(label_codes(labels).reshape(2, -1), axis=0)
    count = int(codes.max()) + 1
    cells, cell_of_row = np.unique(codes[0] * count + codes[1], return_inverse=True)
    first, second = np.divmod(cells, count)
    columns = terms.reshape(len(terms), -1).T
    sums = np.array([np.bincount(cell_of_row, column) for column in columns], np.float64).T

    value = _ratios(sums.sum(axis=0, keepdims=True))[0]
    ends = np.full((2, len(value)), np.nan)
    if len(cells) > 1:
        rng = np.random.default_rng(seed)
        batches = []
        for _ in range(RESAMPLES // _AT_ONCE):
            draws = rng.multinomial(count, np.full(count, 1 / count), size=_AT_ONCE)
            weights = draws[:, first] * np.where(first == second, 1.0, draws[:, second])
            batches.append(_ratios(weights @ sums))
        resampled = np.concatenate(batches)
        defined = ~np.isnan(resampled).all(axis=0) & ~np.isnan(value)
        if defined.any():
            ends[:, defined] = np.nanquantile(resampled[:, defined], [0.025, 0.975], axis=0)
    low, high = np.minimum(ends[0], value), np.maximum(ends[1], value)  # rounding, or few groups
    return Interval(value.reshape(shape), low.reshape(shape), high.reshape(shape))


def _ratios(sums: Floats) -> Floats:
    above, below = np.split(sums, 2, axis=1)
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
