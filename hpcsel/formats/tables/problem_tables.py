"""A user's tables of features and of performance, whose rows belong to named problems."""

from __future__ import annotations

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats
from hpcsel.formats.csv_files import unguard
from hpcsel.formats.tables.cells import is_text, shown, whole_numbers, words
from hpcsel.formats.tables.numeric_columns import read_numbers
from hpcsel.formats.tables.sheet import PROBLEM_TITLES, Column, Sheet, read_sheet

if TYPE_CHECKING:
    import pandas as pd

Note = Callable[[str], object]

_ROW_NUMBER_TITLES = frozenset({"", "index", "idx", "row", "#", "no", "nr", "x"})
_REPEAT_TITLES = frozenset({"repeat", "repetition", "run", "seed"})


@dataclass(frozen=True)
class _Table:
    path: Path
    values: pd.DataFrame
    groups: dict[str, str] | None


def read_features_and_performance(
    features_path: str | Path,
    performance_path: str | Path,
    group_column: str | None = None,
    *,
    maximize: bool = False,
    note: Note = warnings.warn,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series | None]:
    """Both tables for the problems that they share, and each problem's group if one has groups.

    Names repeat where there are several feature vectors or runs. All three results list the
    problems in the same order. `note` is told of all that is set aside. `maximize` is how the
    caller will judge the performance, which an exported `runs.csv` is turned to suit.
    """
    import pandas as pd

    sheets = read_sheet(features_path), read_sheet(performance_path)
    titles = [[column.title for column in sheet.columns if column.title] for sheet in sheets]
    if group_column is not None and not any(sheet.find(group_column) for sheet in sheets):
        raise InputError(unknown("column of groups", group_column, titles[0] + titles[1]))
    shared_titles = set(map(words, titles[0])) & set(map(words, titles[1]))
    features = _table(sheets[0], group_column, shared_titles, note)
    performance = _table(sheets[1], group_column, shared_titles, note, True, maximize)

    partner = _match_names(features, performance, note)
    problems = pd.Index(list(partner), name="problem")
    renamed = {theirs: ours for ours, theirs in partner.items()}
    groups = _merge_groups(features, performance, partner)
    return (
        features.values.loc[list(partner)],
        performance.values.loc[list(renamed)].rename(index=renamed),
        None if groups is None else pd.Series(groups, index=problems, name="group"),
    )


def _table(
    sheet: Sheet,
    group_title: str | None,
    shared_titles: set[str],
    note: Note,
    performance: bool = False,
    maximize: bool = False,
) -> _Table:
    import pandas as pd

    if not sheet.has_header:
        raise InputError(
            f"{sheet.path}, row {sheet.row_numbers[0]}: the table starts with numbers; put a "
            f"header above it that names the {'algorithms' if performance else 'features'}"
        )
    notes = list(sheet.notes)
    if group_title is None:
        group = sheet.find("group") or sheet.find("groups")
    else:
        group = sheet.find(group_title)
    naming, columns = _split_off_names(sheet, group, shared_titles, notes)
    names = _texts(sheet, naming, "the problem's name")
    sheet.require_titles(columns)
    repeats = [column for column in columns if words(column.title) in _REPEAT_TITLES]
    columns = [column for column in columns if column is not group and column not in repeats]
    if not columns:
        raise InputError(f"{sheet.path} has no column of numbers beside the names in {naming}")

    algorithm = sheet.find("algorithm") if performance else None
    if algorithm is not None and algorithm in columns:
        columns.remove(algorithm)
        if len(columns) == 1:
            measured = read_numbers(sheet, columns, missing_allowed=False)[:, 0]
        else:
            measured = _exported_runs(sheet, names, columns, maximize, notes)
        values = _runs_side_by_side(sheet, names, algorithm, repeats, measured)
    else:
        values = pd.DataFrame(
            read_numbers(sheet, columns, missing_allowed=not performance),
            index=pd.Index(names, name="problem"),
            columns=[column.title for column in columns],
        )
    groups = None if group is None else _groups(sheet, group, names)
    for sentence in notes:
        note(f"{sheet.path}: {sentence}")
    return _Table(sheet.path, values, groups)


