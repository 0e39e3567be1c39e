"""A user's tables of features and of performance, whose rows belong to named problems."""

import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats
from hpcsel.formats.tables.cells import shown, words
from hpcsel.formats.tables.key_columns import REPEAT_TITLES
from hpcsel.formats.tables.problem_names import (
    NamedRows,
    name_rows,
    plain,
    respelled,
    texts,
)
from hpcsel.formats.tables.sheet import Column, Sheet
from hpcsel.formats.tables.sources import file_sheet, frame_sheet
from hpcsel.formats.tables.totals import both_without_totals

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Groups: TypeAlias = str | Mapping[Any, Any] | pd.Series | None


@dataclass(frozen=True)
class ProblemTables:
    """Indexed by problem, in one order. A name repeats for several feature vectors or runs."""

    features: pd.DataFrame
    performance: pd.DataFrame  # a column per algorithm; an infinite value keeps its sign
    groups: pd.Series | None
    functions: pd.Series | None  # if a column says whose instance each problem is


def read_problem_tables(
    features: TableSource,
    performance: TableSource,
    groups: Groups = None,
    *,
    maximize: bool = False,
    note: Callable[[str], object] = warnings.warn,
) -> ProblemTables:
    """Both tables, from files or DataFrames, for the problems that they share.

    `groups` is the title of a column, or each problem's group. `note` is told of all that is set
    aside. `maximize` is how the caller will judge the performance, which an exported `runs.csv`
    is turned to suit.
    """
    sheets = [_sheet(features, "features"), _sheet(performance, "performance")]
    sheets = both_without_totals(sheets)
    group_columns = _group_columns(sheets, groups)
    tables, function_of = name_rows(sheets, group_columns)
    feature_values = _values(tables[0], group_columns[0], None)
    performance_values = _values(tables[1], group_columns[1], maximize)
    if failures := np.count_nonzero(np.isinf(performance_values.to_numpy())):
        sheets[1].notes.append(f"Infinite values ({failures:,}) are failures, whatever their sign.")
    for sheet in sheets:
        for sentence in sheet.notes:
            note(f"{sheet.source}: {sentence}")
    problems = _shared_problems(tables, note)
    found = _groups(tables, group_columns, groups, problems)
    functions = pd.Series(function_of, name="function").reindex(problems) if function_of else None
    return ProblemTables(
        feature_values.loc[problems], performance_values.loc[problems], found, functions
    )


def _sheet(table: TableSource, what: str) -> Sheet:
    if isinstance(table, pd.DataFrame):
        return frame_sheet(table, f"the {what} table")
    if not isinstance(table, str | os.PathLike):
        raise InputError(f"{what} must be a path or a DataFrame, not {type(table).__name__}")
    if not (sheet := file_sheet(table)).has_header:
        raise InputError(
            f"{sheet.source}, row {sheet.row_numbers[0]}: the table starts with numbers; put a "
            f"header above it that names the {'features' if what == 'features' else 'algorithms'}"
        )
    return sheet


def _group_columns(sheets: list[Sheet], groups: Groups) -> list[Column | None]:
    if not isinstance(groups, str):
        return [sheet.find("group") or sheet.find("groups") for sheet in sheets]
    if not any(found := [sheet.find(groups) for sheet in sheets]):
        titles = [column.title for sheet in sheets for column in sheet.columns if column.title]
        raise InputError(unknown("column of groups", groups, titles))
    return found


def _values(table: NamedRows, group: Column | None, maximize: bool | None) -> pd.DataFrame:
    """The table's numbers. `maximize` is None for features, which alone may be missing."""
    sheet, index = table.sheet, pd.Index(table.names, object, name="problem")
    sheet.require_titles(table.columns)
    repeats = [column for column in table.columns if words(column.title) in REPEAT_TITLES]
    columns = [column for column in table.columns if column not in (group, *repeats)]
    if not columns:
        raise InputError(f"{sheet.source} has no column of numbers beside the problems' names")
    if maximize is None or (algorithm := sheet.find("algorithm")) not in columns or not algorithm:
        values = sheet.numbers(columns, missing_allowed=maximize is None)
        return pd.DataFrame(values, index, [column.title for column in columns], copy=False)
    columns.remove(algorithm)
    if len(columns) == 1:
        measured = sheet.numbers(columns, missing_allowed=False)[:, 0]
    else:
        measured = _exported_runs(sheet, index, columns, maximize)
    return _runs_side_by_side(sheet, index, algorithm, repeats + table.repeats, measured)


