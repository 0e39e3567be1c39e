"""The calls of slow functions that unfinished runs have made, kept beside the segments."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcsel.archive.store import JOURNAL, Store
from hpcsel.core.records import INDEX, Block, ResultTable


class Stretch(NamedTuple):
    """Some calls from the work on results `first` to `first + size - 1`."""

    task: str
    problem: int
    first: int
    size: int
    seconds: float
    calls: Any  # a list, each a key and the values

    def unit(self) -> "Stretch":
        """Only what says whose calls they are."""
        return self._replace(seconds=0.0, calls=())

    def results(self) -> Block:
        """The ids of those results."""
        ids = [(self.problem, self.first + i, 0) for i in range(self.size)]
        return Block(ResultTable(self.task, "{}"), np.array(ids, INDEX), None)


class Journals:
    """Knows the files that it has read or written. A damaged one holds nothing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._units: dict[Path, set[Stretch]] = {}

    def read(self) -> Iterator[Stretch]:
        """Oldest first."""
        for path in self._store.journal_files():
            with suppress(OSError):  # its runs have just finished elsewhere
                stretches = _stretches_in(path)
                self._units[path] = {stretch.unit() for stretch in stretches}
                yield from stretches

    def commit(self, stretches: Sequence[Stretch]) -> None:
        content = gzip.compress(json.dumps(stretches).encode(), compresslevel=1)
        path = self._store.add_part(JOURNAL, lambda draft: draft.write_bytes(content))
        self._units[path] = {stretch.unit() for stretch in stretches}

    def remove_files(self, is_needless: Callable[[Stretch], bool]) -> None:
        """Those that hold only needless calls."""
        for path in [path for path, units in self._units.items() if all(map(is_needless, units))]:
            self._remove(path)

    def forget(self, is_doubtful: Callable[[Stretch], bool]) -> None:
        """Remove these calls from every file."""
        for path in [path for path, units in self._units.items() if any(map(is_doubtful, units))]:
            with suppress(OSError):
                if others := [one for one in _stretches_in(path) if not is_doubtful(one)]:
                    self.commit(others)
            self._remove(path)

    def _remove(self, path: Path) -> None:
        del self._units[path]
        with suppress(OSError):
            path.unlink()


def _stretches_in(path: Path) -> list[Stretch]:
    content = path.read_bytes()
    try:
        return [Stretch(*fields) for fields in json.loads(gzip.decompress(content))]
    except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, TypeError):
        return []
