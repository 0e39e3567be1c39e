"""A file or a DataFrame as a `Sheet`.

pandas parses a file whose rows are regular. The csv module splits the first rows, which show the
layout, and the whole of a file that pandas would pad, shift or refuse.
"""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.formats.csv_files import unguard
from hpcsel.formats.tables.cells import MISSING, is_number, is_text, whole_numbers
from hpcsel.formats.tables.layout import Row, find_start, outside_the_table
from hpcsel.formats.tables.sheet import Column, Sheet, decimal_marks, skipped, usual_mark

if TYPE_CHECKING:
    import pandas as pd

_ROWS_INSPECTED = 100
_SEPARATORS = "\t;,| "  # in the order in which ties are settled: "a;0,5" has a decimal comma
_MISSING_SPELLINGS = [*MISSING, *map(str.upper, MISSING), "NaN", "None"]


def frame_sheet(frame: pd.DataFrame, source: str) -> Sheet:
    """The levels of the index come first, as in the file that `to_csv` would write."""
    if frame.empty:
        raise InputError(f"{source} has no rows, or no columns beside its index")
    index = frame.index
    levels = [
        (f"level_{i}" if name is None and index.nlevels > 1 else name, index.get_level_values(i))
        for i, name in enumerate(index.names)
        if name is None or name not in frame.columns
    ]
    columns = []
    for number, (name, values) in enumerate([*levels, *frame.items()], 1):
        title = "" if name is None else str(name).strip()
        parsed = values.to_numpy(float, na_value=np.nan) if values.dtype.kind in "biuf" else None
        is_index = number <= len(levels) and bool(title)
        columns.append(Column(number, title, partial(_texts, values), parsed, is_index))
    return Sheet(source, list(range(1, len(frame) + 1)), columns)


def file_sheet(path: str | os.PathLike[str], *, with_pandas: bool = True) -> Sheet:
    """Importing pandas takes longer than reading a small file without it."""
    source = str(expanded(path))
    content = _read(source)
    separator = max(_SEPARATORS, key=partial(_share_of_numbers, source, content))
    if separator == " " and re.search(rb'[,;\t]"\[\s*-?[0-9][^\]]*\]"', content):
        raise InputError(f"{source} has lists of numbers in its cells; give a row per run")
    reader = _split(source, content, separator)
    if not (head := list(islice(reader, _ROWS_INSPECTED))):
        raise InputError(f"{source} is empty")
    start, header = find_start(source, head)
    below = head[start + (header is not None) :]
    outside = outside_the_table(below, header)
    rows = [row for row in below if row.number not in outside]
    parsed = None
    if with_pandas and header and rows and not any(map(is_number, header.cells)):
        parsed = _parse_regular(source, content, separator, rows)
    if parsed is None:
        below += reader
        outside = outside_the_table(below, header)
        rows = [row for row in below if row.number not in outside]
    if not rows:
        raise InputError(f"{source} has no rows below its header")
    others = [row for row in below if row.number in outside]
    for row in others:
        if {"\n", "\r"} & set("".join(row.cells)):
            raise InputError(f"{source}, row {row.number}: a quotation mark is never closed")

    cells = list(map(list, zip_longest(*(row.cells for row in rows), fillvalue="")))
    titles = _titles(source, header, rows, cells, separator) if header else []
    columns, count = parsed or ([Column(i, "", c.copy) for i, c in enumerate(cells, 1)], 0)
    for column, title in zip(columns, titles, strict=False):
        column.title = title
    numbers = range(rows[0].number, rows[0].number + count) or [row.number for row in rows]
    notes = [skipped(row.number, next(filter(None, row.cells))) for row in head[:start] + others]
    return Sheet(source, list(numbers), columns, separator, header is not None, notes)


def _read(source: str) -> bytes:
    fix = "save the table as 'CSV UTF-8'"
    try:
        text = expanded(source).read_bytes().decode("utf-8")
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}, line {line}: this is not UTF-8 text; {fix}") from None
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text; {fix}")
    # Byte-order marks, also of joined files; spaces without width; DOS's end of file.
    return text.replace("\ufeff", "").replace("\u200b", "").replace("\x1a", "").encode()


