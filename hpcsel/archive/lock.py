"""One merge at a time, on any file system with atomic renames.

The lock is a folder that holds one folder, named after its holder. The holder builds the new
archive in there. Taking the lock from a holder that seems dead renames that folder away, so if
it was alive after all, it can no longer publish.
"""

import errno
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_HEARTBEAT_SECONDS = 2.0
STALE_AFTER_SECONDS = 30.0


@contextmanager
def exclusive(lock: Path, while_waiting: Callable[[], None]) -> Iterator[Path]:
    """Take the lock, and give a private folder that exists only while it is held."""
    holder = f"{socket.gethostname()}@{os.getpid()}@{secrets.token_hex(8)}"
    first_seen: dict[tuple[str, int], float] = {}
    while not _try_to_take(lock, holder):
        with suppress(FileNotFoundError):
            for other in lock.iterdir():
                # By our own clock, since the nodes' clocks may differ.
                state = other.name, other.stat().st_mtime_ns
                silence = time.monotonic() - first_seen.setdefault(state, time.monotonic())
                if silence > STALE_AFTER_SECONDS or _has_ended(other.name):
                    _discard(other)
        while_waiting()
        time.sleep(0.05)
    released = threading.Event()
    threading.Thread(target=_keep_fresh, args=(lock / holder, released), daemon=True).start()
    try:
        for leftover in lock.parent.iterdir():
            if leftover.name.startswith(f".{lock.name}.old-"):
                shutil.rmtree(leftover, ignore_errors=True)
        yield lock / holder
    finally:
        released.set()
        shutil.rmtree(lock / holder, ignore_errors=True)
        with suppress(OSError):
            lock.rmdir()


def _try_to_take(lock: Path, holder: str) -> bool:
    bid = lock.with_name(f".{lock.name}.bid-{secrets.token_hex(8)}")
    try:
        (bid / holder).mkdir(parents=True)
        bid.rename(lock)  # succeeds only if `lock` is absent or empty
    except OSError as error:
        shutil.rmtree(bid, ignore_errors=True)
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _has_ended(holder: str) -> bool:
    host, pid, *_ = *holder.split("@"), ""
    if host == socket.gethostname() and pid.isdigit():
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return error.errno == errno.ESRCH
    return False


def _discard(holder: Path) -> None:
    lock = holder.parent
    holder.rename(lock.with_name(f".{lock.name}.old-{secrets.token_hex(8)}"))


def _keep_fresh(folder: Path, released: threading.Event) -> None:
    with suppress(OSError):
        while not released.wait(_HEARTBEAT_SECONDS):
            os.utime(folder)
