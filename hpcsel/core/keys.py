"""Stable keys and seeds, so that a result depends only on what it is."""

import hashlib
import json

import numpy as np
from numpy.typing import NDArray

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def key_of(description: object) -> int:
    """A 64-bit hash of plain data, whatever the order of its dictionaries."""
    digest = hashlib.blake2b(_ENCODER.encode(description).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big")


def stream_seeds(description: object, first: int, count: int) -> NDArray[np.uint64]:
    """The seeds of runs `first` to `first + count - 1` of what `description` identifies."""
    stream = hashlib.shake_128(_ENCODER.encode(description).encode())
    return np.frombuffer(stream.digest(8 * (first + count)), "<u8")[first:].copy()
