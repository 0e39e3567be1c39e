"""Drawing the figures of a classification report from their numbers."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpcsel.core.types import Floats, Ints, Json
from hpcsel.report import style

DISTINCT_SERIES = len(style.COLOURS) * len(style.MARKERS)
_CELL_COLUMNS = 4
_GALLERY_COLUMNS = 6
_GAP = 0.15  # inches between panels without ticks


def draw_confusions(counts: Floats, titles: Sequence[Sequence[str]]) -> Figure:
    """`counts` is (algorithms, levels, true, predicted). `titles` has a row for each level."""
    figure, axes = _cell_panels(titles, left=0.7, bottom=0.55, gap=(0.4, 0.6))
    classes = np.arange(counts.shape[-1])
    edges = np.arange(counts.shape[-1] + 1) - 0.5
    matrices = counts.swapaxes(0, 1).reshape(-1, *counts.shape[2:])
    for ax, matrix in zip(axes, matrices, strict=True):
        shades = np.sqrt(matrix / matrix.sum())  # so that one problem in 36 still shows
        ax.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        for side in ("pre", "post"):  # two staircases outline the diagonal
            ax.step(edges, edges, where=side, color="#888888", linewidth=0.6)
        for true, predicted in np.argwhere(matrix):
            count = matrix[true, predicted]
            text = f"{count:.0f}" if count >= 100 else f"{round(count, 1):g}"
            colour = "white" if shades[true, predicted] > 0.6 else "black"
            text = "<0.1" if text == "0" else text
            ax.text(predicted, true, text, ha="center", va="center", color=colour, size=9)
        ax.set(xticks=classes, yticks=classes)
        ax.spines[:].set_visible(True)
    columns = min(len(titles[0]), _CELL_COLUMNS)
    for ax in axes[::columns]:
        ax.set_ylabel("true class")
    for ax in axes[-columns:]:
        ax.set_xlabel("predicted class")
    return figure


def draw_embedding(points: Floats, groups: Ints, names: Sequence[str]) -> Figure:
    """`points` is (problems, repeats, 2). `groups` has places in `names`, and -1 for grey."""
    legend = names if len(names) <= DISTINCT_SERIES else ()
    figure, (ax,) = style.new_figure(height=4.6, left=0.2, top=0.1, bottom=0.1, legend=legend)
    named = groups >= 0
    ax.plot(*points[~named].reshape(-1, 2).T, ".", color="#cccccc", markersize=4)
    _scatter(ax, points[named], groups[named] % DISTINCT_SERIES, 5.0)
    return _without_legend_lines(figure)


def draw_embedding_by_class(
    points: Floats, labels: Ints, titles: Sequence[Sequence[str]], classes: Sequence[str]
) -> Figure:
    legend = [f"{k}: {name}" for k, name in enumerate(classes)]
    figure, axes = _cell_panels(titles, left=0.2, bottom=0.1, gap=(_GAP, 0.4), legend=legend)
    for ax, groups in zip(axes, labels.T.reshape(-1, len(labels)), strict=True):
        _scatter(ax, points, groups, 3.5)
    return _without_legend_lines(figure)


def draw_images(images: np.ndarray, names: Sequence[str]) -> Figure:
    figure, axes = _gallery(names, left=0.2, bottom=0.1)
    for ax, image in zip(axes, images, strict=True):
        ax.imshow(image.clip(0, 1), origin="lower", aspect="auto", interpolation="nearest")
        ax.set_axis_off()
    return figure


def draw_mean_ecdf(
    ecdf: Floats, checkpoints: Ints, algorithms: Sequence[str], levels: Sequence[float]
) -> Figure:
    figure, (ax,) = style.new_figure(top=0.1, legend=algorithms)
    _draw_steps(ax, ecdf, checkpoints, levels)
    _label_evaluations(ax, checkpoints, 8)
    ax.set_yticks(sorted({0, 100, *levels}))
    ax.set(xlabel="evaluations", ylabel="targets reached (%)")
    return figure


def draw_ecdfs(
    ecdfs: Floats,
    checkpoints: Ints,
    names: Sequence[str],
    algorithms: Sequence[str],
    levels: Sequence[float],
) -> Figure:
    figure, axes = _gallery(names, left=0.5, bottom=0.35, legend=algorithms)
    for index, (ax, ecdf) in enumerate(zip(axes, ecdfs, strict=True)):
        _draw_steps(ax, ecdf, checkpoints, levels)
        # Ticks are most of the cost of a panel, so only the outer ones have them.
        ax.set(xticks=[], yticks=[] if index % _GALLERY_COLUMNS else [0, 50, 100])
    for ax in axes[-_GALLERY_COLUMNS:]:
        _label_evaluations(ax, checkpoints, 2)
    return figure


def _cell_panels(
    titles: Sequence[Sequence[str]],
    left: float,
    bottom: float,
    gap: tuple[float, float],
    legend: Sequence[str] = (),
) -> tuple[Figure, list[Axes]]:
    flat = [title for row in titles for title in row]
    columns = min(len(titles[0]), _CELL_COLUMNS)
    figure, axes = style.new_figure(
        len(flat), columns, height=1.8, left=left, bottom=bottom, gap=gap, legend=legend
    )
    _set_titles(axes, flat)
    return figure, axes


def _gallery(
    names: Sequence[str], left: float, bottom: float, legend: Sequence[str] = ()
) -> tuple[Figure, list[Axes]]:
    """Square panels, one a problem."""
    columns = min(len(names), _GALLERY_COLUMNS)
    side = min(2.4, (style.WIDTH - left - 0.2 + _GAP) / columns - _GAP)
    figure, axes = style.new_figure(
        len(names),
        columns,
        height=side,
        width=left + columns * (side + _GAP) - _GAP + 0.2,
        left=left,
        bottom=bottom,
        gap=(_GAP, 0.45 if legend else 0.35),
        legend=legend,
    )
    _set_titles(axes, names)
    return figure, axes


def _set_titles(axes: Sequence[Axes], titles: Sequence[str]) -> None:
    for ax, title in zip(axes, titles, strict=True):
        room = int(ax.bbox.width / style.DPI / style.CHARACTER) + 2
        ax.set_title(style.shorten(title, room), y=1.0, fontsize=style.FONT_SIZE)


def _scatter(ax: Axes, points: Floats, groups: Ints, size: float) -> None:
    size *= np.interp(points[..., 0].size, (20, 200, 1000), (1.6, 1.0, 0.6))
    codes, counts = np.unique(groups, return_counts=True)
    for code in codes[np.argsort(-counts, kind="stable")]:  # the rare ones on top
        look: Json = style.series_style(code) | {"linestyle": "", "markersize": size}
        ax.plot(*points[groups == code].reshape(-1, 2).T, **look, alpha=0.8, markeredgewidth=0)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="#bbbbbb")


def _without_legend_lines(figure: Figure) -> Figure:
    for legend in figure.legends:
        for line in legend.get_lines():
            line.set_linestyle("")
    return figure


def _draw_steps(ax: Axes, ecdf: Floats, checkpoints: Ints, levels: Sequence[float]) -> None:
    x = np.log10(checkpoints)
    ends = (x[0] - 0.08, x[-1] + 0.08)
    ax.hlines(levels, *ends, color="#d8d8d8", linewidth=0.8)
    for index, shares in enumerate(ecdf):
        # Staggered markers keep curves that coincide apart.
        places = np.interp(np.arange(3) + (index + 0.5) / len(ecdf), (0, 3), x[[0, -1]])
        marked = np.unique(np.searchsorted(x, places)).tolist()
        look: Json = style.series_style(index) | {"linewidth": 1.2, "markersize": 3.5}
        ax.plot(x, 100 * shares, drawstyle="steps-post", markevery=marked, **look)
    ax.set(xlim=ends, ylim=(-3, 103))


def _label_evaluations(ax: Axes, checkpoints: Ints, most: int) -> None:
    """Round numbers on the logarithmic axis, as dense as `most` ticks allow."""
    first, last = checkpoints[0], checkpoints[-1]
    powers = 10 ** np.arange(math.floor(math.log10(last)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = [tick for tick in np.outer(powers, factors).ravel() if first <= tick <= last]
        if len(ticks) <= most:
            break
    ticks = ticks[:: math.ceil(len(ticks) / most)] if ticks else [last]
    ax.set_xticks(np.log10(ticks), [f"{tick:,}" for tick in ticks])
