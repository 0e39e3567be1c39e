"""The constants of the file format, which store/README.md specifies, and the files' seal."""

import math
from typing import Any, BinaryIO

import xxhash

FORMAT_VERSION = 1
MARK = "hpcsel store"  # the first bytes of every file
HEADER_BYTES = 512  # an HDF5 user block
BLOCK_BYTES = 1 << 18


def digest(data: Any) -> int:
    return xxhash.xxh3_64_intdigest(data)


class Seal:
    """The header that an open file must have: its size and a hash of all that follows."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._content = file, xxhash.xxh3_128()
        self._position = file.seek(HEADER_BYTES)

    def read_up_to(self, position: float) -> None:
        while self._position < position and (piece := self._file.read(BLOCK_BYTES)):
            self._content.update(piece)
            self._position += len(piece)

    def header(self) -> bytes:
        self.read_up_to(math.inf)
        content = self._content.hexdigest()
        line = f"{MARK} {FORMAT_VERSION} size {self._position} xxh3-128 {content}\n"
        return line.encode().ljust(HEADER_BYTES, b"\0")
