"""Finding the table among a file's rows: its header, and what stands above and below it."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from hpcsel.core.errors import InputError
from hpcsel.formats.tables.cells import is_number, is_text, whole_numbers, words
from hpcsel.formats.tables.key_columns import role_of
from hpcsel.formats.tables.totals import is_summary_label

_UNIT = re.compile(r"\[.*\]|\(.*\)|-*")


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet counts: empty rows too
    cells: tuple[str, ...]


def find_start(source: str, rows: list[Row]) -> tuple[int, Row | None]:
    """Where the table starts, and its header if it has one. Titles may stand above it."""
    numbers = [{i for i, cell in enumerate(row.cells) if is_number(cell)} for row in rows]
    with_numbers = [i for i, row in enumerate(rows) if numbers[i] and not _is_comment(row)]
    if not with_numbers:
        raise InputError(
            f"{source} holds no rows of numbers, one per cell, between commas, semicolons or tabs"
        )
    # The lower rows show the table's shape, whatever stands above it.
    lower = with_numbers[len(with_numbers) // 2 :]
    counts = Counter(column for i in lower for column in numbers[i])
    most = max(counts.values())
    numeric = {column for column, count in counts.items() if 2 * count >= most}
    width = sorted(sum(map(bool, rows[i].cells)) for i in lower)[len(lower) // 2]

    candidates: dict[int, tuple[int, ...]] = {}
    for i, row in enumerate(rows):
        cells, titles = row.cells, sum(map(is_text, row.cells))
        if i in with_numbers:
            if _is_header_with_numbers(cells, rows[i + 1 :], len(numeric)):
                titles += len(numbers[i])
            elif 2 * len(numbers[i] & numeric) > len(numeric):
                break
            else:
                continue
        keyword = "y" in map(words, cells) or (words(cells[0]) == "problem" and titles >= width)
        fills_the_width = titles >= max(2, width / 2) or (width == 2 and titles and not cells[0])
        if fills_the_width and not all(map(_UNIT.fullmatch, cells)):
            candidates[i] = (min(titles, width - 1), not _is_comment(row), not numbers[i], keyword)
    if not candidates:
        # A damaged first row must be reported, and not taken for a title.
        return next((j for j in with_numbers if j < i and min(numeric) in numbers[j]), i), None

    best = max(candidates, key=lambda i: (candidates[i], i))
    if candidates.get(best - 1) == candidates[best] and _is_rival(rows[best - 1], rows[best]):
        raise InputError(
            f"{source}: rows {rows[best - 1].number} and {rows[best].number} both look like "
            "the header; keep only the one with the columns' names"
        )
    return best, rows[best]


def outside_the_table(rows: list[Row], header: Row | None) -> set[int]:
    """The numbers of the rows that hold units, comments, the header again or a footnote."""
    titles = header.cells if header else ()
    outside = {row.number for row in rows if _is_comment(row, len(titles)) or row.cells == titles}
    if header and rows and all(map(_UNIT.fullmatch, rows[0].cells)):
        outside.add(rows[0].number)
    for row, above in pairwise(reversed(rows)):
        filled = list(filter(None, row.cells))
        if is_summary_label(filled[0]):  # one that fills the width is judged by its numbers, later
            if len(row.cells) < len(titles or rows[0].cells):
                outside.add(row.number)
        elif _is_footnote(row, filled, above):
            outside.add(row.number)
        elif row.number not in outside:
            break
    return outside


def _is_footnote(row: Row, filled: list[str], above: Row) -> bool:
    if not all(map(is_text, filled)):
        return False
    if row.number > above.number + 1:
        return len(filled) < max(2, len(above.cells))
    return len(row.cells) == 1 or (len(filled) == 1 and " " in filled[0])


def _is_comment(row: Row, width: int = 0) -> bool:
    """A row with numbers and the table's `width` is data, whatever its first cell."""
    first = row.cells[0]
    if not first.startswith("#") or first == "#":
        return False
    is_all_text = all(map(is_text, filter(None, row.cells)))
    return is_all_text or (first.startswith("# ") and len(row.cells) != width)


def _is_header_with_numbers(cells: tuple[str, ...], below: list[Row], numeric: int) -> bool:
    """Such as 'problem,10,20', or pandas' own titles: ',0,1,y' and '0,1,2'."""
    if role_of(cells[0]) or "y" in map(words, cells):
        return True
    labels = [cell for cell in cells if is_number(cell)]
    counting = [[str(first + i) for i in range(len(labels))] for first in (0, 1)]
    if labels not in counting or len(labels) < max(2, numeric - 2):
        return False
    if not cells[0] or not is_number(cells[-1] or "0"):
        return True
    # Otherwise it could be a point, unless no other row is made of whole numbers.
    whole_rows = (whole_numbers(list(filter(None, row.cells))) for row in below)
    return bool(below) and not (is_text(cells[0]) or any(whole_rows))


def _is_rival(upper: Row, lower: Row) -> bool:
    """Whether the row above the header is as good a header, and no sentence split at commas."""
    titles = list(filter(None, upper.cells))
    is_as_wide = len(set(titles)) == len(titles) >= sum(map(bool, lower.cells))
    return upper.number + 1 == lower.number and is_as_wide and " " not in "".join(titles)
