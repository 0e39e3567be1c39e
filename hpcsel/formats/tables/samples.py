"""A user's sample of a landscape: a row per point, a column per variable, and the objective."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.formats.tables.cells import is_text, shown, whole_numbers, words
from hpcsel.formats.tables.sheet import Column, Sheet
from hpcsel.formats.tables.sources import file_sheet
from hpcsel.formats.tables.totals import without_totals

# Titles, as `words` gives them. The second kind may also be a variable, such as "mach number".
_INDEX_TITLE = re.compile(
    r"(.* )?id|index|idx|#|no|nr|row( ?(names?|id))?|name|label|level 0"
    r"|(row|run|sample|point|trial|case|obs|observation|experiment|iter|iteration|eval|evaluation)"
    r"( (#|no|nr|num|number|index))?"
)
_COUNTER_TITLE = re.compile(r"i|evals|evaluations|(.* )?(#|no|nr|num|number|index)")
_VARIABLE_TITLE = re.compile(r"(x|v|var) ?[0-9]+|[0-9]+")
_COORDINATE_TITLE = re.compile(r"(\w+ )?[xyz]( ?[0-9]+)?|[xyz] (pos|position|coord|coordinate)")
_OBJECTIVE_TITLE = re.compile(
    r"f( ?(x( y( z)?)?|val|value))?|(obj|objective|function)( value)?|fitness|cost|loss|value"
)
_UNIT = re.compile(r"(?<=.)(\(.*\)|\[.*\])$")
_FEWEST_COUNTED_ROWS = 5  # fewer count 1, 2, 3 by chance


@dataclass(frozen=True)
class SampleFile:
    X: Floats  # (points, variables)
    y: Floats
    variables: list[str]
    objective: str
    notes: list[str]  # sentences on what was set aside


def read_sample(path: str | Path, objective: str | None = None) -> SampleFile:
    """Read a sample. The objective is the column named, else the one that the titles mean."""
    sheet = file_sheet(path, with_pandas=False)
    # Only a column of labels can hold a point that is called 'mean'.
    sheet = without_totals(sheet, lambda column, _: is_text(column.cells[0]))
    notes = list(sheet.notes)
    if objective is not None and not sheet.has_header:
        raise InputError(f"{sheet.source} has no header, so no column is named {objective!r}")
    named = None if objective is None else sheet.require(objective)
    indices = [c for c in sheet.columns if c is not named and _is_index(sheet, c)]
    notes += [f"The index in {column} was set aside: it is no variable." for column in indices]
    variables = [column for column in sheet.columns if column not in indices] or indices
    target = named or _objective_column(sheet, variables)
    variables.remove(target)
    if not variables:
        raise InputError(
            f"{sheet.source} has no variable beside the objective in {target}; "
            "columns are separated by commas, semicolons or tabs"
        )
    if sheet.has_header:
        sheet.require_titles([*variables, target])
    if objective is None and not _is_y(target):
        why = "y is a coordinate" if any(map(_is_y, variables)) else "No column is named y"
        notes.append(f"{why}, so the objective is {target}.")

    columns = [*variables, target]
    values = sheet.numbers(columns, missing_allowed=False)
    if np.isinf(values).any():
        row, i = np.argwhere(np.isinf(values))[0]
        cell = shown(columns[i].cells[row])
        raise sheet.error(row, columns[i], f"{cell} is not finite; give a number or delete the row")
    names = [column.title or f"x{i}" for i, column in enumerate(variables, 1)]
    return SampleFile(
        values[:, :-1].copy(), values[:, -1].copy(), names, target.title or "y", notes
    )


def _bare(column: Column) -> str:
    """The title without its unit."""
    return words(_UNIT.sub("", column.title))


def _is_y(column: Column) -> bool:
    return _UNIT.sub("", column.title).strip().casefold() == "y"


def _is_numbered(column: Column) -> bool:
    """Such as x2 or pos_y. A lone z is often the objective, and pandas' title 2 says nothing."""
    return len(_bare(column)) > 1 and not column.title.isdigit()


def _objective_column(sheet: Sheet, columns: list[Column]) -> Column:
    """`y`, else the last column, unless the titles show that to be a coordinate."""
    titles = {column: _bare(column) for column in columns}
    named_y, last = list(filter(_is_y, columns)), columns[-1]
    usual = named_y[0] if named_y else last
    # In a, b, c, d, e, f the f is a variable.
    named_f = [c for c in columns if _OBJECTIVE_TITLE.fullmatch(titles[c])]
    named_f = [c for c in named_f if titles[c] != "f" or "e" not in titles.values()]
    others = [
        column
        for column, title in titles.items()
        if not (_COORDINATE_TITLE.fullmatch(title) or _VARIABLE_TITLE.fullmatch(title))
    ]
    if len(named_y) > 1:
        rivals = named_y[1:]
    elif len(columns) == 2 and named_y:
        rivals = []
    elif named_y and {"x", "z"} & set(titles.values()):
        if len(named_f) == 1 and (others == named_f or named_f == [last]):
            return named_f[0]
        # A last y after single letters, as in t, x, y, is a function of them.
        long_titles = [c for c in others if len(titles[c]) > 1 and titles[columns[-2]] == "x"]
        rivals = named_f or (long_titles if usual is last else [last])
    elif named_y:
        rivals = [last] if last in named_f else []
    elif last not in others and others == named_f and len(named_f) == 1:
        return named_f[0]
    else:
        rivals = (
            []
            if last in named_f
            else named_f
            or (others if last not in others and len(others) == 1 and _is_numbered(last) else [])
        )
    if rivals:
        raise InputError(
            f"{sheet.source}: {usual} and {rivals[-1]} could both be the objective; "
            "name it with --objective"
        )
    return usual


def _is_index(sheet: Sheet, column: Column) -> bool:
    """Whether a column only labels the rows. If the file cannot tell, the user must."""
    title, cells = words(column.title), column.cells
    integers = whole_numbers(cells)
    leads = column is sheet.columns[0]
    if sheet.has_header and not column.title:
        # pandas repeats row numbers after a concat, and twice saved there are two such columns.
        before_titles = not any(
            other.title for other in sheet.columns[: sheet.columns.index(column)]
        )
        return before_titles and (integers is not None or all(map(is_text, cells)))
    if _INDEX_TITLE.fullmatch(title) and len(set(cells)) == len(cells):
        return integers is not None or all(map(is_text, cells))
    if integers is None:
        are_labels = leads and all(cell[:1].isalpha() and is_text(cell) for cell in cells)
        return are_labels and len(set(cells)) == len(cells)

    first = min(integers)
    counts = first in (0, 1) and sorted(integers) == list(range(first, first + len(cells)))
    is_named = _VARIABLE_TITLE.fullmatch(title) or _is_y(column)
    if not counts or len(sheet.columns) == 2 or is_named:
        return False
    if _COUNTER_TITLE.fullmatch(title):
        return True
    if len(cells) < _FEWEST_COUNTED_ROWS or not leads:
        return False
    in_order = integers == sorted(integers)
    # R's read.csv gives the title X to row names that were saved.
    from_r = column.title == "X" and _VARIABLE_TITLE.fullmatch(words(sheet.columns[1].title))
    if from_r or (in_order and not sheet.has_header):
        return True
    if sheet.has_header and not in_order:
        return False
    raise sheet.error(
        0,
        column,
        f"the column holds {first} to {max(integers)}, like row numbers; in the header, "
        "name it 'index' if that is what they are, or 'x0' if it is a variable",
    )
