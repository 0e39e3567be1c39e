"""What optimisers and samplers may assume of a problem.

Inside hpcsel a batch is held as `columns`: float64 in C order, of shape (dim, width), one point
a column, with `width` a multiple of `LANES`. That lets kernels work on many points at once.
"""

import reprlib
import sys
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.simd import padded
from hpcsel.problems.arrays import real_array

_CACHED_NUMBERS = 2**15


class BoxProblem:
    """A problem over a box. Equal bounds fix a variable."""

    name: str
    lower: Floats
    upper: Floats
    objectives: int = 1
    n_constraints: int = 0
    noisy: bool = False  # whether one point may give different values
    # A benchmark's units are part of its definition, so a tolerance such as 1e-8 means something.
    standard_units: bool = True
    compiled: bool = False  # whether millions of evaluations take a fraction of a second

    @property
    def dim(self) -> int:
        return self.lower.size

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def restore(self, points: Floats) -> Floats:
        """`points`, of shape (..., dim), with the variables that `free_part` took out put back."""
        return points

    def to_columns(self, batch: Floats) -> tuple[Floats, int, Bools]:
        """`columns`, `count` and `wanted` for a batch of shape (n, dim)."""
        count, dim = batch.shape
        columns = np.zeros((dim, width := padded(count)))
        columns[:, :count] = batch.T
        wanted = np.empty(width, np.bool_)
        wanted.fill(True)  # np.ones takes as long as a kernel on 600 points
        return columns, count, wanted

    def _checked(self, points: ArrayLike) -> tuple[Floats, bool]:
        """A batch or one point as shape (n, dim), and whether it was one point."""
        is_ready = type(points) is np.ndarray and points.dtype == np.float64
        given: Any = points if is_ready else real_array(points)
        if given is None:
            raise InputError(
                f"{self.name} takes an array of real numbers, not {reprlib.repr(points)}"
            )
        is_one = given.ndim < 2
        batch = given.reshape(1, -1) if is_one else given
        if batch.ndim > 2 or batch.shape[1] != self.lower.size:
            raise InputError(f"{self.name} takes shape (n, {self.dim}), not {given.shape}")
        return batch, is_one

    def _block_size(self) -> int:
        """A kernel takes as many points as stay in the cache, and a user's function all."""
        return _CACHED_NUMBERS // self.lower.size if self.compiled else sys.maxsize


class SingleObjective(BoxProblem, ABC):
    """A function to minimise or maximise. Every problem with one objective is of this kind.

    Attributes:
        name: its name in results, such as "f22_i1_d5".
        lower: the lower bound of each variable.
        upper: the upper bound of each variable.
        dim: the number of variables.
        maximize: whether higher values are better.
        noisy: whether one point may give different values.
        x_opt: the best point, or None if it is unknown.
        f_opt: the best value, or None if it is unknown.
    """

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
        """Evaluate the function.

        Args:
            points: one point, or an array of shape (n, dim). They may lie outside the box.

        Returns:
            The function's own value at the point, or an array of n values.

        Example:
            >>> bowl = hpcsel.Problem(lambda x: x @ x, -5, 5, dim=2)
            >>> bowl([[1, 2], [3, 4]])
            array([ 5., 25.])
        """
        batch, is_one = self._checked(points)
        if len(batch) > (size := self._block_size()):
            return np.concatenate([self(batch[i : i + size]) for i in range(0, len(batch), size)])
        columns, count, wanted = self.to_columns(batch)
        values = np.empty(wanted.size)
        self.evaluate(columns, count, wanted, values)
        values = -values[:count] if self.maximize else values[:count]
        return values[0] if is_one else values
