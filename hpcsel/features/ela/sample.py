"""A sample, and the views of it that several feature groups share."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.pairs import Survey, survey
from hpcsel.kernels.simd import aligned_zeros, padded

Value = float | str  # a feature's value, or the reason why it has none
CONSTANT_Y = "y is constant"

# glibc keeps freed memory up to twice the largest block freed so far. Without this one, which is
# never touched, each sample's scratch arrays are faulted in anew: a quarter of the time.
np.empty(30 * 2**20, np.uint8)


def binary_unit(largest: Floats) -> Floats:
    """A power of two near `largest`. Dividing by it is exact, and keeps squares in range."""
    return np.ldexp(1.0, np.frexp(largest)[1] - 1)


class Standardized(NamedTuple):
    """The variables and then y, a row each. A constant one has scores and deviation zero."""

    scores: Floats
    means: Floats
    deviations: Floats  # with n - 1


class ElaSample:
    """Finite points `X` of shape (n, dim) and their values `y`. Neither is ever written to."""

    def __init__(self, X: Floats, y: Floats) -> None:
        self.X, self.y = X, y
        self.n, self.dim = X.shape
        self.constant = bool(y.min() == y.max())

    @cached_property
    def order(self) -> Ints:
        """The rows from best to worst, equal ones in their own order."""
        order = np.argsort(self.y)  # several times faster than a stable sort
        ascending = self.y[order]
        return (
            np.argsort(self.y, kind="stable") if (ascending[1:] == ascending[:-1]).any() else order
        )

    @cached_property
    def sorted_y(self) -> Floats:
        return self.y[self.order]

    def quantile(self, share: float) -> float:
        """As `numpy.quantile` of y, to the bit."""
        below, part = divmod((self.n - 1) * share, 1)
        a, b = (float(self.sorted_y[min(int(below) + i, self.n - 1)]) for i in (0, 1))
        if math.isinf(b - a):
            return a * (1 - part) + b * part
        return a + (b - a) * part if part < 0.5 else b - (b - a) * (1 - part)

    @cached_property
    def standardized(self) -> Standardized:
        scores = np.empty((self.dim + 1, self.n))
        scores[:-1], scores[-1] = self.X.T, self.y
        units = binary_unit(np.abs(scores).max(axis=1))
        scores /= units[:, None]
        origins = scores[:, 0].copy()  # first, so that a large offset rounds no sum
        scores -= origins[:, None]
        means = scores.mean(axis=1)
        scores -= means[:, None]
        deviations = np.sqrt(np.square(scores).sum(axis=1) / max(self.n - 1, 1))
        scores /= np.where(deviations > 0, deviations, 1.0)[:, None]
        return Standardized(scores, (origins + means) * units, deviations * units)

    @cached_property
    def length_unit(self) -> float:
        """The unit of `points`, and of all distances between them."""
        return float(binary_unit(np.abs(self.X).max()))

    @cached_property
    def points(self) -> Floats:
        """A row a variable, in whole vectors; a point's place is its rank in `order`."""
        points = aligned_zeros(self.dim, padded(self.n))
        np.divide(self.X.take(self.order, axis=0).T, self.length_unit, out=points[:, : self.n])
        return points

    @cached_property
    def pairs(self) -> Survey:
        return survey(self.points, self.n, with_neighbours=True)

    @cached_property
    def has_repeats(self) -> bool:
        return bool(self.pairs.neighbours.coincides.any())

    @cached_property
    def originals(self) -> Ints:
        """For each place, the first place that holds the same point."""
        originals = np.arange(self.n)
        if (repeats := np.flatnonzero(self.pairs.neighbours.coincides)).size:
            points = np.ascontiguousarray(self.X[self.order[repeats]] + 0.0)  # -0.0 becomes 0.0
            as_bytes = points.view(f"V{points.itemsize * self.dim}").ravel()
            _, first, point = np.unique(as_bytes, return_index=True, return_inverse=True)
            originals[repeats] = repeats[first][point]
        return originals
