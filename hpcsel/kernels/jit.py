"""The two decorators through which all of hpcsel reaches numba."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from hpcsel.kernels import stand_ins
from hpcsel.kernels.cache import KernelCache

# No fastmath: NaN stays NaN, and no sum is reordered behind the code's back.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}


def kernel(function: Any = None, /, *, allocates: bool = True) -> Any:
    """Compile a function that Python calls, and cache it on disk.

    `allocates=False` drops reference counting, which is costly around array views.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        if numba.config.DISABLE_JIT:
            return stand_ins.kernel(function)
        dispatcher = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)
        dispatcher._cache = KernelCache(function, dispatcher.compile)
        dispatcher.compile = dispatcher._cache.compile
        return dispatcher

    return decorate if function is None else decorate(function)


def helper(function: Any = None, /, *, inline: bool = True, allocates: bool = False) -> Any:
    """Compile a function that only kernels call. It is cached as part of its callers."""
    decorate = register_jitable(
        pipeline_class=_HelperCompiler, forceinline=inline, _nrt=allocates, **_OPTIONS
    )
    return decorate if function is None else decorate(function)


def specialised(dispatcher: Any, *arguments: Any) -> Callable[..., Any]:
    """A kernel for arguments of exactly these types, which no call then spends time to check."""
    if numba.config.DISABLE_JIT:
        return dispatcher
    return dispatcher.compile(tuple(map(numba.typeof, arguments)))


def allow_debugging(module: dict[str, Any]) -> None:
    """With the JIT off, swap the LLVM operations among a module's globals for NumPy's."""
    if numba.config.DISABLE_JIT:
        module |= {name: stand_ins.BY_NAME[name] for name in module.keys() & stand_ins.BY_NAME}


class _HelperCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), "helper")


class _HelperLibrary(JITCodeLibrary):
    """Code that is optimised and assembled only as part of a kernel, not on its own as well."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # the copy that callers get
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # for which LLVM emits nothing
        super()._finalize_final_module()
