"""A user's Python function as a problem."""

import math
import numbers
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import box
from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import SingleObjective

_PLAIN_NUMBERS = (float, int, np.floating, np.integer)


class Problem(SingleObjective):
    """A function to minimise, or to maximise, between `lower` and `upper`.

    The function takes one point of shape (dim,) and returns a number or, if `vectorized`, takes
    shape (n, dim) and returns n numbers. It gets a copy, which it may change or keep.
    """

    def __init__(
        self,
        function: Callable[[Floats], Any],
        lower: ArrayLike,
        upper: ArrayLike,
        vectorized: bool = False,
        *,
        dim: int | None = None,
        maximize: bool = False,
        name: str | None = None,
        f_opt: float | None = None,
        x_opt: ArrayLike | None = None,
    ) -> None:
        if not callable(function):
            raise InputError(f"Problem takes a function to call, not {reprlib.repr(function)}")
        for key, flag in (("vectorized", vectorized), ("maximize", maximize)):
            if not isinstance(flag, bool | np.bool_):
                raise InputError(f"{key} must be True or False, not {flag!r}")
        if name is not None and not (isinstance(name, str) and name):
            raise InputError(f"name must be some text, not {name!r}")
        if f_opt is not None and not (isinstance(f_opt, numbers.Real) and math.isfinite(f_opt)):
            raise InputError(f"f_opt must be a finite number, or None if unknown, not {f_opt!r}")
        self.function, self.vectorized, self.maximize = function, bool(vectorized), bool(maximize)
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.lower, self.upper = box(lower, upper, dim)
        self.f_opt = None if f_opt is None else float(f_opt)
        self.x_opt = None if x_opt is None else finite_vector("x_opt", x_opt, self.dim)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        chosen = wanted[:count].nonzero()[0]
        if chosen.size == 0:
            return
        points, function = np.ascontiguousarray(columns.take(chosen, axis=1).T), self.function
        if self.vectorized:
            values[chosen] = self._many(function(points), chosen.size)
        else:
            values[chosen] = [
                y if isinstance(y := function(point), _PLAIN_NUMBERS) else self._one(y)
                for point in points
            ]
        if self.maximize:
            np.negative(values, out=values)

    def _one(self, returned: object) -> float:
        array = real_array(returned)
        if array is None or array.size != 1:
            raise InputError(
                f"{self.name} must return one real number for a point, not {reprlib.repr(returned)}"
            )
        return array.item()

    def _many(self, returned: object, count: int) -> Floats:
        array = real_array(returned)
        if array is None:
            raise InputError(f"{self.name} must return real numbers, not {reprlib.repr(returned)}")
        if array.shape not in ((count,), (count, 1)):
            raise InputError(
                f"{self.name} is vectorized, so for shape ({count}, {self.dim}) it must return "
                f"shape ({count},), not {array.shape}; reduce with axis=1, or turn vectorized off"
            )
        return array.ravel()


def finite_vector(name: str, given: ArrayLike, size: int) -> Floats:
    """`size` finite numbers, as a new array."""
    array = real_array(given)
    if array is None or array.shape != (size,) or not np.isfinite(array).all():
        raise InputError(f"{name} must be {size} finite numbers, not {reprlib.repr(given)}")
    return array


def real_array(given: object) -> Floats | None:
    """`given` as new floats. NumPy alone would also convert None, text and complex numbers."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "fiub" or (
            array.dtype == object and all(isinstance(item, numbers.Number) for item in array.flat)
        ):
            return array.astype(np.float64)
    except (TypeError, ValueError):
        pass
    return None
