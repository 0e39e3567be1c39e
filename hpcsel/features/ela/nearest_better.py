"""nbc: nearest neighbours against nearest better points (Kerschke and others, 2015)."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.neighbours import Neighbours, nearest_listed, nearest_scanned, squares_from
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, store

NAMES = (
    "nn_nb.sd_ratio",
    "nn_nb.mean_ratio",
    "nn_nb.cor",
    "dist_ratio.coeff_var",
    "nb_fitness.cor",
)
_SURROUNDINGS = 0.05  # pflacco's fast_k


@kernel(allocates=False)
def _link(
    points: Floats,
    y: Floats,
    places: Ints,
    rows: Ints,
    lists: Neighbours,
    links: Ints,
    squares: Floats,
) -> None:
    """Point each of `links` at the nearest better point, or at -1.

    The rows of `squares` get the squared distances to the nearest and the nearest better point.
    """
    n, better = y.size, np.int64(0)
    for i in range(n):
        better = better if y[i] == y[better] else np.int64(i)
        link, square = nearest_listed(lists, i, rows, places, better)
        if link < 0:
            link, square = nearest_scanned(points, i, points, rows, better, i)
        links[i], squares[1, i] = link, square
        for slot in range(lists.starts[i], lists.starts[i + 1]):
            square = min(square, lists.squares[slot])
        if lists.starts[i] == lists.starts[i + 1]:
            square = nearest_scanned(points, i, points, rows, n, i)[1]
        squares[0, i] = square


@kernel(allocates=False)
def _fill_squares(points: Floats, i: int, out: Floats) -> None:
    for j in range(0, out.size, LANES):
        store(out, j, squares_from(points, i, points, j))


def _link_tied_best(sample: ElaSample, tied: int, links: Ints, link_squares: Floats) -> None:
    """As pflacco: link each to the nearest equal point outside the 5 % that are nearest to it."""
    surrounding = math.ceil(_SURROUNDINGS * sample.n)
    buffer = np.empty(sample.points.shape[1])
    squares = buffer[: sample.n]
    for i in range(tied):
        _fill_squares(sample.points, i, buffer)
        squares[i] = -1.0  # before its own copies
        edge = np.partition(squares, surrounding - 1)[surrounding - 1]
        on_edge = np.flatnonzero(squares == edge)
        on_edge = on_edge[np.argsort(sample.order[on_edge])]
        inside = squares < edge
        inside[on_edge[: surrounding - np.count_nonzero(inside)]] = True
        candidates = np.where(inside[:tied], np.inf, squares[:tied])
        if (least := candidates.min()) < np.inf:
            links[i], link_squares[i] = candidates.argmin(), least


def _centred(values: Floats) -> tuple[Floats, float, float]:
    """The deviations from the mean, the mean, and the root of their sum of squares."""
    mean = values.sum() / values.size
    deviations = values - mean
    norm = math.sqrt(np.square(deviations).sum())
    is_rounding = norm <= 1e-13 * abs(mean) * math.sqrt(values.size)
    return deviations, mean, 0.0 if is_rounding else norm


def compute(sample: ElaSample) -> list[Value] | str:
    if sample.constant:
        return CONSTANT_Y
    n, y = sample.n, sample.sorted_y
    links, squares = np.empty(n, np.int64), np.empty((2, n))
    _link(sample.points, y, np.arange(n), sample.order, sample.pairs.neighbours, links, squares)
    if y[1] == y[0]:
        _link_tied_best(sample, int(y.searchsorted(y[0], "right")), links, squares[1])
    nearest, better = np.sqrt(squares)
    better = np.where(links < 0, nearest, better)
    if not better.any():
        return "every point coincides with its nearest better point"

    from_nearest, nearest_mean, nearest_norm = _centred(nearest)
    from_better, better_mean, better_norm = _centred(better)
    ratios = (nearest / better)[better > 0]
    _, ratio_mean, ratio_norm = _centred(ratios)
    from_chosen, _, chosen_norm = _centred(
        np.bincount(links + 1, minlength=n + 1)[1:].astype(float)
    )
    y_scores = sample.standardized.scores[-1][sample.order]
    return [
        nearest_norm / better_norm if better_norm else "all nearest better points are equally far",
        nearest_mean / better_mean,
        (from_nearest * from_better).sum() / (nearest_norm * better_norm)
        if nearest_norm and better_norm
        else "all nearest, or all nearest better, points are equally far",
        ratio_norm / math.sqrt(ratios.size - 1) / ratio_mean
        if ratio_mean and ratios.size > 1
        else "nearly every point is repeated",
        (from_chosen * y_scores).sum() / (chosen_norm * math.sqrt(n - 1))
        if chosen_norm
        else "all points are chosen equally often",
    ]
