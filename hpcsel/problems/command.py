"""A user's program as a function: it gets a point's numbers as arguments, and prints the value."""

import logging
import math
import numbers
import os
import re
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.cluster.signals import STOP_SIGNALS
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.keys import key_of
from hpcsel.core.loading import data_files, resolved
from hpcsel.core.local_modules import digest, with_imports
from hpcsel.core.paths import expanded
from hpcsel.problems.arrays import real_array
from hpcsel.problems.program_call import Ending, call_program

PATIENCE = 25  # calls, of which one must succeed
_REPORTED = (1, 2, 3, *(10**power for power in range(1, 10)))  # failures, by their number
_SHOWN_LINES, _SHOWN_CHARACTERS = 5, 300
_JOB_ENDINGS = {n for s in (*STOP_SIGNALS, signal.SIGKILL) for n in (-s, 128 + s)}
_JOB_ENDING_SECONDS = 0.5


class ProgramError(HpcselError):
    """A program that cannot be started, never succeeds, or writes to its input files."""


def command(
    line: str | Sequence[str | os.PathLike[str]],
    timeout: float | None = None,
    *,
    folder: str | os.PathLike[str] = ".",
) -> "Command":
    """Make a function that runs a program, in a fresh scratch folder and without a shell.

    The point's numbers are appended to the arguments, and the last line printed is the value.
    A crash, a time-out or any other last line gives NaN, which counts as worst, and is logged.
    See docs/simulators.md for the details.

    Args:
        line: the program and its arguments, quoted as for a shell, or as a list.
        timeout: the seconds after which a call is ended, with all its children. By default
            there is no limit.
        folder: where the files lie that `line` names.

    Returns:
        A function of one point, for `minimize` or `Problem`.

    Example:
        >>> _ = Path("square.py").write_text("import sys; print(float(sys.argv[1]) ** 2)")
        >>> square = hpcsel.command("python square.py", timeout=60)
        >>> square([1.5])
        2.25
    """
    if timeout is not None and not (
        isinstance(timeout, numbers.Real) and not isinstance(timeout, bool) and timeout > 0
    ):
        raise InputError(f"timeout must be more than 0 seconds, not {timeout!r}")
    return Command(_words_of(line), timeout and float(timeout), expanded(folder).absolute())


class Command:
    def __init__(self, words: list[str], timeout: float | None, base: Path) -> None:
        self.words, self.timeout, self._base = words, timeout, base
        program, own = _program(words[0], base)
        located = [(program, own), *(_argument(word, base) for word in words[1:])]
        self._arguments = [argument for argument, _ in located]
        self._named = [name for _, name in located if name]
        self.__name__ = Path(self._named[0] if self._named else program).stem
        self.has_succeeded, self._calls, self._failures = False, 0, 0

    def __repr__(self) -> str:
        return f"`{shlex.join(self.words)}`"

    def __reduce__(self) -> tuple[Any, ...]:
        """With its files' revision, which thus counts for a study that holds this object."""
        return Command, (self.words, self.timeout, self._base), {"_revision": self.revision()}

    def files(self) -> list[Path]:
        """Its code: the files that it names, and the local modules that those import."""
        files = []
        for file in data_files(self._named, self._base):
            try:
                files += with_imports(file, file.parent)
            except InputError:  # it may be written for another Python
                files.append(file)
        return files

    def revision(self) -> str:
        """It does not depend on where the folder lies."""
        return f"{key_of([self.words, [digest(file) for file in self.files()]]):016x}"

    def __call__(self, point: ArrayLike) -> float:
        if (x := real_array(point)) is None or x.ndim > 1:
            raise InputError(f"{self!r} takes one point of real numbers, so it is not vectorized")
        texts = [_as_text(number) for number in np.atleast_1d(x).tolist()]
        # A folder may hold many files, so they are watched only until a call has given a value.
        is_unproven = self._calls == self._failures
        try:
            with self._only_reading() if is_unproven else nullcontext():
                ending = call_program([*self._arguments, *texts], self.timeout)
        except OSError as error:
            raise ProgramError(f"{self!r} cannot be started: {error}") from None
        if ending.status in _JOB_ENDINGS:
            # If the whole job is being ended, our own signal must come before this value is kept.
            time.sleep(_JOB_ENDING_SECONDS)
        value = _value_in(ending)
        self._calls += 1
        self.has_succeeded |= value is not None and math.isfinite(value)
        if not self.has_succeeded and self._calls >= PATIENCE:
            raise ProgramError(
                f"{self!r} has not succeeded once in {self._calls} calls. "
                f"At last {self._account(texts, ending, ' | ')}"
            )
        if value is not None:
            return value
        self._failures += 1
        if self._failures in _REPORTED:
            logging.getLogger("hpcsel").warning(
                "failure %s of %r, which counts as worst: %s",
                *(self._failures, self, self._account(texts, ending, "\n    ")),
            )
        return math.nan

    @contextmanager
    def _only_reading(self) -> Iterator[None]:
        """All calls share the named files, so one call could read what another has written."""
        before = self._write_times()
        yield
        if written := self._write_times() - before:
            raise ProgramError(
                f"{min(written)[0]} was changed during a call of {self!r}. The files that a "
                "command names are inputs, which all calls share. Let the program write into its "
                "working folder; if this is the output of an earlier call, delete it"
            )

    def _write_times(self) -> set[tuple[Path, int]]:
        return {(file, file.stat().st_mtime_ns) for file in data_files(self._named, self._base)}

    def _account(self, texts: list[str], ending: Ending, separator: str) -> str:
        if ending.status is None:
            what = f"timed out after {self.timeout:g} s"
        elif ending.status < 0:
            what = f"was killed by signal {-ending.status} ({signal.strsignal(-ending.status)})"
        elif ending.status:
            what = f"exited with status {ending.status}"
        else:
            what = "printed no finite number as its last line"
        lines = [*ending.output[-_SHOWN_LINES:], *ending.errors[-_SHOWN_LINES:]]
        shown = [line[-_SHOWN_CHARACTERS:] for line in lines] or ["(none)"]
        return f"it {what}, given {' '.join(texts)}. Its last lines: {separator.join(shown)}"


