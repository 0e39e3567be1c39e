"""Pickling a stream of messages so that a long text or `bytes` in them travels only once.

Every job carries its study, which may hold pickled functions of many megabytes.
"""

import io
import pickle
from typing import Any

_LONG = 1000


class Packer:
    """The sending end. One `Unpacker` must get all its messages, in order."""

    def __init__(self) -> None:
        self._numbers: dict[str | bytes, int] = {}

    def pack(self, message: Any) -> bytes:
        known, rest = len(self._numbers), io.BytesIO()
        _Pickler(rest, self._numbers).dump(message)
        return pickle.dumps((list(self._numbers)[known:], rest.getvalue()))


class Unpacker:
    """Gives the same object for a long value each time, so it is cheap as a cache's key."""

    def __init__(self) -> None:
        self._values: list[str | bytes] = []

    def unpack(self, packed: bytes) -> Any:
        new, rest = pickle.loads(packed)
        self._values += new
        return _Unpickler(rest, self._values).load()


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, numbers: dict[str | bytes, int]) -> None:
        super().__init__(file)
        self._numbers = numbers

    def persistent_id(self, value: Any) -> int | None:
        if type(value) in (str, bytes) and len(value) >= _LONG:
            return self._numbers.setdefault(value, len(self._numbers))
        return None


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, values: list[str | bytes]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._values = values

    def persistent_load(self, number: int) -> str | bytes:
        return self._values[number]
