"""Calling a kernel again and again on the same state, at the least cost."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from hpcsel.kernels.jit import specialised

_SPECIALISED: dict[Any, Callable[..., Any]] = {}


def bound(kernel: Any, *state: Any, then: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """`kernel` with its first arguments. The others must be of the types of those in `then`."""
    key = kernel, _kind((*state, *then))
    if not (entry := _SPECIALISED.get(key)):
        entry = _SPECIALISED[key] = specialised(kernel, *state, *then)
    return functools.partial(entry, *state)


def _kind(value: Any) -> Any:
    """What decides numba's type of a value. `numba.typeof` takes as long as many generations."""
    if isinstance(value, np.ndarray):
        return value.dtype.num, value.ndim, value.flags.num
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)
