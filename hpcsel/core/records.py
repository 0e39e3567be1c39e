"""The records that pass between the study, the driver and the archive."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Rows

# Which result a row is: the problem's key, and the number of the run or repeat.
INDEX = np.dtype([("problem", "<u8"), ("number", "<u4"), ("seconds", "<f4")])


class ResultTable(NamedTuple):
    """Results of one task that have the same columns."""

    task: str  # the key of all that determines a result, but for the problem and its number
    description: str  # JSON


class Block(NamedTuple):
    """Rows of one table."""

    table: ResultTable
    ids: Rows
    values: Any  # Rows, or None where only `ids` was asked for


@dataclass(frozen=True)
class Failure:
    """A run or feature vector that raised, crashed or timed out."""

    task: str
    problem: int
    number: int
    error: str
