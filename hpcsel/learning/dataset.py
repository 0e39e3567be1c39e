"""What a ranking study is evaluated on, from a store or from a user's own tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Bools, Floats

if TYPE_CHECKING:
    import pandas as pd

# The sets of features: of any study, of one with one objective, and of one with two.
LANDSCAPE, PROBES = "landscape", "probes"
SCALE_FREE, PROBE, ENCODER = "scale-free", "probe", "encoder"


@dataclass(frozen=True)
class RankingData:
    """Results and features, one row a problem.

    `problems` has the columns `problem` (its name), `set`, `suite`, `dim`, `function`, `second`
    (a mixture's other parent, else ""), `instance`, `alpha` (the weight of `function`; NaN unless
    a mixture) and optionally `group`.

    `values` is (problems, algorithms, runs), and lower is better: the precision where
    `has_optimum`, else the value itself. +inf is a run that found nothing; NaN is a missing run.

    `features` is (problems, repeats, features). A repeat that is all NaN is missing. `probes`,
    where a study has them, has the same form.
    """

    problems: pd.DataFrame
    algorithms: Sequence[str]
    values: Floats
    has_optimum: Bools
    features: Floats
    feature_names: Sequence[str]
    is_table: bool = False  # a user's measure, which may be averaged over problems
    maximize: bool = False  # `values` is that measure negated
    probes: Floats | None = None
    probe_names: Sequence[str] = ()

    def __post_init__(self) -> None:
        count = len(self.problems)
        if not count or not len(self.algorithms):
            raise InputError("there is nothing to rank: no problems, or no algorithms")
        if self.values.shape[:-1] != (count, len(self.algorithms)):
            raise InputError(f"values must be (problems, algorithms, runs): {self.values.shape}")
        if self.features.ndim != 3 or self.features.shape[::2] != (count, len(self.feature_names)):
            raise InputError(f"features must be (problems, repeats, names): {self.features.shape}")
        if self.probes is not None and self.probes.shape[::2] != (count, len(self.probe_names)):
            raise InputError(f"probes must be (problems, repeats, names): {self.probes.shape}")
        if np.shape(self.has_optimum) != (count,):
            raise InputError("has_optimum must have one entry a problem")

    @property
    def unit(self) -> str:
        """What counts as one independent case in intervals and figures."""
        return "group" if "group" in self.problems else "problem" if self.is_table else "function"

    @classmethod
    def from_tables(
        cls,
        features: pd.DataFrame,
        performance: pd.DataFrame,
        maximize: bool = False,
        groups: pd.Series | None = None,
    ) -> RankingData:
        """From tables indexed by problem name. A name may repeat, for runs or for repeats.

        `groups`, indexed likewise, keeps the problems of a group in one fold.
        """
        import pandas as pd

        names = performance.index.astype(str).unique().sort_values()
        _require_same_names(names, features.index.astype(str).unique(), "features")
        values = _stack(performance, names, "performance").transpose(0, 2, 1)
        problems = pd.DataFrame({"problem": names, "set": "train", "suite": "table", "dim": 0})
        problems = problems.assign(function=names, second="", instance=0, alpha=np.nan)
        if groups is not None:
            problems["group"] = _one_group_each(groups, names)
        return cls(
            problems,
            [str(name) for name in performance.columns],
            np.where(np.isinf(values), np.inf, -values if maximize else values),
            np.zeros(len(names), bool),
            _stack(features, names, "features"),
            [str(name) for name in features.columns],
            is_table=True,
            maximize=maximize,
        )


def parents(problems: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The two functions that shape each problem: the same one twice unless 0 < alpha < 1."""
    first, second = (np.asarray(problems[name]).astype(str) for name in ("function", "second"))
    alpha = np.asarray(problems["alpha"], dtype=float)
    return np.where(alpha == 0, second, first), np.where(alpha < 1, second, first)


def units(problems: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The independent cases that each problem belongs to: its group twice, else its parents."""
    if "group" not in problems:
        return parents(problems)
    groups = np.asarray(problems["group"]).astype(str)
    return groups, groups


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
