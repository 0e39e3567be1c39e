"""Columns of cells as floats, with a decimal point or a decimal comma."""

import re

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.formats.tables.cells import is_missing, is_number, number, shown
from hpcsel.formats.tables.sheet import Column, Sheet

_OTHER = {".": ",", ",": "."}
# The mark to assume for "1.234" or "1,234" when no other cell shows which one the file uses.
_USUAL_MARK = {";": ","}
_PLAIN_WORDS = {"": np.nan, "NA": np.nan, "NaN": np.nan, "inf": np.inf, "Inf": np.inf}
_PLAIN = {mark: re.compile(rf"[0-9eE+\-{mark}]*") for mark in _OTHER}


def read_numbers(sheet: Sheet, columns: list[Column], *, missing_allowed: bool) -> Floats:
    """An array of (rows, columns). Missing values are NaN."""
    marks = [_decimal_marks(column) for column in columns]
    in_file = set().union(*marks) or {_USUAL_MARK.get(sheet.separator, ".")}
    values = np.empty((len(sheet.row_numbers), len(columns)))
    for i, column in enumerate(columns):
        values[:, i] = _column_values(sheet, column, marks[i] or in_file)
    if not missing_allowed and np.isnan(values).any():
        row, i = np.argwhere(np.isnan(values))[0]
        cell = columns[i].cells[row]
        what = f"{shown(cell)} is a missing value" if cell else "the cell is empty"
        raise sheet.error(row, columns[i], f"{what}; give a number or delete the row")
    return values


def _decimal_marks(column: Column) -> set[str]:
    """The marks that some cell cannot be read without."""
    text = "".join(column.cells)
    present = [mark for mark in _OTHER if mark in text]
    return {
        mark
        for mark in present
        if any(
            mark in cell and number(cell, _OTHER[mark]) is None and number(cell, mark) is not None
            for cell in column.cells
        )
    }


def _plain_values(cells: list[str], mark: str) -> list[float] | None:
    """The quick way, for a column as programs write it."""
    if not _PLAIN[mark].fullmatch("".join(cell for cell in cells if cell not in _PLAIN_WORDS)):
        return None
    try:
        return [_PLAIN_WORDS.get(cell) or float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return None


def _column_values(sheet: Sheet, column: Column, marks: set[str]) -> list[float]:
    mark = next(iter(marks)) if len(marks) == 1 else None
    if mark and (plain := _plain_values(column.cells, mark)):
        return plain

    # One "1,234" among decimal points may be a slip; beside "1,234.5" it is a thousand.
    groups_digits = mark is not None and any(
        _OTHER[mark] in cell and number(cell, _OTHER[mark]) is None for cell in column.cells
    )
    values = []
    for row, cell in enumerate(column.cells):
        readings = {number(cell, "."), number(cell, ",")} - {None}
        if len(readings) == 2 and mark and (mark in cell or groups_digits):
            readings = {number(cell, mark)}
        if len(readings) == 2:
            small, large = sorted((value for value in readings if value), key=abs)
            raise sheet.error(
                row,
                column,
                f"{shown(cell)} could be {small:g} or {large:g}; write the numbers with one kind "
                f"of decimal mark and no thousands separator, as {small:.4f} or {large:g}",
            )
        value = readings.pop() if readings else None
        if value is None and not is_missing(cell):
            fix = "" if any(map(is_number, column.cells)) else "; delete the column if it is text"
            raise sheet.error(row, column, f"{shown(cell)} is not a number{fix}")
        values.append(np.nan if value is None else value)
    return values
