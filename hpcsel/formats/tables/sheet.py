"""Finding the table in a file: its header, its rows and columns, and what surrounds them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.paths import expanded
from hpcsel.formats.csv_files import unguard
from hpcsel.formats.tables.cells import is_number, is_text, shown, whole_numbers, words
from hpcsel.formats.tables.rows import ROWS_INSPECTED, Record, read_records

PROBLEM_TITLES = frozenset(
    {"problem", "instance", "function", "name", "id", "fid", "task", "dataset"}
    | {"problem id", "problem name", "instance id", "instance name", "function id"}
)
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})
_REMARK_TITLES = frozenset({"remark", "remarks", "comment", "comments", "note", "notes"})
_UNIT = re.compile(r"\[.*\]|\(.*\)|-*")
# What pandas and readr call a column that had no title when they read it.
_INVENTED_TITLE = re.compile(r"Unnamed: [0-9.]+|\.\.\.[0-9]+")


@dataclass(frozen=True, eq=False)
class Column:
    number: int  # from 1, in the file
    title: str  # empty if it has none
    cells: list[str]

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({shown(self.title)})" if self.title else "")


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    has_header: bool
    row_numbers: list[int]
    columns: list[Column]
    notes: list[str]  # what was set aside

    def error(self, row: int, column: Column, complaint: str) -> InputError:
        return InputError(f"{self.path}, row {self.row_numbers[row]}, {column}: {complaint}")

    def find(self, title: str) -> Column | None:
        """The column with this title; in another letter case if none has it exactly."""
        title = title.strip()
        found = [column for column in self.columns if column.title == title] or [
            column for column in self.columns if column.title.casefold() == title.casefold()
        ]
        if len(found) > 1:
            raise InputError(f"{self.path}: {found[0]} and {found[1]} could both be {title!r}")
        return found[0] if found else None

    def require(self, title: str) -> Column:
        column = self.find(title)
        if column is None:
            titles = [column.title for column in self.columns if column.title]
            raise InputError(f"{self.path}: {unknown('column', title, titles)}")
        return column

    def require_titles(self, columns: list[Column]) -> None:
        """Refuse unless each of these columns has a title of its own."""
        seen: dict[str, Column] = {}
        for column in columns:
            if not column.title:
                row = next(row for row, cell in enumerate(column.cells) if cell)
                cell = shown(column.cells[row])
                fix = "name the column or delete it"
                if self.separator == ",":
                    fix += "; in a file separated by commas, a decimal comma needs quotation marks"
                raise self.error(row, column, f"{cell} has no name above it in the header; {fix}")
            if (other := seen.setdefault(column.title, column)) is not column:
                raise InputError(f"{self.path}: {other} and {column} have one name; rename one")


def read_sheet(path: str | Path) -> Sheet:
    path = expanded(path)
    records, separator = read_records(path)
    start, header = _find_start(path, records[:ROWS_INSPECTED])
    rows, skipped = _table_rows(records[start + (header is not None) :], header)
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    for record in skipped:
        if any("\n" in cell or "\r" in cell for cell in record.cells):
            raise InputError(f"{path}, row {record.number}: a quotation mark is never closed")
    notes = [
        f"Row {record.number} ({shown(next(filter(None, record.cells)))}) "
        "is not part of the table and was skipped."
        for record in records[:start] + skipped
    ]
    columns = _columns(path, header, rows, separator, notes)
    return Sheet(path, separator, header is not None, [row.number for row in rows], columns, notes)


def _find_start(path: Path, records: list[Record]) -> tuple[int, Record | None]:
    """Where the table starts, and its header if it has one. Titles may stand above it."""
    numbers = [{i for i, cell in enumerate(row.cells) if is_number(cell)} for row in records]
    with_numbers = [i for i, row in enumerate(records) if numbers[i] and not _is_comment(row)]
    if not with_numbers:
        raise InputError(f"{path} holds no rows of numbers separated by commas, semicolons or tabs")
    # The lower rows show the table's shape, whatever stands above it.
    lower = with_numbers[len(with_numbers) // 2 :]
    counts = Counter(column for i in lower for column in numbers[i])
    numeric = {column for column, count in counts.items() if 2 * count >= max(counts.values())}
    width = sorted(sum(map(bool, records[i].cells)) for i in lower)[len(lower) // 2]

    candidates: dict[int, tuple[int, ...]] = {}
    for i, record in enumerate(records):
        cells = record.cells
        titles = sum(map(is_text, cells))
        if numbers[i] and not _is_comment(record):
            if _is_header_with_numbers(record, records[i + 1 :], len(numeric)):
                titles += len(numbers[i])
            elif 2 * len(numbers[i] & numeric) > len(numeric):
                break
            else:
                continue
        keyword = "y" in map(words, cells) or (words(cells[0]) == "problem" and titles >= width)
        fills_the_width = titles >= max(2, width / 2) or (width == 2 and titles and not cells[0])
        if fills_the_width and not all(map(_UNIT.fullmatch, cells)):
            plain = not _is_comment(record)
            candidates[i] = (min(titles, width - 1), plain, not numbers[i], keyword)
    if not candidates:
        # A damaged first row must be reported, and not taken for a title.
        damaged = (j for j in with_numbers if j < i and min(numeric) in numbers[j])
        return next(damaged, i), None

    best = max(candidates, key=lambda i: (candidates[i], i))
    if candidates.get(best - 1) == candidates[best] and _is_rival(*records[best - 1 : best + 1]):
        raise InputError(
            f"{path}: rows {records[best - 1].number} and {records[best].number} both look like "
            "the header; keep only the one with the columns' names"
        )
    return best, records[best]


def _is_comment(record: Record, width: int | None = None) -> bool:
    """A row with numbers and the table's `width` is data, whatever its first cell."""
    first = record.cells[0]
    if not first.startswith("#") or first == "#":
        return False
    return all(map(is_text, filter(None, record.cells))) or (
        first.startswith("# ") and len(record.cells) != width
    )


