"""Problems with several minimised objectives and any number of constraints, met where <= 0."""

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import box, whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.user import UserFunction

MAX_OBJECTIVES = 6  # each further one makes the exact hypervolume several times as slow
NOT_REAL = (
    "has variables that are not real; "
    "wrap it in a function of your own, and declare its integers with `integer`"
)
_FLOATS, _SEQUENCES = frozenset({float, np.float64}), frozenset({list, tuple})


@dataclass(frozen=True, eq=False)
class Front:
    """The best trade-offs between a problem's objectives that meet its constraints.

    Attributes:
        ideal: the least value of each objective on the front.
        nadir: the largest value of each objective on the front.
        hypervolume: that of all points found, with the ideal scaled to 0, and the nadir, which
            is the reference point, scaled to 1.
        paper_hypervolume: with two objectives, that of `points` alone. As a reference it comes
            closest to the constrained paper's classes. With more, it equals `hypervolume`.
        points: the objectives of up to 1,000 points, spread over the front. There are none if no
            feasible point was found.
    """

    ideal: Floats
    nadir: Floats
    hypervolume: float
    paper_hypervolume: float
    points: Floats


class Constrained(BoxProblem, ABC):
    """Several objectives to minimise under constraints. Every such problem is of this kind.

    Attributes:
        name: its name in results, such as "MW3".
        lower: the lower bound of each variable.
        upper: the upper bound of each variable.
        dim: the number of variables.
        objectives: how many it has.
        n_constraints: how many constraints it has. One is met where its value is at most 0.
        front: its `Front`, which the first run on it estimates. Until then it is None.
    """

    objectives = 2
    front: Front | None = None

    @abstractmethod
    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        """Write the objectives, then the constraints, of each wanted column below `count`.

        `values` has shape (objectives + n_constraints, width), and any other column of it may be
        overwritten. Nothing is checked, and values need not be finite.
        """

    def __call__(self, points: ArrayLike) -> tuple[Floats, Floats]:
        """Evaluate the objectives and the constraints.

        Args:
            points: one point, or an array of shape (n, dim).

        Returns:
            The objectives and the constraints, as two arrays. A batch gives a row per point.

        Example:
            >>> objectives, constraints = hpcsel.cmop("TNK")([[1, 1], [1, 2], [2, 2]])
            >>> objectives.shape, constraints.shape
            ((3, 2), (3, 2))
        """
        batch, is_one = self._checked(points)
        size, count = self._block_size(), self.objectives
        objectives, constraints = (np.empty((len(batch), k)) for k in (count, self.n_constraints))
        for first in range(0, len(batch), size):
            block = slice(first, first + size)
            values = self.values_at(batch[block])
            objectives[block], constraints[block] = values[:count].T, values[count:].T
        return (objectives[0], constraints[0]) if is_one else (objectives, constraints)

    def values_at(self, batch: Floats) -> Floats:
        """The objectives and then the constraints, a row each, for a batch of shape (n, dim)."""
        columns, count, wanted = self.to_columns(batch)
        values = np.empty((self.objectives + self.n_constraints, wanted.size))
        self.evaluate(columns, count, wanted, values)
        return values[:, :count]


