"""A user's sample of a landscape: a row a point, a column a variable, and the objective."""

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
_Y_TITLE = re.compile(r"y\s*(\(.*\)|\[.*\])?", re.IGNORECASE)  # perhaps with its unit
_FEWEST_COUNTED_ROWS = 5  # fewer count 1, 2, 3 by chance


@dataclass(frozen=True)
class SampleFile:
    X: Floats  # (points, variables)
    y: Floats
    variables: list[str]
    objective: str
    notes: list[str]  # sentences on what was set aside


def read_sample(path: str | Path, objective: str | None = None) -> SampleFile:
    """Read a sample. The objective is the column named, else `y`, else the last one."""
    sheet = without_totals(file_sheet(path, with_pandas=False))
    notes = list(sheet.notes)
    target = _objective_column(sheet, objective)
    variables = []
    for column in sheet.columns:
        if column is target:
            continue
        if _is_index(sheet, column):
            notes.append(f"The index in {column} was set aside: it is no variable.")
        else:
            variables.append(column)
    if not variables:
        raise InputError(
            f"{sheet.source} has no variable beside the objective in {target}; "
            "columns are separated by commas, semicolons or tabs"
        )
    if sheet.has_header:
        sheet.require_titles([*variables, target])
    if objective is None and not _Y_TITLE.fullmatch(target.title):
        notes.append(f"No column is named y, so the objective is {target}.")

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


def _objective_column(sheet: Sheet, title: str | None) -> Column:
    if title is not None:
        if not sheet.has_header:
            raise InputError(f"{sheet.source} has no header, so no column is named {title!r}")
        return sheet.require(title)
    named_y = [column for column in sheet.columns if _Y_TITLE.fullmatch(column.title)]
    if len(named_y) > 1:
        raise InputError(
            f"{sheet.source}: {named_y[0]} and {named_y[1]} could both be the objective; rename one"
        )
    if named_y:
        return named_y[0]
    last = sheet.columns[-1]
    ends_with_index = len(sheet.columns) > 2 and _INDEX_TITLE.fullmatch(words(last.title))
    return sheet.columns[-2] if ends_with_index and _is_index(sheet, last) else last


def _is_index(sheet: Sheet, column: Column) -> bool:
    """Whether a column only labels the rows. If the file cannot tell, the user must."""
    title, cells = words(column.title), column.cells
    integers = whole_numbers(cells)
    distinct = len(set(cells)) == len(cells)
    leads = column is sheet.columns[0]
    if sheet.has_header and not column.title:
        # pandas repeats row numbers after a concat, and twice saved there are two such columns.
        before_titles = not any(
            other.title for other in sheet.columns[: sheet.columns.index(column)]
        )
        return before_titles and (integers is not None or all(map(is_text, cells)))
    if _INDEX_TITLE.fullmatch(title) and distinct:
        return integers is not None or all(map(is_text, cells))
    if integers is None:
        return leads and distinct and all(cell[:1].isalpha() and is_text(cell) for cell in cells)

    first = min(integers)
    counts = first in (0, 1) and sorted(integers) == list(range(first, first + len(cells)))
    if not counts or len(sheet.columns) == 2 or _VARIABLE_TITLE.fullmatch(title):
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
