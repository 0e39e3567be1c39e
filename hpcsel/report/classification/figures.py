"""Drawing the figures of a classification report from their numbers."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpcsel.core.types import Floats, Ints, Json
from hpcsel.report import style
from hpcsel.report.names import short_names
from hpcsel.report.plots import draw_grid

MOST_NAMED_GROUPS = 40
# They darken from class to class, so their order shows to every eye.
_CLASS_COLOURS = ("#F2C230", "#4FB3C9", "#B8552B", "#2B4BA8", "#000000")
_GALLERY_COLUMNS = 6
_IMAGE_COLUMNS = 4
_GAP = 0.15  # inches between panels without ticks
_GRID_CHECKPOINTS = 10

Titles = Sequence[Sequence[str]]  # a row per algorithm, and in it a title for each level


def draw_confusions(counts: Floats, titles: Titles) -> Figure:
    """`counts` is (algorithms, levels, true, predicted)."""
    figure, axes, columns = _cell_panels(titles, left=0.7, bottom=0.55)
    classes = np.arange(counts.shape[-1])
    edges = np.arange(counts.shape[-1] + 1) - 0.5
    for index, matrix in enumerate(counts.reshape(-1, *counts.shape[2:])):
        ax, shades = axes[index], np.sqrt(matrix / matrix.sum())  # so that one in 36 still shows
        ax.imshow(shades, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        for side in ("pre", "post"):  # two staircases outline the diagonal
            ax.step(edges, edges, where=side, color="#888888", linewidth=0.6)
        for true, predicted in np.argwhere(matrix):
            colour = "white" if shades[true, predicted] > 0.65 else "black"
            text = _count(matrix[true, predicted])
            ax.text(predicted, true, text, ha="center", va="center", color=colour, size=9)
        ax.set(xticks=[], yticks=[])
        if index % columns == 0:
            ax.set(yticks=classes, ylabel="true class")
        if index >= len(axes) - columns:
            ax.set(xticks=classes, xlabel="predicted class")
        ax.spines[:].set_visible(True)
    return figure


def draw_embedding(points: Floats, groups: Ints, names: Sequence[str]) -> Figure:
    """`points` is (problems, repeats, 2). `groups` has places in `names`, and -1 for grey."""
    legend = names if len(names) <= len(style.COLOURS) else ()
    figure, (ax,) = style.new_figure(
        height=5.4, left=0.2, top=0.1, bottom=0.1, legend=legend, look=_group_look
    )
    named = groups >= 0
    ax.plot(*points[~named].reshape(-1, 2).T, ".", color="#cccccc", markersize=4)
    _scatter(ax, points[named], groups[named] * (len(names) <= MOST_NAMED_GROUPS), 5.0, _group_look)
    if len(legend) < len(names) <= MOST_NAMED_GROUPS:
        _label_groups(ax, points[named], groups[named], short_names(names, 16))
    return figure


def draw_embedding_by_class(
    points: Floats, labels: Ints, titles: Titles, classes: Sequence[str]
) -> Figure:
    legend = [f"{k}: {name}" for k, name in enumerate(classes)]
    figure, axes, _ = _cell_panels(titles, left=0.2, bottom=0.1, legend=legend)
    for ax, groups in zip(axes, labels.reshape(len(labels), -1).T, strict=True):
        _scatter(ax, points, groups, 4.0, _class_look)
    return figure


def draw_images(images: np.ndarray, names: Sequence[str]) -> Figure:
    """Each image's three channels side by side, since not everyone can tell red from green."""
    columns = min(len(names), _IMAGE_COLUMNS)
    width = (style.WIDTH - 0.4 + _GAP) / max(2, columns) - _GAP
    figure, axes = style.new_figure(
        len(names),
        columns,
        height=width / 3.1,
        width=columns * (width + _GAP) - _GAP + 0.4,
        left=0.2,
        bottom=0.1,
        gap=(_GAP, 0.35),
    )
    _set_titles(axes, names)
    for ax, image in zip(axes, images, strict=True):
        spaced = np.pad(image, ((0, 0), (0, 2), (0, 0)), constant_values=np.nan)
        strip = spaced.swapaxes(1, 2).reshape(len(image), -1)[:, :-2]
        ax.imshow(
            strip,
            style.COLOUR_MAP,
            vmin=0,
            vmax=1,
            origin="lower",
            aspect="auto",
            interpolation="nearest",
        )
        ax.set_axis_off()
    return figure


def draw_mean_ecdf(
    ecdf: Floats, checkpoints: Ints, algorithms: Sequence[str], levels: Sequence[float]
) -> Figure:
    if len(algorithms) > style.MOST_LINES:
        wanted = np.geomspace(checkpoints[0], checkpoints[-1], _GRID_CHECKPOINTS).round()
        shown = np.unique(np.searchsorted(checkpoints, wanted))
        columns = [f"{count:,}" for count in checkpoints[shown]]
        return draw_grid(100 * ecdf[:, shown], algorithms, columns, (100, 0), 0, "evaluations")
    figure, (ax,) = style.new_figure(top=0.1, legend=algorithms)
    _draw_steps(ax, ecdf, checkpoints, levels)
    _label_evaluations(ax, checkpoints, 8)
    lowest = 10 * math.floor(min(100 * ecdf.min(), *levels, 90) / 10)
    ax.set(yticks=sorted({lowest, 100, *levels}), ylim=(lowest - 3, 103))
    ax.set(xlabel="evaluations", ylabel="targets reached (%)")
    return figure


