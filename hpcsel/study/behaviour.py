"""Whether a user's function still gives the values that it gave, allowing for rounding.

A function's *fingerprint* is its values at the first few of a fixed sequence of points.
"""

from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.command import PATIENCE, program_of

FINGERPRINT_POINTS = 6  # with finite values
_MOST_TRIES = 24  # one fewer than a program has to succeed in
# Every allowance is a share of the function's own values, so that its units do not matter.
_DOUBLE = 1e-11  # of a typical value: cancellation near an optimum, in double precision
_SINGLE = 4e-6  # of the value itself: some thirty roundings in single precision
_SPREAD = 1e-3  # of the values' spread, so that a large offset hides no change
_AT_MOST = 2e-5  # of a typical value: nothing larger is rounding
_LINE_POINTS, _LINE_STEP = 12, 1e-4
_NEIGHBOURS, _NEIGHBOUR_STEP = 4, 1e-6
_STEEP = 20  # times what a step to a neighbour changes


class Evaluated(NamedTuple):
    points: Floats  # (n, dim)
    values: Floats  # (n, objectives and constraints), as the function gave them


class Mismatch(NamedTuple):
    """One point with two values."""

    point: list[float]
    before: list[float]
    now: list[float]
    chosen: bool = False  # by an optimiser

    def __str__(self) -> str:
        before, now = _shown(self.before, 12), _shown(self.now, 12)
        return f"at x = {_shown(self.point, 6)} it gave {before} and then {now}"


class InconsistentError(HpcselError):
    """A function disagrees with itself."""

    def __init__(self, name: str, mismatch: Mismatch) -> None:
        super().__init__(name, mismatch)

    def __str__(self) -> str:
        name, mismatch = self.args
        return (
            f"{name} disagrees with itself: {mismatch}. The likely causes are noise (declare it "
            "with noisy = true), hidden state that lasts from call to call, a "
            "scratch file that processes share (give each call a temporary folder), or a file or "
            "setting that changed during the run or differs between nodes"
        )


def is_checked(problem: BoxProblem) -> bool:
    """Whether one point must always give one value."""
    return not problem.noisy


def fixed_points(problem: BoxProblem, count: int) -> Floats:
    """The same on every machine. They avoid the bounds, where formulas often fail."""
    draws = stream_seeds("fingerprint", 0, count * problem.dim).reshape(count, -1) / 2.0**64
    return problem.lower + (0.05 + 0.9 * draws) * (problem.upper - problem.lower)


def values_at(problem: Any, points: Floats) -> Floats:
    found = problem(points)
    return np.hstack(found) if problem.objectives > 1 else found[:, None]


def values_or_nan(problem: Any, points: Floats) -> Floats:
    """NaN where the function raises, which it may do at points that no run of it visits."""
    values = np.full((len(points), problem.objectives + problem.n_constraints), np.nan)
    for row, point in zip(values, points, strict=True):
        try:
            row[:] = values_at(problem, point[None])[0]
        except Exception:
            row[:] = np.nan
    return values


def take_fingerprint(problem: BoxProblem) -> Floats:
    """A function that gives no finite value, and raises, passes its exception on."""
    points, rows = fixed_points(problem, _MOST_TRIES), list[Floats]()
    for point in points:
        rows.append(values_or_nan(problem, point[None])[0])
        if np.count_nonzero(finite_rows(np.array(rows))) == FINGERPRINT_POINTS:
            break
    if not np.isfinite(rows).any():
        values_at(problem, points[:1])
    return np.where(np.isfinite(rows), rows, np.nan)


def require_success(problem: BoxProblem) -> None:
    """For a noisy function, which has no fingerprint: a program that never succeeds raises."""
    if program := program_of(problem):
        for point in fixed_points(problem, PATIENCE):
            if not program.has_succeeded:
                values_at(problem, point[None])


def finite_rows(values: Floats) -> Bools:
    return np.asarray(np.isfinite(values).all(axis=1))


class Tolerance:
    """What rounding may do to the values of a function, of which `usual` are some."""

    def __init__(self, usual: Floats) -> None:
        columns = [column[np.isfinite(column)] for column in usual.T]
        columns = [column if column.size else np.zeros(1) for column in columns]
        self._typical = np.array([_typical_size(column) for column in columns])
        self._least, self._greatest = np.array([(c.min(), c.max()) for c in columns]).T
        self._is_single = np.array([_has_single_precision(column) for column in columns])

    def least(self, values: Floats) -> Floats:
        """Differences from `values` up to this are rounding."""
        size = np.abs(values)
        spread = np.fmax(self._greatest, values) - np.fmin(self._least, values)
        own = np.where(self._is_single, _SINGLE * size, np.fmin(_SINGLE * size, _SPREAD * spread))
        return np.fmax(own, _DOUBLE * np.fmax(size, self._typical))

    def most(self, values: Floats) -> Floats:
        """Differences from `values` above this are not."""
        return _AT_MOST * np.fmax(np.where(np.isfinite(values), np.abs(values), 0), self._typical)

    def between_equal_calls(self, values: Floats) -> Floats:
        """Those round alike, but for sums in an order of their own, as on a GPU."""
        return np.where(self._is_single, self.most(values), self.least(values))


