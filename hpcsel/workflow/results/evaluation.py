"""What an evaluation gives back, and how a notebook shows it."""

from dataclasses import dataclass, field
from html import escape
from pathlib import PosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class ReportPath(PosixPath):
    """The path of a report's page. A notebook shows the page itself."""

    def _repr_html_(self) -> str | None:
        if self.suffix != ".html" or not self.is_file():  # such as its parent
            return None
        page = escape(self.read_text("utf-8"))
        return (
            f"<p>Report: <code>{escape(str(self))}</code></p>"
            f'<iframe title="Report" sandbox srcdoc="{page}" width="100%" height="700"></iframe>'
        )


@dataclass(frozen=True)
class Evaluation:
    """How well the models did. A notebook shows its finding and its summary.

    Attributes:
        finding: the conclusion, and on further lines the numbers that it rests on.
        summary: the table of results, as a DataFrame of text.
        metrics: the rows of metrics.csv, as a DataFrame. See docs/evaluation.md for the metrics.
        report: the path of the report's page. A notebook shows the page itself.
        predictions: a DataFrame with a row per model and tested problem. Its columns are `split`,
            `fold`, `model`, `problem`, the `chosen` algorithm, and the prediction for each
            algorithm, where lower is better.
    """

    finding: str
    summary: "pd.DataFrame" = field(repr=False)
    metrics: "pd.DataFrame" = field(repr=False)
    report: ReportPath
    predictions: "pd.DataFrame" = field(repr=False)

    def _repr_html_(self) -> str:
        conclusion, *numbers = map(escape, self.finding.splitlines())
        lines = [
            f"<b>{conclusion}</b>",
            *numbers,
            f"Report: <code>{escape(str(self.report))}</code>",
        ]
        return "".join(f"<p>{line}</p>" for line in lines) + self.summary.to_html(index=False)
