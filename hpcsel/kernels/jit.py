"""The two decorators through which all of hpcsel reaches numba.

numba takes longer to import than many commands take to run. So the decorators only take note of
a function, and `compiler.py` imports numba when the first kernel is called.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hpcsel.kernels.sources import sources_digest


class Helper(NamedTuple):
    function: Callable[..., Any]
    inline: bool
    allocates: bool


new_helpers: list[Helper] = []  # those that numba has not been told of


class Kernel:
    """A function that is compiled, or loaded from the cache, when it is first called."""

    # With `__call__` as a slot, every later call goes straight to numba, through no Python code.
    __slots__ = ("__call__", "__dict__")

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self._allocates = function, allocates
        # Hashed now: by the time of the first call the files may have been edited.
        self._sources = sources_digest(Path(function.__code__.co_filename))
        self.__call__ = lambda *arguments, **named: self.dispatcher(*arguments, **named)

    @functools.cached_property
    def dispatcher(self) -> Any:
        from hpcsel.kernels import compiler

        self.__call__ = compiler.dispatcher_of(self._function, self._allocates, self._sources)
        return self.__call__

    @property
    def _numba_type_(self) -> Any:
        """What numba takes it for when another kernel calls it."""
        return self.dispatcher._numba_type_

    def specialised(self, *arguments: Any) -> tuple[Callable[..., Any], int | None]:
        """The kernel for arguments of exactly these types, which no call then spends time to check.

        It comes with the address of its machine code, if `call` can call that.
        """
        from hpcsel.kernels import compiler

        return compiler.specialised(self.dispatcher, arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__  # by name, as functions are


def kernel(function: Any = None, /, *, allocates: bool = True) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    `allocates=False` drops reference counting, which is costly around array views.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates)
    return Kernel(function, allocates)


def helper(function: Any = None, /, *, inline: bool = True, allocates: bool = False) -> Any:
    """Compile a function that only kernels call. It is cached as part of its callers."""
    if function is None:
        return functools.partial(helper, inline=inline, allocates=allocates)
    new_helpers.append(Helper(function, inline, allocates))
    return function


def call(handle: Any, more: tuple[Any, ...]) -> None:
    """In a kernel, call another that returns nothing, by its address.

    `handle` holds that address and the first arguments. They and `more` must have the types for
    which the kernel was `specialised`. A kernel that is itself passed as an argument would be
    compiled into its caller, in every process.
    """
    raise TypeError("only compiled code can call a kernel by its address")
