"""One self-contained HTML page, with its figures and numbers as files beside it."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from hpcsel.core.errors import HpcselError
from hpcsel.formats.csv_files import write_csv
from hpcsel.report.style import save_figure

PAGE = "index.html"
MANIFEST = ".report-files"  # what the last report wrote; nothing else is ever removed


@dataclass(frozen=True)
class Table:
    """Cells are shown as they are, so format numbers first. The index is not shown."""

    title: str
    frame: pd.DataFrame
    caption: str = ""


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


Section = Table | Chart | Note


def write_page(
    folder: Path,
    title: str,
    finding: str,
    sections: Sequence[Section],
    metrics: pd.DataFrame,
    facts: Mapping[str, str],
) -> Path:
    """Write the report into `folder`, in place of an older one, and return the page's path."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as name:
            draft = Path(name)
            write_csv(metrics, draft / "metrics.csv")
            images = {s.name: _write_chart(s, draft) for s in sections if isinstance(s, Chart)}
            html = _template().render(
                title=title, finding=finding, sections=sections, images=images, facts=facts
            )
            (draft / PAGE).write_text(html, encoding="utf-8")
            _publish(draft, folder)
    except OSError as error:
        raise HpcselError(f"cannot write the report to {folder}: {error.strerror}") from error
    return folder / PAGE


def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    ).get_template("page.html.jinja")


def _write_chart(chart: Chart, folder: Path) -> str:
    """Write the chart's files, and return its picture in base 64."""
    if chart.numbers is not None:
        write_csv(chart.numbers, folder / f"{chart.name}.csv")
    png = save_figure(chart.figure, folder / f"{chart.name}.png", folder / f"{chart.name}.pdf")
    return base64.b64encode(png).decode("ascii")


def _publish(draft: Path, folder: Path) -> None:
    names = sorted((path.name for path in draft.iterdir()), key=lambda name: (name == PAGE, name))
    manifest = folder / MANIFEST
    older = manifest.read_text(encoding="utf-8").splitlines() if manifest.exists() else []
    for path in list(folder.iterdir()):
        if path.name in older and path.name not in names:
            path.unlink(missing_ok=True)
    manifest.write_text("\n".join(names), encoding="utf-8")
    for name in names:
        (draft / name).replace(folder / name)
