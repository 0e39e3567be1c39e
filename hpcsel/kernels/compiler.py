"""How numba compiles kernels and their helpers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

import hpcsel.kernels.intrinsics  # noqa: F401
from hpcsel.kernels.cache import KernelCache
from hpcsel.kernels.jit import new_helpers
from hpcsel.kernels.sources import sources_digest

# No fastmath: NaN stays NaN, and no sum is reordered behind the code's back.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_OWN_SOURCES = sources_digest(Path(__file__))


def dispatcher_of(function: Callable[..., Any], allocates: bool, sources: str | None) -> Any:
    """What runs a kernel. Without the digest of its `sources`, it is not cached."""
    if numba.config.DISABLE_JIT:
        # Compiled code is silent about overflow, on which the random streams rely.
        return np.errstate(all="ignore")(function)
    options = _OPTIONS | {"nogil": True, "_nrt": allocates, "pipeline_class": _KernelCompiler}
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(
        function, sources and f"{sources} {_OWN_SOURCES}", dispatcher.compile
    )
    dispatcher.compile = dispatcher._cache.compile
    return dispatcher


def specialised(
    dispatcher: Any, arguments: tuple[Any, ...]
) -> tuple[Callable[..., Any], int | None]:
    if numba.config.DISABLE_JIT:
        return dispatcher, None
    kinds = tuple(map(numba.typeof, arguments))
    entry, code = dispatcher.compile(kinds), dispatcher.overloads[kinds]
    if code.signature.return_type != numba.types.none:
        return entry, None
    return entry, code.library.get_pointer_to_function(code.fndesc.llvm_func_name)


class _KernelCompiler(Compiler):
    """It tells numba of the helpers, which a kernel from the cache does not need."""

    def __init__(self, *arguments: Any) -> None:
        while new_helpers:
            function, inline, allocates = new_helpers.pop()
            register_jitable(
                pipeline_class=_HelperCompiler, forceinline=inline, _nrt=allocates, **_OPTIONS
            )(function)
        super().__init__(*arguments)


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
