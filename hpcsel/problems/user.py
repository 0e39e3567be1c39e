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
from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.problems.arrays import finite_vector, real_array
from hpcsel.problems.base import BoxProblem, SingleObjective

_PLAIN_NUMBERS = (float, int, np.floating, np.integer)


class UserFunction(BoxProblem):
    """A Python function over a box, whatever it returns."""

    standard_units = False

    def __init__(
        self,
        function: Callable[[Floats], Any],
        bounds: tuple[Floats, Floats],
        vectorized: bool,
        name: str | None,
    ) -> None:
        if not callable(function):
            raise InputError(
                f"{type(self).__name__} takes a function to call, not {reprlib.repr(function)}"
            )
        if name is not None and not (isinstance(name, str) and name):
            raise InputError(f"name must be some text, not {name!r}")
        self.function, self.vectorized = function, _flag("vectorized", vectorized)
        self.name = name or str(getattr(function, "__name__", type(function).__name__))
        self.lower, self.upper = bounds

    @staticmethod
    def _wanted_points(columns: Floats, count: int, wanted: Bools) -> tuple[Ints, Floats]:
        """Their places, and the function's own copy of them as rows."""
        chosen = wanted[:count].nonzero()[0]
        return chosen, np.ascontiguousarray(columns.take(chosen, axis=1).T)

    def _numbers(self, returned: object) -> Floats:
        array = real_array(returned)
        if array is None:
            raise InputError(f"{self.name} must return real numbers, not {reprlib.repr(returned)}")
        return array


class Problem(UserFunction, SingleObjective):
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
        super().__init__(function, box(lower, upper, dim), vectorized, name)
        self.maximize = _flag("maximize", maximize)
        if f_opt is not None and not (isinstance(f_opt, numbers.Real) and math.isfinite(f_opt)):
            raise InputError(f"f_opt must be a finite number, or None if unknown, not {f_opt!r}")
        self.f_opt = None if f_opt is None else float(f_opt)
        self.x_opt = None if x_opt is None else finite_vector("x_opt", x_opt, self.dim)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        chosen, points = self._wanted_points(columns, count, wanted)
        if chosen.size == 0:
            return
        if self.vectorized:
            values[chosen] = self._many(points)
        else:
            function = self.function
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

    def _many(self, points: Floats) -> Floats:
        count = len(points)
        if count == self.dim > 1:  # a square would hide that a function reduces the wrong axis
            return np.concatenate([self._many(half) for half in np.array_split(points, 2)])
        array = self._numbers(self.function(points))
        if array.shape not in ((count,), (count, 1)):
            raise InputError(
                f"{self.name} is vectorized, so for shape ({count}, {self.dim}) it must return "
                f"shape ({count},), not {array.shape}; reduce with axis=1, or turn vectorized off"
            )
        return array.ravel()


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)
