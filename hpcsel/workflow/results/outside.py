"""Other people's results as pandas tables."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError
from hpcsel.core.wording import counted
from hpcsel.learning.dataset import LANDSCAPE, Dataset
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.choices import (
    KEY_COLUMNS,
    Problems,
    chosen,
    chosen_columns,
    chosen_problems,
)
from hpcsel.workflow.results.measurable import Measurable
from hpcsel.workflow.results.sources import Source, read_sources


class OutsideResults(Measurable):
    """Logs of COCO or IOHprofiler, or an ASlib scenario, with the tables of a study's results.

    Attributes:
        problems: a DataFrame with a row per problem.
        notes: sentences on what was left out or assumed.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        problems: Problems | None,
        algorithms: Sequence[str] | None,
    ) -> None:
        self._path, self._columns = path.absolute(), chosen_columns(columns, ["maximize"])
        self._source = _read(path, detailed=False)
        data = self._source.data
        self._names = None if problems is None else chosen_problems(problems, data.problems)
        self._labels = algorithms and chosen("algorithm", algorithms, data.algorithms)
        self._data = self._selected(data)
        self.problems, self.notes = self._data.problems.copy(), list(self._source.notes)
        for note in self.notes:
            warnings.warn(f"{path}: {note}", stacklevel=3)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run. `best` is as logged, which in most logs is the precision."""
        data = self._data
        where = problems, algorithms, runs = np.nonzero(~np.isnan(data.values))
        maximize, optima = data.column("maximize", data.maximize), data.column("optimum", np.nan)
        table = {
            "problem": data.names[problems],
            "algorithm": np.array(data.algorithms, object)[algorithms],
            "run": runs,
            "best": np.where(maximize[problems], -1, 1) * data.values[where],
            "precision": data.values[where] - optima[problems],
            "evaluations": data.progress().lengths[where].astype(int) if data.progress else np.nan,
            "maximize": maximize[problems].astype(int),
        }
        return pd.DataFrame(table)[[*KEY_COLUMNS, *self._columns]]

    @cached_property
    def features(self) -> pd.DataFrame:
        """A scenario's own. For BBOB problems they are computed, from 50 points per variable."""
        from hpcsel.workflow.results.bbob_features import with_bbob_features  # it compiles

        data = with_bbob_features(self._data, Observer())
        if LANDSCAPE not in data.features:
            return pd.DataFrame(columns=["problem", "repeat"])
        values, names, *_ = data.features[LANDSCAPE]
        problems, repeats = where = np.nonzero(~np.isnan(values).all(axis=2))
        keys = pd.DataFrame({"problem": data.names[problems], "repeat": repeats})
        return pd.concat([keys, pd.DataFrame(values[where], columns=list(names))], axis=1)

    def performance(self, measure: str | None = None, **options: Any) -> pd.DataFrame:
        """Turn the runs into one number per problem and algorithm.

        Args:
            measure: as for a study's `Results`. A scenario's own, such as "PAR10", is its default.
            **options: as for a study's `Results`.

        Returns:
            A DataFrame with a row per problem and a column per algorithm.

        Example:
            >>> logs = hpcsel.export("store/mine.h5", "logs", format="coco")
            >>> hpcsel.load(logs).performance("aocc").shape
            (6, 2)
        """
        own = self._source.measure
        if own and str(measure or own).casefold() == own.casefold() != "rank":
            measure = "precision"  # which takes a table as it is
        return super().performance(measure or "rank", **options)

    def _measured(self, measure: str, at_budget: Budget | None) -> Dataset:
        needs_details = measure == "aocc" or at_budget is not None
        return judged_at(self._detailed if needs_details else self._data, at_budget)

    @cached_property
    def _detailed(self) -> Dataset:
        return self._selected(_read(self._path, detailed=True).data)

    def _selected(self, data: Dataset) -> Dataset:
        if self._names is not None:
            data = data.only(np.isin(data.names, self._names))
        if self._labels is not None:
            data = data.with_algorithms(np.isin(data.algorithms, self._labels))
        return data

    def __repr__(self) -> str:
        return (
            f"Results of {self._source.name}: {counted(len(self.problems), 'problem')}, with runs "
            f"of {', '.join(self._data.algorithms)}. Its tables are problems, runs and features."
        )


def _read(path: Path, detailed: bool) -> Source:
    if len(sources := read_sources(path, detailed)) == 1:
        return sources[0]
    from hpcsel.workflow.results.combined import combined  # it imports numba

    return combined(sources)


def judged_at(data: Dataset, at_budget: Budget | None) -> Dataset:
    """The runs after that budget. A log names no budget of its own, so a larger one is allowed."""
    if at_budget is None:
        return data
    if data.is_table:
        raise InputError("a scenario has only the results of its runs, so it takes no budget")
    from hpcsel.learning.performance import cut_at  # it imports numba

    return cut_at(data, np.full(len(data.problems), at_budget.in_dim(data.column("dim", 0)), float))
