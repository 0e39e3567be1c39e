"""A hash of an object in memory, and of all the code and data that it reaches.

It follows what pickling would send, but leaves out what differs between two interpreters that ran
the same code: line numbers, file names, addresses and the order of sets.
"""

import dis
import functools
import importlib.util
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from hpcsel.core.local_modules import digest, is_library_file, is_local, with_imports

_ATOMS = (type(None), type(...), bool, int, float, complex, str)
_HEAP_TYPE = 1 << 9  # the flag of a class that was made while Python ran
# The shared generators start anew in every process. SciPy's distributions hold one.
_SHARED_GENERATORS = vars(random)["random"].__self__, vars(np.random)["rand"].__self__
_REMEMBERED = ("front", "n_constraints")  # what hpcsel's problems find out about themselves
# Revisions are part of stored keys, so a kernel counts under the name of numba's class.
_CLASS_NAMES = {("hpcsel.kernels.jit", "Kernel"): "CPUDispatcher"}


class Walk:
    """One object's revision, and the modules that were met on the way.

    With `into_modules`, a user's modules count as they are in memory; else as their files are.
    """

    def __init__(self, value: object, *, into_modules: bool) -> None:
        self.modules: set[str] = set()
        self._into_modules = into_modules
        # By id, each with its object, which keeps the id from being used again.
        self._known: dict[int, tuple[bytes, object]] = {}
        self._depth = 0
        self.revision = self._hash(value).hex()

    def _hash(self, value: Any) -> bytes:
        if type(value) in _ATOMS:
            return xxhash.xxh3_128_digest(ascii(value).encode())
        if id(value) not in self._known:
            self._known[id(value)] = f"cycle to {self._depth}".encode(), value
            self._depth += 1
            hasher = xxhash.xxh3_128()
            for part in self._parts(value):
                hasher.update(self._hash(part))
            self._depth -= 1
            self._known[id(value)] = hasher.digest(), value
        return self._known[id(value)][0]

    def _parts(self, value: Any) -> Iterator[Any]:
        """All that decides how `value` behaves."""
        kind = type(value)
        yield _CLASS_NAMES.get((kind.__module__, kind.__name__), kind.__name__)
        if kind in (list, tuple):
            yield from value
        elif kind is dict:
            yield from value.items()
        elif kind in (set, frozenset):
            yield from sorted(self._hash(item).hex() for item in value)
        elif kind in (bytes, bytearray):
            yield xxhash.xxh3_128_hexdigest(value)
        elif kind is np.ndarray:
            yield from _array_parts(value)
        elif kind is CodeType:
            yield from _code_parts(value)
        elif any(value is generator for generator in _SHARED_GENERATORS):
            return
        elif name := import_path(value):
            yield from self._named_parts(value, name)
        else:
            yield from self._contents(value)

    def _named_parts(self, value: Any, name: str) -> Iterator[Any]:
        where = name.partition(":")[0]
        self.modules.add(where)
        if not is_local(sys.modules.get(where)):
            yield name
        elif self._into_modules:
            yield from self._contents(value)
        else:
            yield name, _file_digests(where)

    def _contents(self, value: Any) -> Iterator[Any]:
        if isinstance(value, FunctionType):
            yield from self._function_parts(value)
        elif isinstance(value, ModuleType):
            yield from sorted(members(value).items())
        elif isinstance(value, type):
            yield value.__name__, type(value), value.__bases__
            yield from sorted(members(value).items())
        elif hasattr(type(value), "_reduce_states"):
            yield _numba_parts(value._reduce_states())
        else:
            yield from self._pickled_parts(value)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield function.__code__, function.__defaults__, function.__kwdefaults__
        yield function.__closure__, vars(function)
        if function.__globals__ is getattr(sys.modules.get(function.__module__), "__dict__", None):
            self.modules.add(function.__module__)
        package = function.__globals__.get("__package__") or ""
        for operation, name in _names_used(function.__code__, package):
            if operation == "IMPORT_NAME":  # the worker will read these from their files
                self.modules.add(name)
                yield _file_digests(name)
            elif name in function.__globals__:
                yield name, function.__globals__[name]

    def _pickled_parts(self, value: Any) -> Iterator[Any]:
        reduce = cloudpickle.Pickler.dispatch_table.get(type(value))
        parts: Any = rewrapped(value) or (reduce(value) if reduce else value.__reduce_ex__(4))
        if isinstance(parts, str):  # the name of something global, such as a ufunc
            yield parts
            return
        make, arguments, *rest = parts
        state, *items = rest or [None]
        if type(value).__module__.startswith("hpcsel.") and isinstance(state, dict):
            state = {key: item for key, item in state.items() if key not in _REMEMBERED}
        if isinstance(value, set | frozenset):  # a subclass, which is pickled with a list
            arguments = frozenset(value)
        yield make, arguments, state, [list(some or ()) for some in items[:2]]


