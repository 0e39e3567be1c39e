"""One run's part of the state of many runs, for kernels that take one run at a time."""

from typing import Annotated, Any, TypeVar

_Field = TypeVar("_Field")
Shared = Annotated[_Field, "shared"]  # marks a field that all runs use, such as scratch


def shared_fields(kind: type) -> list[bool]:
    """For each field of a `NamedTuple`, whether it is `Shared`."""
    return [hasattr(annotation, "__metadata__") for annotation in kind.__annotations__.values()]


def of_run(state: Any, run: int) -> Any:
    """An array's entry for `run`, or a `NamedTuple` of those of its fields that are not shared."""
    if not isinstance(state, tuple):
        return state[run]
    fields = zip(state, shared_fields(type(state)), strict=True)
    return type(state)(*(field if shared else of_run(field, run) for field, shared in fields))
