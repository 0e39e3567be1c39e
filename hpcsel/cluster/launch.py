"""One attempt to run a program under a launcher, watched from outside the ranks."""

import math
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from hpcsel.cluster import lifeline
from hpcsel.cluster.signals import Stop

_STOP_SECONDS = 40.0  # to commit after a signal; Slurm warns a minute before the time limit
_EXIT_SECONDS = 5.0  # for the launcher, after rank 0 has ended or after a TERM
_OUTPUT, _ERRORS = 1, 2
_CAUSE_LINES = 10  # kept of the start, and of the end


class Launch:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        # In its own process group, since a launcher answers Ctrl-C by killing the ranks.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            process_group=0,
        )
        self._lines: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()
        self._readers = [
            threading.Thread(target=self._read, args=source, daemon=True)
            for source in ((_OUTPUT, self._process.stdout), (_ERRORS, self._process.stderr))
        ]
        for reader in self._readers:
            reader.start()
        self._early: list[tuple[int, bytes]] = []  # printed before the ranks met
        self._deadline = math.inf
        self.hung = False

    def wait_for_ranks(self, seconds: float, stop: Stop) -> list[str] | None:
        """Each rank's host, or None if the launcher ended or hung before they met."""
        self._deadline = time.monotonic() + seconds
        for stream, line in self._printed():
            stop.check()
            kind, hosts = lifeline.report_in(line)
            if kind == lifeline.MET:
                return hosts
            if line:
                self._early.append((stream, line))
        self.hung = self._process.poll() is None
        return None

    def last_words(self) -> str:
        """What a failed launch printed, without its rules, blank lines and repeats."""
        lines = [line.decode(errors="replace").strip() for _, line in self._early]
        lines = list(dict.fromkeys(line for line in lines if any(map(str.isalnum, line))))
        if len(lines) > 2 * _CAUSE_LINES:
            lines[_CAUSE_LINES:-_CAUSE_LINES] = ["..."]
        return "\n".join(lines)

    def follow(self, stop: Stop, output: IO[bytes] | None = None) -> int | None:
        """Pass on what is printed, and a stop, until the end. Give rank 0's status if it has one.

        `output` takes the place of this process's standard output.
        """
        streams = {_OUTPUT: output or sys.stdout.buffer, _ERRORS: sys.stderr.buffer}
        for _, line in self._early:
            streams[_ERRORS].write(line)
        status, told, self._deadline = None, False, math.inf
        self._tell(lifeline.GREETING)
        for stream, line in self._printed():
            if stop.reason and not told:
                told = True
                self._tell(bytes([signal.Signals[stop.reason]]))
                self._end_within(_STOP_SECONDS)
            kind, content = lifeline.report_in(line)
            if kind == lifeline.ENDED:
                status = content
                self._end_within(_EXIT_SECONDS)
            else:
                streams[stream].write(line)
                streams[stream].flush()
        return status

    def end(self) -> None:
        """TERM first, so that the launcher ends its ranks on the other nodes."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(self._process.pid, number)
                self._process.wait(_EXIT_SECONDS)
        assert self._process.stdin
        self._process.stdin.close()

    def _printed(self) -> Iterator[tuple[int, bytes]]:
        """Lines, and an empty one now and then, until the launcher ends or its time does."""
        while time.monotonic() < self._deadline:
            if self._process.poll() is not None:
                if not any(reader.is_alive() for reader in self._readers) and self._lines.empty():
                    return
                self._end_within(_EXIT_SECONDS)  # a stray child may keep the streams open
            try:
                yield self._lines.get(timeout=0.05)
            except queue.Empty:
                yield _ERRORS, b""

    def _end_within(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def _read(self, stream: int, pipe: Any) -> None:
        with pipe, open(pipe.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                self._lines.put((stream, line))

    def _tell(self, message: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(message)
