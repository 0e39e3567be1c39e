"""The plots that several parts of the reports use."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from hpcsel.core.types import Floats
from hpcsel.report import style
from hpcsel.report.names import short_names

_ROW = 0.22  # inches
_NARROWEST, _NARROWEST_WITH_NUMBER, _WIDEST = 0.14, 0.3, 1.2  # of a cell
_TIGHT_ROW, _TIGHTEST, _GAP = 0.16, 0.125, 0.15  # for grids side by side
_KEY = 0.8  # for the colour bar


def draw_grid(
    values: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    best_and_worst: tuple[float, float],
    decimals: int = 2,
    label: str = "",
) -> Figure:
    """One cell per number, bright where it is good. With no `rows` they are too many to name.

    `label` says what the columns are.
    """
    rows, columns = short_names(rows), short_names(columns)
    left = max(0.2, style.text_width(rows) + 0.2)
    cell = min(_WIDEST, (style.WIDTH - left - 0.2) / len(columns))
    numbered = bool(rows) and cell >= _NARROWEST_WITH_NUMBER
    right = 0.2 if numbered else _KEY
    if not numbered:
        cell = np.clip((style.WIDTH - left - right) / len(columns), _NARROWEST, _WIDEST)
    upright = style.text_width(columns) > cell
    top = style.text_width(columns) + 0.2 if upright else 0.35
    height = max(0.6, _ROW * len(rows)) if rows else 4.5
    figure, (ax,) = style.new_figure(
        height=height,
        width=left + min(cell * len(columns), 30) + right,
        left=left,
        right=right,
        top=top + 0.2 * bool(label),
        bottom=0.15,
    )
    image = _paint(ax, values, best_and_worst)
    ax.set_xticks(range(len(columns)), columns, rotation=90 if upright else 0)
    ax.set_yticks(range(len(rows)), rows)
    ax.set_title(label, y=1 + (top - 0.1) / height, fontsize=style.FONT_SIZE + 1)
    if numbered:
        _write_numbers(ax, values, best_and_worst, decimals, np.zeros(values.shape, bool))
    else:
        _add_key(figure, ax, image, cell * len(columns))
    return figure


def draw_grids(
    grids: Mapping[str, Floats],
    rows: Sequence[str],
    columns: Sequence[str],
    best_and_worst: tuple[float, float],
    decimals: int,
) -> Figure:
    """Titled grids with the same rows and columns, side by side. Each row's lowest is marked."""
    rows, columns = short_names(rows), short_names(columns)
    left = style.text_width(rows) + 0.2
    room = style.WIDTH - left - _KEY + _GAP
    lines = math.ceil(len(grids) / max(1, int(room / (_TIGHTEST * len(columns) + _GAP))))
    across = math.ceil(len(grids) / lines)
    cell = np.clip((room / across - _GAP) / len(columns), _TIGHTEST, _WIDEST)
    numbered, upright = cell >= _NARROWEST_WITH_NUMBER, style.text_width(columns) > cell
    top = 0.35 + (0.85 * style.text_width(columns) if upright else 0.15)
    height, right = max(0.4, _TIGHT_ROW * len(rows)), 0.2 if numbered else _KEY
    figure, axes = style.new_figure(
        len(grids),
        across,
        height=height,
        width=left + across * (min(cell * len(columns), 30) + _GAP) - _GAP + right,
        left=left,
        right=right,
        top=top,
        bottom=0.15,
        gap=(_GAP, top),
    )
    for index, (ax, (title, values)) in enumerate(zip(axes, grids.items(), strict=True)):
        image = _paint(ax, values, best_and_worst)
        ax.tick_params(labelsize=8)
        ax.set_xticks(range(len(columns)), columns, rotation=90 if upright else 0)
        named = rows if index % across == 0 else []
        ax.set_yticks(range(len(named)), named)
        ax.set_title(title, y=1 + (top - 0.33) / height, fontsize=style.FONT_SIZE + 1)
        lowest = values == np.fmin.reduce(values, axis=1, keepdims=True)
        if numbered:
            _write_numbers(ax, values, best_and_worst, decimals, lowest)
            continue
        ax.plot(*np.nonzero(lowest)[::-1], "o", color="black", mec="white", mew=0.4, ms=3.5)
        if index == across - 1:
            _add_key(figure, ax, image, cell * len(columns))
    return figure


def _paint(ax: Axes, values: Floats, best_and_worst: tuple[float, float]) -> AxesImage:
    best, worst = best_and_worst
    colours = style.COLOUR_MAP + "_r" * (best < worst)
    image = ax.imshow(values, cmap=colours, aspect="auto", interpolation="nearest")
    image.set_clim(*sorted(best_and_worst))
    ax.tick_params(length=0, bottom=False, labelbottom=False, labeltop=True)
    ax.spines[:].set_visible(False)
    return image


def _write_numbers(
    ax: Axes, values: Floats, best_and_worst: tuple[float, float], decimals: int, bold: np.ndarray
) -> None:
    best, worst = best_and_worst
    for (row, column), value in np.ndenumerate(values):
        colour = "black" if abs(value - best) < abs(value - worst) else "white"
        text = "" if np.isnan(value) else f"{value:.{decimals}f}"
        weight = "bold" if bold[row, column] else "normal"
        ax.text(column, row, text, ha="center", va="center", color=colour, size=8, weight=weight)


def _add_key(figure: Figure, ax: Axes, image: AxesImage, width: float) -> None:
    step = 0.15 / width
    bar = figure.colorbar(image, cax=ax.inset_axes((1 + step, 0, step, 1)))
    bar.ax.tick_params(labelsize=style.FONT_SIZE)


def draw_bars(
    names: Sequence[str], values: Floats, label: str, ends: Floats | None = None
) -> Figure:
    """Shares, or differences of shares. `ends` is (2, bars): the intervals."""
    labels = short_names(names)
    figure, (ax,) = style.new_figure(
        height=0.25 * len(labels) + 0.2, left=style.text_width(labels) + 0.3, top=0.1
    )
    places = np.arange(len(labels))
    ax.barh(places, values, height=0.65, color=style.COLOURS[5])
    reach = np.fmax(values, 0 if ends is None else np.fmax(ends[1], 0))
    if ends is not None:
        ax.hlines(places, *ends, color="black")
    for place, (value, end) in enumerate(zip(values, reach, strict=True)):
        ax.text(end, place, f"  {value:z.3f}", va="center", size=style.FONT_SIZE)
    ax.set_yticks(places, labels)
    low, high = min(0, 1.1 * values.min()), max(reach.max(), 0.01)
    ax.set(xlim=(low, high + 0.15 * (high - low)), ylim=(len(labels) - 0.4, -0.6), xlabel=label)
    return figure
