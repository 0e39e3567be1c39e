"""A rank's hold on a worker process: feeding it, timing it, and replacing it when it dies."""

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
from itertools import islice, product
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from hpcsel.cluster import worker
from hpcsel.cluster.packing import Packer
from hpcsel.cluster.signals import STOP_SIGNALS
from hpcsel.core.errors import HpcselError

_THREAD_VARIABLES = (
    *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")),
    "VECLIB_MAXIMUM_THREADS",  # Apple's Accelerate
)
# With these, a user's code that imports mpi4py would try to join the job.
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "OMPI_", "PRTE_", "HYDRA_", "SLURM_STEP")
# With the rank's search path, so that both import the same hpcsel.
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    f"from {worker.__name__} import main; main(int(sys.argv[1]), sys.argv[2])"
)
_EXIT_SECONDS = 3.0
_LONGEST_NAP_SECONDS = 0.08
_PIPE_BYTES = 100_000  # what the socket to a worker surely holds
_OVERHEAD_BYTES = 1000  # the room that each message takes there, beyond its length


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
    timed_out: bool = False
    is_final: bool = True  # or else a report from a unit that goes on


def backlog(units: Sequence[Unit]) -> float:
    """The expected seconds of the units that wait behind the first."""
    return sum(unit.seconds for unit in islice(units, 1, None))


def wait_for(supervisors: Sequence["Supervisor"], seconds: float, slack: float = math.inf) -> None:
    """Sleep until a worker has something to collect, or for about `seconds`.

    Waking for each unit would take time from the workers, so it sleeps for longer while they
    all have a backlog, and the caller has `slack` seconds.
    """
    running = [one for one in supervisors if one.pipe is not None]
    if running:
        time.sleep(min(slack / 5, *(one.nap_seconds() for one in running)))
    _readable([one.pipe for one in running], seconds)


def close_all(supervisors: Sequence["Supervisor"]) -> None:
    """End the workers and whatever they started. Idle ones may first run their exit handlers."""
    deadline = time.monotonic() + _EXIT_SECONDS
    try:
        for leaving in [one for one in supervisors if one.ask_to_exit()]:
            _readable([leaving.pipe], max(0.0, deadline - time.monotonic()))
    finally:
        for one in supervisors:
            one.drop_work()


def _socket_pair() -> tuple[socket.socket, socket.socket]:
    """With room for `_PIPE_BYTES`. On macOS a sender would otherwise wait after 8 kB."""
    pair = socket.socketpair()
    for end, buffer in product(pair, (socket.SO_SNDBUF, socket.SO_RCVBUF)):
        end.setsockopt(socket.SOL_SOCKET, buffer, 2 * _PIPE_BYTES)
    return pair


def _readable(pipes: Sequence[Any], seconds: float) -> bool:
    poll = select.poll()
    for pipe in pipes:
        poll.register(pipe, select.POLLIN)
    return bool(poll.poll(1000 * seconds))


class Supervisor:
    """Computes units in order, and gives one final `Outcome` for each.

    `entry` names a function of the worker's clock-pausing context. It returns `prepare`, and
    `prepare(job, first, size)` returns the call that is timed.
    """

    def __init__(self, entry: str, unit_timeout: float | None) -> None:
        self._entry, self._timeout = entry, unit_timeout
        self._units: deque[Unit] = deque()
        self._process: subprocess.Popen[bytes] | None = None
        self.pipe: Any = None  # to the worker, while there is one
        self._ready = False
        self._since = 0.0  # when the unit in hand began, moved on by pauses
        self._paused_at: float | None = None
        self._collected_at, self._bytes_per_second = time.monotonic(), math.inf

    def start(self) -> None:
        """Start the worker, if it is not running."""
        if self._process is not None:
            return
        ours, theirs = _socket_pair()
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_LAUNCHER_PREFIXES)}
        environment |= dict.fromkeys(_THREAD_VARIABLES, "1")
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
        self.pipe, self._packer = Connection(ours.detach()), Packer()
        self._ready, self._paused_at = False, time.monotonic()
        self._since = self._paused_at
        self._send_units(self._units)

    def submit(self, units: list[Unit]) -> None:
        self.start()
        if not self._units:
            self._since = self._paused_at or time.monotonic()
        self._units += units
        self._send_units(units)

    def nap_seconds(self) -> float:
        """For how long the worker surely needs no attention."""
        if not math.isfinite(queued := backlog(self._units)):
            return 0.0
        return min(_LONGEST_NAP_SECONDS, queued / 5, _PIPE_BYTES / self._bytes_per_second)

    def collect(self) -> list[Outcome]:
        """What has finished by now."""
        if self._process is None:
            return []
        outcomes: list[Outcome] = []
        received = 1
        while _readable([self.pipe], 0):
            try:
                message = self.pipe.recv_bytes()
            except (EOFError, OSError):
                return outcomes + self._replace()
            received += len(message) + _OVERHEAD_BYTES
            kind, content, seconds = pickle.loads(message)
            now = time.monotonic()
            if kind == worker.PAUSED:
                self._paused_at = now
            elif kind == worker.RESUMED:
                self._since += now - (self._paused_at or now)
                self._ready, self._paused_at = True, None
            elif kind == worker.REPORTED:
                outcomes.append(Outcome(content, None, 0.0, is_final=False))
            else:
                self._units.popleft()
                self._since = now
                done = kind == worker.DONE
                outcomes.append(
                    Outcome(content if done else None, None if done else content, seconds)
                )
        if outcomes:
            self._bytes_per_second = received / max(now - self._collected_at, 1e-6)
            self._collected_at = now
        if self._process.poll() is not None:  # a process that it forked keeps the pipe open
            return outcomes + self._replace()
        running = self._units and self._paused_at is None
        if running and self._timeout and time.monotonic() - self._since > self._timeout:
            outcomes += self._replace(timed_out=True)
        return outcomes

    def ask_to_exit(self) -> bool:
        """Whether the worker was idle, and so has been asked."""
        if idle := self._process is not None and self._ready and not self._units:
            self._send([None])
        return idle

    def drop_work(self) -> None:
        self._units.clear()
        self._kill()

    def _send_units(self, units: Iterable[Unit]) -> None:
        self._send([(unit.job, unit.first, unit.size) for unit in units])

    def _send(self, messages: list[Any]) -> None:
        with suppress(OSError):  # `collect` deals with a dead worker
            self.pipe.send_bytes(self._packer.pack(messages))

    def _kill(self) -> int:
        if self._process is None:
            return 0
        process, self._process = self._process, None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        self.pipe.close()
        self.pipe = None
        return process.wait()

    def _replace(self, *, timed_out: bool = False) -> list[Outcome]:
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
        if timed_out:
            return [
                Outcome(None, f"it ran past the unit timeout of {self._timeout:g} s", 0.0, True)
            ]
        return [Outcome(None, f"its process {ending}", 0.0)]
