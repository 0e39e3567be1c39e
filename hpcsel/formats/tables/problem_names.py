"""Naming the rows of the features and of the performance, from the key columns that they share."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from hpcsel.core.errors import InputError
from hpcsel.formats.csv_files import unguard
from hpcsel.formats.tables.cells import is_number, is_text, number, whole_numbers, words
from hpcsel.formats.tables.key_columns import (
    ROLES,
    describes_the_row,
    is_key,
    leading_key,
    likely_role,
    role_of,
    without_row_numbers,
)
from hpcsel.formats.tables.sheet import Column, Sheet

_Pair = tuple[Column, Column]  # one key, in the features and in the performance


@dataclass
class NamedRows:
    sheet: Sheet
    columns: list[Column]  # those that are no keys
    names: list[str] = field(default_factory=list)  # one per row
    repeats: list[Column] = field(default_factory=list)  # keys that count a problem's rows

    def set_aside(self, column: Column, reason: str) -> None:
        self.columns.remove(column)
        self.sheet.notes.append(f"Set aside {column}: {reason}.")


def name_rows(
    sheets: list[Sheet], groups: list[Column | None]
) -> tuple[list[NamedRows], dict[str, str]]:
    """Both tables with each problem spelled in one way, and each problem's function, if known.

    With several keys a name reads 'f1 Dim=2'.
    """
    tables = ours, theirs = [
        NamedRows(sheet, without_row_numbers(sheet, group, other))
        for sheet, group, other in zip(sheets, groups, reversed(sheets), strict=True)
    ]
    pairs = _pairs(ours.columns, theirs.columns, groups)
    leads = leading_key(ours.columns, theirs.sheet), leading_key(theirs.columns, ours.sheet)
    mains = (p for p in pairs if set(p) & set(leads) and likely_role(p[0]) == likely_role(p[1]))
    main = next((pair for pair in mains if _agreement(pair) > 0), leads)
    for table, column in zip(tables, main, strict=True):
        table.names = texts(table.sheet, column, "the problem's name")
        table.columns.remove(column)
    theirs.names = respelled(theirs.names, ours.names)

    first_names, keys = ours.names, [main]
    for pair in pairs:
        if not set(pair) & set().union(*keys) and _is_shared_key(pair, tables):
            _add_key(pair, tables)
            keys.append(pair)
    for table, group in zip(tables, groups, strict=True):
        _set_aside_unshared_keys(
            table, group, keys, ours if table is theirs else theirs, table is ours
        )

    for table, side in (ours, 0), (theirs, 1):
        for column in table.sheet.columns:
            is_function = likely_role(column) == "function" and column is not main[side]
            if is_function and (is_key(column) or any(column in pair for pair in keys)):
                return tables, dict(zip(table.names, _spelled(column), strict=True))
    if ours.names is first_names:
        return tables, {}
    return tables, dict(zip(ours.names, first_names, strict=True))


def _pairs(ours: list[Column], theirs: list[Column], groups: list[Column | None]) -> list[_Pair]:
    """The columns with the same title in both tables, or else the same role or values."""
    free = [
        [c for c in columns if not describes_the_row(c) and (c not in groups or role_of(c.title))]
        for columns in (ours, theirs)
    ]
    pairs: list[_Pair] = []
    for kind in (lambda c: c.title or " ", lambda c: words(c.title), likely_role):
        waiting = {kind(column): column for column in reversed(free[1])}
        for column in list(free[0]):
            if kind(column) and (partner := waiting.pop(kind(column), None)):
                pairs.append((column, partner))
                free[0].remove(column)
                free[1].remove(partner)
    # `Dim` may be `n` in the other table, which only its values can show.
    for side, other in (0, 1), (1, 0):
        for key in (c for c in free[side] if role_of(c.title) in ("instance", "dimension")):
            whole = [
                c for c in free[other] if c.parsed is None or (c.parsed == c.parsed.round()).all()
            ]
            alike = [c for c in whole if set(_spelled(c)) == set(_spelled(key))]
            pairs += [(c, key) if side else (key, c) for c in alike[:1]]
    order = [*ROLES, ""]
    return sorted(pairs, key=lambda pair: order.index(likely_role(pair[0])))


def _agreement(pair: _Pair, tables: list[NamedRows] | None = None) -> float:
    """The share of one column's values that the other has too, for the same problem if given."""
    sets = [
        set(zip(tables[i].names, _spelled(column), strict=True) if tables else _spelled(column))
        for i, column in enumerate(pair)
    ]
    return len(sets[0] & sets[1]) / min(map(len, sets))


