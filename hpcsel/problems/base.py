"""What optimisers and samplers may assume of a problem.

Inside hpcsel a batch is held as `columns`: float64 in C order, of shape (dim, width), one point
a column, with `width` a multiple of `LANES`. That lets kernels work on many points at once.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.simd import padded


class BoxProblem:
    """A problem over a box."""

    name: str
    lower: Floats
    upper: Floats

    @property
    def dim(self) -> int:
        return self.lower.size

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def to_columns(self, points: ArrayLike) -> tuple[Floats, int, Bools]:
        """Check a batch (n, dim) or one point (dim,), and give `columns`, `count`, `wanted`."""
        try:
            batch = np.asarray(points, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} takes an array of numbers: {error}") from None
        if batch.ndim < 2:
            batch = batch.reshape(1, -1)
        if batch.ndim != 2 or batch.shape[1] != self.dim:
            raise InputError(f"{self.name} takes shape (n, {self.dim}), not {np.shape(points)}")
        columns = np.zeros((self.dim, padded(len(batch))))
        columns[:, : len(batch)] = batch.T
        return columns, len(batch), np.ones(columns.shape[1], dtype=np.bool_)


class SingleObjective(BoxProblem, ABC):
    """A function to minimise or maximise."""

    maximize: bool = False
    x_opt: Floats | None = None
    f_opt: float | None = None

    @abstractmethod
    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        """Write the value to minimise (-f if `maximize`) of each wanted column below `count`.

        Nothing is checked. Any other element of `values`, which is as wide as `columns`, may be
        overwritten: kernels ignore `wanted`, whereas a user's function sees wanted points only.
        """

    def __call__(self, points: ArrayLike) -> Floats:
        """f at each row of `points`, or at one point."""
        columns, count, wanted = self.to_columns(points)
        values = np.empty(columns.shape[1])
        self.evaluate(columns, count, wanted, values)
        values = -values[:count] if self.maximize else values[:count]
        return values[0] if np.ndim(points) == 1 else values
