"""Which columns of one table may name its problems, to judge by their titles and cells."""

import re

from hpcsel.formats.tables.cells import is_text, whole_numbers, words
from hpcsel.formats.tables.sheet import Column, Sheet

REPEAT_TITLES = frozenset({"repeat", "repetition", "run", "seed"})
_ROW_NUMBER_TITLES = frozenset({"", "index", "idx", "row", "#", "no", "nr", "x"})
_ID = "( ?(id|name|no|nr|number|index))?"
# Titles as `words` gives them. The first four roles can name a problem alone, in this order.
ROLES = {
    "problem": re.compile(rf"(problem|prob){_ID}"),
    "function": re.compile(rf"(function|func|fun|fn|benchmark){_ID}|f ?id"),
    "name": re.compile(r"name|id|task|dataset"),
    "instance": re.compile(rf"(instance|inst){_ID}|i ?id"),
    "dimension": re.compile(r"(problem |n ?)?dim(s|ensions?|ensionality)?|(n|num) ?var(s|iables)?"),
    "suite": re.compile(r"suite"),
}
_NAMING = list(ROLES)[:4]
_LETTERS = {"f": "function", "i": "instance", "d": "dimension"}  # or an algorithm, or a feature


def role_of(title: str) -> str:
    return next((role for role, titles in ROLES.items() if titles.fullmatch(words(title))), "")


def likely_role(column: Column) -> str:
    return role_of(column.title) or _LETTERS.get(words(column.title), "")


def is_key(column: Column) -> bool:
    """Whether the column is a label on any reading. A `dimension` of 1.26 is a measurement."""
    return column.is_index or (bool(role_of(column.title)) and _is_discrete(column))


def describes_the_row(column: Column) -> bool:
    return words(column.title) in REPEAT_TITLES | {"algorithm"}


def without_row_numbers(sheet: Sheet, group: Column | None, other: Sheet) -> list[Column]:
    """Row numbers are themselves the names, unless a column of names follows."""
    columns, shared = list(sheet.columns), {words(c.title) for c in other.columns} | {""}
    they_have_names = any(likely_role(column) in _NAMING for column in other.columns)
    while len(columns) > 2:
        first, second = columns[:2]
        if words(first.title) not in _ROW_NUMBER_TITLES or whole_numbers(first.cells) is None:
            break
        keys = [c for c in columns if likely_role(c) and _is_discrete(c)]
        are_later = any(
            (likely_role(c) in _NAMING and c in keys and they_have_names)
            or (c.parsed is None and words(c.title) in shared and is_text(c.cells[0]))
            for c in columns[1:]
            if not describes_the_row(c) and (c is not group or (c in keys and len(keys) > 1))
        )
        is_next = role_of(second.title) in _NAMING or is_text(second.cells[0])
        is_next |= (
            words(second.title) in shared and not likely_role(second) and _is_discrete(second)
        )
        is_next &= second is not group and not describes_the_row(second)
        if not (is_next or are_later or sheet.find("problem")):
            break
        sheet.notes.append(f"The row numbers in {columns.pop(0)} were set aside.")
    return columns


def leading_key(columns: list[Column], other: Sheet) -> Column:
    """The column that names the problems most nearly alone: the first, unless titles say more."""
    titled = [column for role in _NAMING for column in columns if role_of(column.title) == role]
    shared = {words(column.title) for column in other.columns} | {""}
    # A dimension, a suite or a run seldom names a problem, even if it stands first.
    fit = [c for c in columns if likely_role(c) in ("", *_NAMING) and not describes_the_row(c)]
    lettered = [c for c in fit if likely_role(c) == "function" and words(c.title) in shared]
    first = columns[0]
    is_named = first in fit and (
        words(first.title) in shared or is_text(first.cells[0]) or first.is_index
    )
    if not titled:
        if is_named or (first in fit and _is_discrete(first) and not lettered):
            return first
        later = (c for c in fit if words(c.title) in shared - {"group"} and _is_discrete(c))
        return next(later, next((c for c in fit if is_text(c.cells[0])), first))
    role = role_of(first.title)
    leads = role == "name" or (not role and is_named)
    return first if leads and role_of(titled[0].title) != "problem" else titled[0]


def _is_discrete(column: Column) -> bool:
    return all(whole_numbers([cell]) or is_text(cell) for cell in set(column.cells))
