"""A text file split into rows of cells, at the separator that it uses."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.cells import is_number

ROWS_INSPECTED = 100

# In the order in which ties are settled: "a;0,5" has a decimal comma.
_SEPARATORS = "\t;,| "
_INVISIBLE = re.compile("[\N{ZERO WIDTH NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\x1a]")
_SAVE_AS = "save the table as 'CSV UTF-8'"


class Record(NamedTuple):
    number: int  # from 1, as a spreadsheet counts: empty rows too
    cells: tuple[str, ...]


def read_records(path: Path) -> tuple[list[Record], str]:
    """The rows that are not empty, without padding, and the separator."""
    text = _INVISIBLE.sub("", _read_text(path))
    separator = max(_SEPARATORS, key=lambda candidate: _share_of_numbers(path, text, candidate))
    records = list(_split(path, text, separator))
    if not records:
        raise InputError(f"{path} is empty")
    return records, separator


def _read_text(path: Path) -> str:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text; {_SAVE_AS}") from None
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; {_SAVE_AS}")
    return text


def _split(path: Path, text: str, separator: str) -> Iterator[Record]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(
        map(str.lstrip, lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=True,
    )
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            cells = tuple(map(str.strip, row))
            if any(cells):
                yield Record(number, cells)
    except csv.Error:
        raise InputError(f"{path}, row {number + 1}: a quotation mark is never closed") from None


def _share_of_numbers(path: Path, text: str, separator: str) -> float:
    """How well a separator fits: at a wrong one, few of the pieces are numbers."""
    if separator not in text:
        return -1.0
    share = 0.0
    try:
        for record in islice(_split(path, text, separator), ROWS_INSPECTED):
            cells = [cell for cell in record.cells[:20] + record.cells[20:][-5:] if cell]
            if len(cells) > 1:
                share += sum(map(is_number, cells)) / len(cells)
    except InputError:
        pass  # reported if this separator is still the best
    # Names are often words and numbers with spaces between them.
    return share / 2 if separator == " " else share
