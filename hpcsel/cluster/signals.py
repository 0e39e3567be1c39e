"""Stopping on request: USR1, TERM, Ctrl-C, or a time limit."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from hpcsel.core.errors import StoppedError

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
TIME_LIMIT = "the time limit"


class Interrupted(BaseException):
    """Raised wherever a signal finds the program, so no `except Exception` may take it."""


class Stop:
    """Whether to stop, and why. A repeated signal changes nothing: Slurm sends several."""

    def __init__(self) -> None:
        self.deadline = math.inf  # on time.monotonic()
        self._reason: str | None = None
        self._at_once = False

    @property
    def reason(self) -> str | None:
        if self._reason is None and time.monotonic() >= self.deadline:
            return TIME_LIMIT
        return self._reason

    def request(self, reason: str) -> None:
        first = self._reason is None
        self._reason = self._reason or reason
        if first and self._at_once:
            raise Interrupted(reason)

    def check(self) -> None:
        if reason := self.reason:
            raise StoppedError(
                f"stopped by {reason}; what was finished is stored, and the same command resumes"
            )

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Let a signal raise anywhere in work that has nothing to commit."""
        self.check()
        before, self._at_once = self._at_once, True
        try:
            yield
        except Interrupted:
            self.check()
        finally:
            self._at_once = before


_active: list[Stop] = []


@contextmanager
def catching_signals() -> Iterator[Stop]:
    """Turn the stop signals into a `Stop`. Nested calls share the outermost one."""
    if threading.current_thread() is not threading.main_thread():
        yield Stop()  # Python delivers signals to the main thread alone
    elif _active:
        yield _active[0]
    else:
        stop = Stop()

        def handle(number: int, _: FrameType | None) -> None:
            stop.request(signal.Signals(number).name)

        previous = {number: signal.signal(number, handle) for number in STOP_SIGNALS}
        _active.append(stop)
        try:
            yield stop
        finally:
            _active.clear()
            for number, handler in previous.items():
                signal.signal(number, handler or signal.SIG_DFL)
