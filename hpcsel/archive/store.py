"""All the files of one study: where they lie, committing results, and reading them back."""

import json
import secrets
import time
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hpcsel.archive.reader import StoreFile, WithValues
from hpcsel.archive.writer import publish, write_file
from hpcsel.core.errors import InputError, StoreError
from hpcsel.core.paths import expanded
from hpcsel.core.records import Block, Failure

_ABANDONED_AFTER_SECONDS = 3600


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
        self.damage: dict[Path, list[str]] = {}

    def segments(self) -> list[Path]:
        return sorted(self.parts.glob("[!.]*.h5"))

    def size(self) -> int:
        """The bytes of the segments and the archive."""
        total = 0
        for path in (*self.segments(), self.archive):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def files(self) -> Iterator[StoreFile]:
        """Each segment, then the archive, which by then holds any segment merged meanwhile."""
        return self.open_each([*self.segments(), self.archive])

    def open_each(self, paths: Iterable[Path]) -> Iterator[StoreFile]:
        for path in paths:
            try:
                file = StoreFile(path)
            except FileNotFoundError:
                continue
            with file:
                yield file
            if file.damage:
                self.damage[path] = file.damage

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
            rows += sum(len(block.ids) for block in file.blocks())
        return rows

    def commit(self, blocks: Sequence[Block], documents: Mapping[str, Any]) -> None:
        """Store results as a new segment, whole or not at all."""
        with self._new_part(".h5") as temporary:
            write_file(temporary, blocks, documents)

    def commit_failures(self, failures: Sequence[Failure]) -> None:
        with self._new_part(".failed.json") as temporary:
            temporary.write_text(json.dumps([asdict(failure) for failure in failures]))

    def failure_files(self) -> list[Path]:
        return sorted(self.parts.glob("[!.]*.failed.json"))

    def failures(self) -> Iterator[Failure]:
        """Recorded failures, oldest first, whether or not they have succeeded since."""
        for path in self.failure_files():
            # Only advice: without its record, a failed run still counts as missing.
            with suppress(FileNotFoundError, ValueError, TypeError):
                yield from [Failure(**record) for record in json.loads(path.read_bytes())]

    def check_writable(self) -> None:
        """Fail now, rather than at the first commit."""
        with self.writing():
            self.parts.mkdir(parents=True, exist_ok=True)
            probe = self.parts / f".{secrets.token_hex(8)}.tmp"
            try:
                probe.write_bytes(bytes(4096))
            finally:
                probe.unlink(missing_ok=True)

    def remove_abandoned(self) -> None:
        """Remove what killed commits left behind."""
        for path in self.parts.glob(".*.tmp"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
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

    @contextmanager
    def _new_part(self, suffix: str) -> Iterator[Path]:
        name = f"{time.time_ns()}-{secrets.token_hex(6)}{suffix}"
        temporary = self.parts / f".{name}.tmp"
        with self.writing():
            self.parts.mkdir(parents=True, exist_ok=True)
            try:
                yield temporary
                publish(temporary, self.parts / name)
            finally:
                temporary.unlink(missing_ok=True)