def within(before: Floats, now: Floats, allowed: Floats) -> Bools:
    """NaN and infinite values are all alike, since all count as worst."""
    finite = np.isfinite(before), np.isfinite(now)
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(finite[0] & finite[1], abs(now - before) <= allowed, finite[0] == finite[1])


def fingerprints_agree(first: Floats, second: Floats) -> bool:
    """A judgement that needs no call of the function."""
    same_shape = first.shape == second.shape
    return same_shape and bool(within(first, second, Tolerance(first).least(first)).all())


class Comparer:
    """Compares a function with its earlier values. Only a doubtful case costs further calls."""

    def __init__(self, problem: BoxProblem, fingerprint: Floats) -> None:
        self._problem, self._tolerance = problem, Tolerance(fingerprint)
        self._is_program = program_of(problem) is not None
        self._measured = np.zeros(fingerprint.shape[1])  # the largest rounding seen so far

    def mismatch(self, before: Evaluated, now: Floats, *, chosen: bool = True) -> Mismatch | None:
        """The first of `now` that differs from its earlier value by more than rounding.

        `chosen` says that an optimiser chose the points. If the function does not even repeat its
        new value there, InconsistentError is raised.
        """
        for point, old, new in zip(*before, now, strict=True):
            if old.shape != new.shape or not self._is_rounding(point, old, new, chosen):
                return Mismatch(point.tolist(), old.tolist(), new.tolist(), chosen)
        return None

    def require_repeat(self, point: Floats, value: Floats) -> None:
        """`value` must come from a call with `point` alone."""
        (again,) = values_or_nan(self._problem, point[None])
        is_close = within(value, again, self._tolerance.between_equal_calls(value)).all()
        if not (is_close or self._is_mishap(value, again)):
            mismatch = Mismatch(point.tolist(), value.tolist(), again.tolist())
            raise InconsistentError(self._problem.name, mismatch)

    def _is_mishap(self, old: Floats, new: Floats) -> bool:
        """A program may crash or time out by chance, which says nothing about its values."""
        return self._is_program and not np.isfinite([old, new]).all()

    def _is_rounding(self, point: Floats, old: Floats, new: Floats, chosen: bool) -> bool:
        if self._is_mishap(old, new):
            return True
        least, most = self._tolerance.least(old), self._tolerance.most(old)
        if within(old, new, np.fmax(least, np.fmin(self._measured, most))).all():
            return True
        is_small = within(old, new, most).all()
        if not (is_small or chosen):
            return False
        in_batch = getattr(self._problem, "vectorized", True)
        self.require_repeat(
            point, values_or_nan(self._problem, point[None])[0] if in_batch else new
        )
        if not is_small:
            return self._is_sensitive(point, old, new)
        self._measured = np.fmax(self._measured, 10 * self._roughness(point))
        return bool(within(old, new, np.fmax(least, self._measured)).all())

    def _roughness(self, point: Floats) -> Floats:
        """Along a short line, fourth differences remove the function and leave its rounding."""
        direction = fixed_points(self._problem, _MOST_TRIES + 1)[-1] - point
        line = point + _LINE_STEP * np.arange(1, _LINE_POINTS + 1)[:, None] * direction
        with np.errstate(invalid="ignore"):
            differences = np.diff(values_or_nan(self._problem, line), 4, axis=0)
        return np.nan_to_num(np.abs(differences), nan=0, posinf=0).mean(axis=0)

    def _is_sensitive(self, point: Floats, old: Floats, new: Floats) -> bool:
        """Whether moving `point` by about its own rounding can make such a difference.

        Runs end at such points: the very edge of a penalty, or the pole of a logarithm.
        """
        lower, upper = self._problem.lower, self._problem.upper
        steps = _NEIGHBOUR_STEP * (fixed_points(self._problem, _NEIGHBOURS) - (lower + upper) / 2)
        neighbours = np.clip(point + np.vstack([steps, -steps]), lower, upper)
        near, most = values_or_nan(self._problem, neighbours), self._tolerance.most(old)
        with np.errstate(invalid="ignore"):
            gap = np.abs(new - old)
            moves = np.abs(near - np.where(np.isfinite(new), new, old))
            # A low one, since any number of the neighbours may lie across an edge.
            move = np.sort(moves, axis=0)[_NEIGHBOURS // 2]
            is_steep = np.where(np.isfinite(gap), gap / _STEEP <= move, move > most)
        has_old_value = within(old, near, np.fmin(most, gap / 100)).any(axis=0)
        return bool((within(old, new, most) | is_steep | has_old_value).all())


def _typical_size(values: Floats) -> float:
    """The lower median, which a huge penalty at half of the points does not move."""
    sizes = np.sort(np.abs(values[values != 0]))
    return float(sizes[(sizes.size - 1) // 2]) if sizes.size else 0.0


def _has_single_precision(values: Floats) -> bool:
    """Whether they fit 24 bits, and are not just round numbers, which fit fewer."""
    digits = np.frexp(values)[0]
    return bool((digits * 2**24 % 1 == 0).all() and (digits * 2**22 % 1).any())


def _shown(numbers: list[float], digits: int) -> str:
    text = ", ".join(f"{number:.{digits}g}" for number in numbers[:8])
    return text if len(numbers) == 1 else f"({text}{', ...' * (len(numbers) > 8)})"
