"""The look of every figure. No pyplot, no global state, and no layout engine, which draws twice."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hpcsel.report.names import short_names

# Okabe and Ito's palette, without the yellow that vanishes on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "X", "v", "P", "*")
DASHES = ("-", (0, (9, 1.5)), "--", "-.", ":")  # for colours that look alike to some eyes
MOST_LINES = len(COLOURS)  # more algorithms than this are shown as a grid of numbers
COLOUR_MAP = "viridis"
FONT_SIZE = 9
CHARACTER = 0.08  # inches, on the generous side
WIDTH = 8.0  # inches
DPI = 130


def series_style(index: int) -> dict[str, Any]:
    """Keywords for `Axes.plot`. Series differ in more than colour."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
        "markersize": 4.5,
        "linewidth": 1.5,
    }


def text_width(labels: Sequence[str]) -> float:
    """Inches that the longest label needs."""
    return CHARACTER * max(map(len, labels), default=0)


def new_figure(
    panels: int = 1,
    columns: int = 1,
    *,
    height: float = 3.0,
    width: float = WIDTH,
    left: float = 0.7,
    right: float = 0.2,
    top: float = 0.3,
    bottom: float = 0.55,
    gap: tuple[float, float] = (0.7, 0.85),
    legend: Sequence[str] = (),
    look: Callable[[int], dict[str, Any]] = series_style,
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. Lengths are in inches; `height` is a panel's.

    `legend` names the series drawn with `look(0)`, `look(1)` and so on.
    """
    columns = min(columns, panels)
    rows = math.ceil(panels / columns)
    labels = short_names(legend)
    legend_columns = max(1, int(width / (text_width(labels) + 0.75)))
    legend_height = 0.2 * math.ceil(len(labels) / legend_columns) + (0.1 if labels else 0)
    total = legend_height + top + rows * height + (rows - 1) * gap[1] + bottom
    panel_width = (width - left - right - (columns - 1) * gap[0]) / columns

    figure = Figure(figsize=(width, total), dpi=DPI, facecolor="white")
    figure.set_layout_engine("none")
    axes = []
    for panel in range(panels):
        row, column = divmod(panel, columns)
        x = left + column * (panel_width + gap[0])
        y = bottom + (rows - 1 - row) * (height + gap[1])
        ax = figure.add_axes((x / width, y / total, panel_width / width, height / total))
        ax.tick_params(labelsize=FONT_SIZE)
        ax.spines[["top", "right"]].set_visible(False)
        # With their places given, Matplotlib does not measure every tick label to find them.
        ax.set_title("", y=1.0)
        ax.xaxis.set_label_coords(0.5, -0.3 / height)
        ax.yaxis.set_label_coords(-0.48 / panel_width, 0.5)
        axes.append(ax)
    if labels:
        figure.legend(
            [Line2D([], [], **look(index)) for index in range(len(labels))],
            [f" {label}" for label in labels],  # one that starts with "_" would be dropped
            loc="upper center",
            ncols=legend_columns,
            frameon=False,
            fontsize=FONT_SIZE,
            handlelength=2.8,
            handletextpad=0.4,
        )
    return figure, axes


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(title, y=1.0, fontsize=FONT_SIZE + 1)
