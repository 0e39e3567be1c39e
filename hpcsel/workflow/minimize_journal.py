"""The journal of `minimize`: lines of JSON, first the problem and then one per evaluation."""

import json
import os
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.core.types import Floats, Json
from hpcsel.problems.command import program_of
from hpcsel.problems.replay import KnownCalls, call_key
from hpcsel.problems.variables import keywords_of
from hpcsel.study.behaviour import Tolerance, within

_MARK = b'{"hpcsel journal": 1, '
_FLUSH_SECONDS = 5.0  # what a node that dies may lose; a killed process loses nothing
_LONGEST_HEADER = 1 << 24


class Journal:
    """Lines are only ever added, and one that cannot be read is passed over.

    `course` is what decides the search's points besides the problem, such as the seed.
    """

    def __init__(self, path: str | os.PathLike[str], problem: Any, course: Json) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"journal must be the path of a file, not {path!r}")
        self.path, self._problem = expanded(path), problem
        course = {key: str(np.asarray(value, object).tolist()) for key, value in course.items()}
        self._header: Json = {"hpcsel journal": 1, "problem": _described(problem), "course": course}
        self._rows = np.empty((0, problem.dim + 1))
        self._first_bytes = json.dumps(self._header).encode() + b"\n"
        if self.path.is_dir():
            raise InputError(f"the journal must be a file, and {self.path} is a folder")
        with suppress(FileNotFoundError):
            self._read()
        self._known = KnownCalls((call_key(row[:-1]), float(row[-1])) for row in self._rows)
        self.has_values = bool(np.isfinite(self._rows[:, -1]).any())

    def check(self, evaluate: Callable[[Floats], list[float]]) -> None:
        """Refuse a function that has changed, by its values at the best and a middling point."""
        rows = self._rows[np.isfinite(self._rows[:, -1])]
        if self._problem.noisy or not len(rows):
            return
        order = np.argsort(-rows[:, -1] if self._problem.maximize else rows[:, -1])
        chosen = rows[order[sorted({0, len(order) // 2})]]
        before, now = chosen[:, -1], np.array(evaluate(chosen[:, :-1].copy()))
        # The first points are spread over the box, so their values are typical.
        agrees = within(before, now, Tolerance(rows[:6, -1:]).between_equal_calls(before))
        if program_of(self._problem):  # it may fail by chance, and its files were compared
            agrees |= np.isnan(now)
        if not agrees.all():
            i = agrees.argmin()
            raise self._refusal(
                f"at x = {chosen[i, :-1].tolist()} it holds {before[i]}, and the function now "
                f"gives {now[i]}. If the function is noisy, say so"
            )

    def __enter__(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._flushed = self.path.open("ab"), time.monotonic()
        self._write(self._first_bytes)

    def __exit__(self, *_: object) -> None:
        with self._file:
            os.fsync(self._file)

    def take(self, point: Floats) -> float | None:
        return self._known.take(call_key(point))

    def add(self, point: Floats, value: float) -> None:
        self._write(json.dumps([*point.tolist(), value]).encode() + b"\n")

    def _write(self, content: bytes) -> None:
        self._file.write(content)
        self._file.flush()
        if (now := time.monotonic()) - self._flushed > _FLUSH_SECONDS:
            os.fsync(self._file)
            self._flushed = now

    def _read(self) -> None:
        with self.path.open("rb") as file:
            line = file.readline(_LONGEST_HEADER)
            if not line.endswith(b"\n") and self._first_bytes.startswith(line):  # empty, or torn
                self._first_bytes = self._first_bytes[len(line) :]
                return
            self._compare(_parsed(line) if line.startswith(_MARK) else None)
            lines = file.readlines()
        width = self._rows.shape[1]
        rows = [row for row in map(_parsed, lines) if _is_record(row, width)]
        self._rows = np.array(rows, float).reshape(-1, width)
        self._first_bytes = b"" if [line, *lines][-1].endswith(b"\n") else b"\n"

    def _compare(self, header: Any) -> None:
        if not isinstance(header, dict) or header.keys() != self._header.keys():
            raise InputError(f"{self.path} is not a journal of hpcsel; name another file")
        for key, now in self._header["problem"].items():
            if (before := header["problem"].get(key)) != now:
                raise self._refusal(f"its {key} is {before}, and not {now}")
        before, now = header["course"], self._header["course"]
        if differences := [f"{key}={before[key]}" for key in before if before[key] != now.get(key)]:
            warnings.warn(
                f"{self.path} was begun with {', '.join(differences)}. This search asks for other "
                "points, so it may not use the values in there",
                stacklevel=1,
            )

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} is the journal of another problem: {reason}. It is left as it is; "
            "name another file"
        )


def _described(problem: Any) -> Json:
    program = program_of(problem)
    return {
        "lower": problem.lower.tolist(),
        "upper": problem.upper.tolist(),
        "maximize": problem.maximize,
        **(dict.fromkeys(("integer", "log_scale", "noisy"), False) | keywords_of(problem)),
        "command": program and program.words,
        "revision of the command's files": program and program.revision(),
    }


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _is_record(row: Any, width: int) -> bool:
    return isinstance(row, list) and len(row) == width and all(type(v) is float for v in row)
