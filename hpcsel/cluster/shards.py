"""Shards: a balanced partition of the work that depends on nothing but the work."""

import re
from typing import NamedTuple, Self

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Ints

MAX_SHARDS = 100_000


class Shard(NamedTuple):
    number: int
    of: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not match or not int(match[1]) < int(match[2]) <= MAX_SHARDS:
            raise InputError(
                f"--shard must be I/N, with I from 0 to N - 1 and N up to {MAX_SHARDS:,}, "
                f"not {text!r}"
            )
        return cls(int(match[1]), int(match[2]))


def shard_starts(items: int, shards: int, stratum: int) -> Ints:
    """Where each shard's piece of a stratum of like items starts, and where the last ends.

    Pieces differ by one item at most. Which shards get the longer ones varies with `stratum`,
    so that many small strata do not all load the first shard.
    """
    phase = stratum * 0x9E3779B97F4A7C15 % 2**64 * shards >> 64  # the golden ratio's sequence
    return (np.arange(shards + 1) * items + phase) // shards