class ConstrainedProblem(UserFunction, Constrained):
    """Your own function with two to six objectives to minimise, and any constraints.

    A point with any value that is not finite counts as worse than all others.

    Args:
        function: takes one point. It returns `objectives`, `(objectives, inequalities)` or
            `(objectives, inequalities, equalities)`. An inequality is met where it is at most 0.
        lower: the lower bounds: a list, or one number for all variables.
        upper: the upper bounds, likewise. Equal bounds fix a variable.
        vectorized: whether the function takes an array of shape (n, dim). Each part that it
            returns is then an array of shape (n, k), or a list of k columns.
        dim: the number of variables. It is needed only if both bounds are single numbers.
        name: its name in results. By default it is the function's.
        tolerance: an equality h becomes the constraint `abs(h) - tolerance`, after the
            inequalities.
        objectives: how many the function returns, from 2 to 6.
        integer: which variables are whole numbers: one boolean, or one per variable.
        log_scale: which variables are searched by their logarithms, given likewise.

    Example:
        >>> def beam(x):
        ...     width, height = x
        ...     return [width * height, 1 / (width * height**3)], [height - 3 * width]
        >>> problem = hpcsel.ConstrainedProblem(beam, lower=[1, 1], upper=[4, 4])
        >>> problem([1, 2])
        (array([2.   , 0.125]), array([-1.]))
    """

    def __init__(
        self,
        function: Callable[[Floats], Any],
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        vectorized: bool = False,
        dim: int | None = None,
        name: str | None = None,
        tolerance: float = 1e-4,
        objectives: int = 2,
        integer: ArrayLike = False,
        log_scale: ArrayLike = False,
    ) -> None:
        if not (isinstance(tolerance, numbers.Real) and 0 <= tolerance < np.inf):
            raise InputError(f"tolerance must be a number of at least 0, not {tolerance!r}")
        super().__init__(function, box(lower, upper, dim), vectorized, name, integer, log_scale)
        self.tolerance: float = float(tolerance)
        if whole_number("objectives", objectives, 2) > 2:  # a new attribute would change its key
            self.objectives = int(objectives)
        if self.objectives > MAX_OBJECTIVES:
            raise InputError(
                f"{self.name} has {self.objectives} objectives, and the limit is {MAX_OBJECTIVES}: "
                "with more, the exact hypervolume takes too long"
            )

    @cached_property
    def n_constraints(self) -> int:  # type: ignore[override]
        """Found by one call, away from the centre and the bounds, where formulas often fail."""
        shares = np.arange(1, self.dim + 1) * 0.6180339887498949 % 1
        probe = self._whole_numbers(self.lower + shares * (self.upper - self.lower))
        points = probe[None] if self.vectorized else probe
        return self._rows(self.function(points), points).shape[-1] - self.objectives

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        chosen, points = self._wanted_points(columns, count, wanted)
        if not chosen.size:
            return
        if self.vectorized:
            rows = self._rows(self.function(points), points)
            self._check_length(rows.shape[-1])
        else:
            rows = np.array([self._row(point) for point in points])
        values[:, chosen] = rows.T

    def _row(self, point: Floats) -> list[float]:
        result = self.function(point)
        row = _plain_row(result, self.objectives) or self._rows(result, point).tolist()
        self._check_length(len(row))
        return row

    def _check_length(self, length: int) -> None:
        if length != self.objectives + self.n_constraints:
            raise InputError(
                f"{self.name} returned {self.n_constraints} constraints at one point and "
                f"{length - self.objectives} at another; return the same number everywhere"
            )

    def _rows(self, result: Any, points: Floats) -> Floats:
        """The objectives and constraints side by side, of one point or of a batch."""
        batch = points.shape[:-1]
        in_parts = (
            isinstance(result, tuple | list)
            and 1 <= len(result) <= 3
            and self._numbers(result[0]).ndim == points.ndim
        )
        parts = result if in_parts else [result]
        objectives = self._table(parts[0], batch, "objectives")
        if (count := objectives.shape[-1]) != self.objectives:
            raise InputError(
                f"{self.name} returned {count} values as objectives; return {self.objectives} "
                "objectives, (objectives, inequalities) or (objectives, inequalities, equalities)"
                + f", or set objectives = {count}"
                * (2 <= count <= MAX_OBJECTIVES)
            )
        given: list[Any] = [[] if part is None else part for part in parts[1:]]
        tables = [objectives, *(self._table(part, batch, "constraints") for part in given)]
        if len(tables) == 3:
            tables[2] = np.abs(tables[2]) - self.tolerance
        return np.concatenate(tables, axis=-1)

    def _table(self, part: Any, batch: tuple[int, ...], what: str) -> Floats:
        """`part` with shape (*batch, k). A vectorized function may give a list of k columns."""
        table = self._numbers(part)
        if table.size == 0:
            return np.empty((*batch, 0))
        if table.shape == batch:
            return table[..., None]
        if isinstance(part, tuple | list) and table.shape[1:] == batch:
            return table.T
        if table.shape[:-1] != batch:
            expected = f"({batch[0]}, k) for {batch[0]} points" if batch else "(k,) for one point"
            raise InputError(f"{self.name} returned {what} of shape {table.shape}, not {expected}")
        return table


def _plain_row(result: Any, objectives: int) -> list[float] | None:
    """The usual results, made of floats, need none of NumPy's slow checks."""
    if type(result) not in _SEQUENCES:
        return None
    row = [*result]
    if len(row) == 2 and type(row[0]) is np.ndarray and type(row[1]) is np.ndarray:
        row = [row[0].tolist(), row[1].tolist()]
    if len(row) == 2 and type(row[0]) in _SEQUENCES and type(row[1]) in _SEQUENCES:
        count, row = len(row[0]), [*row[0], *row[1]]
    else:
        count = len(row)
    if count != objectives:
        return None
    return row if _FLOATS.issuperset(map(type, row)) else None


def pymoo_box(problem: Any) -> tuple[Floats, Floats]:
    """The bounds of a pymoo problem, whose variables must be real."""
    if hasattr(problem, "vars") or np.dtype(problem.vtype).kind != "f":
        raise InputError(f"{problem.name()} {NOT_REAL}")
    if not problem.has_bounds():
        raise InputError(f"{problem.name()} has no bounds; give it xl and xu")
    return box(problem.xl, problem.xu)


def is_pymoo_benchmark(problem: Any) -> bool:
    """pymoo's other modules only wrap users' functions."""
    suites = tuple(f"pymoo.problems.{folder}." for folder in ("single", "multi", "many"))
    return type(problem).__module__.startswith(suites)


def from_pymoo(problem: Any, tolerance: float = 1e-4) -> ConstrainedProblem:
    """A multiobjective pymoo problem over a box. Its own `pareto_front` is never called."""
    from pymoo.core.problem import Problem as PymooProblem

    if not isinstance(problem, PymooProblem):
        raise InputError(f"expected a pymoo problem, such as get_problem('zdt1'), not {problem!r}")
    name = problem.name()
    if problem.n_obj < 2:
        raise InputError(f"{name} has one objective; pass it to hpcsel.optimize as it is")
    wrapped = ConstrainedProblem(
        partial(problem.evaluate, return_values_of=["F", "G", "H"]),
        *pymoo_box(problem),
        vectorized=True,
        dim=problem.n_var,
        name=name,
        tolerance=tolerance,
        objectives=problem.n_obj,
    )
    wrapped.n_constraints = problem.n_ieq_constr + problem.n_eq_constr
    wrapped.standard_units = is_pymoo_benchmark(problem)
    return wrapped
