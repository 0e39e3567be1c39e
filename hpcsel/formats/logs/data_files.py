"""The data files of a log: lines of numbers, with a header before each run."""

import re
from collections import deque
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.formats.bundle import Bundle
from hpcsel.formats.logs.runs import examples

_HEADERS = (b"%", b"evaluations", b'"')
_WINDOWS_NAN = re.compile(rb"[-+]?1\.#\S+")  # such as 1.#INF and -1.#IND
_MOST_EVALUATIONS = 2**53


class DataFiles:
    """Hands out each file's runs in their order, since several entries may name one file."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._left: dict[PurePosixPath, deque[Floats]] = {}

    def runs(self, path: PurePosixPath, columns: Sequence[int]) -> deque[Floats]:
        """The runs that nobody has taken yet. Each is (lines, columns), the evaluations first."""
        if path not in self._left:
            self._left[path] = deque(_runs(path, self._bundle.read(path), columns))
        return self._left[path]

    def notes(self) -> list[str]:
        """On the data that was not asked for."""
        notes = []
        if longer := [str(p) for p, runs in self._left.items() if runs and p.suffix == ".dat"]:
            notes.append(f"Left out, as no index lists them: the last runs of {examples(longer)}.")
        unlisted = [str(p) for p in self._bundle if p.suffix == ".dat" and p not in self._left]
        if unlisted and self._bundle.chosen is None:
            notes.append(f"Left out, as no index lists them: {examples(unlisted)}.")
        return notes


def _runs(path: PurePosixPath, content: bytes, columns: Sequence[int]) -> list[Floats]:
    if b"#" in content:
        content = _WINDOWS_NAN.sub(b"nan", content)
    lines: list[bytes] = []
    starts = {0}
    for line in content.removeprefix(b"\xef\xbb\xbf").splitlines():
        if line.startswith(_HEADERS):
            starts.add(len(lines))
        elif line and not line.isspace():
            lines.append(line)
    if len(lines) > 1 and not content[-1:].isspace() and _is_cut_short(*lines[-2:]):
        lines.pop()
    if not lines:
        return []
    try:
        table = np.loadtxt(lines, usecols=columns, comments=None, ndmin=2)
    except ValueError:
        raise InputError(f"{path} is damaged: {_first_fault(content, columns)}") from None
    if not ((table[:, 0] >= 0) & (table[:, 0] < _MOST_EVALUATIONS)).all():
        raise InputError(f"{path} is damaged: its first column must count evaluations")
    bounds = sorted({start for start in starts if start < len(lines)} | {len(lines)})
    return [table[start:end] for start, end in zip(bounds, bounds[1:], strict=False)]


def _is_cut_short(before: bytes, last: bytes) -> bool:
    """A run that is killed may leave half a line, and 1.5e-0 is not 1.5e-08."""
    return len(last.split()) < len(before.split())


def _first_fault(content: bytes, columns: Sequence[int]) -> str:
    for number, line in enumerate(content.splitlines(), start=1):
        if line.strip() and not line.startswith(_HEADERS):
            try:
                np.loadtxt([line], usecols=columns, comments=None)
            except ValueError:
                return f"line {number} is {line[:60].decode(errors='replace')!r}"
    return "it is not lines of numbers"
