"""The problems whose runs are drawn, and how their instances are pooled."""

import numpy as np
import pandas as pd

from hpcsel.core.types import Bools, Ints
from hpcsel.learning.dataset import Dataset, units
from hpcsel.report.names import natural_order

MOST_RUNS = 75_000


def pools(data: Dataset) -> tuple[Ints, pd.DataFrame]:
    """Each problem's pool, and the pools' `function`, `dim` and `mixed`, in the order shown.

    As in Figure 2, a mixture at alpha 0 or 1 counts for the function that it equals.
    """
    first, second = units(data.problems)
    mixed = first != second
    alphas = np.where(mixed, data.column("alpha", 0.0), 0.0).round(10)
    columns = {"dim": data.column("dim", 1), "mixed": mixed, "first": first, "second": second}
    keys = pd.DataFrame(columns | {"alpha": alphas, "suite": data.column("suite", "")})
    groups = keys.groupby(list(keys), dropna=False)
    table = groups.size().index.to_frame(index=False)
    table["function"] = [
        f"{row.first}+{row.second} \N{GREEK SMALL LETTER ALPHA}={row.alpha:g}"
        if row.mixed
        else row.first
        for row in table.itertuples()
    ]
    namesakes = table.duplicated(["function", "dim"], keep=False)
    table.loc[namesakes, "function"] += " (" + table["suite"][namesakes].astype(str) + ")"
    table["order"] = table["function"].map(natural_order)
    table = table.sort_values(["dim", "mixed", "order"])
    places = np.argsort(table.index.to_numpy())[groups.ngroup().to_numpy()]
    return places, table[["function", "dim", "mixed"]].reset_index(drop=True)


def comparable(data: Dataset, pool_of: Ints) -> Bools:
    """The problems of the pools in which every algorithm has a run, but for any that has none."""
    ran = np.asarray(~np.isnan(data.values).all(axis=2))
    ran = ran[:, ran.any(axis=0)]
    return pd.DataFrame(ran).groupby(pool_of).transform("any").all(axis=1).to_numpy()


def thinned(data: Dataset, rows: Bools, pool_of: Ints, seed: int) -> Bools:
    """`rows` itself, or if they have over `MOST_RUNS` runs a sample of those that all ran.

    Each pool gives its share, drawn by lot.
    """
    runs = (~np.isnan(data.values)).sum(axis=2)
    places = np.flatnonzero(rows & runs[:, runs.any(axis=0)].all(axis=1))
    if runs[rows].sum() <= MOST_RUNS or not len(places):
        return rows
    wanted = np.clip(MOST_RUNS * len(places) // runs[places].sum(), 1, len(places))
    rng = np.random.default_rng(seed)
    in_order = places[np.lexsort([rng.random(len(places)), pool_of[places]])]
    # One from each stretch, as even steps could fall in time with the alphas.
    ends = np.arange(wanted + 1) * len(places) // wanted
    return np.isin(np.arange(len(rows)), in_order[rng.integers(ends[:-1], ends[1:])])
