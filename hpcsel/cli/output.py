"""Results go to standard output; progress and messages go to standard error."""

import shutil
import sys
import textwrap
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from hpcsel.workflow.observer import Observer

if TYPE_CHECKING:
    from hpcsel.workflow.evaluate import Evaluation

_FIRST_LINE_SECONDS, _LONGEST_GAP_SECONDS = 2.0, 60.0
_COMPUTING = "computing"


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # in one piece, since ranks share the stream


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """The first column to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


def print_evaluation(evaluation: "Evaluation") -> None:
    print_table([list(evaluation.summary.columns), *evaluation.summary.to_numpy().tolist()])
    lines = evaluation.finding.splitlines()
    if sys.stdout.isatty():  # a terminal would break the lines inside words
        lines = [textwrap.fill(line, shutil.get_terminal_size().columns) for line in lines]
    print("", *lines, f"Report: {evaluation.report}", sep="\n")


class Terminal(Observer):
    """A bar on a terminal, and plain lines, ever rarer, in a log.

    Computing is shown from its start; any other activity only if it lasts.
    """

    def __init__(self) -> None:
        self._bar: Any = None
        self._reset()

    def _reset(self) -> None:
        self._began = 0.0
        self._marks: list[tuple[float, int]] = []  # the time and the count, about once per second
        self._latest = "", 0, 0, 0
        self._due, self._shown = 0.0, False

    def note(self, message: str) -> None:
        say(message)

    def announce(self, message: str) -> None:
        say(message)

    def advance(self, activity: str, done: int, total: int, failed: int = 0) -> None:
        now, interactive = time.monotonic(), sys.stderr.isatty()
        if activity != self._latest[0]:
            self.finish()
            self._began = now
            self._due = now if activity == _COMPUTING else now + _FIRST_LINE_SECONDS
        self._latest = activity, done, total, failed
        if done and (not self._marks or now - self._marks[-1][0] >= 1):
            self._marks.append((now, done))
        if now < self._due:
            return
        self._shown = True
        if interactive:
            self._due = now + 0.2
            self._draw(self._line(now), done, total)
        else:
            self._due = now + min(
                max(_FIRST_LINE_SECONDS, (now - self._began) / 2), _LONGEST_GAP_SECONDS
            )
            say(self._line(now))

    def finish(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
        if self._shown:
            elapsed = timedelta(seconds=round(time.monotonic() - self._began))
            say(f"{self._counts()} in {elapsed}")
        self._reset()

    def _counts(self) -> str:
        activity, done, total, failed = self._latest
        counts = f"{activity}: {done:,} of {total:,} ({100 * done // max(total, 1)}%)"
        return f"{counts}, {failed:,} failed" if failed else counts

    def _line(self, now: float) -> str:
        activity, done, total, _ = self._latest
        if activity == _COMPUTING and not done and 5 < now - self._began < 120:
            return f"{self._counts()}; a first run compiles, which can take a minute"
        # The rate of the later two thirds, which leaves out compilation.
        since, before = self._marks[len(self._marks) // 3] if self._marks else (now, done)
        if done == before:
            return f"{self._counts()}, ETA unknown"
        left = (total - done) * (now - since) / (done - before)
        return f"{self._counts()}, ETA {timedelta(seconds=round(left))}"

    def _draw(self, text: str, done: int, total: int) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            self._bar = Progress(
                BarColumn(),
                "{task.description}",
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
            )
            self._bar.add_task("")
            self._bar.start()
        self._bar.update(0, description=text, completed=done, total=total, refresh=True)
