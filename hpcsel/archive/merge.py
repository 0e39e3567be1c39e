"""Folding segments into a new archive, which replaces the old one by a rename."""

import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hpcsel.archive.layout import digest
from hpcsel.archive.lock import exclusive
from hpcsel.archive.reader import StoreFile
from hpcsel.archive.store import Store
from hpcsel.archive.writer import publish, write_file
from hpcsel.core.errors import StoreError
from hpcsel.core.keys import key_of
from hpcsel.core.records import Block
from hpcsel.core.types import Bools, Json, Rows

HISTORY = "studies"  # the document that lists the studies' documents, the latest last

_Place = tuple[Path, str, int]  # a block: its file, its task and the digest of its ids


@dataclass
class Merged:
    rows: int = 0
    segments: int = 0
    removed: int = 0  # rows that `keep` refused
    rewritten: bool = False
    damage: dict[Path, list[str]] = field(default_factory=dict)


def merge(
    store: Store,
    study: Json,
    *,
    others: Sequence[Store] = (),
    keep: Callable[[Block], Bools] | None = None,
    check: Callable[[], None] = lambda: None,
) -> Merged:
    """Merge all intact results, and record `study` as the latest. Damaged files are set aside.

    `others` are only read. With `keep`, other rows and studies are dropped. `check` is called
    often, and may raise to abandon the merge.
    """
    with store.writing():
        while True:
            with exclusive(store.lock, check) as private:
                try:
                    return _Merge(store, study, others, keep, check).run(private)
                except (OSError, StoreError):
                    if private.exists():
                        raise
                    # Another merge took us for dead, and has the lock.


class _Merge:
    def __init__(
        self,
        store: Store,
        study: Json,
        others: Sequence[Store],
        keep: Callable[[Block], Bools] | None,
        check: Callable[[], None],
    ) -> None:
        self._store, self._keep, self._check = Store(store.folder, store.name), keep, check
        self._segments = store.segments()
        self._foreign = [path for other in others for path in (*other.segments(), other.archive)]
        self._paths = list(dict.fromkeys([store.archive, *self._segments, *self._foreign]))
        self._study, self._study_name = study, f"study-{key_of(study):016x}"
        self._documents: dict[str, Any] = {}
        self._outcome = Merged(segments=len(self._segments), damage=self._store.damage)

    def run(self, private: Path) -> Merged:
        store, outcome = self._store, self._outcome
        store.remove_abandoned()
        if not (self._segments or self._foreign or self._keep) and self._is_current():
            return outcome
        wanted = self._survey()
        new = private / "archive.h5"
        outcome.rows = write_file(new, self._selected(wanted), self._all_documents())
        with StoreFile(new) as written:
            intact = sum(len(block.ids) for block in written.blocks())
        if written.damage or intact != sum(int(mask.sum()) for mask in wanted.values()):
            raise StoreError(f"the merged archive did not read back whole; {store.archive} is kept")
        for path in store.damage.keys() - self._foreign:
            store.damaged.mkdir(exist_ok=True)
            shutil.copyfile(path, store.damaged / f"{time.time_ns()}-{path.name}")
        publish(new, store.archive)
        for path in self._segments:
            path.unlink(missing_ok=True)
        outcome.rewritten = True
        return outcome

    def _is_current(self) -> bool:
        for file in self._store.open_each([self._store.archive]):
            file.check_seal()
            history = file.document(HISTORY)
            if not file.damage and history[-1] == self._study_name:
                self._outcome.rows = sum(len(block.ids) for block in file.blocks(values=False))
                return True
        return False

    def _survey(self) -> dict[_Place, Bools]:
        """Check every source, and choose the rows to copy: the first of each result."""
        ids: dict[str, dict[_Place, Rows]] = defaultdict(dict)
        wanted: dict[_Place, Bools] = {}
        for file in self._store.open_each(self._paths):
            file.check_seal()
            for name in file.document_names():
                if name not in self._documents and (content := file.document(name)) is not None:
                    self._documents[name] = content
            for block in file.blocks():
                self._check()
                place = _place(file, block)
                ids[block.table.task][place] = block.ids
                wanted[place] = self._keep(block) if self._keep else np.ones(len(block.ids), bool)
        while ids:
            _, blocks = ids.popitem()
            first = _first_occurrences(list(blocks.values()))
            ends = np.cumsum([len(rows) for rows in blocks.values()])
            for place, mask in zip(blocks, np.split(first, ends[:-1]), strict=True):
                self._outcome.removed += int((mask & ~wanted[place]).sum())
                wanted[place] &= mask
        return wanted

    def _selected(self, wanted: dict[_Place, Bools]) -> Iterator[Block]:
        remaining = dict(wanted)
        for file in self._store.open_each(self._paths):
            for block in file.blocks():
                self._check()
                mask = remaining.pop(_place(file, block), np.False_)
                if mask.all():
                    yield block
                elif mask.any():
                    yield Block(block.table, block.ids[mask], block.values[mask])
            file.leave_cache()  # or the growing archive would push out the files still to copy

    def _all_documents(self) -> dict[str, Any]:
        documents = dict(self._documents)
        studies = [name for name in documents if name.startswith("study-")]
        order = {name: i for i, name in enumerate(documents.get(HISTORY, []))}
        earlier = sorted(set(studies) - {self._study_name}, key=lambda s: (order.get(s, -1), s))
        while self._keep and earlier:
            del documents[earlier.pop()]
        return documents | {self._study_name: self._study, HISTORY: [*earlier, self._study_name]}


def _place(file: StoreFile, block: Block) -> _Place:
    return file.path, block.table.task, digest(block.ids.data)


def _first_occurrences(parts: list[Rows]) -> Bools:
    problems, numbers = (np.concatenate([p[name] for p in parts]) for name in ("problem", "number"))
    order = np.lexsort((numbers, problems))  # stable
    problems = problems[order]
    numbers = numbers[order]
    first = np.ones(len(order), bool)
    first[order[1:]] = (problems[1:] != problems[:-1]) | (numbers[1:] != numbers[:-1])
    return first