def program_of(problem: object) -> Command | None:
    function = getattr(problem, "function", None)
    return function if isinstance(function, Command) else None


def trust_program(problem: object) -> None:
    """It has succeeded in another process, so failures in this one are no reason to give up."""
    if program := program_of(problem):
        program.has_succeeded = True


def _words_of(line: Any) -> list[str]:
    try:
        words = shlex.split(line) if isinstance(line, str) else [*map(os.fsdecode, line)]
    except ValueError as error:
        raise InputError(f"the command {line!r} cannot be split into words: {error}") from None
    except TypeError:
        words = []
    if not words or not words[0] or any("\0" in word for word in words):
        raise InputError(f"a command is a program and its arguments, as text, not {line!r}")
    return words


def _program(word: str, base: Path) -> tuple[str, str | None]:
    """Its path, and its name if it is the user's own code rather than an installed program."""
    path = base / expanded(word)
    is_installed = path.parent.name == "bin" and (path.parents[1] / "lib").is_dir()
    if "/" in word and is_installed and path.is_file():
        return str(path), None
    is_own = os.path.isfile(path := resolved(word, base))  # noqa: PTH113 (any text may come)
    if is_own and os.access(path, os.X_OK):
        return str(path), word
    # hpcsel may run from a virtual environment that is not activated.
    folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    if "/" not in word and (found := shutil.which(word, path=folders)):
        return str(Path(found).absolute()), None
    if is_own:
        raise InputError(f"{path} is not executable; chmod +x it, or name its interpreter first")
    raise InputError(f"there is no program {word!r} in {base} or on PATH")


def _argument(word: str, base: Path) -> tuple[str, str | None]:
    """The word as it must be in the scratch folder, and the file that it names, if any.

    A folder must be relative and have a slash, so that a plain word stays what it is.
    """
    option, equals, value = word.partition("=")
    for prefix, name in ("", word), (option + equals, value):
        with suppress(OSError):  # too long for a name
            path = resolved(name, base)
            is_relative = "/" in name and not expanded(name).is_absolute()
            if path.is_file() or (is_relative and path.is_dir()):
                holds_study = base.resolve().is_relative_to(path.resolve())
                return f"{prefix}{path}", None if holds_study else name
    return word, None


def _as_text(number: float) -> str:
    """Exact. Whole numbers have no point, and few have an exponent: argparse refuses -1e-05."""
    if number == 0 or 1e-10 <= abs(number) < 1e20:
        return np.format_float_positional(number + 0.0, trim="-")
    return repr(number)


def _value_in(ending: Ending) -> float | None:
    if ending.status == 0 and ending.output:
        with suppress(ValueError):
            return float(re.sub("[dD]", "e", ending.output[-1]))  # Fortran writes 1.5D+02
    return None
