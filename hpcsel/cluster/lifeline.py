"""How rank 0 and the hpcsel that launched it talk: in lines, through the launcher's own streams.

Launchers differ in which signals they pass on, in how soon they kill, and in what their exit
status means. All of them connect rank 0's standard input and output to their own.
"""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

PYTHON_OPTION = "hpcsel_lifeline"  # given to the ranks' Python, as -X
MET, ENDED = "met", "ended"  # rank 0's reports: every rank's host, and then its exit status
GREETING = b"\0"  # any later byte to rank 0 is the number of a signal

_MARK = b"hpcsel reports: "
_held = threading.Event()


def hold(hosts: list[str]) -> None:
    """On rank 0, once all ranks have met. It does nothing unless hpcsel launched them."""
    if PYTHON_OPTION in sys._xoptions and not _held.is_set():
        _held.set()
        _report(MET, hosts)
        threading.Thread(target=_listen, daemon=True).start()


def report_end(status: int | None) -> None:
    """Only the first report counts. With None, the ranks cannot say how far they came."""
    if _held.is_set():
        _held.clear()
        _report(ENDED, status)


def report_in(line: bytes) -> tuple[str | None, Any]:
    """The kind and content of a report, if this line of the launcher's output is one."""
    _, mark, report = line.partition(_MARK)  # a launcher may put the rank's number first
    return tuple(json.loads(report)) if mark else (None, None)


def _report(kind: str, content: Any) -> None:
    with suppress(OSError):
        sys.stdout.flush()
        os.write(1, _MARK + json.dumps([kind, content]).encode() + b"\n")


def _listen() -> None:
    greeted = False
    with suppress(OSError):
        while byte := os.read(0, 1):
            if byte == GREETING:
                greeted = True
            elif greeted:
                os.kill(os.getpid(), byte[0])
    if greeted:  # so the input was connected, and has ended because that hpcsel was killed
        os.kill(os.getpid(), signal.SIGTERM)
