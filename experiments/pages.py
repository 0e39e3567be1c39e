"""What a script gives its page: tables on the screen, and files beside the page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from experiments.size import TINY_STORE, sized
from hpcsel.report.pictures import save_png

RESULTS = Path(__file__).parents[1] / "docs" / "results"


def page_file(name: str) -> Path:
    """Where to write a figure or a table that a page shows or links to."""
    folder = sized(RESULTS, TINY_STORE)
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def save_figure(figure: Figure, name: str) -> None:
    save_png(figure, page_file(name))


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown. Each row appears as soon as it is known, since some take minutes."""
    print(f"\n{title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
