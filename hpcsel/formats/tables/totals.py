"""Telling a spreadsheet's rows of totals from a last row of data that is called `sum`."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.cells import shown
from hpcsel.formats.tables.sheet import Column, Sheet, skipped

_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    **{label: [np.sum, np.mean] for label in ("total", "totals", "grand total")},
    **{label: [np.mean] for label in ("mean", "average", "avg")},
    **{label: [np.std, partial(np.std, ddof=1)] for label in ("std", "sd", "stdev")},
    **{"sum": [np.sum], "median": [np.median], "min": [np.min], "max": [np.max]},
}


def is_summary_label(cell: str) -> bool:
    return cell.casefold().rstrip(":") in _STATISTICS


def without_totals(sheet: Sheet, could_be_data: Callable[[Column, int], bool]) -> Sheet:
    """A labelled row at the foot stays if it `could_be_data` and does not add up."""
    texts = [column for column in sheet.columns if column.parsed is None]
    labelled: dict[int, Column] = {}
    for row in range(len(sheet.row_numbers) - 1, 0, -1):
        column = next((column for column in texts if column.cells[row]), None)
        if column is None or not is_summary_label(column.cells[row]):
            break
        labelled[row] = column
    if not labelled:
        return sheet
    kept = list(range(min(labelled)))
    for row, column in reversed(labelled.items()):
        label, number = column.cells[row], sheet.row_numbers[row]
        if (
            label.endswith(":")
            or not could_be_data(column, row)
            or _adds_up(sheet, kept, row, label)
        ):
            sheet.notes.append(skipped(number, label))
            continue
        if label != column.cells[kept[-1]]:
            sheet.notes.append(f"Row {number} ({shown(label)}) does not add up, so it is data.")
        kept.append(row)

    def shortened(old: Column) -> Column:
        parsed = None if old.parsed is None else old.parsed[kept]
        return replace(old, read_cells=lambda: [old.cells[row] for row in kept], parsed=parsed)

    columns = list(map(shortened, sheet.columns))
    return replace(sheet, row_numbers=[sheet.row_numbers[row] for row in kept], columns=columns)


def both_without_totals(sheets: list[Sheet]) -> list[Sheet]:
    """For two tables of the same problems, of which a problem must be in both."""
    before = list(map(_labels, sheets))
    in_both = before[0] & before[1]
    sheets = [without_totals(s, lambda c, row: c.cells[row].casefold() in in_both) for s in sheets]
    after = list(map(_labels, sheets)) if in_both else [set(), set()]
    for label in sorted((after[0] ^ after[1]) & in_both):
        adding, other = sheets if label in after[1] else reversed(sheets)
        raise InputError(
            f"{shown(label)} could be a problem or a row of totals: it adds up in {adding.source} "
            f"but not in {other.source}; delete the totals, or rename the problem"
        )
    return sheets


def _labels(sheet: Sheet) -> set[str]:
    cells = set().union(*(column.cells for column in sheet.columns if column.parsed is None))
    return set(map(str.casefold, filter(is_summary_label, cells)))


def _adds_up(sheet: Sheet, above: list[int], row: int, label: str) -> bool:
    """Whether most of the row's numbers, if it has any, are the statistic that its label names."""
    statistics, verdicts, is_blank = _STATISTICS[label.casefold()], [], True
    for column in sheet.columns:
        with suppress(InputError), np.errstate(all="ignore"):  # a column of text says nothing
            numbers = sheet.numbers([column], missing_allowed=True)[:, 0]
            value, values = float(numbers[row]), numbers[above][~np.isnan(numbers[above])]
            is_blank &= bool(np.isnan(value))
            # A value that the whole column shares is its mean too, and proves nothing.
            if np.isfinite(value) and len(values) > 1 and (values != value).any():
                verdicts.append(any(_is_rounded(value, f, values) for f in statistics))
    return is_blank or 2 * sum(verdicts) > len(verdicts)


def _is_rounded(value: float, statistic: Callable[..., Any], values: np.ndarray) -> bool:
    """A spreadsheet saves its numbers as it shows them, so the terms of a sum are rounded too."""
    last_digit = 10.0 ** int(Decimal(repr(value)).as_tuple().exponent)
    slack = min(1.0, abs(value) / 200) if value.is_integer() else last_digit
    slack *= np.sqrt(len(values)) if statistic is np.sum else 1
    return bool(abs(statistic(values) - value) <= slack + 1e-9 * abs(value))
