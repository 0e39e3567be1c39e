"""The points that a caller gives to a `Search`, which may have been rounded on their way."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.problems.arrays import real_array
from hpcsel.problems.user import Problem

_ROUNDING = 1e-5  # of a number or its range: what six digits of text, or a float32, may lose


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


def original_of(box: Problem, x: Floats, rows: Floats) -> int | None:
    """The row that `x` is a rounded copy of."""
    distances = (abs(rows - x) / (_tolerance(box, x) + 5e-324)).max(axis=1)
    return int(distances.argmin()) if distances.min() <= 1 else None
