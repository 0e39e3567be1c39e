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
from hpcsel.problems import noise
from hpcsel.problems.arrays import finite_vector, real_array
from hpcsel.problems.base import BoxProblem, SingleObjective
from hpcsel.problems.variables import Variables, checked_variables

_PLAIN_NUMBERS = (float, int, np.floating, np.integer)


class UserFunction(BoxProblem):
    """A Python function over a box, whatever it returns."""

    standard_units = False
    # An object's attributes make its key in a study, so it gets these only if it uses them.
    variables: Variables | None = None
    _generator_keyword: str | None = None  # "" if the function takes it by position only

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: tuple[Floats, Floats],
        vectorized: bool,
        name: str | None,
        integer: ArrayLike = False,
        log_scale: ArrayLike = False,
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
        if variables := checked_variables(*bounds, integer, log_scale):
            self.variables = variables

    def _whole_numbers(self, points: Floats) -> Floats:
        return self.variables.rounded(points) if self.variables else points

    def _wanted_points(self, columns: Floats, count: int, wanted: Bools) -> tuple[Ints, Floats]:
        """Their places, and the function's own copy of them as rows."""
        chosen = wanted[:count].nonzero()[0]
        return chosen, np.ascontiguousarray(self._whole_numbers(columns.take(chosen, axis=1).T))

    def _numbers(self, returned: object) -> Floats:
        array = real_array(returned)
        if array is None:
            raise InputError(f"{self.name} must return real numbers, not {reprlib.repr(returned)}")
        return array


class Problem(UserFunction, SingleObjective):
    """Your own function with one objective, together with its bounds.

    See docs/variables.md for integers, log scales and noise.

    Args:
        function: takes one point of shape (dim,), and returns a number, or NaN where it fails.
            It gets a copy of the point, which it may change or keep.
        lower: the lower bounds: a list, or one number for all variables.
        upper: the upper bounds, likewise. Equal bounds fix a variable.
        vectorized: whether the function takes an array of shape (n, dim), and returns n numbers.
            A batch holds points of many runs, so a row's value must depend on that row alone.
        dim: the number of variables. It is needed only if both bounds are single numbers.
        maximize: whether higher values are better.
        name: its name in results. By default it is the function's.
        f_opt: the best value, if you know it. Ranking algorithms does not need it.
        x_opt: the best point, if you know it.
        integer: which variables are whole numbers: one boolean, or one per variable.
        log_scale: which variables are searched by their logarithms, given likewise.
        noisy: whether one point may give different values. If the function has a parameter `rng`,
            it then gets a seeded NumPy generator.

    Example:
        >>> problem = hpcsel.Problem(lambda x: (x[0] - 1) ** 2 + x[1] ** 2, -5, 5, dim=2)
        >>> hpcsel.optimize(problem, "CMA-ES", budget=500, runs=2).best < 1e-4
        array([ True,  True])
    """

    def __init__(
        self,
        function: Callable[..., Any],
        lower: ArrayLike,
        upper: ArrayLike,
        vectorized: bool = False,
        *,
        dim: int | None = None,
        maximize: bool = False,
        name: str | None = None,
        f_opt: float | None = None,
        x_opt: ArrayLike | None = None,
        integer: ArrayLike = False,
        log_scale: ArrayLike = False,
        noisy: bool = False,
    ) -> None:
        super().__init__(function, box(lower, upper, dim), vectorized, name, integer, log_scale)
        taker = noise.generator_parameter(function)
        if _flag("noisy", noisy):
            self.noisy = True
            if taker:
                self._generator_keyword = "" if taker.kind is taker.POSITIONAL_ONLY else taker.name
        elif taker and taker.default is taker.empty and taker.name in noise.GENERATOR_NAMES:
            raise InputError(f"{self.name} takes {taker.name}, which needs noisy = true")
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
            values[chosen] = self._many(points, chosen)
        elif self.noisy:
            values[chosen] = [*map(self._one, map(self._called, points, chosen))]
        else:
            function = self.function
            values[chosen] = [
                y if isinstance(y := function(point), _PLAIN_NUMBERS) else self._one(y)
                for point in points
            ]
        if self.maximize:
            np.negative(values, out=values)

    def _value_at(self, point: Floats) -> float:
        """`self(point)` without the cost of a batch. The function must not be vectorized."""
        y = self._called(self._whole_numbers(point.copy()), 0)
        return float(y) if isinstance(y, _PLAIN_NUMBERS) else self._one(y)

    def _called(self, points: Floats, index: int) -> Any:
        """With the generator of the batch's point at `index`, if the function takes one."""
        if not self.noisy:
            return self.function(points)
        with noise.stream(noise.place_of(index)):  # also for noisy problems that it calls
            if (keyword := self._generator_keyword) is None:
                return self.function(points)
            if not keyword:
                return self.function(points, noise.generator())
            return self.function(points, **{keyword: noise.generator()})

    def _one(self, returned: object) -> float:
        array = real_array(returned)
        if array is None or array.size != 1:
            raise InputError(
                f"{self.name} must return one real number for a point, not {reprlib.repr(returned)}"
            )
        return array.item()

    def _many(self, points: Floats, chosen: Ints) -> Floats:
        count = len(points)
        if count == self.dim > 1:  # a square would hide that a function reduces the wrong axis
            return np.concatenate(
                [*map(self._many, np.array_split(points, 2), np.array_split(chosen, 2))]
            )
        array = self._numbers(self._called(points, chosen[0]))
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