def import_path(value: Any) -> str | None:
    """`module:name`, if another process finds a module, class or function by importing that."""
    if isinstance(value, ModuleType):
        where = value.__name__
        return f"{where}:" if sys.modules.get(where) is value and where != "__main__" else None
    if not callable(value):
        return None
    where, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", None)
    if not isinstance(where, str) or not isinstance(name, str) or where == "__main__":
        return None
    found = sys.modules.get(where)
    for part in name.split("."):
        found = getattr(found, part, None)
    is_built_in = isinstance(value, type) and not value.__flags__ & _HEAP_TYPE
    return f"{where}:{name}" if found is value or is_built_in else None


def members(owner: type | ModuleType) -> dict[str, Any]:
    """Without Python's own notes on a class or module, some of which appear only with use."""
    return {
        name: value
        for name, value in vars(owner).items()
        if name not in ("_abc_impl", "__builtins__", "__annotate__", "__annotate_func__")
        and (
            not (name.startswith("__") and name.endswith("__"))
            or name.endswith("_fields__")
            or isinstance(value, FunctionType | classmethod | staticmethod)
        )
    }


def rewrapped(value: Any) -> tuple[Any, ...] | None:
    """How to rebuild the caching decorators, which pickle does not handle."""
    if isinstance(value, functools.cached_property):
        return type(value), (value.func,), {"attrname": value.attrname}
    if hasattr(type(value), "cache_clear") and hasattr(value, "cache_parameters"):
        return _with_cache, (value.__wrapped__, value.cache_parameters())
    return None


def _with_cache(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _array_parts(array: np.ndarray) -> Iterator[Any]:
    yield str(array.dtype), array.shape
    if array.dtype.names:  # the padding between fields holds anything
        yield [array[name] for name in array.dtype.names]
    elif array.dtype.hasobject:
        yield array.tolist()
    else:
        yield xxhash.xxh3_128_hexdigest(array.tobytes())


def _code_parts(code: CodeType) -> Iterator[Any]:
    yield code.co_code, code.co_exceptiontable, code.co_consts
    yield code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    yield code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & 0xC


def _numba_parts(state: dict[str, Any]) -> dict[str, Any]:
    """numba pickles a random id, and the signatures that it happens to have compiled."""
    stated = state.get("sigs") or (state.get("frozen") and state.get("siglist"))
    varying = ("uuid", "sigs", "siglist")
    return {key: item for key, item in state.items() if key not in varying} | {"": str(stated)}


def _names_used(code: CodeType, package: str) -> Iterator[tuple[str, str]]:
    """The globals that `code` reads and the modules that it imports, each with its operation."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            is_relative = steps[i - 2].argval
            yield step.opname, package if is_relative else step.argval
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            yield step.opname, step.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant, package)


def _file_digests(module: str) -> list[str]:
    """Of a user's module or whole package, and the modules that it imports. None of a library."""
    try:
        spec = importlib.util.find_spec(module.partition(".")[0])
    except ValueError:  # it has no file
        return []
    if spec is None or not (spec.has_location or spec.submodule_search_locations):
        return []
    places = spec.submodule_search_locations or [str(spec.origin)]
    files: set[Path] = set()
    for place in map(Path, places):
        if not is_library_file(place):
            for source in place.rglob("*.py") if place.is_dir() else [place]:
                files.update(with_imports(source, place.parent))
    return [digest(file) for file in sorted(files)]
