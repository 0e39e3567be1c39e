"""The constants of the file format, which store/README.md specifies, and the files' seal."""

import os
from typing import Any, BinaryIO

import xxhash

FORMAT_VERSION = 1
HEADER_BYTES = 512  # an HDF5 user block
BLOCK_BYTES = 1 << 18


def digest(data: Any) -> int:
    return xxhash.xxh3_64_intdigest(data)


def seal(file: BinaryIO) -> bytes:
    """The header that an open file must have: its size and a hash of all that follows."""
    content = xxhash.xxh3_128()
    file.seek(HEADER_BYTES)
    while piece := file.read(1 << 20):
        content.update(piece)
    size = os.fstat(file.fileno()).st_size
    line = f"hpcsel store {FORMAT_VERSION} size {size} xxh3-128 {content.hexdigest()}\n"
    return line.encode().ljust(HEADER_BYTES, b"\0")
