"""What users give or return, as arrays of floats."""

import numbers
import reprlib

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats


def finite_vector(name: str, given: ArrayLike, size: int) -> Floats:
    """`size` finite numbers, as a new array."""
    array = real_array(given)
    if array is None or array.shape != (size,) or not np.isfinite(array).all():
        raise InputError(f"{name} must be {size} finite numbers, not {reprlib.repr(given)}")
    return array


def real_array(given: object) -> Floats | None:
    """`given` as new floats, with NaN where it is masked.

    NumPy alone would also convert None, text and complex numbers, and would drop a mask.
    """
    try:
        array = np.asarray(given)
        if array.dtype.kind in "fiub" or (
            array.dtype == object and all(isinstance(item, numbers.Number) for item in array.flat)
        ):
            floats = array.astype(np.float64)
            if isinstance(given, np.ma.MaskedArray):
                floats[np.ma.getmaskarray(given)] = np.nan
            return floats
    except (TypeError, ValueError):
        pass
    return None