def _is_shared_key(pair: _Pair, tables: list[NamedRows]) -> bool:
    """A feature and an algorithm may share a title, but they do not share their values."""
    if all(map(is_key, pair)):
        return role_of(pair[0].title) != "name" or _agreement(pair, tables) >= 0.5
    ours, theirs = ([column.title for column in table.columns] for table in tables)
    if ours == theirs or is_number(pair[0].title):
        return False
    return _agreement(pair, tables) >= (0.5 if pair[0].title == pair[1].title else 0.9)


def _add_key(pair: _Pair, tables: list[NamedRows]) -> None:
    """Make a key part of the names, if it tells problems apart."""
    longer = []
    for table, column in zip(tables, pair, strict=True):
        texts(table.sheet, column, "the rest of the problem's name")
        parts = zip(table.names, _spelled(column), strict=True)
        longer.append([f"{name} {pair[0].title}={part}" for name, part in parts])
    if len({*longer[0], *longer[1]}) > len({*tables[0].names, *tables[1].names}):
        for table, column, names in zip(tables, pair, longer, strict=True):
            table.names = names
            table.set_aside(column, "it is part of the problems' names")
        return
    tables[1].set_aside(pair[1], "it describes the problems, and is no algorithm")
    if likely_role(pair[0]) in ("dimension", "") and not any(map(is_text, set(pair[0].cells))):
        tables[0].sheet.notes.append(f"The names need no {pair[0]}, so it is a feature.")
    else:
        tables[0].set_aside(pair[0], "it is a label, and no feature")


def _set_aside_unshared_keys(
    table: NamedRows, group: Column | None, keys: list[_Pair], other: NamedRows, is_features: bool
) -> None:
    for column in list(table.columns):
        is_known = column is group or describes_the_row(column) or any(column in k for k in keys)
        if is_known or not is_key(column):
            continue
        role = role_of(column.title)
        varies = len(set(zip(table.names, column.cells, strict=True))) > len(set(table.names))
        if is_features and role == "dimension":
            if varies:
                table.sheet.notes.append(f"Only this table has {column}, so it is a feature.")
        elif not varies:
            table.set_aside(column, "it is a label, and no measurement")
        elif role in ("instance", "name", "") or (is_features and role == "problem"):
            table.set_aside(column, "only this table has it, so it counts a problem's repeats")
            table.repeats.append(column)
        else:
            raise InputError(
                f"{table.sheet.source}: {column} tells problems of one name apart, but "
                f"{other.sheet.source} has no such column; add it there, or delete it here if "
                "the rows are repeats of one problem"
            )


def _spelled(column: Column) -> list[str]:
    """A key's values, so that 0.50 and 0,5 are one."""
    spelling = {}
    for cell in set(column.cells):
        value = None if whole_numbers([cell]) else number(cell, ".") or number(cell, ",")
        spelling[cell] = plain(unguard(cell) if value is None else repr(value))
    return [spelling[cell] for cell in column.cells]


def texts(sheet: Sheet, column: Column, what: str) -> list[str]:
    if "" in column.cells:
        raise sheet.error(column.cells.index(""), column, f"the cell is empty; give {what}")
    original = {cell: unicodedata.normalize("NFC", unguard(cell)) for cell in set(column.cells)}
    return [original[cell] for cell in column.cells]


def respelled(names: list[str], models: list[str]) -> list[str]:
    """`names` as `models` spells them, where only one of each can be meant."""
    odd, spare = set(names) - set(models), set(models) - set(names)
    if not odd:
        return names
    counts = Counter(map(plain, [*odd, *spare]))
    meant = {plain(model): model for model in spare if counts[plain(model)] == 2}
    spelling = {name: meant.get(plain(name), name) for name in odd}
    return [spelling.get(name, name) for name in names]


def plain(name: str) -> str:
    """A name without what typing or a spreadsheet changes: case, spacing, 007 or 7.0 for 7."""
    if integer := whole_numbers([name]):
        return str(integer[0])
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
