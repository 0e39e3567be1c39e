"""The constants of the file format, which store/README.md specifies, and the files' seal."""

from typing import Any, BinaryIO

import xxhash

FORMAT_VERSION = 1
MARK = "hpcsel store"  # the first bytes of every file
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
    line = f"{MARK} {FORMAT_VERSION} size {file.tell()} xxh3-128 {content.hexdigest()}\n"
    return line.encode().ljust(HEADER_BYTES, b"\0")
