"""What one cell of a user's table holds: a number, a missing value or text."""

import re

# As R, pandas, spreadsheets (in a few languages), databases and people spell it.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "null", "none", "missing", "?", ".", "-", "--"}
    | {"\N{EN DASH}", "\N{EM DASH}", "\\n", "#n/a", "#nv", "#n/d", "#n/b"}
    | {"#div/0!", "#num!", "#value!"}
)
OTHER_MARK = {".": ",", ",": "."}
_INFINITE = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[+-][0-9]{2})?")  # most cells, and quick to tell
_WHOLE = re.compile(r"[+-]?[0-9]{1,18}([.,]0*)?")
# Typographers' minus signs, spaces and apostrophe.
_RESPELL = str.maketrans("\u2212\u2013\xa0\u202f\u2009\u2019", "--   '") | {ord("∞"): "inf"}
_NUMBER = {
    decimal: re.compile(
        rf"(?P<sign>[+-]?)(?=[{decimal}]?[0-9])"
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?P<gap>[{thousands}' ])[0-9]{{3}}((?P=gap)[0-9]{{3}})*"
        r"|[0-9]*)"
        # Fortran prints "1." for one, but "1," is a cell split at the wrong separator.
        rf"([{decimal}](?P<fraction>[0-9]{'*' if decimal == '.' else '+'}))?"
        r"([eEdD](?P<exponent>[+-]?[0-9]{1,4}))?(?P<percent> ?%)?"
    )
    for decimal, thousands in OTHER_MARK.items()
}


def number(cell: str, decimal: str) -> float | None:
    """The correctly rounded value of `cell` with this decimal mark, or None if it has none."""
    cell = cell if cell.isascii() else cell.translate(_RESPELL)
    if (found := _NUMBER[decimal].fullmatch(cell)) is None:
        return float(cell) if _INFINITE.fullmatch(cell) else None
    whole = found["whole"].replace(found["gap"] or " ", "")
    exponent = int(found["exponent"] or 0) - (2 if found["percent"] else 0)
    return float(f"{found['sign']}{whole}.{found['fraction'] or 0}e{exponent}")


def needs_mark(cell: str, mark: str) -> bool:
    """Whether the cell is a number with this decimal mark, and with no other."""
    return mark in cell and number(cell, OTHER_MARK[mark]) is None and is_number(cell)


def is_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell)) or any(number(cell, m) is not None for m in OTHER_MARK)


def is_text(cell: str) -> bool:
    return not (cell.casefold() in MISSING or is_number(cell))


def whole_numbers(cells: list[str]) -> list[int] | None:
    """The cells as integers, if every one is."""
    if not all(map(_WHOLE.fullmatch, cells)):
        return None
    return [int(cell.replace(",", ".").partition(".")[0]) for cell in cells]


def words(title: str) -> str:
    """A column's title without case or punctuation, for recognising it."""
    return " ".join(re.findall(r"[^\W_]+|#", title.casefold()))


def shown(*cells: str) -> str:
    """Cells as a message quotes them: the first five, shortened."""
    quoted = [repr(cell if len(cell) <= 40 else cell[:37] + "...") for cell in cells[:5]]
    return ", ".join(quoted) + (f" and {len(cells) - 5:,} more" if len(cells) > 5 else "")