def _is_header_with_numbers(record: Record, below: list[Record], numeric_columns: int) -> bool:
    """Such as 'problem,10,20', or pandas' own titles: ',0,1,y' and '0,1,2'."""
    cells = record.cells
    if words(cells[0]) in PROBLEM_TITLES or "y" in map(words, cells):
        return True
    labels = [cell for cell in cells if is_number(cell)]
    counting = [[str(first + i) for i in range(len(labels))] for first in (0, 1)]
    if labels not in counting or len(labels) < max(2, numeric_columns - 2):
        return False
    if not cells[0] or not is_number(cells[-1] or "0"):
        return True
    # Otherwise it could be a point, unless no other row is made of whole numbers.
    return bool(below) and not (
        is_text(cells[0]) or any(whole_numbers(list(filter(None, row.cells))) for row in below)
    )


def _is_rival(upper: Record, lower: Record) -> bool:
    """Whether the row above the header is as good a header, and no sentence split at commas."""
    titles = list(filter(None, upper.cells))
    return (
        upper.number + 1 == lower.number
        and len(set(titles)) == len(titles) >= sum(map(bool, lower.cells))
        and not any(" " in title for title in titles)
    )


def _table_rows(records: list[Record], header: Record | None) -> tuple[list[Record], list[Record]]:
    """The rows of data, and the others: units, comments, the header again, totals, a footnote."""
    width = len(header.cells) if header else None
    outside = {
        record.number
        for record in records
        if _is_comment(record, width) or (header and record.cells == header.cells)
    }
    if header and records and all(map(_UNIT.fullmatch, records[0].cells)):
        outside.add(records[0].number)
    for above, record in reversed(list(pairwise(records))):
        if record.number not in outside and not _is_footer(record, above):
            break
        outside.add(record.number)
    return (
        [record for record in records if record.number not in outside],
        [record for record in records if record.number in outside],
    )


def _is_footer(record: Record, above: Record) -> bool:
    filled = list(filter(None, record.cells))
    if filled[0].casefold().rstrip(":") in _SUMMARIES:
        return True
    if not all(map(is_text, filled)):
        return False
    if record.number > above.number + 1:
        return len(filled) < max(2, len(above.cells))
    return len(record.cells) == 1 or (len(filled) == 1 and " " in filled[0])


def _columns(
    path: Path, header: Record | None, rows: list[Record], separator: str, notes: list[str]
) -> list[Column]:
    widest = max(len(row.cells) for row in rows)
    cells = [[row.cells[i] if i < len(row.cells) else "" for row in rows] for i in range(widest)]
    titles = [] if header is None else _titles(header, rows, cells, separator)
    width = max((i + 1 for i, title in enumerate(titles) if title), default=0)
    for row in rows:
        # The cell that is lacking need not be the last, so the others may have moved.
        if len(row.cells) < width:
            raise InputError(
                f"{path}, row {row.number}: the row ends after column {len(row.cells)}, "
                f"but the header has {width} columns"
            )
    columns: list[Column] = []
    for i, (title, content) in enumerate(zip_longest(titles, cells)):
        column = Column(i + 1, title or "", content or [])
        if not (column.title or any(column.cells)):
            continue
        beside = header is not None and i >= width and "" in column.cells
        remarks = beside or (bool(columns) and words(column.title) in _REMARK_TITLES)
        if remarks and not any(map(is_number, column.cells)):
            notes.append(f"The remarks in {column} were skipped.")
        else:
            columns.append(column)
    return columns


def _titles(
    header: Record, rows: list[Record], columns: list[list[str]], separator: str
) -> list[str]:
    titles = list(header.cells)
    if separator == " " and titles[0] == "#" and len(titles) > len(rows[0].cells):
        del titles[0]
    titles[0] = titles[0].removeprefix("# ").lstrip()  # as NumPy writes a header
    titles = ["" if _INVENTED_TITLE.fullmatch(title) else unguard(title) for title in titles]

    # R's write.table gives its row names no field in the header.
    one_short = all(len(row.cells) == len(titles) + 1 for row in rows)
    if one_short and titles[0] and any(columns[len(titles) - (not titles[-1])]):
        names = columns[0]
        if len(set(names)) == len(names) and (whole_numbers(names) or any(map(is_text, names))):
            titles.insert(0, "")
    return titles
