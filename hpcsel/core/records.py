"""The records that pass between the parts of hpcsel."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Bools, Json, Rows

# Which result a row is: the problem's key, and the number of the run or repeat.
INDEX = np.dtype([("problem", "<u8"), ("number", "<u4"), ("seconds", "<f4")])
# A row may have a tail: further bytes, as many as this field of its values says.
TAIL_BYTES = "tail_bytes"

Bytes = NDArray[np.uint8]


class ResultTable(NamedTuple):
    """Results of one task that have the same columns."""

    task: str  # the key of all that determines a result, but for the problem and its number
    description: str  # JSON

    @property
    def has_tails(self) -> bool:
        return "tails" in json.loads(self.description)


class Block(NamedTuple):
    """Rows of one table."""

    table: ResultTable
    ids: Rows
    values: Any  # Rows, or None where only `ids` was asked for
    tails: Any = None  # with the values of a table that has them: Bytes, one row's after another

    def only(self, rows: Bools) -> "Block":
        if rows.all():
            return self
        tails = self.tails
        if tails is not None:
            tails = tails[np.repeat(rows, self.values[TAIL_BYTES])]
        return Block(self.table, self.ids[rows], self.values[rows], tails)


@dataclass(frozen=True)
class Failure:
    """A run or feature vector that raised, crashed or timed out."""

    task: str
    problem: int
    number: int
    error: str


class LabelledAlgorithm(str):
    """An algorithm's label in a study. As text it is the label, and `optimize` can run it."""

    name: str
    parameters: Json
    base: Path  # the folder that a user's file is relative to

    def __new__(cls, label: str, name: str, parameters: Json, base: Path) -> Self:
        self = super().__new__(cls, label)
        self.name, self.parameters, self.base = name, parameters, base
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.name, self.parameters, self.base)
