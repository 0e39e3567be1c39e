"""All the files of one study: where they lie, committing results, and reading them back."""

import json
import secrets
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hpcsel.archive.reader import StoreFile, WithValues
from hpcsel.archive.shared_folders import (
    GONE,
    STALE_ATTEMPTS,
    despite_stale_handles,
    flush,
    make_folder,
    names_in,
    refresh,
    remove,
    share,
)
from hpcsel.archive.writer import write_file
from hpcsel.core.errors import InputError, StoreError
from hpcsel.core.files import draft_beside, replacing
from hpcsel.core.paths import expanded
from hpcsel.core.records import Block, Failure

_ABANDONED_AFTER_SECONDS = 3600
_MERGE_DRAFT = ".merge-"
JOURNAL = ".journal.gz"


class Store:
    """`damage` maps each file in which reading found damage to what it found."""

    def __init__(self, folder: Path | str, name: str) -> None:
        self.folder, self.name = expanded(folder), name
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"the store must be a folder, and {self.folder} is a file")
        self.archive = self.folder / f"{name}.h5"
        self.parts = self.folder / f"{name}.parts"
        self.report = self.folder / f"{name}.report"
        self.damaged = self.folder / f"{name}.damaged"
        self.fits = self.folder / f"{name}.fits"
        self.jobs = self.folder / f"{name}.jobs"
        self.lock = self.folder / f"{name}.lock"
        self.latest = self.folder / f"{name}.latest"
        self.damage: dict[Path, list[str]] = {}

    def segments(self) -> list[Path]:
        return self._parts_ending(".h5")

    def has_archive(self) -> bool:
        refresh(self.archive)
        return self.archive.exists()

    def size(self) -> int:
        """The bytes of the segments and the archive."""
        total = 0
        for path in (*self.segments(), self.archive):
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def files(self) -> Iterator[StoreFile]:
        """Each segment, then the archive, which by then holds any segment merged meanwhile."""
        return self.open_each([*self.segments(), self.archive])

    def open_each(self, paths: Iterable[Path]) -> Iterator[StoreFile]:
        """Those of `paths` that exist. A file that was replaced under its reader comes again."""
        for path in paths:
            try:
                yield from self._open_until_read(path)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise StoreError(f"cannot read {path}: {error.strerror or error}") from error

    def blocks(
        self, tasks: Container[str] | None = None, values: WithValues = True
    ) -> Iterator[Block]:
        """Every intact block of `tasks`. A result may come more than once."""
        for file in self.files():
            yield from file.blocks(tasks, values)

    def verify(self) -> int:
        """Check every byte, fill `damage`, and give the number of intact rows."""
        rows = 0
        for file in self.files():
            file.check_seal()
            intact = sum(len(block.ids) for block in file.blocks())
            rows += 0 if file.outdated() else intact
        return rows

    def commit(self, blocks: Sequence[Block], documents: Mapping[str, Any]) -> None:
        """Store results as a new segment, whole or not at all."""
        self.add_part(".h5", lambda draft: write_file(draft, blocks, documents))

    def commit_failures(self, failures: Sequence[Failure]) -> None:
        text = json.dumps([asdict(failure) for failure in failures])
        self.add_part(".failed.json", lambda draft: draft.write_text(text))

    def failure_files(self) -> list[Path]:
        return self._parts_ending(".failed.json")

    def journal_files(self) -> list[Path]:
        return self._parts_ending(JOURNAL)

    def failures(self) -> Iterator[Failure]:
        """Recorded failures, oldest first, whether or not they have succeeded since."""
        for path in self.failure_files():
            # Only advice: without its record, a failed run still counts as missing.
            with suppress(OSError, ValueError, TypeError):
                yield from [Failure(**record) for record in json.loads(path.read_bytes())]

    def make_folder(self, folder: Path) -> None:
        """Make one of the study's folders, open to all who may write to the store."""
        make_folder(folder)
        share(folder, self.folder)

    def new_part(self, suffix: str) -> Path:
        return self.parts / f"{time.time_ns()}-{secrets.token_hex(6)}{suffix}"

    def merge_draft(self, nonce: str) -> Path:
        return self.parts / f"{_MERGE_DRAFT}{nonce}"

    def merge_drafts(self) -> list[Path]:
        return [self.parts / name for name in names_in(self.parts) if name.startswith(_MERGE_DRAFT)]

    def check_writable(self) -> None:
        """Fail now, rather than at the first commit."""
        with self.writing():
            self._write_probe()

    def remove_abandoned(self) -> None:
        """Remove what killed commits left behind. A commit that was only slow writes again."""
        drafts = [self.parts / name for name in names_in(self.parts) if name.endswith(".tmp")]
        now = self._write_probe() if drafts else 0.0
        for path in drafts:
            with suppress(OSError):
                if path.name[0] == "." and now - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot write to the store {self.folder}: {error.strerror or error}. What it "
                "holds is unharmed; free space or fix the folder, then run the same command again"
            ) from error

    def _parts_ending(self, suffix: str) -> list[Path]:
        try:
            names = names_in(self.parts)
        except OSError as error:
            raise StoreError(f"cannot read {self.parts}: {error.strerror or error}") from error
        return [self.parts / name for name in names if name.endswith(suffix) and name[0] != "."]

    def _open_until_read(self, path: Path) -> Iterator[StoreFile]:
        is_segment = path != self.archive and path.parent.suffix == ".parts"
        for _ in range(STALE_ATTEMPTS):
            if not is_segment:  # a segment's name never meant another file
                refresh(path)
            with despite_stale_handles(StoreFile, path) as file:
                if not is_segment:
                    file.refuse_if_foreign()
                yield file
            # Without hard links, a merge reserves the archive's name with an empty file.
            reserved = not (is_segment or file.header) and bool(self.merge_drafts())
            if not file.outdated():
                if file.damage and not reserved:
                    self.damage[path] = file.damage
                return
        raise StoreError(f"cannot read {path}: it is replaced again and again while it is read")

    def _write_probe(self) -> float:
        """Write a file and delete it. Gives its time, which is by the server's clock."""
        self.make_folder(self.parts)
        probe = draft_beside(self.new_part(""))
        try:
            probe.write_bytes(bytes(4096))
            return probe.stat().st_mtime
        finally:
            remove(probe)

    def add_part(self, suffix: str, write: Callable[[Path], object]) -> Path:
        """Store the file that `write` makes, whole or not at all."""

        def add(path: Path) -> None:
            self.make_folder(self.parts)
            with replacing(path) as draft:
                write(draft)
                share(draft, self.folder)

        with self.writing():
            for attempts_left in reversed(range(STALE_ATTEMPTS)):
                path = self.new_part(suffix)
                try:
                    add(path)
                    break
                except OSError as error:
                    # The rename was replayed, or the draft is lost. A second copy does no harm.
                    refresh(path)
                    if path.exists():
                        break
                    if error.errno not in GONE or not attempts_left:
                        raise
            flush(self.parts)
        return path
