"""Fixing the present state of objects in memory, and sending it to workers."""

import functools
import io
import pickle
import pkgutil
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from hpcsel.core.errors import InputError
from hpcsel.core.in_memory import Held, hold, plain_name
from hpcsel.core.local_modules import digest, is_local
from hpcsel.core.object_revision import Walk, import_path, members, rewrapped

# Per module: its spec, which a reload replaces, and its file's content when that was first met.
_first_met: dict[str, tuple[object, str]] = {}


def snapshot(objects: Sequence[Held]) -> tuple[dict[str, Held], bytes]:
    """By its old reference, each object under one that holds its revision; and all, pickled."""
    renamed: dict[str, Held] = {}
    groups: dict[bool, dict[str, Held]] = {True: {}, False: {}}
    for old in objects:
        name = plain_name(old.reference)
        with _explaining(name):
            try:
                walk, into_modules = Walk(old.value, into_modules=True), True
            except Exception:  # a module may hold a lock or a connection, and still be imported
                walk, into_modules = Walk(old.value, into_modules=False), False
        new = renamed[old.reference] = hold(old.value, f"<memory {walk.revision}>:{name}")
        new.modules = walk.modules
        groups[into_modules][new.reference] = new
    with _explaining(", ".join(dict.fromkeys(plain_name(old.reference) for old in objects))):
        pickles = [_pickled(group, into_modules) for into_modules, group in groups.items()]
    return renamed, pickle.dumps(([str(Path(entry).absolute()) for entry in sys.path], pickles))


def receive(sent: bytes) -> list[Held]:
    """Only for workers: in the process that sent them, cloudpickle would alter users' classes."""
    path, pickles = pickle.loads(sent)
    sys.path[:] = dict.fromkeys([*path, *sys.path])
    return [hold(value, name) for group in pickles for name, value in pickle.loads(group).items()]


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to the workers: {error}. Make that object inside the "
            "function, or move both to a file and name it as FILE.py:NAME"
        ) from None


def _pickled(group: Mapping[str, Held], into_modules: bool) -> bytes:
    """With `into_modules`, workers run a user's modules as they are in memory, not on disk."""
    names = {name for held in group.values() for name in held.modules} - {"__main__"}
    own = {name for name in names if into_modules and is_local(sys.modules.get(name))}
    file = io.BytesIO()
    with ExitStack() as stack:
        for name in sorted(own - cloudpickle.list_registry_pickle_by_value()):
            _warn_if_edited(sys.modules[name])
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        _Pickler(file, own).dump({reference: held.value for reference, held in group.items()})
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, own_modules: set[str]) -> None:
        super().__init__(file)
        self._own_modules = own_modules

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and value.__name__ in self._own_modules:
            # As state, not as arguments, since modules may import each other.
            file = {"__file__": getattr(value, "__file__", None)}
            return ModuleType, (value.__name__,), members(value) | file
        is_jitted = hasattr(type(value), "_reduce_states")
        if not is_jitted and not (parts := rewrapped(value)):
            return super().reducer_override(value)
        if (path := import_path(value)) and path.partition(":")[0] not in self._own_modules:
            return pkgutil.resolve_name, (path,)
        if is_jitted:  # numba would use a pickler of its own, which knows none of this
            return functools.partial(type(value)._rebuild, **value._reduce_states()), ()
        return parts


def _warn_if_edited(module: ModuleType) -> None:
    if not (file := getattr(module, "__file__", None)) or not Path(file).is_file():
        return
    spec, content = _first_met.get(module.__name__, (False, ""))
    if spec is not module.__spec__:
        _first_met[module.__name__] = module.__spec__, digest(Path(file))
    elif content != digest(Path(file)):
        warnings.warn(
            f"{file} was edited after this session imported it, and the study runs what was "
            "imported; use importlib.reload, or restart Python",
            stacklevel=1,
        )