def _split_off_names(
    sheet: Sheet, group: Column | None, shared_titles: set[str], notes: list[str]
) -> tuple[Column, list[Column]]:
    """The column that names the problems, and the others without any row numbers."""
    columns = list(sheet.columns)
    titled_problem = sheet.find("problem")
    while len(columns) > 2:
        first, second = columns[:2]
        if words(first.title) not in _ROW_NUMBER_TITLES or whole_numbers(first.cells) is None:
            break
        # Row numbers are themselves the names, unless a column of names follows.
        follows = words(second.title) in PROBLEM_TITLES | shared_titles | {""} or (
            2 * sum(map(is_text, second.cells)) > len(second.cells)
        )
        describes = second is group or words(second.title) in _REPEAT_TITLES | {"algorithm"}
        if titled_problem is None and (describes or not follows):
            break
        notes.append(f"The row numbers in {first} were set aside.")
        del columns[0]
    naming = columns[0]
    if titled_problem is not None and words(naming.title) not in PROBLEM_TITLES:
        naming = titled_problem
    columns.remove(naming)
    return naming, columns


def _texts(sheet: Sheet, column: Column, what: str) -> list[str]:
    if "" in column.cells:
        raise sheet.error(column.cells.index(""), column, f"the cell is empty; give {what}")
    original = {cell: unicodedata.normalize("NFC", unguard(cell)) for cell in set(column.cells)}
    return [original[cell] for cell in column.cells]


def _groups(sheet: Sheet, column: Column, names: list[str]) -> dict[str, str]:
    texts = _texts(sheet, column, "the problem's group")
    # Two spellings of a group must not land in different folds.
    first: dict[str, str] = {}
    spelling = {text: first.setdefault(_plain(text), text) for text in dict.fromkeys(texts)}
    groups: dict[str, str] = {}
    for row, group in enumerate(map(spelling.__getitem__, texts)):
        if (earlier := groups.setdefault(names[row], group)) != group:
            raise sheet.error(
                row,
                column,
                f"{shown(names[row])} is in group {shown(group)} here and in {shown(earlier)} "
                "above; a problem has one group",
            )
    return groups


def _runs_side_by_side(
    sheet: Sheet, names: list[str], algorithm: Column, repeats: list[Column], measured: Floats
) -> pd.DataFrame:
    """A long table as a row a run and a column an algorithm."""
    import pandas as pd

    given = _texts(sheet, algorithm, "its name")
    runs = pd.DataFrame({"problem": names, "algorithm": given})
    if repeats:
        runs["run"] = list(map("/".join, zip(*(column.cells for column in repeats), strict=True)))
    if not repeats or runs.duplicated().any() or len(set(runs["run"])) == len(runs):
        # Runs that have no shared numbers are paired in the order of the file.
        runs["run"] = runs.groupby(["problem", "algorithm"], sort=False).cumcount() + 1
    rows = runs.groupby(["problem", "run"], sort=False).ngroup().to_numpy()
    firsts = np.unique(rows, return_index=True)[1]
    columns, algorithms = runs["algorithm"].factorize()
    values = np.full((len(firsts), len(algorithms)), np.nan)
    values[rows, columns] = measured
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        problem, _, run = runs.iloc[firsts[row]]
        raise InputError(
            f"{sheet.path}: {shown(algorithms[column])} lacks run {run} of {shown(problem)}, "
            f"which row {sheet.row_numbers[firsts[row]]} gives for {shown(given[firsts[row]])}; "
            "add the run, or spell each name in one way"
        )
    index = pd.Index(runs["problem"].iloc[firsts], name="problem")
    return pd.DataFrame(values, index=index, columns=list(algorithms))


