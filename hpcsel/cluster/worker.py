"""The child process in which a rank computes.

A unit that crashes or hangs takes only this process with it, the rank stays free to answer
messages and signals, and stopping never waits for a kernel to return.
"""

import gc
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hpcsel.cluster.packing import Unpacker
from hpcsel.cluster.signals import STOP_SIGNALS
from hpcsel.core.errors import HpcselError

DONE, RAISED, PAUSED, RESUMED, REPORTED = range(5)

_PACKAGE = Path(__file__).parents[1]


class _Clock:
    """Times a unit, less what `paused` covers."""

    def __init__(self, parent: Connection) -> None:
        self.parent = parent
        self._depth = 0
        self.start = time.perf_counter()

    @contextmanager
    def paused(self) -> Iterator[None]:
        since = time.perf_counter()
        self._depth += 1
        if self._depth == 1:
            self.parent.send((PAUSED, None, 0.0))
        try:
            yield
        finally:
            self._depth -= 1
            if self._depth == 0:
                self.start += time.perf_counter() - since
                self.parent.send((RESUMED, None, 0.0))


_clocks: list[_Clock] = []  # the one of this process, if it is a worker


def report(content: Any) -> None:
    """Send something from the unit in hand to rank 0, ahead of its result."""
    for clock in _clocks:
        clock.parent.send((REPORTED, content, 0.0))


def add_seconds(seconds: float) -> None:
    """Count the time that earlier attempts spent on the unit in hand."""
    for clock in _clocks:
        clock.start -= seconds


def main(descriptor: int, entry: str) -> None:
    del sys.argv[1:]  # a user's module may parse them
    gc.set_threshold(200_000)  # imports are a third faster
    # The rank decides when to stop. A handler, unlike SIG_IGN, is not passed on to programs.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    os.set_inheritable(descriptor, False)
    parent = Connection(descriptor)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(parent, inbox), daemon=True).start()
    _clocks.append(clock := _Clock(parent))
    with suppress(BrokenPipeError):
        prepare = pkgutil.resolve_name(entry)(clock.paused)
        parent.send((RESUMED, None, 0.0))
        while (arguments := inbox.get()) is not None:
            try:
                compute = prepare(*arguments)
                clock.start = time.perf_counter()
                outcome = DONE, compute()
            except BaseException as error:  # sys.exit() in a user's function too
                outcome = RAISED, _account_of(error)
            parent.send((*outcome, time.perf_counter() - clock.start))
    gc.freeze()  # a quick exit


def _account_of(error: BaseException) -> str:
    """The traceback from where a user's code begins. Our own messages need none."""
    if isinstance(error, HpcselError) and error.__cause__ is None:
        return str(error)
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frames = frames.tb_next
    if frames is None or "site-packages" in frames.tb_frame.f_code.co_filename:
        frames = error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frames))


def _listen(parent: Connection, inbox: queue.SimpleQueue[Any]) -> None:
    unpacker = Unpacker()
    with suppress(EOFError, OSError):
        while True:
            for message in unpacker.unpack(parent.recv_bytes()):
                inbox.put(message)
    os.killpg(0, signal.SIGKILL)  # the rank is gone; 0 is the group that this process leads
