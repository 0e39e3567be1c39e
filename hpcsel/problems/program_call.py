"""One call of a user's program: in a fresh folder, for a limited time, and leaving no process."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

_TAIL_BYTES = 8192
# It leads the program's process group. If its input ends, we were killed, and it clears up.
# This fixed text is all that a shell ever reads.
_WATCHDOG = 'trap "" HUP INT TERM USR1; read -r line; rm -rf -- "$1"; kill -s KILL 0'


class Ending(NamedTuple):
    status: int | None  # minus the number of a signal; None after a time-out
    output: list[str]  # the last lines that are not blank
    errors: list[str]


def call_program(arguments: Sequence[str], timeout: float | None) -> Ending:
    # Files, since a child that outlives the program would hold a pipe open.
    with (
        tempfile.TemporaryDirectory(prefix="hpcsel-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        _process_group(folder) as group,
    ):
        program = subprocess.Popen(
            arguments,
            cwd=folder,
            env=os.environ | {"PWD": folder},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=group,
        )
        status = _wait(program, timeout)
        return Ending(status, _last_lines(output), _last_lines(errors))


@contextmanager
def _process_group(folder: str) -> Iterator[int]:
    """A group whose processes end with this block, or with this process."""
    command = ["/bin/sh", "-c", _WATCHDOG, "hpcsel-watchdog", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            yield watchdog.pid
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watchdog.pid, signal.SIGKILL)


def _wait(program: subprocess.Popen[bytes], timeout: float | None) -> int | None:
    """With a timer, since `wait(timeout)` would notice the end up to 50 ms late."""
    timed_out = threading.Event()

    def expire() -> None:
        timed_out.set()
        _kill_family(program.pid)

    timer = threading.Timer(min(timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), expire)
    try:
        timer.start()
        status = program.wait()
    finally:
        timer.cancel()
        if program.poll() is None:
            _kill_family(program.pid)
            program.wait()
    timer.join()
    return None if timed_out.is_set() else status


def _kill_family(pid: int) -> None:
    """Its children too, since some leave the group, as the ranks of `mpirun` do."""
    parents, family = dict(_processes()), [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
        with suppress(ProcessLookupError, PermissionError):
            os.kill(member, signal.SIGKILL)


def _processes() -> Iterator[tuple[int, int]]:
    """Each process's id and its parent's. macOS has no /proc, and small Linux images no `ps`."""
    if sys.platform == "darwin":
        listing = subprocess.run(
            ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="], capture_output=True
        )
        for child, parent in map(bytes.split, listing.stdout.splitlines()):
            yield int(child), int(parent)
        return
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            yield int(path.name), int((path / "stat").read_bytes().rpartition(b")")[2].split()[1])


def _last_lines(file: IO[bytes]) -> list[str]:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    lines = file.read(_TAIL_BYTES).decode(errors="replace").splitlines()
    return [line.strip() for line in lines if line.strip()]
