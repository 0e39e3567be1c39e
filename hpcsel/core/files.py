"""The one way to write a file: it appears whole, or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO


def draft_beside(path: Path) -> Path:
    """A hidden name in the same folder, since a rename cannot leave its file system."""
    return path.parent / f".{secrets.token_hex(12)}.tmp"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file to write, which takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def new_text_file(path: str | Path) -> Iterator[TextIO]:
    """`replacing` for UTF-8 text, whose line ends are written as they are."""
    with replacing(Path(path)) as draft, draft.open("x", encoding="utf-8", newline="") as file:
        yield file
