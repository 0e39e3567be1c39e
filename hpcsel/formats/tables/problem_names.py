"""Which columns of two tables name the problems, and which names mean the same problem."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

from hpcsel.formats.csv_files import unguard
from hpcsel.formats.tables.cells import is_text, whole_numbers, words
from hpcsel.formats.tables.sheet import Column, Sheet

REPEAT_TITLES = frozenset({"repeat", "repetition", "run", "seed"})
_ROW_NUMBER_TITLES = frozenset({"", "index", "idx", "row", "#", "no", "nr", "x"})
_PROBLEM_TITLES = frozenset(
    {"problem", "instance", "function", "name", "id", "fid", "task", "dataset"}
    | {"problem id", "problem name", "instance id", "instance name", "function id"}
)


def role_of(title: str) -> bool:
    return words(title) in _PROBLEM_TITLES


@dataclass
class NamedRows:
    sheet: Sheet
    names: list[str]  # one per row
    columns: list[Column]  # those that are no part of the names


def name_rows(sheets: list[Sheet], groups: list[Column | None]) -> list[NamedRows]:
    """The rows of the features and of the performance, with each problem spelled in one way."""
    shared = set.intersection(*({words(c.title) for c in sheet.columns} for sheet in sheets))
    ours, theirs = (_named(s, group, shared) for s, group in zip(sheets, groups, strict=True))
    theirs.names = respelled(theirs.names, ours.names)
    return [ours, theirs]


def _named(sheet: Sheet, group: Column | None, shared: set[str]) -> NamedRows:
    columns, titled_problem = list(sheet.columns), sheet.find("problem")
    while len(columns) > 2:
        first, second = columns[:2]
        if words(first.title) not in _ROW_NUMBER_TITLES or whole_numbers(first.cells) is None:
            break
        # Row numbers are themselves the names, unless a column of names follows.
        follows = words(second.title) in _PROBLEM_TITLES | shared | {""} or is_text(second.cells[0])
        describes = second is group or words(second.title) in REPEAT_TITLES | {"algorithm"}
        if titled_problem is None and (describes or not follows):
            break
        sheet.notes.append(f"The row numbers in {columns.pop(0)} were set aside.")
    naming = titled_problem if titled_problem and not role_of(columns[0].title) else columns[0]
    columns.remove(naming)
    return NamedRows(sheet, texts(sheet, naming, "the problem's name"), columns)


def texts(sheet: Sheet, column: Column, what: str) -> list[str]:
    if "" in column.cells:
        raise sheet.error(column.cells.index(""), column, f"the cell is empty; give {what}")
    original = {cell: unicodedata.normalize("NFC", unguard(cell)) for cell in set(column.cells)}
    return [original[cell] for cell in column.cells]


def respelled(names: list[str], models: list[str]) -> list[str]:
    """`names` as `models` spells them, where only one of each can be meant."""
    odd, spare = set(names) - set(models), set(models) - set(names)
    counts = Counter(map(plain, [*odd, *spare]))
    meant = {plain(model): model for model in spare if counts[plain(model)] == 2}
    spelling = {name: meant.get(plain(name), name) for name in odd}
    return [spelling.get(name, name) for name in names]


def plain(name: str) -> str:
    """A name without what typing or a spreadsheet changes: case, spacing, 007 or 7.0 for 7."""
    if integer := whole_numbers([name]):
        return str(integer[0])
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
