"""Users' objects in memory, named like those in files: `<memory ID>:NAME`.

They are pickled for the workers of one run, and never stored.
"""

import functools
import re
import weakref
from dataclasses import dataclass, field
from typing import Any, Self

from hpcsel.core.errors import InputError

_REFERENCE = re.compile(r"<memory ?(\w*)>:(.*)", re.DOTALL)


@dataclass(eq=False)
class Held:
    """Its reference is valid as long as somebody keeps this."""

    reference: str
    value: Any
    modules: set[str] = field(default_factory=set)  # those that it uses

    def __deepcopy__(self, memo: object) -> Self:
        return self


_held: weakref.WeakValueDictionary[str, Held] = weakref.WeakValueDictionary()


def is_in_memory(reference: str) -> bool:
    return bool(_REFERENCE.match(reference))


def without_id(reference: str) -> str:
    """The same for every form of an object. Any other reference is left as it is."""
    return _REFERENCE.sub(r"<memory>:\2", reference) if is_in_memory(reference) else reference


def plain_name(reference: str) -> str:
    return without_id(reference).removeprefix("<memory>:")


def hold(value: Any, reference: str | None = None) -> Held:
    reference = reference or f"<memory {id(value):x}>:{_name_of(value)}"
    held = _held.setdefault(reference, Held(reference, value))
    held.value = value
    return held


def held_as(reference: str) -> Held:
    if (held := _held.get(reference)) is None:
        raise InputError(
            f"{plain_name(reference)} was an object in a Python session; pass the object itself"
        )
    return held


def _name_of(value: Any) -> str:
    while isinstance(value, functools.partial):
        value = value.func
    name = getattr(value, "__name__", None) or getattr(value, "name", None)
    return (
        re.sub(r"[<>:\x00-\x1f]", "", name if isinstance(name, str) else "") or type(value).__name__
    )
