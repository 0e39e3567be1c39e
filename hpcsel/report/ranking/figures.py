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
from hpcsel.report.names import shorten
from hpcsel.report.plots import draw_grid, draw_grids
from hpcsel.report.ranking.numbers import IN_DIM, Pair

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
            ax.plot(
                *optimum,
                "X",
                color="red",
                mec="white",
                ms=9,
                scalex=False,
                scaley=False,
                clip_on=False,
            )
        style.set_title(ax, shorten(title, int(side / style.CHARACTER) + 2))
        # Ticks are most of the cost of a panel, so a box like the last one's goes without.
        is_new = index == 0 or tuple(extent) != tuple(landscapes[index - 1].extent)
        ax.set_xticks(extent[:2] if is_new else [])
        ax.set_yticks(extent[2:] if index == 0 else [])
    return figure


def by_dimension(table: pd.DataFrame) -> tuple[list[str], dict[str, Floats]] | None:
    """The functions and a grid per dimension, if there are several and the rows can be named."""
    keys = table.iloc[:, 0].astype(str).str.extract(rf"(?s)^(.*){IN_DIM}(\d{{1,9}})$")
    if keys.isna().any(axis=None) or len(rows := keys[0].unique()) > MAX_NAMED_ROWS:
        return None
    parts = table.iloc[:, 1:].set_axis(keys[0]).groupby(keys[1].to_numpy(int))
    return list(rows), {f"D = {dim}": own.reindex(rows).to_numpy(float) for dim, own in parts}


def draw_by_function(table: pd.DataFrame, limits: tuple[float, float], by_best: bool) -> Figure:
    """The first column names the rows. Too many are sorted, by their best column or their mean."""
    decimals = 2 if limits[1] < 10 else 1
    if grids := by_dimension(table):
        return draw_grids(grids[1], grids[0], table.columns[1:], limits, decimals)
    values, rows = table.iloc[:, 1:].to_numpy(dtype=float), list(table.iloc[:, 0])
    if len(rows) > MAX_NAMED_ROWS:
        keys = [values.min(axis=1), values.argmin(axis=1)] if by_best else [values.mean(axis=1)]
        bands = np.array_split(values[np.lexsort(keys)], min(BANDS, len(values)))
        values, rows = np.array([band.mean(axis=0) for band in bands]), []
    return draw_grid(values, rows, table.columns[1:], limits, decimals)


def draw_ranks_by_alpha(table: pd.DataFrame, pair: Pair) -> Figure:
    names, label = list(table.columns[1:]), _alpha_label(pair)
    if len(names) > style.MOST_LINES:
        alphas, *ranks = table.to_numpy(dtype=float).T
        columns = [f"{alpha:g}" for alpha in alphas]
        return draw_grid(np.array(ranks), names, columns, (1, len(names)), 1, label)
    figure, (ax,) = style.new_figure(height=2.8, top=0.1, legend=names)
    _draw_lines(ax, table, label)
    ax.set(ylim=(len(names) + 0.2, 0.8), yticks=range(1, len(names) + 1))
    ax.set_ylabel("mean rank (1 is best)")
    return figure


def draw_errors_on_pairs(tables: Mapping[Pair, pd.DataFrame]) -> Figure:
    models = list(next(iter(tables.values())).columns[1:])
    figure, axes = style.new_figure(len(tables), 2, height=2.0, legend=models)
    highest = max(table.iloc[:, 1:].to_numpy().max() for table in tables.values())
    for ax, ((first, second), table) in zip(axes, tables.items(), strict=True):
        _draw_lines(ax, table, _alpha_label((first, second)))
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


def draw_calibration(table: pd.DataFrame) -> Figure:
    """The `error` against the `confidence`."""
    figure, (ax,) = style.new_figure(top=0.1)
    ax.plot([0.5, 1], [0.5, 0], color="#999999", linewidth=1)
    ax.plot(table["confidence"], table["error"], **style.series_style(0))
    ax.set(xlim=(0.49, 1.01), xlabel="confidence", ylabel=ERROR)
    ax.set_ylim(bottom=0)
    return figure


def _alpha_label(pair: Pair) -> str:
    return f"alpha (0 is {pair[1]}, 1 is {pair[0]})"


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