def _split(source: str, content: bytes, separator: str) -> Iterator[Row]:
    """The rows that are not empty, without padding."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    lines = map(str.lstrip, text) if separator == " " else text
    number = 0
    try:
        for number, row in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True)):
            if any(cells := tuple(map(str.strip, row))):
                yield Row(number + 1, cells)
    except csv.Error:
        raise InputError(f"{source}, row {number + 2}: a quotation mark is never closed") from None


def _share_of_numbers(source: str, content: bytes, separator: str) -> float:
    """How well a separator fits: at a wrong one, few of the pieces are numbers."""
    share = 0.0 if separator.encode() in content else -1.0
    with suppress(InputError):  # reported if this separator is still the best
        for row in islice(_split(source, content, separator), 0 if share else _ROWS_INSPECTED):
            if len(cells := [cell for cell in row.cells[:20] + row.cells[20:][-5:] if cell]) > 1:
                share += sum(map(is_number, cells)) / len(cells)
    # Names are often words and numbers with spaces between them.
    return share / 2 if separator == " " and share > 0 else share


def _parse_regular(
    source: str, content: bytes, separator: str, first_rows: list[Row]
) -> tuple[list[Column], int] | None:
    """The untitled columns and their length, if each line from the first row on is a whole row."""
    import pandas as pd

    body = content.split(b"\n", first_rows[0].number - 1)[-1]
    head = list(zip(*(row.cells for row in first_rows), strict=False))
    numeric = [i for i, cells in enumerate(head) if not any(map(is_text, cells))]
    marks = decimal_marks([cell for i in numeric for cell in head[i]]) or {usual_mark(separator)}
    if len(marks) > 1 or next(_split(source, body, separator), None) != (1, first_rows[0].cells):
        return None
    options: dict[str, Any] = {"sep": separator, "header": None, "keep_default_na": False}
    options |= {"decimal": marks.pop(), "skipinitialspace": True, "skip_blank_lines": False}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # their default loses the last digits
    body = body.rstrip(b"\r\n")
    kinds = {i: np.float64 if i in numeric else object for i in range(len(head))}
    try:
        missing = dict.fromkeys(numeric, _MISSING_SPELLINGS)
        frame = pd.read_csv(io.BytesIO(body), dtype=kinds, na_values=missing, **options)
    except ValueError:
        return None
    # pandas pads a short row silently. A row with no number may be empty, or a footnote.
    has_short_row = body.count(separator.encode()) != len(frame) * (len(head) - 1)
    has_quoted_separator = any(
        separator in "".join(frame[i].dropna().unique()) for i in kinds if i not in numeric
    )
    if has_short_row or has_quoted_separator or frame[numeric].isna().all(axis=1).any():
        return None

    def cells(i: int) -> list[str]:
        if i not in numeric:
            return _texts(frame[i])
        return _texts(pd.read_csv(io.BytesIO(body), dtype=object, usecols=[i], **options)[i])

    return [
        Column(i + 1, "", partial(cells, i), frame[i].to_numpy() if i in numeric else None)
        for i in kinds
    ], len(frame)


def _texts(values: pd.Series | pd.Index) -> list[str]:
    """Names repeat, so each is formatted once. A missing value has the code -1."""
    try:
        codes, distinct = values.factorize()
    except TypeError:  # cells that hold lists, which are then refused as text
        codes, distinct = values.map(str).factorize()
    return np.array([*(str(cell).strip() for cell in distinct), ""], object)[codes].tolist()


def _titles(
    source: str, header: Row, rows: list[Row], columns: list[list[str]], separator: str
) -> list[str]:
    titles = list(map(unguard, header.cells))
    if separator == " " and titles[0] == "#" and len(titles) > len(rows[0].cells):
        del titles[0]
    titles[0] = titles[0].removeprefix("# ").lstrip()  # as NumPy writes a header
    # R's write.table gives its row names no field in the header.
    one_short = all(len(row.cells) == len(titles) + 1 for row in rows)
    if one_short and titles[0] and any(columns[len(titles) - (not titles[-1])]):
        names = columns[0]
        if len(set(names)) == len(names) and (whole_numbers(names) or any(map(is_text, names))):
            titles.insert(0, "")
    # The cell that a row lacks need not be the last, so the others may have moved.
    width = max((i for i, title in enumerate(titles, 1) if title), default=0)
    if short := next((row for row in rows if len(row.cells) < width), None):
        raise InputError(
            f"{source}, row {short.number}: the row ends after column {len(short.cells)}, "
            f"but the header has {width} columns"
        )
    return titles
