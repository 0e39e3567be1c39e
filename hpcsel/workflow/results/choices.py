"""The columns, problems and algorithms that a user asks `load` for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hpcsel.core.errors import InputError, unknown

KEY_COLUMNS = ("problem", "algorithm", "run")
DEFAULT_COLUMNS = ("best", "precision", "evaluations")

Problems = Sequence[str] | Callable[[pd.DataFrame], Any]


def chosen(what: str, given: Sequence[str], known: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys([given] if isinstance(given, str) else given))
    if strays := set(names) - set(known):
        raise InputError(unknown(what, min(strays, key=str), known[:1000]))
    return names


def chosen_columns(given: Sequence[str], further: Sequence[str]) -> list[str]:
    """Those of `runs`, without the keys, which it always has."""
    names = chosen("column", given, [*KEY_COLUMNS, *DEFAULT_COLUMNS, *further])
    return [name for name in names if name not in KEY_COLUMNS]


def chosen_problems(given: Problems, table: pd.DataFrame) -> list[str]:
    if not callable(given):
        return chosen("problem", given, table["problem"].tolist())
    mask = np.asarray(given(table))
    if mask.dtype != bool or mask.shape != (len(table),):
        raise InputError("problems must give True or False per row, as lambda p: p.dim == 5 does")
    return table["problem"][mask].tolist()
