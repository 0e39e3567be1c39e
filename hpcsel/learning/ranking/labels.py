"""What the models learn and are judged by: each problem's mean ranks, and the cost of a choice."""

from typing import NamedTuple

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.learning.dataset import RankingData
from hpcsel.learning.ranking.metrics import complete_runs, mean_ranks


class Labels(NamedTuple):
    """Both arrays are (problems, algorithms), lower is better, and NaN where not `ranked`."""

    algorithms: list[str]  # those that have results
    ranks: Floats
    costs: Floats  # what the gap between the single best and the virtual best is measured in
    ranked: Bools
    notes: list[str]  # what was left out or stood in for


def make_labels(data: RankingData, precision_floor: float) -> Labels:
    """A study's cost is the mean rank, since its problems share no scale; a table's is its own."""
    has_results = ~np.isnan(data.values).all(axis=(0, 2))
    values = data.values[:, has_results].astype(np.float64, copy=False)
    if precision_floor > 0:
        floors = np.where(data.has_optimum, precision_floor, -np.inf)
        np.maximum(values, floors[:, None, None], out=values)
    complete = complete_runs(values)
    ranked = complete.sum(axis=1) > 0
    if not (has_results.any() and ranked.any()):
        raise InputError("there is nothing to rank: no problem has a run of every algorithm")

    names = np.array(data.algorithms, dtype=object)
    notes = []
    if not has_results.all():
        notes.append(f"Left out for having no results: {', '.join(names[~has_results])}.")
    if not ranked.all():
        notes.append(f"Problems left out for lacking an algorithm's results: {(~ranked).sum():,}.")
    if partial := (~complete & ~np.isnan(values).all(axis=1))[ranked].any(axis=1).sum():
        notes.append(f"Problems ranked on only the runs that every algorithm has: {partial:,}.")
    if lost := np.isposinf(values).sum():
        notes.append(f"Runs that found no finite value, and rank last: {lost:,}.")

    ranks = mean_ranks(values)
    costs = _mean_values(values, complete) if data.is_table else ranks
    return Labels(list(names[has_results]), ranks, costs, ranked, notes)


def _mean_values(values: Floats, complete: Bools) -> Floats:
    """The mean over complete runs, with the table's worst finite value in place of infinity."""
    finite = values[np.isfinite(values)]
    capped = np.minimum(values, finite.max() if finite.size else 0.0)
    runs = complete.sum(axis=1, keepdims=True)
    return capped.sum(axis=2, where=complete[:, None]) / np.where(runs, runs, np.nan)
