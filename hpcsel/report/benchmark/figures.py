"""Drawing the curves and the critical-difference diagram from their numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from hpcsel.core.types import Floats
from hpcsel.report import style
from hpcsel.report.names import short_names, shorten

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_TIME = "evaluations / dimension"
# Curves cannot give way to a grid of numbers, so the usual colours go on with Paul Tol's.
_FURTHER = ("#882255", "#999933", "#332288", "#888888", "#44AA99", "#AA4499", "#117733", "#CC6677")
_COLOURS = style.COLOURS + _FURTHER
_GRID = "#e4e4e4"
_LINE, _BAR = 0.2, 0.09  # inches from one name to the next, and from one bar to the next


def draw_ecdfs(table: pd.DataFrame) -> Figure:
    names, panels = list(table["algorithm"].unique()), table.groupby("dim")
    columns = 2 if len(panels) in (2, 4) else min(3, len(panels))
    figure, axes = style.new_figure(
        len(panels),
        columns,
        height=(3.2, 2.6, 2.0)[columns - 1],
        gap=(0.25, 0.6),
        legend=names,
        look=_look,
    )
    for index, (ax, (dim, own)) in enumerate(zip(axes, panels, strict=True)):
        shares = own["share"].to_numpy().reshape(len(names), -1)
        _draw_curves(ax, _times(own, len(names), dim), shares, marks=4)
        style.set_title(ax, f"D = {dim}")
        ax.set(ylim=(-0.02, 1.02), yticks=np.linspace(0, 1, 6))
        ax.tick_params(labelleft=index % columns == 0)
        ax.grid(color=_GRID, linewidth=0.6)
    _label(axes, columns, "share of targets reached")
    return figure


def draw_convergence(table: pd.DataFrame) -> Figure:
    names = list(table["algorithm"].unique())
    panels, dims = table.groupby(["function", "dim"], sort=False), table["dim"].nunique()
    columns = len(panels) if len(panels) < 4 else 2 if len(panels) == 4 else 3 + (len(panels) > 9)
    figure, axes = style.new_figure(
        len(panels),
        columns,
        height=(3.2, 2.4, 1.7, 1.25)[columns - 1],
        left=0.75,
        gap=(0.5, 0.33 if dims == 1 else 0.55),
        legend=names,
        look=_look,
    )
    for index, (ax, ((function, dim), own)) in enumerate(zip(axes, panels, strict=True)):
        times = _times(own, len(names), dim)
        heights = np.log10(own.iloc[:, -3:].to_numpy(float).T.reshape(3, len(names), -1))
        heights[np.isinf(heights)] = np.nan
        for series, (low, high) in enumerate(zip(heights[0], heights[2], strict=True)):
            colour, opacity = _look(series)["color"], min(0.2, 0.9 / len(names))
            ax.fill_between(times, low, high, color=colour, alpha=opacity, linewidth=0)
        # Ticks are most of the cost of a panel, so only the lowest have them if all are alike.
        has_ticks = dims > 1 or index >= len(axes) - columns
        _draw_curves(ax, times, heights[1], 4 if columns < 3 else 2, has_ticks, columns > 2)
        known = heights[~np.isnan(heights)]
        bottom, top = (math.floor(known.min()), known.max()) if known.size else (0, 1)
        top = max(top, bottom + 1)
        ax.set_ylim(bottom - 0.04 * (top - bottom), top + 0.04 * (top - bottom))
        _powers_of_ten(ax.yaxis, bottom, top, 6 if columns < 3 else 3)
        title = shorten(function, 80 // columns - 6 * (dims > 1))
        style.set_title(ax, title + f", D = {dim}" * (dims > 1 or columns < 3))
    _label(axes, columns, "precision")
    return figure


def draw_critical_difference(
    names: Sequence[str], ranks: Floats, groups: Sequence[tuple[int, int]]
) -> Figure:
    """`groups` are stretches of places in the ranking. The height is drawn in inches."""
    order, count = np.argsort(ranks, kind="stable"), len(names)
    labels = [f"{name} ({rank:.2f})" for name, rank in zip(short_names(names), ranks, strict=True)]
    half, margin = math.ceil(count / 2), 0.9 * style.text_width(labels) + 0.25
    bars = _BAR * (len(groups) + 1)
    height = bars + _LINE * (half + 0.5)
    figure, (ax,) = style.new_figure(
        height=height,
        width=2 * margin + np.clip(0.45 * count, 2.5, max(3, style.WIDTH - 2 * margin)),
        left=margin,
        right=margin,
        top=0.55,
        bottom=0.05,
    )
    reach = 0.03 * (count - 1)
    for place, algorithm in enumerate(order):
        is_left, rank = place < half, ranks[algorithm]
        depth = bars + _LINE * (0.7 + (place if is_left else count - 1 - place))
        end = 1 - reach if is_left else count + reach
        ax.plot([rank, rank, end], [0, depth, depth], color="#555555", lw=0.8, clip_on=False)
        side = "right" if is_left else "left"
        ax.text(end, depth, f" {labels[algorithm]} ", ha=side, va="center", size=style.FONT_SIZE)
    for row, (first, last) in enumerate(groups, start=1):
        members = ranks[order[first : last + 1]]
        ax.plot(members, [_BAR * row] * len(members), "ko-", lw=2, ms=3.5, clip_on=False)
    ax.set(xlim=(1, count), ylim=(height, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, math.ceil(count / 16)))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.set_title("mean rank (1 is best)", y=1 + 0.22 / height, fontsize=style.FONT_SIZE + 1)
    return figure


def _look(index: int) -> dict[str, Any]:
    colour = _COLOURS[index % len(_COLOURS)]
    return style.series_style(index) | {"color": colour, "linewidth": 1.2}


def _times(table: pd.DataFrame, series: int, dim: int) -> Floats:
    return np.log10(table["evaluations"].to_numpy(float)[: len(table) // series] / dim)


def _draw_curves(
    ax: Axes, times: Floats, curves: Floats, marks: int, has_ticks: bool = True, small: bool = False
) -> None:
    step = max(1, len(times) // marks)
    for index, values in enumerate(curves):
        look: dict[str, Any] = _look(index) | ({"linewidth": 0.9, "markersize": 3} if small else {})
        # Each series has its markers elsewhere, so that equal curves can all be seen.
        first = (step * (2 * index + 1)) // (2 * len(curves))
        ax.plot(times, values, markevery=(first, step), **look)
    start = min(times[0], math.floor(times[-1] - 0.01))
    ax.set_xlim(start, times[-1])
    if has_ticks:
        _powers_of_ten(ax.xaxis, start, times[-1], 5 if small else 8)
    else:
        ax.set_xticks([])


def _powers_of_ten(axis: Axis, low: float, high: float, most: int) -> None:
    """Ticks for an axis that holds logarithms. Matplotlib's own need mathtext, which is slow."""
    powers = range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
    powers = powers[:: max(1, math.ceil(len(powers) / most))]
    axis.set_ticks(list(powers), ["10" + str(power).translate(_SUPERSCRIPTS) for power in powers])


def _label(axes: list[Axes], columns: int, quantity: str) -> None:
    for ax in axes[::columns]:
        ax.set_ylabel(quantity, size=style.FONT_SIZE)
    for ax in axes[-columns:]:
        ax.set_xlabel(_TIME, size=style.FONT_SIZE)
