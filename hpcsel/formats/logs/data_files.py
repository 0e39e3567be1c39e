"""The data files of a log: lines of numbers, with a header before each run."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import chain, filterfalse, pairwise, repeat
from operator import itemgetter
from pathlib import PurePosixPath

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.core.wording import examples
from hpcsel.formats.bundle import Bundle

_HEADERS = (b"%", b"evaluations", b'"')
_WINDOWS_NAN = re.compile(rb"[-+]?1\.#\S+")  # such as 1.#INF and -1.#IND
_MOST_EVALUATIONS = 2**53


class DataFiles:
    """Hands out each file's runs in their order, since several entries may name one file."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._left: dict[PurePosixPath, deque[Floats]] = {}

    def runs(
        self, path: PurePosixPath, columns: Sequence[int], only_ends: bool = False
    ) -> deque[Floats]:
        """The runs that nobody has taken yet. Each is (lines, columns), the evaluations first."""
        if path not in self._left:
            content = self._bundle.read(path)
            try:
                self._left[path] = deque(_runs(content, columns, only_ends))
            except (ValueError, IndexError):
                raise InputError(f"{path} is damaged: {_first_fault(content, columns)}") from None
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


def _runs(content: bytes, columns: Sequence[int], only_ends: bool) -> list[Floats]:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    if b"#" in content:
        content = _WINDOWS_NAN.sub(b"nan", content)
    mark = next((mark for mark in _HEADERS if content.startswith(mark)), b"%")
    first, *others = _without_half_line(content).split(mark)
    blocks = [first, *(block.partition(b"\n")[2] for block in others)]
    lines: list[bytes] = []
    bounds = [0]
    for block in filter(None, map(bytes.strip, blocks)):
        own = [block[block.rfind(b"\n") + 1 :]] if only_ends else block.split(b"\n")
        lines += filterfalse(bytes.isspace, filter(None, own))
        bounds.append(len(lines))
    # Splitting off the few columns is several times as quick as NumPy's readers, which take all.
    rows = map(bytes.split, lines, repeat(None), repeat(max(columns) + 1))
    cells = chain.from_iterable(map(itemgetter(*columns), rows))
    table = np.fromiter(map(float, cells), float).reshape(-1, len(columns))
    if not ((table[:, 0] >= 0) & (table[:, 0] < _MOST_EVALUATIONS)).all():
        raise ValueError
    return [table[start:end] for start, end in pairwise(bounds)]


def _without_half_line(content: bytes) -> bytes:
    """A run that is killed may leave one, and 1.5e-0 is not 1.5e-08."""
    if content[-1:].isspace() or content.count(b"\n") < 2:
        return content
    _, before, last = content.rsplit(b"\n", 2)
    is_half = len(last.split()) < len(before.split()) and not before.startswith(_HEADERS)
    return content[: len(content) - len(last)] if is_half else content


def _first_fault(content: bytes, columns: Sequence[int]) -> str:
    for number, line in enumerate(content.splitlines(), start=1):
        try:
            _runs(line, columns, only_ends=False)
        except (ValueError, IndexError):
            return f"line {number} is {line[:60].decode(errors='replace')!r}"
    return "it is not lines of numbers"
