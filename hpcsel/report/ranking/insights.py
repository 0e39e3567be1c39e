"""The part of a ranking report on confidence, on what matters, and on what is hard."""

from collections.abc import Iterator

import pandas as pd

from hpcsel.learning.ranking.insights import Insights
from hpcsel.report.page import Chart, Note, Section, Table
from hpcsel.report.plots import draw_bars
from hpcsel.report.ranking.figures import ERROR, draw_calibration

_FEWEST_PROBLEMS = 10
_SHOWN = 10


def insight_sections(insights: Insights, unit: str, has_mixtures: bool) -> Iterator[Section]:
    model, (sure, rest) = insights.model, insights.halves
    if insights.by_confidence["problems"].sum() < _FEWEST_PROBLEMS:
        yield Note("Confidence", f"Left out: fewer than {_FEWEST_PROBLEMS} problems were tested.")
        return
    yield Chart(
        "confidence",
        f"Error against the confidence of {model}",
        draw_calibration(insights.by_confidence),
        "Confidence is the share of pairs that the model expects to have in the right order. Each"
        " point is a fifth of the held-out problems. On the grey line the model is right as often"
        " as it expects, and below the line more often."
        f" The more confident half has an error of {sure:.3f}, and the rest {rest:.3f}.",
        "The ranking error against the confidence, beside the line of perfect calibration",
        insights.by_confidence,
    )
    if len(top := insights.importance.head(2 * _SHOWN)) and not top["error_rise"].any():
        yield Note(f"Which features matter to {model}", "None: it kept to the mean ranks.")
    elif len(top):
        yield Chart(
            "importance",
            f"Which features matter to {model}",
            draw_bars(list(top["features"]), top["error_rise"].to_numpy(), f"rise in the {ERROR}"),
            "How much the error on held-out problems rises when a family of features takes the"
            " values of other problems. A family can look unimportant because another one holds the"
            " same information.",
            "One bar per family of features: the rise in the ranking error without it",
            insights.importance,
        )
    hardest = insights.functions.rename(columns={"function": unit})
    yield Table(
        f"The hardest {unit}s for {model}",
        _shown(hardest.drop(columns="problems") if unit == "problem" else hardest),
        f"The mean ranking error and confidence of {model} on the held-out problems."
        + " A mixture counts for both its parents." * has_mixtures,
    )
    if len(insights.properties):
        yield Table(
            "What makes ranking hard",
            _shown(insights.properties),
            f"The properties whose rank correlation with the error of {model} is strongest. If it"
            " is positive, problems with a higher value are harder to rank. Among many features"
            " some correlate by chance.",
        )


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.head(_SHOWN)
    return shown.assign(**{c: shown[c].map("{:z.3f}".format) for c in shown.select_dtypes(float)})
