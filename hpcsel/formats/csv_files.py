"""CSV output that loses no digit, and in which a name is never a spreadsheet formula."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcsel.core.files import new_text_file

if TYPE_CHECKING:
    import pandas as pd

CELLS_AT_ONCE = 200_000

# Leading apostrophes count too, so that a name which already looks guarded comes back unchanged.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_SIGNED_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# Semicolons and tabs are separators to a spreadsheet in many locales.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table without its index. A missing value is an empty cell."""
    write_csv_chunks([frame], path)


def write_csv_chunks(frames: Iterable[pd.DataFrame], path: str | Path) -> None:
    """Write tables with the same columns one below the other, holding one at a time."""
    with new_text_file(path) as file:
        for number, frame in enumerate(frames):
            if number == 0:
                file.write(",".join(map(_cell, frame.columns)) + "\n")
            step = max(1, CELLS_AT_ONCE // max(1, len(frame.columns)))
            for start in range(0, len(frame), step):
                cells = [_cells(column) for _, column in frame.iloc[start : start + step].items()]
                file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def _cells(column: pd.Series) -> list[str]:
    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else None
    if kind == "f":
        values = column.to_numpy()
        cells = list(map(repr, values.tolist()))
        for row in np.flatnonzero(np.isnan(values)):
            cells[row] = ""
        return cells
    # Names and counts repeat, so each is formatted once. A missing value has the code -1.
    codes, distinct = column.factorize()
    return np.array([*map(_cell, distinct), ""], dtype=object)[codes].tolist()


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return repr(float(value))
    text = guard(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