def _runs_side_by_side(
    sheet: Sheet, names: pd.Index, algorithm: Column, repeats: list[Column], measured: Floats
) -> pd.DataFrame:
    """A long table as a row per run and a column per algorithm."""
    runs = pd.DataFrame(
        {"problem": names, "algorithm": texts(sheet, algorithm, "its name")}, dtype=object
    )
    if repeats:
        labels = map("/".join, zip(*(column.cells for column in repeats), strict=True))
        runs["run"] = pd.Series(labels, dtype=object)
    if not repeats or runs.duplicated().any() or runs["run"].is_unique:
        # Runs that have no shared numbers are paired in the order of the file.
        runs["run"] = runs.groupby(["problem", "algorithm"], sort=False).cumcount() + 1
    rows = runs.groupby(["problem", "run"], sort=False).ngroup().to_numpy()
    firsts = np.unique(rows, return_index=True)[1]
    columns, algorithms = runs["algorithm"].factorize()
    values = np.full((len(firsts), len(algorithms)), np.nan)
    values[rows, columns] = measured
    for row, column in np.argwhere(np.isnan(values))[:1]:
        problem, given, run = runs.iloc[firsts[row]]
        raise InputError(
            f"{sheet.source}: {shown(algorithms[column])} lacks run {run} of {shown(problem)}, "
            f"which row {sheet.row_numbers[firsts[row]]} gives for {shown(given)}; "
            "add the run, or spell each name in one way"
        )
    return pd.DataFrame(values, names[firsts], list(algorithms))


def _exported_runs(sheet: Sheet, names: pd.Index, columns: list[Column], maximize: bool) -> Floats:
    """The performance in our own runs.csv: the precision, or `best` where that is unknown."""
    best, precision = sheet.find("best"), sheet.find("precision")
    if best is None or precision is None:
        raise InputError(
            f"{sheet.source} has a column of algorithms, so it needs exactly one of performance, "
            f"but has {shown(*(column.title for column in columns)) or 'none'}"
        )
    precisions, bests = sheet.numbers([precision, best], missing_allowed=True).T
    known = ~np.isnan(precisions)
    by_best = names.isin(names[~known & np.isfinite(bests)]) | ~names.isin(names[known].unique())
    higher = by_best & maximize
    if direction := sheet.find("maximize"):
        higher = by_best & (sheet.numbers([direction], missing_allowed=False)[:, 0] != 0)
    if maximize and not higher.all():
        raise InputError(
            f"{sheet.source} is an export of hpcsel, in which lower is better for "
            f"{shown(names[~higher][0])}; leave out --maximize"
        )
    if listed := shown(*names[by_best].unique()):
        sheet.notes.append(f"With no precision, 'best' is used for {listed}.")
    if listed := shown(*names[higher != maximize].unique()):
        sheet.notes.append(f"The values are negated where they are maximised: {listed}.")
    values = np.where(by_best, np.where(higher != maximize, -bests, bests), precisions)
    if lacking := np.count_nonzero(np.isnan(values)):
        sheet.notes.append(f"Runs with no value ({lacking:,}) count as worst.")
    return np.where(np.isnan(values), -np.inf if maximize else np.inf, values)


def _shared_problems(tables: list[NamedRows], note: Callable[[str], object]) -> pd.Index:
    ours, theirs = (pd.Index(table.names, object, name="problem").unique() for table in tables)
    shared = ours.intersection(theirs, sort=False)
    unmatched = [
        f"Only {table.sheet.source} has {listed}"
        for table, names in zip(tables, (ours, theirs), strict=True)
        if (listed := shown(*names.difference(shared, sort=False)))
    ]
    if 2 * len(shared) < min(len(ours), len(theirs)):
        raise InputError(
            "both tables must name the same problems, but "
            f"{len(shared) or 'none'} of the names match. {'. '.join(unmatched)}"
        )
    for sentence in unmatched:
        note(f"{sentence}; left out of the evaluation.")
    return shared


def _groups(
    tables: list[NamedRows], columns: list[Column | None], given: Groups, problems: pd.Index
) -> pd.Series | None:
    """Two spellings of a group are one group, or they would land in different folds."""
    group_of: dict[str, str] = {}
    spelling: dict[str, str] = {}
    if given is not None and not isinstance(given, str):
        known = pd.Series(given).dropna()
        names = respelled(list(map(str, known.index)), list(problems))
        group_of = dict(zip(names, map(str, known), strict=True))
        if lacking := shown(*problems.difference(names)):
            raise InputError(f"groups has no group for {lacking}")
        columns = [None, None]
    for table, column in zip(tables, columns, strict=True):
        if column is None:
            continue
        cells = texts(table.sheet, column, "the problem's group")
        spelled = {cell: spelling.setdefault(plain(cell), cell) for cell in dict.fromkeys(cells)}
        for row, (name, cell) in enumerate(zip(table.names, cells, strict=True)):
            if (earlier := group_of.setdefault(name, spelled[cell])) != spelled[cell]:
                both = f"is in group {shown(earlier)} and in {shown(cell)}"
                raise table.sheet.error(row, column, f"{shown(name)} {both}; give it one group")
    return pd.Series(group_of, name="group").reindex(problems) if group_of else None
