"""The two decorators through which all of hpcsel reaches numba."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from hpcsel.kernels.cache import KernelCache

# No fastmath: NaN stays NaN, and no sum is reordered behind the code's back.
_OPTIONS = {"error_model": "numpy", "fastmath": False}


def kernel(function: Any = None, /, *, allocates: bool = True) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    `allocates=False` drops reference counting, which is costly around array views.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)
        dispatcher._cache = KernelCache(function)
        return dispatcher

    return decorate if function is None else decorate(function)


def helper(function: Any = None, /, *, inline: bool = True, allocates: bool = False) -> Any:
    """Compile a function that only kernels call. It is cached as part of its callers."""
    decorate = register_jitable(forceinline=inline, _nrt=allocates, **_OPTIONS)
    return decorate if function is None else decorate(function)
