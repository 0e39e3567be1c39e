"""Measures: from a dataset to the table of problems by algorithms that the models learn.

A new measure is a function and a line in `MEASURES`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.indicators import targets
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.ranking.metrics import complete_runs, mean_ranks
from hpcsel.learning.settings import EvaluationSettings

CLASSES = len(targets.LIMITS) + 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured(Dataset):
    """A dataset with a measure's table. Lower is better, and a row is NaN where it is not known."""

    labels: np.ndarray  # what the models learn: (problems, algorithms), or with levels too
    costs: np.ndarray  # what a choice of algorithm is judged in, in the same shape
    levels: Sequence[float] = ()  # shares of the targets, in per cent
    notes: Sequence[str] = ()  # what was left out or stood in for, in sentences

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.labels.reshape(len(self.labels), -1)[:, 0])

    @property
    def cells(self) -> list[str]:
        """The table's columns: the algorithms, or with levels names such as NSGA-III@70."""
        cells = [f"{name}@{level:g}" for name in self.algorithms for level in self.levels]
        return cells or list(self.algorithms)


def ranks(data: Dataset, settings: EvaluationSettings) -> Measured:
    """Mean ranks. They are the costs too, unless the problems share a scale, as in a table."""
    has_results = ~np.isnan(data.values).all(axis=(0, 2))
    values = _compared(data, settings.precision_floor)[:, has_results]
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
    notes += _beaten_optima(data)

    labels = mean_ranks(values)
    costs = _mean_values(values, complete) if data.is_table else labels
    if hopeless := np.isinf(costs).all(axis=1).sum():
        notes.append(f"Problems with no finite cost, left out of the performance: {hopeless:,}.")
    if not has_results.all():
        data = replace(data, algorithms=[*names[has_results]], values=data.values[:, has_results])
    return Measured(**vars(data), labels=labels, costs=costs, notes=notes)


def classes(data: Dataset, settings: EvaluationSettings) -> Measured:
    """How soon I_CMOP reaches each share of its targets, on the problems that lack nothing."""
    whole = complete_runs(data.values).all(axis=1) & ~np.isnan(data.column("optimum", np.nan))
    for values, *_ in data.features.values():
        whole &= ~np.isnan(values).reshape(*values.shape[:2], -1).all(axis=2).any(axis=1)
    if not whole.any():
        raise InputError("no problem has all its runs and features yet")
    data = data if whole.all() else data.only(whole)
    checkpoints, traces, reference = indicator_traces(data)
    labels = targets.performance_classes(traces, checkpoints, reference, settings.levels)
    return Measured(**vars(data), labels=labels, costs=labels, levels=settings.levels)


def indicator_traces(data: Dataset) -> tuple[np.ndarray, Floats, Floats]:
    """The checkpoints, I_CMOP at each, and the reference hypervolumes (problems, algorithms)."""
    if data.traces is None:
        raise InputError("classes need the progress of the runs, which this source does not have")
    checkpoints, traces = data.traces()
    optima = data.column("optimum", np.nan)
    return checkpoints, traces, np.broadcast_to(-optima[:, None], traces.shape[:2])


def _compared(data: Dataset, floor: float) -> Floats:
    """What is ranked. Only where the units are standard can a precision be too small to matter."""
    optima = data.column("optimum", np.nan)
    standard = (data.column("standard_units", False) & ~np.isnan(optima))[:, None, None]
    values = data.values - np.where(standard, optima[:, None, None], 0)
    values[standard & (np.abs(values) < floor)] = floor  # what beats the optimum by more stays
    return values


def _beaten_optima(data: Dataset) -> list[str]:
    """A note on the runs that are better than the stated optimum by more than rounding."""
    optima = data.column("optimum", np.nan)
    rounding = np.where(data.column("standard_units", False), 1e-8, 1e-12 * np.abs(optima))
    counts = (data.values < (optima - rounding)[:, None, None]).sum(axis=(1, 2))
    if not len(names := data.names[counts > 0]):
        return []
    listed = ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
    return [f"Runs that beat the stated optimum, so check f_opt of {listed}: {counts.sum():,}."]


def _mean_values(values: Floats, complete: Bools) -> Floats:
    """The mean over complete runs: infinite if one of them is."""
    runs = complete.sum(axis=1, keepdims=True)
    return values.sum(axis=2, where=complete[:, None]) / np.where(runs, runs, np.nan)


MEASURES: dict[str, Callable[[Dataset, EvaluationSettings], Measured]] = {
    "rank": ranks,
    "class": classes,
}
