"""Euclidean distances between points that are held as columns, (dim, n)."""

import math

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.features.ela.neighbours import squares_from
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import (
    LANES,
    aligned_zeros,
    fma,
    load,
    minimum,
    padded,
    splat,
    sqrt,
    store,
)

_AT_ONCE = 2**16  # entries of a distance matrix in memory


def _widened(values: Floats) -> Floats:
    """A copy whose last axis holds whole vectors."""
    wide = aligned_zeros(*values.shape[:-1], padded(values.shape[-1]))
    wide[..., : values.shape[-1]] = values
    return wide


@kernel(allocates=False)
def _nearest(points: Floats, targets: Floats, out: Floats) -> None:
    for start in range(0, out.size, LANES):
        allow_interrupt(start // LANES, targets.size)
        least = splat(math.inf)
        for target in range(targets.shape[1]):
            least = minimum(least, squares_from(targets, target, points, start))
        store(out, start, sqrt(least))


@kernel(allocates=False)
def _matrix_rows(points: Floats, first: int, out: Floats) -> None:
    for row in range(out.shape[0]):
        for start in range(0, out.shape[1], LANES):
            store(out, (row, start), sqrt(squares_from(points, first + row, points, start)))


@kernel(allocates=False)
def _block_means(blocks: Floats, out: Floats) -> None:
    dim, members, width = blocks.shape
    for start in range(0, width, LANES):
        total = splat(0.0)
        for i in range(members):
            allow_interrupt(start // LANES * members + i, members * dim)
            for j in range(i):
                squares = splat(0.0)
                for d in range(dim):
                    gap = load(blocks, (d, i, start)) - load(blocks, (d, j, start))
                    squares = fma(gap, gap, squares)
                total += sqrt(squares)
        store(out, start, total * (2.0 / members**2))


def nearest_distances(points: Floats, targets: Floats) -> Floats:
    """From each point to the nearest target."""
    wide = _widened(points)
    out = np.empty(wide.shape[1])
    _nearest(wide, np.ascontiguousarray(targets), out)
    return out[: points.shape[1]]


def block_mean_distances(blocks: Floats) -> Floats:
    """The mean of each step's distance matrix, diagonal included, for (dim, members, steps)."""
    wide = _widened(blocks)
    out = np.empty(wide.shape[2])
    _block_means(wide, out)
    return out[: blocks.shape[2]]


def distance_summary(points: Floats) -> tuple[float, float, float]:
    """The distance matrix's largest entry, its mean, and its rows' mean interquartile range."""
    count, wide = points.shape[1], _widened(points)
    rows_at_once = max(1, _AT_ONCE // count)
    largest = total = ranges = 0.0
    for first in range(0, count, rows_at_once):
        rows = np.empty((min(rows_at_once, count - first), wide.shape[1]))
        _matrix_rows(wide, first, rows)
        rows = rows[:, :count]
        rows.sort()
        largest = max(largest, rows[:, -1].max())
        total += rows.sum()
        ranges += (_quantile(rows, 0.75) - _quantile(rows, 0.25)).sum()
    return largest, total / count**2, ranges / count


def _quantile(rows: Floats, share: float) -> Floats:
    """Of sorted rows, by Hazen's rule: the i-th of n values stands at (i - 0.5) / n."""
    last = rows.shape[1] - 1
    place = min(max(share * rows.shape[1] - 0.5, 0), last)
    below, above = rows[:, math.floor(place)], rows[:, math.ceil(place)]
    return below + (above - below) * (place % 1)
