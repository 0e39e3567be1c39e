"""Measures that have a size: what each choice of algorithm costs, before and after the features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.ranks import complete_runs
from hpcsel.learning.settings import EvaluationSettings

TIMEOUT_PENALTY = 10  # PAR10: a run that does not end in time counts as ten cutoffs
_ROUNDING = float(np.finfo(float).eps)


class Size(NamedTuple):
    name: str
    # From what each problem's features spent, to (problems, algorithms). Lower is better.
    costs: Callable[[Floats], Floats]
    negated: bool = False  # the costs are the measure negated, as higher is better
    about: str = ""  # what it is, for the reader of a report


def table_cost(data: Dataset, settings: EvaluationSettings) -> Size:
    """A table's own values. The features' cost, if it has one, is in the same units."""
    complete = complete_runs(data.values)[:, None]
    runs = complete.sum(axis=2)
    cutoffs = data.column("cutoff", np.inf)[:, None, None]
    needs_a_run = ~data.column("presolved", False)[:, None, None]

    def costs(spent: Floats) -> Floats:
        values = data.values
        if spent.any():
            values = np.where(needs_a_run, values, 0) + spent[:, None, None]
            values = np.where(values > cutoffs, TIMEOUT_PENALTY * cutoffs, values)
        return values.sum(axis=2, where=complete) / np.where(runs, runs, np.nan)

    if "cutoff" in data.problems:
        about = "the running time, with each timeout counted as ten times the time limit"
        return Size("PAR10", costs, data.maximize, about)
    return Size("performance", costs, data.maximize, "the values in the given table of performance")


def relative_ert(data: Dataset, settings: EvaluationSettings) -> Size:
    target = settings.ert_target
    costs = _table(data, settings, "relative-ert", target=target)
    if np.isnan(costs(np.zeros(len(data.problems)))).all():
        raise InputError(f"no run reached the precision {target:g}; choose a larger target")
    about = (
        f"the expected running time, in evaluations, to come within {target:g} of the optimum,"
        " divided by that of the problem's best algorithm; an algorithm that never does so counts"
        " as ten times the largest such ratio"
    )
    return Size(f"relative ERT to {target:g}", costs, about=about)


def aocc(data: Dataset, settings: EvaluationSettings) -> Size:
    areas = _table(data, settings, "aocc")
    about = (
        "the area over the convergence curve: how close a run is to the optimum, scored from 0 to 1"
        " and averaged over its budget"
    )
    return Size("AOCC", lambda spent: -areas(spent), negated=True, about=about)


def log_precision(data: Dataset, settings: EvaluationSettings) -> Size:
    """In logarithms, as otherwise the one function with the largest values decides the mean."""
    precisions = _table(data, settings, "precision")
    final = precisions(np.zeros(len(data.problems)))
    # A user's function has no standard units, so its floor follows the precisions reached on it.
    typical = np.ma.median(np.ma.masked_where(~(final > 0) | np.isinf(final), final), axis=1)
    units = np.where(data.column("standard_units", False), 1, np.ma.filled(typical, 1))
    floors = max(settings.precision_floor, _ROUNDING) * units[:, None]
    return Size(
        "log10 precision",
        lambda spent: np.log10(np.maximum(precisions(spent), floors)),
        about="the logarithm of how far the runs end from the optimum on average; -2 means 0.01",
    )


def _table(
    data: Dataset, settings: EvaluationSettings, measure: str, target: float = 0
) -> Callable[[Floats], Floats]:
    """With `pool`, each problem has the row of its function and dimension."""
    from hpcsel.learning.performance import performance, pools_of  # it imports pandas

    if data.is_table:
        raise InputError(f'measure = "{settings.measure}" needs runs; a table has its own measure')
    pools = pools_of(data)[0] if settings.pool else None
    rows = slice(None) if pools is None else pools
    return lambda spent: performance(data, measure, target=target, pools=pools, spent=spent)[rows]


SIZES: dict[str, Callable[[Dataset, EvaluationSettings], Size]] = {
    "precision": log_precision,
    "ert": relative_ert,
    "aocc": aocc,
}
