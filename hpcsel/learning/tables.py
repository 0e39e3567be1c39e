"""A dataset from a user's own tables of features and of performance."""

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats
from hpcsel.formats.tables.problem_tables import ProblemTables
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet


def dataset_of_tables(tables: ProblemTables, maximize: bool = False) -> Dataset:
    """A problem's name may repeat, for runs or for repeats. An infinite value is a failure."""
    names = tables.performance.index.unique().sort_values()
    values = _stack(tables.performance, names).transpose(0, 2, 1)
    problems = pd.DataFrame({"problem": names})
    if tables.groups is not None:
        problems["group"] = tables.groups[names].to_numpy(str)
    elif tables.functions is not None and tables.functions.nunique() > 1:
        problems["function"] = tables.functions[names].to_numpy(str)
    return Dataset(
        problems,
        list(tables.performance),
        np.where(np.isinf(values), np.inf, -values if maximize else values),
        {LANDSCAPE: FeatureSet(_stack(tables.features, names), list(tables.features))},
        is_table=True,
        maximize=maximize,
    )


def _stack(table: pd.DataFrame, names: pd.Index) -> Floats:
    """(names, rows of one name, columns), padded with NaN."""
    rows = names.get_indexer(table.index)
    places = table.groupby(rows).cumcount().to_numpy()
    stacked = np.full((len(names), places.max() + 1, table.shape[1]), np.nan)
    stacked[rows, places] = table.to_numpy(np.float64)
    return stacked
