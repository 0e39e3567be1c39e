"""Validation of the arguments that many public functions share."""

import numbers

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats

_MAX_DIM = 1_000_000


def whole_number(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """`value` as an int. NumPy integers and floats such as 1e4 are accepted."""
    is_whole = isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0
    if not is_whole:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    number = int(value)  # type: ignore[call-overload]
    if number < minimum or (maximum is not None and number > maximum):
        limit = f"at least {minimum:,}" if number < minimum else f"at most {maximum:,}"
        raise InputError(f"{name} must be {limit}, not {number:,}")
    return number


def box(lower: ArrayLike, upper: ArrayLike, dim: int | None = None) -> tuple[Floats, Floats]:
    """Finite bounds of equal length, as new arrays. A number stands for every variable.

    Equal bounds fix a variable.
    """
    try:
        bounds = [np.asarray(bound, dtype=np.float64) for bound in (lower, upper)]
    except (TypeError, ValueError):
        raise InputError("lower and upper must be numbers or lists of numbers") from None
    if any(bound.ndim > 1 or bound.size == 0 for bound in bounds):
        raise InputError("lower and upper must be numbers or flat lists of numbers")
    lengths = {bound.size for bound in bounds if bound.ndim}
    if dim is not None:
        lengths.add(whole_number("dim", dim, 1, _MAX_DIM))
    if not lengths:
        raise InputError("lower and upper are both numbers: give dim, or a list for one of them")
    if len(lengths) > 1:
        raise InputError(f"lower, upper and dim give different dimensions: {sorted(lengths)}")
    low, high = (np.full(max(lengths), bound) for bound in bounds)
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise InputError("lower and upper must be finite")
    if (low > high).any():
        i = int(np.argmax(low > high))
        raise InputError(f"lower must be below upper, but variable {i + 1} has {low[i]}, {high[i]}")
    return low, high
