"""A rank's hold on its worker process: feeding it, timing it, and replacing it when it dies."""

import math
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from hpcsel.cluster import worker
from hpcsel.cluster.signals import STOP_SIGNALS
from hpcsel.core.errors import HpcselError

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
# With these, a user's code that imports mpi4py would try to join the job.
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "OMPI_", "HYDRA_")
# With the rank's search path, so that both import the same hpcsel.
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    f"from {worker.__name__} import main; main(int(sys.argv[1]), sys.argv[2])"
)
_EXIT_SECONDS = 3.0
_LONGEST_NAP_SECONDS = 0.08
_PIPE_BYTES, _BYTES_A_MESSAGE = 100_000, 1000  # what a socket surely holds, and its overhead


class Unit(NamedTuple):
    """Items `first` to `first + size - 1` of one span of work."""

    span: int
    first: int
    size: int
    job: Any
    seconds: float  # expected; infinite if nothing is known


class Outcome(NamedTuple):
    value: Any
    error: str | None
    seconds: float


def backlog(units: Sequence[Unit]) -> float:
    """The expected seconds of the units that wait behind the first."""
    return sum(unit.seconds for unit in islice(units, 1, None))


class Supervisor:
    """Computes units in order, and gives one `Outcome` for each.

    `entry` names a function of the worker's clock-pausing context. It returns `prepare`, and
    `prepare(job, first, size)` returns the call that is timed.
    """

    def __init__(self, entry: str, unit_timeout: float | None) -> None:
        self._entry, self._timeout = entry, unit_timeout
        self._units: deque[Unit] = deque()
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False
        self._since = 0.0  # when the unit in hand began, moved on by pauses
        self._paused_at: float | None = None
        self._collected_at, self._bytes_a_second = time.monotonic(), math.inf

    def start(self) -> None:
        """Start the worker, if it is not running."""
        if self._process is not None:
            return
        ours, theirs = socket.socketpair()
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_LAUNCHER_PREFIXES)}
        environment |= {f"{library}_NUM_THREADS": "1" for library in _THREAD_VARIABLES}
        environment["PYTHONUNBUFFERED"] = "1"
        # Blocked until the worker has its handlers.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, str(theirs.fileno()), self._entry, *sys.path],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # what a user's function prints is no result
                    env=environment,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._pipe = Connection(ours.detach())
        self._readable = select.poll()
        self._readable.register(self._pipe, select.POLLIN)
        self._ready, self._paused_at = False, time.monotonic()
        self._since = self._paused_at
        self._send(self._units)

    def submit(self, units: list[Unit]) -> None:
        self.start()
        if not self._units:
            self._since = self._paused_at or time.monotonic()
        self._units += units
        self._send(units)

    def collect(self, wait: float, slack: float = math.inf) -> list[Outcome]:
        """What has finished, after waiting about `wait` seconds for anything.

        Waking for each unit would take time from the worker, so it sleeps for longer while
        the worker has a backlog, and the caller has `slack` seconds.
        """
        if self._process is None:
            time.sleep(wait)
            return []
        if math.isfinite(queued := backlog(self._units)):
            until_full = _PIPE_BYTES / self._bytes_a_second
            time.sleep(min(_LONGEST_NAP_SECONDS, queued / 5, slack / 5, until_full))
        outcomes: list[Outcome] = []
        received = 1
        while self._readable.poll(0 if outcomes else 1000 * wait):
            try:
                message = self._pipe.recv_bytes()
            except (EOFError, OSError):
                return outcomes + self._replace(None)
            received += len(message) + _BYTES_A_MESSAGE
            kind, content, seconds = pickle.loads(message)
            now = time.monotonic()
            if kind == worker.PAUSED:
                self._paused_at = now
            elif kind == worker.RESUMED:
                self._since += now - (self._paused_at or now)
                self._ready, self._paused_at = True, None
            else:
                self._units.popleft()
                self._since = now
                done = kind == worker.DONE
                outcomes.append(
                    Outcome(content if done else None, None if done else content, seconds)
                )
        if outcomes:
            self._bytes_a_second = received / max(now - self._collected_at, 1e-6)
            self._collected_at = now
        if self._process.poll() is not None:  # a process that it forked keeps the pipe open
            return outcomes + self._replace(None)
        running = self._units and self._paused_at is None
        if running and self._timeout and time.monotonic() - self._since > self._timeout:
            outcomes += self._replace(f"it ran past the unit timeout of {self._timeout:g} s")
        return outcomes

    def close(self) -> None:
        """End the worker and whatever it started. An idle one may first run its exit handlers."""
        if self._process is not None and self._ready and not self._units:
            with suppress(OSError):
                self._pipe.send([None])
                self._readable.poll(1000 * _EXIT_SECONDS)
        self._units.clear()
        self._kill()

    def _send(self, units: Iterable[Unit]) -> None:
        with suppress(OSError):  # `collect` deals with a dead worker
            self._pipe.send([(unit.job, unit.first, unit.size) for unit in units])

    def _kill(self) -> int:
        if self._process is None:
            return 0
        process, self._process = self._process, None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        self._pipe.close()
        return process.wait()

    def _replace(self, error: str | None) -> list[Outcome]:
        """Fail the unit in hand, and give the others to a new worker."""
        status = self._kill()
        ending = f"exited with status {status}"
        if status < 0:
            ending = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        if not self._ready:
            raise HpcselError(f"a worker process {ending} while it was starting")
        if not self._units:
            return []
        self._units.popleft()
        if self._units:
            self.start()
        return [Outcome(None, error or f"its process {ending}", 0.0)]
