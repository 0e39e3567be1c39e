"""One self-contained HTML page, with its figures and numbers as files beside it."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpcsel.core.output_folder import REPORT, OutputFolder
from hpcsel.formats.csv_files import write_csv
from hpcsel.report.latex import latex_table
from hpcsel.report.names import short_names
from hpcsel.report.pictures import save_pdfs, save_png

PAGE = "index.html"

Attachments = Mapping[str, Callable[[Path], object]]  # further files, and what writes each


@dataclass(frozen=True)
class Table:
    """Cells are shown as they are, so format fractions first. The index is not shown.

    `terms` are explained below it. `numbers`, if any, are written as `name`.csv. The cells are
    written as `name`.tex, or without a name as table1.tex and so on. `bold` marks some of them.
    """

    title: str
    frame: pd.DataFrame
    caption: str = ""
    terms: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    numbers: pd.DataFrame | None = None
    bold: np.ndarray | None = None


@dataclass(frozen=True)
class Chart:
    """Written as `name`.png and `name`.pdf, and its numbers, if any, as `name`.csv."""

    name: str
    title: str
    figure: Figure
    caption: str
    alt: str
    numbers: pd.DataFrame | None = None


@dataclass(frozen=True)
class Note:
    """A paragraph, such as why a figure is left out."""

    title: str
    caption: str
    terms: Mapping[str, str] = field(default_factory=dict)


Section = Table | Chart | Note


def name_key(*kinds: Sequence[str]) -> list[Note]:
    """The names that the figures abbreviate, if there are any."""
    pairs = (pair for names in kinds for pair in zip(short_names(names), names, strict=True))
    terms = {short: name for short, name in pairs if short != name}
    return [Note("Names in full", "", terms)] if terms else []


def check_report_folder(folder: Path, *further: str) -> None:
    """Refuse before the training if the report, or the `further` files, could not be written."""
    kinds = "*.csv", "*.png", "*.pdf", "*.tex"
    OutputFolder(folder, REPORT).check(PAGE, "metrics.csv", *kinds, *further)


def write_page(
    folder: Path,
    title: str,
    finding: str,
    sections: Sequence[Section],
    metrics: pd.DataFrame,
    facts: Mapping[str, str],
    attachments: Attachments | None = None,
) -> Path:
    """Write the report into `folder`, in place of an older one, and return the page's path.

    The first line of `finding` is the conclusion.
    """
    numbers = count(1)
    sections = [
        replace(s, name=f"table{next(numbers)}") if isinstance(s, Table) and not s.name else s
        for s in sections
    ]
    with OutputFolder(folder, REPORT).writing() as draft:
        write_csv(metrics, draft / "metrics.csv")
        for section in sections:
            if not isinstance(section, Note) and section.numbers is not None:
                write_csv(section.numbers, draft / f"{section.name}.csv")
            if isinstance(section, Table):
                latex = latex_table(section.frame, section.title, section.bold)
                (draft / f"{section.name}.tex").write_text(latex, encoding="utf-8")
        images = _write_charts([s for s in sections if isinstance(s, Chart)], draft)
        html = _template().render(
            title=title, finding=finding, sections=sections, images=images, facts=facts
        )
        (draft / PAGE).write_text(html, encoding="utf-8")
        for name, write in (attachments or {}).items():
            write(draft / name)
    return folder / PAGE


def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    ).get_template("page.html.jinja")


def _write_charts(charts: Sequence[Chart], folder: Path) -> dict[str, str]:
    """Write their pictures, and return each PNG in base 64, by the chart's name."""
    images = {}
    for chart in charts:
        save_png(chart.figure, png := folder / f"{chart.name}.png")
        images[chart.name] = base64.b64encode(png.read_bytes()).decode("ascii")
    save_pdfs({folder / f"{chart.name}.pdf": chart.figure for chart in charts})
    return images
