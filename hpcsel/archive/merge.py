"""Folding segments into a new archive, which replaces the old one."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hpcsel.archive.catalogue import Catalogue
from hpcsel.archive.duplicates import IdRanges, first_occurrences
from hpcsel.archive.layout import Seal, digest
from hpcsel.archive.lock import exclusive
from hpcsel.archive.publishing import Publication, SupersededError
from hpcsel.archive.reader import StoreFile
from hpcsel.archive.shared_folders import GONE, move, remove
from hpcsel.archive.store import Store
from hpcsel.archive.writer import write_file
from hpcsel.core.errors import StoreError
from hpcsel.core.records import Block, ResultTable
from hpcsel.core.types import Bools, Json

# Given the archive's catalogue, which it may trim, it says which rows of a block to keep.
Pruning = Callable[[Catalogue], Callable[[Block], Bools]]

_Place = tuple[Path, ResultTable, int]  # a block: its file, its table and the digest of its ids

# Before each attempt, in seconds. Together they outlast the 60 s for which NFS caches by default.
_PAUSES = (0, 0, 0.1, 0.1, 0.2, 0.5, 1, 2, 4, 8, 15, 30, 30, 30)
_SEAL_LEAD_BYTES = 1 << 27  # the seal reads the disk in order, and blocks then come from the cache


class _UnexpectedDamageError(Exception):
    """A source is damaged, and its rows were chosen as if it were whole."""


@dataclass
class Merged:
    """What a merge did.

    Attributes:
        rows: the number of results in the archive.
        segments: how many segments it took in.
        removed: how many results it pruned.
        rewritten: whether it wrote a new archive.
        damage: what is wrong with each damaged file, by its path.
    """

    rows: int = 0
    segments: int = 0
    removed: int = 0
    rewritten: bool = False
    damage: dict[Path, list[str]] = field(default_factory=dict)


def merge(
    store: Store,
    study: Json,
    *,
    origin: str | None = None,
    others: Sequence[Store] = (),
    pruning: Pruning | None = None,
    check: Callable[[], None] = lambda: None,
) -> Merged:
    """Merge all intact results, and record `study` as the latest. Damaged files are set aside.

    `origin` says where the study comes from: see Catalogue. `others` are only read. With
    `pruning`, only the archive is rewritten: merge first, or a segment that outlives a kill
    could bring back what was pruned. `check` is called often, and may raise to abandon the merge.
    """
    expects_damage = False
    with store.writing():
        store.make_folder(store.parts)
        for pause in _PAUSES:
            for _ in range(round(pause * 10)):
                check()
                time.sleep(0.1)
            try:
                with exclusive(store.lock, check):
                    attempt = _Merge(store, study, origin, others, pruning, check, expects_damage)
                    return attempt.run()
            except _UnexpectedDamageError:
                expects_damage = True
            except SupersededError:
                pass
            except OSError as error:
                if error.errno not in GONE:  # another merge took us for dead
                    raise
            for folder in (store.folder, store.latest, store.parts):
                with suppress(OSError):  # NFS drops what it has cached of a folder that changes
                    os.utime(folder)
    raise StoreError(
        f"cannot merge: {store.archive} or {store.latest} keeps changing, or this node's view of "
        "them stays out of date. Nothing is lost; run the same command again"
    )


class _Merge:
    """One attempt. It chooses rows by their ids, and then copies them.

    Each source's seal is checked just before its rows are copied, so that the disk is read once.
    With `expects_damage` it is checked before they are chosen, so that only intact rows are.
    """

    def __init__(
        self,
        store: Store,
        study: Json,
        origin: str | None,
        others: Sequence[Store],
        pruning: Pruning | None,
        check: Callable[[], None],
        expects_damage: bool,
    ) -> None:
        self._store, self._pruning, self._check = Store(store.folder, store.name), pruning, check
        self._study, self._origin, self._expects_damage = study, origin, expects_damage
        self._publication = Publication(store)
        self._segments = [] if pruning else store.segments()
        self._foreign = [path for other in others for path in (*other.segments(), other.archive)]
        self._headers: dict[Path, bytes] = {}  # of the files that were read
        self._catalogue = Catalogue()
        self._outcome = Merged(damage=self._store.damage)

    def run(self) -> Merged:
        store, outcome, publication = self._store, self._outcome, self._publication
        store.remove_abandoned()
        publication.remove_other_drafts()
        if not (self._segments or self._foreign or self._pruning) and self._is_current():
            return outcome
        wanted = self._survey()
        if self._headers.get(store.archive) != publication.header:
            raise SupersededError
        try:
            self._write(publication.draft, wanted)
            old = publication.publish(keep_old=store.archive in store.damage)
        finally:
            publication.discard()
        # A segment that was listed but seemed absent was not read, so it stays.
        merged = {path: path for path in self._segments if path in self._headers}
        outcome.segments, outcome.rewritten = len(merged), True
        for name, path in (merged | ({store.archive: old} if old else {})).items():
            if name in store.damage:
                store.make_folder(store.damaged)
                move(path, store.damaged / f"{time.time_ns()}-{name.name}")
            else:
                remove(path)
        return outcome

    def _is_current(self) -> bool:
        for file in self._store.open_each([self._store.archive]):
            catalogue = Catalogue()
            catalogue.take_history(file)
            if catalogue.is_latest(self._study, self._origin) and self._publication.is_latest:
                file.check_seal()
                self._outcome.rows = sum(len(block.ids) for block in file.blocks(values=False))
                if not file.damage:
                    return True
        return False

    def _survey(self) -> dict[_Place, Bools]:
        """Choose the rows to copy: of each result, the first with a tail.

        Only if none has a tail, which holds a run's progress, is it the first of all.
        """
        ids: dict[str, dict[_Place, IdRanges]] = defaultdict(dict)
        wanted: dict[_Place, Bools] = {}
        ours = dict.fromkeys([self._store.archive, *self._segments])
        for file in self._store.open_each(ours | dict.fromkeys(self._foreign)):
            self._headers[file.path] = file.header
            if self._expects_damage:
                file.check_seal()
            self._catalogue.take_documents(file)
            if file.path in ours:
                self._catalogue.take_history(file)
            keep = self._pruning(self._catalogue) if self._pruning else None
            for block in file.blocks(values=bool(file.damage)):  # a whole seal vouches for them
                self._check()
                place = _place(file, block)
                ids[block.table.task][place] = IdRanges.of(block.ids)
                wanted[place] = keep(block) if keep else np.ones(len(block.ids), bool)
            self._check_source(file)
        self._catalogue.record(self._study, self._origin)
        while ids:
            _, blocks = ids.popitem()
            bare = {table: not table.has_tails for table in {place[1] for place in blocks}}
            blocks = dict(sorted(blocks.items(), key=lambda item: bare[item[0][1]]))
            for place, mask in zip(blocks, first_occurrences([*blocks.values()]), strict=True):
                self._outcome.removed += int((mask & ~wanted[place]).sum())
                wanted[place] &= mask
        return wanted

    def _write(self, draft: Path, wanted: dict[_Place, Bools]) -> None:
        def read_back(seal: Seal) -> None:
            """The seal keeps pace, so that a draft too large for the page cache is read once."""
            intact = 0
            with StoreFile(draft) as written:
                for position, block in written.blocks_by_position():
                    self._check()
                    seal.read_up_to(position + _SEAL_LEAD_BYTES)
                    intact += len(block.ids)
            if written.outdated():
                raise SupersededError
            if written.damage or intact != sum(int(mask.sum()) for mask in wanted.values()):
                archive = self._store.archive
                raise StoreError(f"the merged archive did not read back whole; {archive} is kept")

        documents = self._catalogue.documents()
        self._outcome.rows = write_file(draft, self._selected(wanted), documents, read_back)

    def _selected(self, wanted: dict[_Place, Bools]) -> Iterator[Block]:
        remaining, unread = dict(wanted), dict(self._headers)
        for file in self._store.open_each(self._headers):
            if unread.pop(file.path, None) != file.header:
                raise SupersededError
            if not self._expects_damage:
                file.check_seal()
                self._check_source(file)
            for block in file.blocks():
                self._check()
                mask = remaining.pop(_place(file, block), np.zeros(0, bool))
                if mask.any():
                    yield block.only(mask)
            self._check_source(file)
            file.leave_cache()  # or it would push out the draft, which is read back
        if unread:
            raise SupersededError

    def _check_source(self, file: StoreFile) -> None:
        if file.outdated():
            raise SupersededError
        if file.damage and not self._expects_damage:
            raise _UnexpectedDamageError


def _place(file: StoreFile, block: Block) -> _Place:
    return file.path, block.table, digest(block.ids)
