"""Checking a table of keys with pydantic, and turning its errors into one clear message."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from hpcsel.core.errors import InputError, unknown

Checked = TypeVar("Checked", bound=BaseModel)


def validated(schema: type[Checked], given: object, **wording: Any) -> Checked:
    """`given` as a `schema`, or an InputError. `wording` is as in `translating`."""
    with translating(schema, **wording):
        return schema.model_validate(given)


@contextmanager
def translating(
    schema: type[BaseModel],
    *,
    word: str = "key",
    advice: str = "",
    homes: Mapping[str, str] | None = None,
) -> Iterator[None]:
    """Raise an InputError for pydantic's errors. Use it within `about` to name the owner.

    `word` is what the keys are called, and `advice` follows an unknown one. `homes` says where
    keys belong that are known elsewhere.
    """
    try:
        yield
    except ValidationError as errors:
        raise InputError(_message(schema, errors, word, advice, homes or {})) from None


def _message(
    schema: type[BaseModel],
    errors: ValidationError,
    word: str,
    advice: str,
    homes: Mapping[str, str],
) -> str:
    """The first of `errors`. An unknown key goes first, as it is often why another is missing."""
    error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
    table, path, rest = _located(schema, error["loc"])
    if error["type"] == "extra_forbidden":
        key = error["loc"][-1]
        if key in homes:
            return f"the {word} {key!r} belongs {homes[str(key)]}"
        return unknown(" ".join([*path, word]), key, table.model_fields) + advice
    subject = ".".join(path)
    if error["type"] == "missing" and not rest:
        return f"the {word} {subject!r} is missing"
    fault = _fault(error, rest)
    if subject:
        fault = f"{subject} {fault[3:]}" if fault.startswith("it ") else f"{subject}: {fault}"
    return fault


def _located(
    table: type[BaseModel], location: tuple[int | str, ...]
) -> tuple[type[BaseModel], list[str], tuple[int | str, ...]]:
    """The innermost table, the keys that lead to the fault, and the rest of `location`."""
    path: list[str] = []
    for key in location:
        if not isinstance(key, str) or key not in table.model_fields:
            break
        path.append(key)
        kind = table.model_fields[key].annotation
        inner = [k for k in (kind, *get_args(kind)) if isinstance(k, type(BaseModel))]
        if not inner:
            break
        table = inner[0]
    return table, path, location[len(path) :]


def _fault(error: Any, rest: tuple[int | str, ...]) -> str:
    kind, given = error["type"], error["input"]
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "literal_error" and (choices := re.findall(r"'([^']*)'", error["ctx"]["expected"])):
        return unknown("value", given, choices)
    if kind in ("too_short", "string_too_short") and not given:
        return "it is empty" if len(rest) < 2 else f"a {rest[-1]} is empty"
    if kind == "too_long":
        return f"it may have at most {error['ctx']['max_length']:,} items"
    if kind == "string_pattern_mismatch":
        return f"{given!r} has a tab, a line break or another control character"
    if kind == "missing":
        return f"{given!r} is incomplete: it lacks {rest[-1]!r}"
    if kind == "model_type":
        return f"it must be a table of keys, as in {{ key = value }}, not {given!r}"
    return f"{error['msg'].replace('Input should', 'it must', 1)}, not {given!r}"