def _exported_runs(
    sheet: Sheet, names: list[str], columns: list[Column], maximize: bool, notes: list[str]
) -> Floats:
    """The performance in our own runs.csv: the precision, or `best` where that is unknown."""
    best, precision = sheet.find("best"), sheet.find("precision")
    if best is None or precision is None:
        raise InputError(
            f"{sheet.path} has a column of algorithms, so it needs exactly one of performance, "
            f"but has {_listed(column.title for column in columns) or 'none'}"
        )
    precisions, bests = read_numbers(sheet, [precision, best], missing_allowed=True).T
    no_optimum = set(compress(names, np.isnan(precisions) & np.isfinite(bests)))
    no_optimum |= set(names) - set(compress(names, ~np.isnan(precisions)))
    by_best = np.array([name in no_optimum for name in names])
    higher = by_best & maximize
    if (direction := sheet.find("maximize")) is not None:
        higher = by_best & (read_numbers(sheet, [direction], missing_allowed=False)[:, 0] != 0)
    if maximize and not higher.all():
        raise InputError(
            f"{sheet.path} is an export of hpcsel, in which lower is better for "
            f"{shown(names[np.argmin(higher)])}; leave out --maximize"
        )
    if no_optimum:
        notes.append(f"With no precision, 'best' is used for {_listed(sorted(no_optimum))}.")
    if negated := sorted(set(compress(names, higher != maximize))):
        notes.append(f"The values are negated where they are maximised: {_listed(negated)}.")
    values = np.where(by_best, np.where(higher != maximize, -bests, bests), precisions)
    if lacking := np.count_nonzero(np.isnan(values)):
        notes.append(f"Runs with no value ({lacking:,}) count as worst.")
    return np.where(np.isnan(values), -np.inf if maximize else np.inf, values)


def _match_names(features: _Table, performance: _Table, note: Note) -> dict[str, str]:
    """For each shared problem, by its name among the features, its name in the other table."""
    ours, theirs = (list(table.values.index.unique()) for table in (features, performance))
    exact = set(ours) & set(theirs)
    loose = [[name for name in names if name not in exact] for names in (ours, theirs)]
    our_spellings, their_spellings = (Counter(map(_plain, names)) for names in loose)
    by_spelling = {_plain(name): name for name in loose[1]}
    partner = {}
    for name in ours:
        if name in exact:
            partner[name] = name
        elif our_spellings[_plain(name)] == their_spellings[_plain(name)] == 1:
            partner[name] = by_spelling[_plain(name)]

    matched = set(partner.values())
    unmatched = [
        f"Only {table.path} has {_listed(names)}"
        for table, names in (
            (features, [name for name in ours if name not in partner]),
            (performance, [name for name in theirs if name not in matched]),
        )
        if names
    ]
    if 2 * len(partner) < min(len(ours), len(theirs)):
        raise InputError(
            "the first column of each table must name the same problems, but "
            f"{len(partner) or 'none'} of the names match. {'. '.join(unmatched)}"
        )
    for sentence in unmatched:
        note(f"{sentence}; left out of the evaluation.")
    return partner


def _plain(name: str) -> str:
    """A name without what typing or a spreadsheet changes: case, spacing, 007 or 7.0 for 7."""
    if integer := whole_numbers([name]):
        return str(integer[0])
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def _merge_groups(
    features: _Table, performance: _Table, partner: dict[str, str]
) -> list[str] | None:
    if performance.groups is None:
        return None if features.groups is None else [features.groups[name] for name in partner]
    groups = [performance.groups[name] for name in partner.values()]
    if features.groups is not None:
        for name, group in zip(partner, groups, strict=True):
            if _plain(features.groups[name]) != _plain(group):
                raise InputError(
                    f"{shown(name)} is in group {shown(features.groups[name])} in {features.path} "
                    f"but in {shown(group)} in {performance.path}"
                )
    return groups


def _listed(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more
