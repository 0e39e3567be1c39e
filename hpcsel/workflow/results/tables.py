"""A study's results as pandas tables."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.types import Bools, Floats, Json, Rows
from hpcsel.core.wording import counted
from hpcsel.formats.bundle import is_bundle
from hpcsel.learning.dataset import Dataset
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import FRONT, RUNS, TaskEntry
from hpcsel.workflow.results.arrays import Column, ResultArrays, precision, stored, trace_at
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.choices import (
    DEFAULT_COLUMNS,
    KEY_COLUMNS,
    Problems,
    chosen,
    chosen_columns,
    chosen_problems,
)
from hpcsel.workflow.results.measurable import Measurable
from hpcsel.workflow.results.outside import OutsideResults
from hpcsel.workflow.results.runs import dataset_of_runs, problems_frame
from hpcsel.workflow.stored_study import PathLike, open_archive, recorded_studies

_FURTHER_COLUMNS = ("invalid", "optimum", "maximize", "trace")
_ROWS_AT_ONCE = 1 << 18


class Results(Measurable):
    """A study's results as pandas tables. Each is read from the store when it is first used."""

    def __init__(self, selection: ResultArrays, columns: Sequence[str] = DEFAULT_COLUMNS) -> None:
        self._selection, self._columns = selection, columns

    @property
    def study(self) -> Json:
        """The study's settings as a dictionary, with every default filled in."""
        return self._selection.manifest.study

    @cached_property
    def problems(self) -> pd.DataFrame:
        """A row per problem: its name `problem`, its `set`, `suite`, `dim`, `function` and more."""
        return problems_frame(self._selection)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row per run, sorted by `problem`, `algorithm` and `run`, with the chosen `columns`."""
        return pd.concat(self.run_chunks(), ignore_index=True)

    @cached_property
    def features(self) -> pd.DataFrame:
        """A row per feature vector: `problem`, `repeat`, and a column per feature."""
        values, names, present = self._selection.features()
        _warn_of_gaps(present, "feature vectors")
        problems, repeats = np.nonzero(present)
        keys = {"problem": self._selection.column("problem")[problems], "repeat": repeats}
        return pd.concat([pd.DataFrame(keys), pd.DataFrame(values[present], columns=names)], axis=1)

    @cached_property
    def fronts(self) -> pd.DataFrame:
        """With several objectives, a row per feasible, non-dominated point at the end of each run.

        The columns are `problem`, `algorithm`, `run`, and the objectives `f1`, `f2` and so on.
        """
        from hpcsel.workflow.results.progress import stored_run_fronts  # it imports numba

        selection = self._selection
        if not selection.manifest.of_kind(FRONT):
            raise InputError("only a study with several objectives has fronts")
        (problems, algorithms, runs), points = stored_run_fronts(selection)
        labels = np.array(selection.algorithms, object)[algorithms]
        columns = selection.column("problem")[problems], labels, runs, *points.T
        titles = (f"f{j + 1}" for j in range(points.shape[1]))
        return pd.DataFrame(dict(zip((*KEY_COLUMNS, *titles), columns, strict=True)))

    def _measured(self, measure: str, at_budget: Budget | None) -> Dataset:
        if at_budget is None:
            return self._dataset
        if measure == "rank":
            at_budget.require_checkpoint(self._selection.tasks(RUNS))
        return dataset_of_runs(self._selection, at_budget)

    @cached_property
    def _dataset(self) -> Dataset:
        data = dataset_of_runs(self._selection)
        _warn_of_gaps(~np.isnan(data.values), "runs")
        return data

    def __repr__(self) -> str:
        selection = self._selection
        return (
            f"Results of {selection.manifest.name}: {counted(len(selection.positions), 'problem')},"
            f" {counted(self.study['runs'], 'run')} each of {', '.join(selection.algorithms)}."
            " Its tables are problems, runs and features."
        )

    def run_chunks(self) -> Iterator[pd.DataFrame]:
        """Give `runs` in pieces, which takes less memory than the whole table.

        Returns:
            An iterator over DataFrames.

        Example:
            >>> sum(len(chunk) for chunk in hpcsel.load("store/mine.h5").run_chunks())
            36
        """
        selection = self._selection
        arrays, present = selection.runs({name: self._reader(name) for name in self._columns})
        _warn_of_gaps(present, "runs")
        names, labels = selection.column("problem"), np.array(selection.algorithms, object)
        by_label = np.argsort(labels)
        step = max(1, _ROWS_AT_ONCE // max(1, present[:1].size))
        for start in range(0, max(1, len(names)), step):
            problems, ranks, runs = np.nonzero(present[start : start + step, by_label])
            where = start + problems, by_label[ranks], runs
            table = dict(zip(KEY_COLUMNS, (names[where[0]], labels[where[1]], runs), strict=True))
            for name in self._columns:
                part = arrays[name][where]
                if part.ndim == 1:
                    table[name] = part
                else:
                    table |= dict(zip(self._titles(name), part.T, strict=True))
            yield pd.DataFrame(table)

    def _titles(self, name: str) -> list[str]:
        if name == "trace":
            return [f"best_at_{n}" for n in self._selection.checkpoints]
        return [f"x{i + 1}" for i in range(self._selection.column("dim").max(initial=0))]

    def _reader(self, name: str) -> Column:
        if name == "precision":
            return lambda _, rows: precision(rows["best"], rows)
        if name == "trace":
            return trace_at(self._selection.checkpoints)
        if name != "x":
            return stored(name)
        width = len(self._titles(name))

        def padded(task: TaskEntry, rows: Rows) -> Floats:
            return np.pad(rows["x"], ((0, 0), (0, width - task.dim)), constant_values=np.nan)

        return padded


def load(
    archive: PathLike,
    *,
    columns: Sequence[str] = DEFAULT_COLUMNS,
    problems: Problems | None = None,
    algorithms: Sequence[str] | None = None,
    study: int | str = -1,
) -> "Results | OutsideResults":
    """Open a study's results, or other people's, as pandas tables.

    Of an archive, only what you select is held in memory. Missing results are left out with a
    warning.

    Args:
        archive: the file store/NAME.h5. It may also be logs of COCO or IOHprofiler, or an ASlib
            scenario, as a folder or packed; see docs/formats.md.
        columns: the columns of `runs`. For an archive, these include "x", the best point, and
            "trace", the best value at each checkpoint. See store/README.md for the others.
        problems: a list of names, or a function that takes the table of all problems and gives
            True or False for each row. By default all are loaded.
        algorithms: a list of labels. By default all are loaded.
        study: a position or a name in `studies(archive)`. By default it is the study last run.

    Returns:
        `Results` for an archive, and otherwise `OutsideResults`.

    Example:
        >>> results = hpcsel.load("store/mine.h5", algorithms=["DE"])
        >>> results.runs.columns.tolist()
        ['problem', 'algorithm', 'run', 'best', 'precision', 'evaluations']
        >>> len(results.runs)  # 3 runs on each of 6 problems
        18
    """
    if is_bundle(expanded(archive)):
        return OutsideResults(expanded(archive), columns, problems, algorithms)
    opened = open_archive(Path(archive), study)
    manifest, mask = opened.manifest, None
    further = [*_FURTHER_COLUMNS, *kind_of(manifest.objectives).run_columns]
    if algorithms is not None:
        algorithms = chosen("algorithm", algorithms, manifest.algorithms)
    if problems is not None:
        names = chosen_problems(problems, problems_frame(ResultArrays(opened)))
        mask = pd.Index(manifest.problems["problem"]).isin(names)
    selection = ResultArrays(opened, mask, algorithms, partial=True)
    return Results(selection, chosen_columns(columns, further))


def studies(archive: PathLike) -> dict[str, Json]:
    """List the studies that were run into an archive, such as the earlier forms of an edited one.

    Args:
        archive: the file store/NAME.h5.

    Returns:
        The settings of each study, by a name that `load` takes. The latest comes last.

    Example:
        >>> [study["runs"] for study in hpcsel.studies("store/mine.h5").values()]
        [3]
    """
    path = Path(archive)
    return {name: open_archive(path, name).manifest.study for name in recorded_studies(path)}


def _warn_of_gaps(present: Bools, what: str) -> None:
    if missing := present.size - np.count_nonzero(present):
        warnings.warn(f"{missing:,} {what} are missing or damaged, and left out", stacklevel=2)
