"""What every export shares: a file appears whole or not at all."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from hpcsel.core.errors import HpcselError


@contextmanager
def new_text_file(path: str | Path) -> Iterator[TextIO]:
    """A UTF-8 file that replaces `path` once the block ends well. Its folder is created."""
    path = Path(path)
    temporary = path.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary.open("x", encoding="utf-8", newline="") as file:
                yield file
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk or a read-only folder as a message."""
    try:
        yield
    except OSError as error:
        raise HpcselError(f"cannot write {path}: {error.strerror or error}") from error
