"""The points that a caller gives to a `Search`, which may have been rounded on their way."""

import reprlib
from collections.abc import Container

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.problems.arrays import real_array
from hpcsel.problems.user import Problem

_ROUNDING = 1e-5  # of a number or its range: what six digits of text, or a float32, may lose


def key_of_one(point: ArrayLike) -> bytes:
    """The bytes of a point that has the form in which `ask` gave it, and else none."""
    is_as_given = type(point) is np.ndarray and point.ndim == 1 and point.dtype == np.float64
    return np.asarray(point).tobytes() if is_as_given else b""


def checked(box: Problem, points: ArrayLike, values: ArrayLike) -> tuple[Floats, list[float]]:
    dim, rows, numbers = box.dim, real_array(points), real_array(values)
    if numbers is None:
        raise InputError(
            f"values must be real numbers, with NaN for a failure, not {reprlib.repr(values)}"
        )
    if rows is not None and rows.ndim < 2 and rows.size == numbers.size * dim:
        rows = rows.reshape(-1, dim) if dim == 1 or numbers.size < 2 else rows
    if rows is None or rows.ndim != 2 or rows.shape[1] != dim:
        raise InputError(f"points must be rows of {dim} numbers, not {reprlib.repr(points)}")
    if numbers.size != len(rows):
        raise InputError(f"tell takes one value per point, not {numbers.size} for {len(rows)}")
    return rows, numbers.ravel().tolist()


def _tolerance(box: Problem, x: Floats) -> Floats:
    span = box.upper - box.lower
    size = np.where(span > 0, np.minimum(span + abs(x), 100 * span), abs(x))
    if variables := box.variables:
        size = np.where(variables.integer, 1, np.where(variables.log_scale, abs(x), size))
    return _ROUNDING * size


def inside(box: Problem, rows: Floats, what: str) -> Floats:
    clipped = rows.clip(box.lower, box.upper)
    if not (is_inside := abs(rows - clipped) <= _tolerance(box, clipped)).all():
        row, d = np.argwhere(~is_inside)[0]
        raise InputError(
            f"{what} must lie within the bounds, but variable {d + 1} is {rows[row, d]}, "
            f"not from {box.lower[d]} to {box.upper[d]}"
        )
    if not box.variables:
        return clipped
    whole = box.variables.rounded(clipped)
    if (is_off := abs(whole - clipped) > _ROUNDING).any():
        row, d = np.argwhere(is_off)[0]
        raise InputError(f"{what} has {rows[row, d]} for variable {d + 1}, which is an integer")
    return whole


class Originals:
    """Finds the point that a told one is a rounded copy of. Points are given as their bytes.

    They are sorted along one direction, so only a few neighbours have to be compared.
    """

    def __init__(self, box: Problem, keys: list[bytes]) -> None:
        self._box, self._keys = box, keys
        self._rows = np.frombuffer(b"".join(keys)).reshape(-1, box.dim)
        span = box.upper - box.lower
        # Unequal weights keep the points of a grid apart.
        self._direction = np.sqrt(np.arange(box.dim) + 2) / np.where(span > 1e-300, span, np.inf)
        places = (self._rows - box.lower) @ self._direction
        self._order = places.argsort()
        self._places = places[self._order]

    def of(self, key: bytes, among: Container[bytes]) -> bytes | None:
        """The nearest of those that are still `among`, if it is near enough."""
        x = np.frombuffer(key)
        tolerance = _tolerance(self._box, x) + 5e-324
        place = (x - self._box.lower) @ self._direction
        reach = 2 * tolerance @ self._direction + 1e-9  # with room for the sums' own rounding
        first, last = self._places.searchsorted([place - reach, place + reach])
        near = [row for row in sorted(self._order[first:last].tolist()) if self._keys[row] in among]
        if not near:
            return None
        distances = (abs(self._rows[near] - x) / tolerance).max(axis=1)
        return self._keys[near[distances.argmin()]] if distances.min() <= 1 else None
