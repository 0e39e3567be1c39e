"""File operations that hold up where other nodes and other users share the folder.

An NFS client answers look-ups, listings and attributes from its cache, so what it reads may be
out of date. A change is made by the server, but may report failure after it has succeeded, if
the reply was lost and the call sent again. See nfs(5), and BUGS in rename(2) and link(2).
"""

import errno
import os
import re
import shutil
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from hpcsel.core.errors import StoreError
from hpcsel.core.files import draft_beside

T = TypeVar("T")

GONE = (errno.ENOENT, errno.ESTALE)  # ESTALE: another client has deleted what was open or cached
STALE_ATTEMPTS = 10


def refresh(path: Path) -> None:
    """Ask the client to forget what it has cached of `path`. No safety rests on this."""
    with suppress(OSError):  # NFS checks a folder's cached look-ups when the folder is opened
        os.close(os.open(path.parent, os.O_RDONLY))
    with suppress(OSError):  # no folder can be linked, but the attempt looks `path` up afresh
        os.link(path.parent, path)


def despite_stale_handles(action: Callable[[Path], T], path: Path) -> T:
    """`action(path)`, again by the path's name for as long as its handle turns out stale."""
    for attempt in range(STALE_ATTEMPTS):
        try:
            return action(path)
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
        time.sleep(0.02 * attempt)
        refresh(path)
    return action(path)


def names_in(folder: Path) -> list[str]:
    """Sorted, and empty if there is no such folder."""
    refresh(folder)
    try:
        return sorted(despite_stale_handles(os.listdir, folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def move(source: Path, target: Path) -> bool:
    """Rename. False means that `source` is gone, perhaps by an earlier sending of this call."""
    try:
        source.replace(target)
    except OSError as error:
        if error.errno not in GONE:
            raise
        return False
    return True


def move_to_new_name(source: Path, target: Path) -> bool:
    """Rename to a name that nobody else makes, so that finding it there proves success."""
    if move(source, target):
        return True
    refresh(target)
    return os.path.lexists(target)


def remove(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        if error.errno not in GONE:
            raise


def flush(folder: Path) -> None:
    """Make the folder's renames survive a power cut."""
    descriptor = despite_stale_handles(lambda path: os.open(path, os.O_RDONLY), folder)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Make a folder and those above it, unless they exist."""
    with suppress(FileExistsError):
        try:
            folder.mkdir()
        except FileNotFoundError:
            make_folder(folder.parent)
            folder.mkdir()
    refresh(folder)


def claim_folder(folder: Path, name: str) -> bool:
    """Make `folder` with the one empty file `name`. The server refuses if it holds anything."""
    bid = draft_beside(folder)
    try:
        make_folder(bid)
        share(bid, folder.parent)
        (bid / name).touch()
        return move(bid, folder) or name in names_in(folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return name in names_in(folder)
    finally:
        shutil.rmtree(bid, ignore_errors=True)


def claims_in(folder: Path, pattern: str) -> list[str]:
    """The names in a claimed folder. One that holds anything else is a user's, and is refused."""
    names = [name for name in names_in(folder) if not name.startswith(".")]
    if not all(re.fullmatch(pattern, name) for name in names):
        raise StoreError(f"{folder} is not hpcsel's; move it, or choose another store")
    return names


def share(path: Path, folder: Path) -> None:
    """Let all who may write to `folder` use `path` too, whatever its owner's umask and group."""
    with suppress(OSError):  # only the owner may, and some file systems have no permissions
        outer = folder.stat()
        if outer.st_mode & stat.S_ISVTX or not outer.st_mode & stat.S_IWGRP:
            return
        inner = path.stat()
        writers = 0o077 if outer.st_mode & stat.S_IWOTH else 0o070
        kinds = 0o777 if stat.S_ISDIR(inner.st_mode) else 0o666
        if inner.st_gid != outer.st_gid:
            with suppress(OSError):
                os.chown(path, -1, outer.st_gid)
        path.chmod(stat.S_IMODE(inner.st_mode) | outer.st_mode & writers & kinds)
