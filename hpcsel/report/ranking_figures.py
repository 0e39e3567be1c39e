"""Drawing the figures of a ranking report from their numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpcsel.core.types import Floats
from hpcsel.report import style
from hpcsel.report.ranking_numbers import Pair

MAX_NAMED_ROWS = 50
BANDS = 200  # what more rows than that are averaged into
ERROR = "pairwise ranking error"


class Landscape(NamedTuple):
    """A function of two variables on a grid: `values[i, j]` is at the i-th x2 and the j-th x1."""

    title: str
    extent: tuple[float, float, float, float]  # x1 from and to, then x2 from and to
    values: Floats
    optimum: Sequence[float] | Floats | None = None


def draw_landscapes(landscapes: Sequence[Landscape]) -> Figure:
    columns = math.ceil(len(landscapes) / math.ceil(len(landscapes) / 6))
    side = min(2.6, (style.WIDTH - 0.8 - 0.12 * (columns - 1)) / columns)
    figure, axes = style.new_figure(
        len(landscapes),
        columns,
        height=side,
        width=0.8 + columns * side + 0.12 * (columns - 1),
        left=0.6,
        bottom=0.35,
        gap=(0.12, 0.55),
    )
    for index, (ax, (title, extent, values, optimum)) in enumerate(
        zip(axes, landscapes, strict=True)
    ):
        heights = _log_heights(np.asarray(values, dtype=float))
        ax.imshow(
            heights,
            cmap=style.COLOUR_MAP,
            extent=extent,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        if optimum is not None:
            ax.plot(*optimum, "X", color="red", mec="white", ms=9, scalex=False, scaley=False)
        style.set_title(ax, style.shorten(title, int(side / style.CHARACTER) + 2))
        # Ticks are most of the cost of a panel, so a box like the last one's goes without.
        is_new = index == 0 or tuple(extent) != tuple(landscapes[index - 1].extent)
        ax.set_xticks(extent[:2] if is_new else [])
        ax.set_yticks(extent[2:] if index == 0 else [])
    return figure


def draw_grid(table: pd.DataFrame, limits: tuple[float, float]) -> Figure:
    """One cell a number, bright where it is low. The first column names the rows."""
    values = table.iloc[:, 1:].to_numpy(dtype=float)
    columns = [style.shorten(name) for name in table.columns[1:]]
    named = len(values) <= MAX_NAMED_ROWS
    rows = [style.shorten(name) for name in table.iloc[:, 0]] if named else []
    if not named:
        values = values[np.lexsort((values.min(axis=1), values.argmin(axis=1)))]
        bands = np.array_split(values, min(BANDS, len(values)))
        values = np.array([band.mean(axis=0) for band in bands])

    left = max(0.4, style.text_width(rows) + 0.2)
    cell = min(1.2, max(0.42, (style.WIDTH - left - 0.9) / len(columns)))
    upright = style.text_width(columns) > cell
    figure, (ax,) = style.new_figure(
        height=max(0.8, 0.22 * len(rows)) if named else 4.5,
        width=left + min(cell * len(columns), 30) + 0.9,
        left=left,
        right=0.2 if named else 0.9,
        top=style.text_width(columns) + 0.2 if upright else 0.35,
        bottom=0.15,
    )
    image = ax.imshow(values, cmap=f"{style.COLOUR_MAP}_r", aspect="auto", interpolation="nearest")
    image.set_clim(*limits)
    ax.tick_params(length=0, bottom=False, labelbottom=False, labeltop=True)
    ax.set_xticks(range(len(columns)), columns, rotation=90 if upright else 0)
    ax.set_yticks(range(len(rows)), rows)
    ax.spines[:].set_visible(False)
    if named:
        for (row, column), value in np.ndenumerate(values):
            colour = "black" if value < sum(limits) / 2 else "white"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=8)
    else:
        bar = ax.inset_axes((1 + 0.15 / (cell * len(columns)), 0, 0.15 / (cell * len(columns)), 1))
        figure.colorbar(image, cax=bar)
    return figure


def draw_ranks_by_alpha(table: pd.DataFrame, pair: Pair) -> Figure:
    names = list(table.columns[1:])
    figure, (ax,) = style.new_figure(height=max(2.8, 0.25 * len(names)), top=0.1, legend=names)
    _draw_lines(ax, table, f"alpha (0 is {pair[1]}, 1 is {pair[0]})")
    ax.set_ylim(len(names) + 0.2, 0.8)
    ax.set_yticks(range(1, len(names) + 1, math.ceil(len(names) / 10)))
    ax.set_ylabel("mean rank (1 is best)")
    return figure


def draw_errors_on_pairs(tables: Mapping[Pair, pd.DataFrame]) -> Figure:
    models = list(next(iter(tables.values())).columns[1:])
    figure, axes = style.new_figure(len(tables), 2, height=2.0, legend=models)
    highest = max(table.iloc[:, 1:].to_numpy().max() for table in tables.values())
    for ax, ((first, second), table) in zip(axes, tables.items(), strict=True):
        _draw_lines(ax, table, f"alpha (0 is {second}, 1 is {first})")
        _scale_errors(ax, highest)
        style.set_title(ax, f"{first} and {second}")
    for ax in axes[::2]:
        ax.set_ylabel(ERROR)
    return figure


def draw_errors_by_alpha(table: pd.DataFrame) -> Figure:
    models = list(table["model"].unique())
    figure, (ax,) = style.new_figure(top=0.1, legend=models)
    for index, model in enumerate(models):
        rows = table[table["model"] == model]
        alpha, value, low, high = rows[["alpha", "value", "low", "high"]].to_numpy().T
        look = style.series_style(index)
        ax.fill_between(alpha, low, high, color=look["color"], alpha=0.16, linewidth=0)
        ax.plot(alpha, value, **look)
    _alpha_axis(ax, "alpha (weight of the first function)")
    _scale_errors(ax, np.nanmax(table[["value", "high"]].to_numpy()))
    ax.set_ylabel(ERROR)
    return figure


def draw_bars(
    names: Sequence[str], values: Floats, label: str, ends: Floats | None = None
) -> Figure:
    """Shares from 0 to 1. `ends` is (2, bars): the intervals."""
    labels = [style.shorten(name) for name in names]
    figure, (ax,) = style.new_figure(
        height=0.3 * len(labels) + 0.2, left=style.text_width(labels) + 0.3, top=0.1
    )
    places = np.arange(len(labels))
    ax.barh(places, values, height=0.65, color=style.COLOURS[5])
    reach = values if ends is None else np.fmax(values, ends[1])
    if ends is not None:
        ax.hlines(places, *ends, color="black")
    for place, (value, end) in enumerate(zip(values, reach, strict=True)):
        ax.text(end, place, f"  {value:.3f}", va="center", size=style.FONT_SIZE)
    ax.set_yticks(places, labels)
    ax.set(xlim=(0, 1.15 * max(reach.max(), 0.1)), ylim=(len(labels) - 0.4, -0.6), xlabel=label)
    return figure


def _log_heights(values: Floats) -> Floats:
    """Above the lowest point, with the deepest 2 % cut off so that they use up no colours."""
    finite = np.isfinite(values)
    heights = np.where(finite, values - values.min(where=finite, initial=np.inf), np.nan)
    above = heights[heights > 0]
    return np.log10(np.maximum(heights, np.quantile(above, 0.02) if above.size else 1.0))


def _draw_lines(ax: Axes, table: pd.DataFrame, label: str) -> None:
    alpha, *series = table.to_numpy(dtype=float).T
    for index, values in enumerate(series):
        ax.plot(alpha, values, **style.series_style(index))
    _alpha_axis(ax, label)


def _alpha_axis(ax: Axes, label: str) -> None:
    ax.set(xlim=(-0.03, 1.03), xticks=np.linspace(0, 1, 6), xlabel=label)
    ax.grid(axis="y", color="#e4e4e4")


def _scale_errors(ax: Axes, highest: float) -> None:
    top = max(0.6, math.ceil(highest * 5) / 5)
    ax.set(ylim=(-0.02, top + 0.02), yticks=np.arange(0, top + 0.01, 0.2))
