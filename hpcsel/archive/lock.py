"""Taking turns across nodes, so that work is not done twice. No result's safety rests on this.

The lock is a folder with one empty file, named after its holder. The holder renames that file
every few seconds. A waiter breaks the lock by deleting a name that it has seen for too long.
If only its cache kept that name alive, the server has no such file, and the lock stands.
"""

import errno
import itertools
import os
import secrets
import shutil
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcsel.archive.shared_folders import claim_folder, claims_in, names_in, remove

_HEARTBEAT_SECONDS = 2.0
STALE_AFTER_SECONDS = 30.0


@contextmanager
def exclusive(lock: Path, while_waiting: Callable[[], None]) -> Iterator[None]:
    """Wait for the lock, and hold it. A holder that is silent for too long loses it."""
    holder = f"{socket.gethostname()}@{os.getpid()}@{secrets.token_hex(8)}"
    first_seen: dict[str, float] = {}
    while not claim_folder(lock, holder):
        for other in claims_in(lock, r".*@\d+@.+"):
            # By our own clock, since the nodes' clocks may differ.
            silence = time.monotonic() - first_seen.setdefault(other, time.monotonic())
            if silence > STALE_AFTER_SECONDS or _has_ended(other):
                shutil.rmtree(lock / other, ignore_errors=True)  # a folder, if version 0.2 left it
                remove(lock / other)
        while_waiting()
        time.sleep(0.05)
    released = threading.Event()
    heart = threading.Thread(target=_beat, args=(lock, holder, released), daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join()
        with suppress(OSError):
            for own in _files_of(holder, lock):
                remove(own)
            lock.rmdir()


def _has_ended(holder: str) -> bool:
    host, pid, *_ = *holder.split("@"), ""
    if host == socket.gethostname() and pid.isdigit():
        try:
            os.kill(int(pid), 0)
        except OSError as error:
            return error.errno == errno.ESRCH
    return False


def _files_of(holder: str, lock: Path) -> list[Path]:
    return [lock / name for name in names_in(lock) if name.startswith(holder)]


def _beat(lock: Path, holder: str, released: threading.Event) -> None:
    for beat in itertools.count():
        if released.wait(_HEARTBEAT_SECONDS):
            return
        with suppress(OSError):
            for own in _files_of(holder, lock):
                own.rename(lock / f"{holder}@{beat}")
