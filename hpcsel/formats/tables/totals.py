"""The rows of totals at the foot of a table."""

from dataclasses import replace

from hpcsel.formats.tables.sheet import Column, Sheet, skipped

_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})


def summary_label(cell: str) -> bool:
    return cell.casefold().rstrip(":") in _SUMMARIES


def without_totals(sheet: Sheet) -> Sheet:
    end, texts = len(sheet.row_numbers), [c.cells for c in sheet.columns if c.parsed is None]
    while end > 1 and summary_label(label := next((c[end - 1] for c in texts if c[end - 1]), "")):
        end -= 1
        sheet.notes.append(skipped(sheet.row_numbers[end], label))

    def shortened(old: Column) -> Column:
        parsed = None if old.parsed is None else old.parsed[:end]
        return replace(old, read_cells=lambda: old.cells[:end], parsed=parsed)

    columns = list(map(shortened, sheet.columns))
    return replace(sheet, row_numbers=sheet.row_numbers[:end], columns=columns)
