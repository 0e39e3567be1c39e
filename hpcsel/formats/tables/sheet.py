"""A user's table as titled columns, from a file or a DataFrame, and its cells as numbers."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats
from hpcsel.formats.tables.cells import (
    OTHER_MARK,
    is_number,
    is_text,
    needs_mark,
    number,
    shown,
    words,
)

_REMARK_TITLE = re.compile(r"(remark|comment|note)s?")
# What pandas and readr call a column that had no title when they read it.
_INVENTED_TITLE = re.compile(r"Unnamed: [0-9.]+|\.\.\.[0-9]+")


@dataclass(eq=False)
class Column:
    number: int  # from 1
    title: str  # empty if it has none
    read_cells: Callable[[], list[str]]
    parsed: Floats | None = None  # if pandas has read it; its text is then seldom needed
    is_index: bool = False  # a level of a DataFrame's index that has a title

    @cached_property
    def cells(self) -> list[str]:
        return self.read_cells()

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({shown(self.title)})" if self.title else "")


@dataclass
class Sheet:
    source: str  # the file's path, or what the DataFrame is
    row_numbers: list[int]  # as a spreadsheet counts them
    columns: list[Column]
    separator: str = ""
    has_header: bool = True
    notes: list[str] = field(default_factory=list)  # what was set aside

    def __post_init__(self) -> None:
        """Leave out the columns that are empty or hold remarks."""
        given, self.columns = self.columns, []
        last_titled = max((c.number for c in given if c.title), default=np.inf)
        for column in given:
            column.title = "" if _INVENTED_TITLE.fullmatch(column.title) else column.title
            if not (column.title or any(column.cells)):
                continue
            beside = column.number > last_titled and "" in column.cells
            remarks = beside or (self.columns and _REMARK_TITLE.fullmatch(words(column.title)))
            if remarks and not any(map(is_number, column.cells)):
                self.notes.append(f"The remarks in {column} were skipped.")
            else:
                self.columns.append(column)

    def error(self, row: int, column: Column, complaint: str) -> InputError:
        return InputError(f"{self.source}, row {self.row_numbers[row]}, {column}: {complaint}")

    def find(self, title: str) -> Column | None:
        """The column with this title; in another letter case if none has it exactly."""
        title = title.strip()
        found = [column for column in self.columns if column.title == title] or [
            column for column in self.columns if column.title.casefold() == title.casefold()
        ]
        if len(found) > 1:
            raise InputError(f"{self.source}: {found[0]} and {found[1]} could both be {title!r}")
        return found[0] if found else None

    def require(self, title: str) -> Column:
        if column := self.find(title):
            return column
        titles = [column.title for column in self.columns if column.title]
        raise InputError(f"{self.source}: {unknown('column', title, titles)}")

    def require_titles(self, columns: list[Column]) -> None:
        """Refuse unless each of these columns has a title of its own."""
        seen: dict[str, Column] = {}
        for column in columns:
            if not column.title:
                row = next(row for row, cell in enumerate(column.cells) if cell)
                cell, fix = shown(column.cells[row]), "name the column or delete it"
                if self.separator == ",":
                    fix += "; in a file separated by commas, a decimal comma needs quotation marks"
                raise self.error(row, column, f"{cell} has no name above it in the header; {fix}")
            if (other := seen.setdefault(column.title, column)) is not column:
                raise InputError(f"{self.source}: {other} and {column} have one name; rename one")

    def numbers(self, columns: list[Column], *, missing_allowed: bool) -> Floats:
        """An array of (rows, columns). Missing values are NaN."""
        marks = [decimal_marks(c.cells) if c.parsed is None else set() for c in columns]
        in_file = set().union(*marks) or {usual_mark(self.separator)}
        values = np.empty((len(self.row_numbers), len(columns)), order="F")
        for i, column in enumerate(columns):
            parsed = column.parsed
            values[:, i] = self._parse(column, marks[i] or in_file) if parsed is None else parsed
        if not missing_allowed and np.isnan(values).any():
            row, i = np.argwhere(np.isnan(values))[0]
            cell = columns[i].cells[row]
            what = f"{shown(cell)} is a missing value" if cell else "the cell is empty"
            raise self.error(row, columns[i], f"{what}; give a number or delete the row")
        return values

    def _parse(self, column: Column, marks: set[str]) -> list[float]:
        mark, cells = min(marks) if len(marks) == 1 else "", column.cells
        if mark and re.fullmatch(rf"[0-9eE+\-{mark}]*", "".join(cells)):  # as programs write it
            with suppress(ValueError):
                return [float(cell.replace(",", ".") or "nan") for cell in cells]
        # One "1,234" among decimal points may be a slip; beside "1,234.5" it is a thousand.
        grouped = mark and any(OTHER_MARK[mark] in c and needs_mark(c, mark) for c in cells)
        values = []
        for row, cell in enumerate(cells):
            is_settled = mark and (mark in cell or grouped) and number(cell, mark) is not None
            readings = {number(cell, each) for each in (mark if is_settled else OTHER_MARK)}
            found = sorted((value for value in readings if value is not None), key=abs)
            if len(found) == 2:
                fix = "write the numbers with one kind of decimal mark and no thousands separator"
                either = f"could be {found[0]:g} or {found[1]:g}"
                raise self.error(row, column, f"{shown(cell)} {either}; {fix}")
            if not found and is_text(cell):
                fix = "" if any(map(is_number, cells)) else "; delete the column if it is text"
                raise self.error(row, column, f"{shown(cell)} is not a number{fix}")
            values.append(found[0] if found else np.nan)
        return values


def decimal_marks(cells: list[str]) -> set[str]:
    """The marks that some cell cannot be read without."""
    return {mark for mark in OTHER_MARK if any(needs_mark(c, mark) for c in cells if mark in c)}


def usual_mark(separator: str) -> str:
    """The decimal mark of "1.234" or "1,234" when no other cell shows which one the file uses."""
    return "," if separator == ";" else "."


def skipped(row_number: int, label: str) -> str:
    return f"Row {row_number} ({shown(label)}) is not part of the table and was skipped."