def draw_ecdfs(
    ecdfs: Floats,
    checkpoints: Ints,
    names: Sequence[str],
    algorithms: Sequence[str],
    levels: Sequence[float],
) -> Figure:
    """Too many algorithms for lines get a grid of the final shares."""
    if len(algorithms) > style.MOST_LINES:
        return draw_grid(100 * ecdfs[..., -1], names, algorithms, (100, 0), 0)
    columns = min(len(names), _GALLERY_COLUMNS)
    side = min(2.4, (style.WIDTH - 0.7 + _GAP) / columns - _GAP)
    figure, axes = style.new_figure(
        len(names),
        columns,
        height=side,
        width=max(columns * (side + _GAP) - _GAP + 0.7, 3.4),
        left=0.5,
        bottom=0.35,
        gap=(_GAP, 0.45),
        legend=algorithms,
    )
    _set_titles(axes, names)
    for index, (ax, ecdf) in enumerate(zip(axes, ecdfs, strict=True)):
        _draw_steps(ax, ecdf, checkpoints, levels)
        # Ticks are most of the cost of a panel, so only the outer ones have them.
        ax.set(xticks=[], yticks=[] if index % columns else [0, 50, 100])
    for ax in axes[-columns:]:
        _label_evaluations(ax, checkpoints, 2)
    return figure


def _count(count: float) -> str:
    """In five characters at most."""
    if count >= 10_000:
        return f"{count / 1000:.0f}k"
    return f"{count:.0f}" if count >= 100 else f"{round(count, 1):g}" if count > 0.05 else "<0.1"


def _cell_panels(
    titles: Titles, left: float, bottom: float, legend: Sequence[str] = ()
) -> tuple[Figure, list[Axes], int]:
    """A panel per cell, and the number of columns."""
    flat, columns = [title for row in titles for title in row], 2 if len(titles[0]) in (2, 4) else 3
    room = 0.3 + 0.16 * any("\n" in title for title in flat)
    figure, axes = style.new_figure(
        len(flat),
        columns,
        height=1.8,
        width=style.WIDTH if len(flat) > 1 else 4.0,
        left=left,
        top=room,
        bottom=bottom,
        gap=(_GAP, room + 0.1),
        legend=legend,
        look=_class_look,
    )
    for ax, title in zip(axes, flat, strict=True):
        ax.set_title(title, y=1.0, fontsize=style.FONT_SIZE)
    return figure, axes, columns


def _set_titles(axes: Sequence[Axes], names: Sequence[str]) -> None:
    room = int(axes[0].bbox.width / style.DPI / style.CHARACTER) + 2
    for ax, title in zip(axes, short_names(names, room), strict=True):
        ax.set_title(title, y=1.0, fontsize=style.FONT_SIZE)


def _group_look(index: int) -> Json:
    return style.series_style(index) | {"linestyle": ""}


def _class_look(index: int) -> Json:
    return _group_look(index) | {"color": _CLASS_COLOURS[index]}


def _scatter(
    ax: Axes, points: Floats, groups: Ints, size: float, look: Callable[[int], Json]
) -> None:
    size *= np.interp(points[..., 0].size, (20, 200, 1000), (1.6, 1.0, 0.6))
    codes, counts = np.unique(groups, return_counts=True)
    for code in codes[np.argsort(-counts, kind="stable")]:  # the rare ones on top
        marks: Json = look(code) | {"markersize": size, "markeredgewidth": 0, "alpha": 0.85}
        ax.plot(*points[groups == code].reshape(-1, 2).T, **marks)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="#bbbbbb")


def _label_groups(ax: Axes, points: Floats, groups: Ints, names: Sequence[str]) -> None:
    """Each name gets a slot of its own near its points, and a line to the most central one."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    ax.margins(0.1)
    ax.autoscale_view()
    size = np.array(ax.bbox.size) / style.DPI
    inches = ax.transLimits.transform(points.reshape(-1, 2)).reshape(points.shape) * size
    shape = (size / (0.8 * style.text_width(names) + 0.1, 0.26)).astype(int)
    slots = (np.argwhere(np.ones(shape)) + 0.5) * size / shape
    spots = inches.reshape(-1, 2)
    is_covered = (
        (np.abs(slots[:, None] - spots) < (size[0] / shape[0] / 2, 0.12)).all(axis=2).any(axis=1)
    )
    anchors = []
    for code in range(len(names)):
        own = inches[groups == code].reshape(-1, 2)
        anchors.append(own[cdist(own, own).sum(axis=1).argmin()])
    _, chosen = linear_sum_assignment(cdist(anchors, slots) + 2.0 * is_covered)
    for name, anchor, slot in zip(names, anchors, slots[chosen], strict=True):
        ends = np.array([anchor, slot]) / size
        ax.plot(*ends.T, color="#999999", linewidth=0.5, zorder=1, transform=ax.transAxes)
        box = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
        x, y = slot / size
        ax.text(x, y, name, ha="center", va="center", size=8, bbox=box, transform=ax.transAxes)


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
