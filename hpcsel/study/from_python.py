"""From the values that Python can give a study to those that a study file could hold."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from pydantic import BaseModel

from hpcsel.core.in_memory import Held, hold
from hpcsel.core.records import LabelledAlgorithm
from hpcsel.core.types import Json
from hpcsel.study.fields import MAX_PROBLEMS, listed

_DATA = (str, int, float, list, dict, type(None), BaseModel)


def as_file_keys(keys: Json) -> tuple[Json, list[Held]]:
    """Functions and problems become references, which last as long as the list."""
    held: list[Held] = []

    def named(value: Any) -> Any:
        if isinstance(value, _DATA):
            return value
        held.append(hold(value))
        return held[-1].reference

    def algorithm(given: Any) -> Any:
        if isinstance(given, LabelledAlgorithm):  # from `recommend`
            return {"name": given.name, "label": str(given), **given.parameters}
        if isinstance(given, dict) and "name" in given:
            return given | {"name": named(given["name"])}
        return named(given)

    def problem(given: Any) -> Any:
        table = given if isinstance(given, _DATA) else {"function": given}
        if not isinstance(table, dict) or isinstance(table.get("function"), _DATA):
            return table
        return {"suite": "python"} | table | {"function": named(table["function"])}

    keys = _plain(keys)
    for key, convert in ("algorithms", algorithm), ("problems", problem):
        if key in keys:
            keys[key] = [convert(given) for given in listed(keys[key])]
    if isinstance(features := keys.get("features"), dict) and features.get("groups") is not None:
        features["groups"] = [named(group) for group in listed(features["groups"])]
    return keys, held


def _plain(value: Any) -> Any:
    """A copy, with lists for other collections and Python's numbers for NumPy's."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return _plain(sorted(value, key=repr))
    if isinstance(value, list | tuple | range) and not value[MAX_PROBLEMS:] and not callable(value):
        return [item if type(item) is int else _plain(item) for item in value]
    return str(value) if isinstance(value, PurePath) else value
