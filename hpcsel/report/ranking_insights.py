"""The part of a ranking report on confidence, on what matters, and on what is hard."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpcsel.learning.insights import Insights
from hpcsel.report import style
from hpcsel.report.page import Chart, Note, Section, Table
from hpcsel.report.ranking_figures import ERROR

_FEWEST_PROBLEMS = 10
_SHOWN = 10


def insight_sections(insights: Insights, unit: str) -> Iterator[Section]:
    model, (sure, rest) = insights.model, insights.halves
    if insights.by_confidence["problems"].sum() < _FEWEST_PROBLEMS:
        yield Note("Confidence", f"Left out: fewer than {_FEWEST_PROBLEMS} problems were tested.")
        return
    yield Chart(
        "confidence",
        f"Error against the confidence of {model}",
        draw_calibration({model: insights.by_confidence}),
        "Confidence is the share of pairs that the model expects to have in the right order. Each"
        " point is a fifth of the held-out problems; on the grey line it is as right as it claims."
        f" The more confident half has an error of {sure:.3f}, and the rest {rest:.3f}.",
        "The ranking error against the confidence, beside the line of perfect calibration",
        insights.by_confidence,
    )
    if len(insights.importance):
        yield Chart(
            "importance",
            f"Which features matter to {model}",
            _draw_importance(insights.importance.head(2 * _SHOWN)),
            "How much the error on held-out problems rises when a family of features takes the"
            " values of other problems. Families that say the same cover for each other.",
            "One bar a family of features: the rise in the ranking error without it",
            insights.importance,
        )
    yield Table(
        f"The hardest {unit}s for {model}",
        _shown(insights.functions.rename(columns={"function": unit})),
        "Over the held-out problems. A mixture counts for both its parents.",
    )
    if len(insights.properties):
        yield Table(
            "What makes ranking hard",
            _shown(insights.properties),
            f"The properties whose rank correlation with the error of {model} is strongest. A"
            " positive one makes ranking harder. Among many features some correlate by chance.",
        )


def draw_calibration(tables: dict[str, pd.DataFrame]) -> Figure:
    """One line a table of `confidence` and `error`."""
    figure, (ax,) = style.new_figure(top=0.1, legend=list(tables))
    ax.plot([0.5, 1], [0.5, 0], color="#999999", linewidth=1)
    for index, table in enumerate(tables.values()):
        ax.plot(table["confidence"], table["error"], **style.series_style(index))
    ax.set(xlim=(0.49, 1.01), xlabel="confidence", ylabel=ERROR)
    ax.set_ylim(bottom=0)
    return figure


def _draw_importance(table: pd.DataFrame) -> Figure:
    labels = [style.shorten(name) for name in table["features"]]
    figure, (ax,) = style.new_figure(
        height=0.22 * len(labels) + 0.2, left=style.text_width(labels) + 0.3, top=0.1
    )
    ax.barh(np.arange(len(labels)), table["error_rise"], height=0.65, color=style.COLOURS[5])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(np.arange(len(labels)), labels)
    ax.set(ylim=(len(labels) - 0.4, -0.6), xlabel=f"rise in the {ERROR}")
    return figure


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.head(_SHOWN)
    return shown.assign(**{c: shown[c].map("{:.3f}".format) for c in shown.select_dtypes(float)})
