"""nbc: nearest neighbours against nearest better points (Kerschke and others, 2015)."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.neighbours import Neighbours, nearest_listed, scan, seekers_at
from hpcsel.features.ela.plateau import link_tied
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.jit import kernel

NAMES = (
    "nn_nb.sd_ratio",
    "nn_nb.mean_ratio",
    "nn_nb.cor",
    "dist_ratio.coeff_var",
    "nb_fitness.cor",
)


@kernel(allocates=False)
def _link_listed(
    y: Floats, places: Ints, rows: Ints, lists: Neighbours, books: Ints, squares: Floats
) -> None:
    """As `_links`, as far as the lists reach; a distance beyond them is infinite.

    The rows of `books` get the links, and the number of better points.
    """
    better = np.int64(0)
    for i in range(y.size):
        better = better if y[i] == y[better] else np.int64(i)
        link, squares[1, i] = nearest_listed(lists, i, rows, places, better)
        books[0, i], books[1, i] = rows[link], better
        least = 0.0 if lists.coincides[i] else math.inf
        for slot in range(np.uint64(lists.starts[i]), np.uint64(lists.starts[i + 1])):
            least = min(least, lists.squares[slot])
        squares[0, i] = least


def _links(sample: ElaSample) -> tuple[Ints, Floats]:
    """The row of each place's nearest better point, and two rows of squared distances.

    They are those to the nearest point and to the nearest better one, which is infinite if there
    is none.
    """
    n, y, points, rows = sample.n, sample.sorted_y, sample.points, sample.order
    books, squares = np.empty((2, n), np.int64), np.empty((2, n))
    _link_listed(y, np.arange(n), rows, sample.pairs.neighbours, books, squares)
    links, better = books
    lonely = (squares[0] == math.inf).nonzero()[0]
    unlinked = ((squares[1] == math.inf) & (better > 0)).nonzero()[0]
    first = seeker = np.arange(unlinked.size)
    if sample.has_repeats:  # copies with one value have one link, which the first seeks for all
        keys = better[unlinked] * n + sample.originals[unlinked]
        _, first, seeker = np.unique(keys, return_index=True, return_inverse=True)
    if (places := np.append(unlinked[first], lonely)).size:
        seekers = seekers_at(points, rows, places)
        scan(points, rows, seekers, np.append(better[unlinked[first]], np.full(lonely.size, n)))
        links[unlinked], squares[1, unlinked] = seekers.found[seeker], seekers.squares[seeker]
        squares[0, lonely] = seekers.squares[first.size : places.size]
    if y[1] == y[0]:
        tied = int(y.searchsorted(y[0], "right"))
        links[:tied], squares[1, :tied] = link_tied(sample, tied)
    return links, squares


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
    n, (links, squares) = sample.n, _links(sample)
    nearest, better = np.sqrt(squares)
    is_linked = better < math.inf
    better = np.where(is_linked, better, nearest)
    if not better.any():
        return "every point coincides with its nearest better point"

    from_nearest, nearest_mean, nearest_norm = _centred(nearest)
    from_better, better_mean, better_norm = _centred(better)
    ratios = (nearest / better)[better > 0]
    _, ratio_mean, ratio_norm = _centred(ratios)
    times_chosen = np.bincount(links[is_linked], minlength=n)[sample.order]
    from_chosen, _, chosen_norm = _centred(times_chosen.astype(float))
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
