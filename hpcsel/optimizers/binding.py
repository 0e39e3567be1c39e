"""Calling a kernel again and again on the same state, at the least cost."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from hpcsel.kernels.jit import specialised

Handle = tuple[int, tuple[Any, ...]]  # the address of a kernel's machine code, and its state

_SPECIALISED: dict[Any, Callable[..., Any]] = {}
_ADDRESSES: dict[Callable[..., Any], int] = {}


def bound(kernel: Any, *state: Any, then: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """`kernel` with its first arguments. The others must be of the types of those in `then`."""
    key = kernel, _kind(state + then)
    if not (entry := _SPECIALISED.get(key)):
        entry = specialised(kernel, *state, *then)
        for code in list(getattr(kernel, "overloads", {}).values()):  # none with the JIT off
            if code.entry_point is entry and code.signature.return_type == types.none:
                _ADDRESSES[entry] = code.library.get_pointer_to_function(code.fndesc.llvm_func_name)
        _SPECIALISED[key] = entry
    return functools.partial(entry, *state)


def _kind(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """What decides numba's types of values. `numba.typeof` takes as long as many generations."""
    kinds: list[Any] = [type(values)]
    for value in values:
        if type(value) is np.ndarray:
            kinds += value.dtype, value.ndim, value.flags.num
        else:
            kinds.append(_kind(value) if isinstance(value, tuple) else type(value))
    return tuple(kinds)


def handle(function: Any) -> Handle | None:
    """What another kernel needs to `call` a function, if it is `bound` and returns nothing."""
    address = isinstance(function, functools.partial) and _ADDRESSES.get(function.func)
    return (address, _unnamed(function.args)) if address else None


def _unnamed(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Plain tuples have the same layout, and keep other modules' classes out of the cache."""
    return tuple([_unnamed(value) if isinstance(value, tuple) else value for value in values])


@intrinsic
def call(_: Any, function: Any, more: Any) -> Any:
    """Call a `handle` with a tuple of `more` arguments, of the types of its `then`.

    A kernel that is passed as an argument would be compiled into its caller, in every process.
    """

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        address, state = cgutils.unpack_tuple(builder, args[0])
        kinds, convention = [*function[1], *more], context.call_conv
        values = cgutils.unpack_tuple(builder, state, len(function[1]))
        values += cgutils.unpack_tuple(builder, args[1], len(more))
        code = builder.inttoptr(
            address, convention.get_function_type(types.none, kinds).as_pointer()
        )
        status, _ = convention.call_function(builder, code, types.none, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(function, more), emit
