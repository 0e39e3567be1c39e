"""The chart of what each model's choices cost, where the measure has a size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hpcsel.learning.measures import Measured
from hpcsel.learning.ranking.evaluation import RankingEvaluation
from hpcsel.learning.ranking.scoreboard import UNCHARGED
from hpcsel.report import style
from hpcsel.report.names import short_names
from hpcsel.report.page import Chart

_WORTH_LOGARITHMS = 20  # the largest value over the smallest


def performance_chart(data: Measured, evaluation: RankingEvaluation) -> Chart:
    overall = evaluation.metrics[evaluation.metrics["group"] == "all"]
    table = overall.loc[overall["metric"] == "performance", ["model", "value", "low", "high"]]
    table = table.reset_index(drop=True)
    caption = (
        f"{'Higher' if data.size.negated else 'Lower'} is better. Lines are 95% intervals by"
        f" bootstrap over {evaluation.unit}s, if there are several."
    )
    if len(free := overall[overall["metric"] == "performance" + UNCHARGED]):
        table["uncharged"] = free["value"].to_numpy()
        caption += " A dot counts the cost of the features, and a ring takes them to be free."
    if np.isinf(table["value"]).any():
        caption += " An infinite mean has no dot."
    return Chart(
        "performance",
        f"What the choices give: mean {data.size.name}",
        _draw(table, f"mean {data.size.name}"),
        caption,
        f"For each model, the mean {data.size.name} of the algorithms that it chose",
        table,
    )


def _draw(table: pd.DataFrame, label: str) -> Figure:
    names, places = short_names(list(table["model"])), np.arange(len(table))
    figure, (ax,) = style.new_figure(
        height=0.25 * len(names) + 0.2, left=style.text_width(names) + 0.3, top=0.1
    )
    numbers = table.drop(columns="model").replace([np.inf, -np.inf], np.nan)
    ax.hlines(places, numbers["low"], numbers["high"], color="black", linewidth=1)
    if "uncharged" in numbers:
        ax.plot(numbers["uncharged"], places, "o", color=style.COLOURS[5], mfc="white", ms=8)
    ax.plot(numbers["value"], places, "o", color=style.COLOURS[5], ms=5)
    if 0 < _WORTH_LOGARITHMS * numbers.min().min() < numbers.max().max():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    ax.set_yticks(places, names)
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=label)
    return figure
