"""Calling a kernel again and again on the same state, at the least cost."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hpcsel.kernels.jit import Kernel


class Handle(NamedTuple):
    address: int  # of a kernel's machine code, which is for one type of state
    state: tuple[Any, ...]


_SPECIALISED: dict[Any, Callable[..., Any]] = {}
_ADDRESSES: dict[Callable[..., Any], int] = {}


def bound(kernel: Kernel, *state: Any, then: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """`kernel` with its first arguments. The others must be of the types of those in `then`."""
    key = kernel, _kind(state + then)
    if not (entry := _SPECIALISED.get(key)):
        entry, address = kernel.specialised(*state, *then)
        if address:
            _ADDRESSES[entry] = address
        _SPECIALISED[key] = entry
    return functools.partial(entry, *state)


def _kind(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """What decides numba's types of values. `numba.typeof` takes as long as many generations."""
    kinds: list[Any] = [type(values)]
    for value in values:
        if type(value) is np.ndarray:
            kinds += value.dtype, value.ndim, value.flags.num
        elif type(value) is Handle:
            kinds.append(value.address)
        else:
            kinds.append(_kind(value) if isinstance(value, tuple) else type(value))
    return tuple(kinds)


def handle(function: Any) -> Handle | None:
    """What another kernel needs to `call` a function, if it is `bound` and returns nothing."""
    address = isinstance(function, functools.partial) and _ADDRESSES.get(function.func)
    return Handle(address, _unnamed(function.args)) if address else None


def _unnamed(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Plain tuples have the same layout, and keep other modules' classes out of the cache."""
    return tuple([_unnamed(value) if isinstance(value, tuple) else value for value in values])
