"""Measures: from a dataset to the table of problems by algorithms that the models learn.

A new measure is a function and a line in `SIZES`, in sizes.py.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.core.wording import examples
from hpcsel.indicators import targets
from hpcsel.learning.dataset import PROBE, SCALE_FREE, Dataset
from hpcsel.learning.ranks import complete_runs, mean_ranks
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.sizes import SIZES, Size, table_cost

CLASSES = len(targets.LIMITS) + 2

# From a problem's name and a feature repeat, to the points and values behind its features.
SampleSource = Callable[[str, int], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured(Dataset):
    """A dataset with a measure's table. Lower is better, and a row is NaN where it is not known."""

    labels: np.ndarray  # what the models learn: (problems, algorithms), or with levels too
    costs: np.ndarray  # what a choice of algorithm is judged in, in the same shape
    levels: Sequence[float] = ()  # shares of the targets, in per cent
    notes: Sequence[str] = ()  # what was left out or stood in for, in sentences
    size: Size = Size("class", np.asarray)  # noqa: RUF009, as it is immutable
    has_size: bool = False  # models are judged by their choices' costs, and not by their order
    charges: bool = False  # what a model's features spent counts against it
    samples: SampleSource | None = None

    def spent_on(self, sets: Sequence[str]) -> Floats:
        """What these features cost on each problem; 0 if that is unknown."""
        wanted = {*sets, SCALE_FREE} if PROBE in sets else set(sets)  # it needs their sample too
        costs = [own.cost for name, own in self.features.items() if name in wanted]
        return sum((cost for cost in costs if cost is not None), np.zeros(len(self.problems)))

    def runs_spent_on(self, sets: Sequence[str]) -> float:
        """The same, on average and in runs of an algorithm."""
        return float(np.mean(self.spent_on(sets) / self.column("budget", np.inf)))

    def costs_after(self, sets: Sequence[str]) -> Floats:
        """The costs for whoever computes these features first: `costs` itself if they are free."""
        spent = self.spent_on(sets)
        return self.size.costs(spent) if self.charges and spent.any() else self.costs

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
    data, notes = _comparable(data)
    values = data.values
    if not data.is_table:
        from hpcsel.learning.performance import compared_values  # it imports pandas

        values = compared_values(data, settings.precision_floor)
    complete = complete_runs(values)
    if partial := (~complete & ~np.isnan(values).all(axis=1))[complete.any(axis=1)].any(1).sum():
        notes.append(f"Problems ranked on only the runs that every algorithm has: {partial:,}.")
    if lost := np.isposinf(values).sum():
        notes.append(f"Runs that found no finite value, and rank last: {lost:,}.")
    notes += _beaten_optima(data)

    labels = mean_ranks(values)
    size = table_cost(data, settings) if data.is_table else Size("rank", lambda _: labels)
    return _with_costs(data, size, labels, notes)


def sized(data: Dataset, settings: EvaluationSettings, measure: str) -> Measured:
    """The costs in one of `SIZES`. The labels are their ranks."""
    data, notes = _comparable(data)
    size = SIZES[measure](data, settings)
    costs = size.costs(np.zeros(len(data.problems)))
    has_runs = complete_runs(data.values).any(axis=1)
    if unsolved := (np.isnan(costs).all(axis=1) & has_runs).sum():
        notes.append(f"Problems left out because no run reached the target: {unsolved:,}.")
    if measure == "aocc":
        notes += _beyond_aocc_bounds(data, -costs)
    found = _with_costs(data, size, mean_ranks(costs[..., None]), notes + _beaten_optima(data))
    return replace(found, has_size=True, charges=settings.feature_cost)


def _comparable(data: Dataset) -> tuple[Dataset, list[str]]:
    """Without the algorithms that have no results, and notes on what cannot be compared."""
    has_results, notes = np.logical_not(np.isnan(data.values).all(axis=(0, 2))), []
    comparable = complete_runs(data.values[:, has_results]).any(axis=1)
    if not (has_results.any() and comparable.any()):
        raise InputError("there is nothing to rank: no problem has a run of every algorithm")
    if not has_results.all():
        names = np.array(data.algorithms, dtype=object)[~has_results]
        notes.append(f"Left out for having no results: {', '.join(names)}.")
        data = data.with_algorithms(has_results)
    if lacking := (~comparable).sum():
        notes.append(f"Problems left out for lacking an algorithm's results: {lacking:,}.")
    return data, notes


def _with_costs(data: Dataset, size: Size, labels: Floats, notes: list[str]) -> Measured:
    costs = np.where(np.isnan(labels), np.nan, size.costs(np.zeros(len(labels))))
    if hopeless := np.isinf(costs).all(axis=1).sum():
        notes.append(f"Problems with no finite cost, left out of the performance: {hopeless:,}.")
    return Measured(**vars(data), labels=labels, costs=costs, size=size, notes=notes)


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


def _beyond_aocc_bounds(data: Dataset, areas: Floats) -> list[str]:
    """A note on the users' functions whose units leave every algorithm with the same AOCC."""
    tied = np.isclose(areas, 0).all(axis=1) | np.isclose(areas, 1).all(axis=1)
    if not (count := (tied & ~data.column("standard_units", False)).sum()):
        return []
    return [
        "Problems whose values lie beyond the fixed bounds of AOCC, so that all algorithms tie:"
        f' {count:,}. The measure "precision" works in any units.'
    ]


def _beaten_optima(data: Dataset) -> list[str]:
    """A note on the runs that are better than the stated optimum by more than rounding."""
    optima = data.column("optimum", np.nan)
    rounding = np.where(data.column("standard_units", False), 1e-8, 1e-12 * np.abs(optima))
    counts = (data.values < (optima - rounding)[:, None, None]).sum(axis=(1, 2))
    if not len(names := data.names[counts > 0]):
        return []
    listed = examples([*names])
    return [f"Runs that beat the stated optimum, so check f_opt of {listed}: {counts.sum():,}."]


def measured(data: Dataset, settings: EvaluationSettings, default: str = "rank") -> Measured:
    """By the measure that `settings` names, else by `default`. A table has its own measure."""
    name = settings.measure or default
    if data.is_table and settings.measure in (None, "precision"):
        return replace(ranks(data, settings), has_size=True, charges=settings.feature_cost)
    if name in SIZES:
        return sized(data, settings, name)
    return classes(data, settings) if name == "class" else ranks(data, settings)
