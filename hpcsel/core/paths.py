"""Paths as users type them."""

import os
from pathlib import Path

from hpcsel.core.errors import InputError, closest


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. `Path.expanduser` would raise on a name such as ~draft.toml."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def no_such_file(what: str, path: Path, suffix: str, advice: str) -> InputError:
    """Name the file with `suffix` that was probably meant, else give the `advice`."""
    if path.is_dir():
        meant = sorted(path.glob(f"*{suffix}"))[:5]
    else:
        stem = closest(path.stem, (file.stem for file in path.parent.glob(f"*{suffix}")))
        meant = [path.parent / f"{stem}{suffix}"] if stem else []
    fix = f"did you mean {' or '.join(map(str, meant))}?" if meant else advice
    return InputError(f"there is no {what} {path}; {fix}")
