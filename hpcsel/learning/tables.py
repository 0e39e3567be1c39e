"""A dataset from a user's own tables of features and of performance."""

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet


def dataset_of_tables(
    features: pd.DataFrame,
    performance: pd.DataFrame,
    maximize: bool = False,
    groups: pd.Series | None = None,
    functions: pd.Series | None = None,
) -> Dataset:
    """From tables indexed by problem name. A name may repeat, for runs or for repeats.

    `groups`, indexed likewise, keeps the problems of a group in one fold. So, if there are no
    groups, does `functions`.
    """
    names = performance.index.astype(str).unique().sort_values()
    _require_same_names(names, features.index.astype(str).unique(), "features")
    values = _stack(performance, names, "performance").transpose(0, 2, 1)
    problems = pd.DataFrame({"problem": names})
    if groups is not None:
        problems["group"] = _one_group_each(groups, names)
    elif functions is not None and functions.nunique() > 1:
        problems["function"] = _one_group_each(functions, names)
    return Dataset(
        problems,
        list(map(str, performance.columns)),
        np.where(np.isinf(values), np.inf, -values if maximize else values),
        {LANDSCAPE: FeatureSet(_stack(features, names, "features"), list(map(str, features)))},
        is_table=True,
        maximize=maximize,
    )


def _require_same_names(names: pd.Index, others: pd.Index, table: str) -> None:
    sides = {
        f"in the performance table but not in the {table}": names.difference(others),
        f"in the {table} but not in the performance table": others.difference(names),
    }
    faults = [
        f"{len(odd):,} {where}: {', '.join(map(repr, odd[:3]))}{', ...' * (len(odd) > 3)}"
        for where, odd in sides.items()
        if len(odd)
    ]
    if faults:
        unmatched, spare = sides.values()
        hint = "the first column of each table must name the same problems"
        if len(unmatched) and 0 < len(spare) <= 10:
            hint = unknown("problem", unmatched[0], spare)
        raise InputError(f"the problems' names differ: {'; '.join(faults)} ({hint})")


def _stack(table: pd.DataFrame, names: pd.Index, what: str) -> Floats:
    """(names, rows of one name, columns), padded with NaN."""
    if table.empty:
        raise InputError(f"the {what} table has no rows, or no columns beside the names")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"the {what} table has two columns called {twice!r}")
    rows = names.get_indexer(table.index.astype(str))
    places = table.groupby(rows).cumcount().to_numpy()
    stacked = np.full((len(names), places.max() + 1, table.shape[1]), np.nan)
    for number, (name, column) in enumerate(table.items()):
        try:
            stacked[rows, places, number] = column.to_numpy(dtype=np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} table, column {name!r}: {error}") from None
    return stacked


def _one_group_each(groups: pd.Series, names: pd.Index) -> np.ndarray:
    known = groups.set_axis(groups.index.astype(str)).dropna().astype(str)
    by_name = known.groupby(level=0)
    counts = by_name.nunique().reindex(names, fill_value=0)
    if (counts != 1).any():
        name = (counts != 1).idxmax()
        raise InputError(f"problem {name!r} is in {counts[name]} groups; it must be in exactly one")
    return by_name.first().reindex(names).to_numpy()
