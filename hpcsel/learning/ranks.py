"""From the results of runs to the ranks of the algorithms."""

import numpy as np

from hpcsel.core.types import Bools, Floats


def complete_runs(values: Floats) -> Bools:
    """(problems, runs): whether every algorithm has that run."""
    return np.logical_not(np.isnan(values).any(axis=1))


def mean_ranks(values: Floats) -> Floats:
    """Rank the algorithms (axis 1) in each complete run, and average; NaN if there is none.

    Equal values share their average rank. Half-ranks are summed as integers and divided once,
    so equal means are equal to the last bit.
    """
    complete = complete_runs(values)
    halves = np.empty(values.shape[:2], np.int64)
    for index in range(values.shape[1]):
        own = np.where(complete, values[:, index], np.nan)[:, None]
        halves[:, index] = (values < own).sum(axis=(1, 2)) + (values <= own).sum(axis=(1, 2))
    runs = complete.sum(axis=1, keepdims=True)
    return np.divide(halves + runs, 2 * runs, out=np.full(halves.shape, np.nan), where=runs > 0)


def first_places(ranks: Floats) -> Floats:
    """1 for the best algorithm of each row, shared if several tie, and 0 for the others."""
    best = ranks == ranks.min(axis=-1, keepdims=True)
    return best / best.sum(axis=-1, keepdims=True)
