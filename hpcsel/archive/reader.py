"""Reading one store file. What fails its checksum is left out, and noted as damage."""

import io
import json
import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from hpcsel.archive.layout import FORMAT_VERSION, HEADER_BYTES, digest, seal
from hpcsel.core.errors import StoreError
from hpcsel.core.records import Block, ResultTable
from hpcsel.core.types import Rows

WithValues = bool | Callable[[Block], bool]  # for all blocks, or chosen by their ids

_HDF5_ERRORS = (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError)


class StoreFile:
    """An open segment or archive. `damage` grows with what reading finds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []
        self._root: Any = None
        with ExitStack() as opened:
            self._file = opened.enter_context(_PaddedFile(path))
            if self._file.lost_bytes:
                self.damage.append(f"its last {self._file.lost_bytes:,} bytes are cut off")
            with self._noting("the file"):
                # Through a file object, HDF5 takes no lock.
                root = opened.enter_context(h5py.File(self._file, "r"))
                self._check_version(dict(root.attrs).get("format_version"))
                self._root = root
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def check_seal(self) -> None:
        """Hash every byte, also those that no result depends on."""
        if seal(self._file) != self._file.header:
            self.damage.append("its content does not match the checksum in its header")

    def document_names(self) -> list[str]:
        return self._members("documents")

    def document(self, name: str) -> Any:
        """The document's content, or None if it is damaged."""
        with self._noting(f"document {name}"):
            return json.loads(_text(self._root["documents"][name]))
        return None

    def blocks(
        self, tasks: Container[str] | None = None, values: WithValues = True
    ) -> Iterator[Block]:
        """The intact blocks of `tasks`, or of all. Without `values`, only `ids` are checked."""
        if self._file.lost_bytes:  # ids may outlive their values
            values = True
        if values is not True:  # reading ahead would fetch the values that lie between the ids
            self._advise("POSIX_FADV_RANDOM")
        needs_values = values if callable(values) else lambda _: values
        for name in self._members("results"):
            if tasks is None or name.partition("-")[0] in tasks:
                with self._noting(f"table {name}"):
                    yield from self._table_blocks(name, needs_values)

    def leave_cache(self) -> None:
        """Give up the file's place in the page cache, as it will not be read again."""
        self._advise("POSIX_FADV_DONTNEED")

    def _advise(self, advice: str) -> None:
        if hasattr(os, advice):  # not on macOS
            os.posix_fadvise(self._file.fileno(), 0, 0, getattr(os, advice))

    def _table_blocks(self, name: str, needs_values: Callable[[Block], object]) -> Iterator[Block]:
        group = self._root["results"][name]
        table = ResultTable(name.partition("-")[0], _text(group["description"]))
        digests = group["digests"]
        expected = np.frombuffer(_chunk(digests, 0, 0), "<u8", digests.size).reshape(-1, 2)
        ids, values = _Column(group["ids"]), _Column(group["values"])
        for number, (of_ids, of_values) in enumerate(expected.tolist()):
            with self._noting(f"block {number} of table {name}"):
                block = Block(table, ids.block(number, of_ids), None)
                if needs_values(block):
                    block = block._replace(values=values.block(number, of_values))
                yield block

    def _members(self, group: str) -> list[str]:
        if self._root is not None:
            with self._noting(f"the list of {group}"):
                return list(self._root[group])
        return []

    def _check_version(self, version: int | None) -> None:
        if version is None:
            raise StoreError(f"{self.path} is not hpcsel's; move it, or choose another store")
        if version != FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version} and this hpcsel reads format "
                f"{FORMAT_VERSION}; upgrade hpcsel"
            )

    @contextmanager
    def _noting(self, part: str) -> Iterator[None]:
        try:
            yield
        except _HDF5_ERRORS:
            # A disk or server that fails to answer says nothing about the data.
            if self._file.error is not None:
                raise StoreError(f"cannot read {self.path}: {self._file.error}") from None
            self.damage.append(f"{part} is damaged")


class _PaddedFile(io.FileIO):
    """Shows a truncated file at its full length, so that HDF5 opens what is left of it."""

    error: OSError | None = None

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.header = self.read(HEADER_BYTES)
        stated = re.match(rb"hpcsel store \d+ size (\d{1,15}) ", self.header)
        size = os.fstat(self.fileno()).st_size
        self.lost_bytes = max(0, int(stated[1]) - size) if stated else 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return super().seek(offset + (self.lost_bytes if whence == os.SEEK_END else 0), whence)

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        try:
            count = super().readinto(view) or 0
        except OSError as error:
            self.error = error
            raise
        view[count:] = bytes(len(view) - count)
        return len(view)


class _Column:
    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._dtype = dataset, dataset.dtype
        self._rows, self._block_rows = len(dataset), dataset.chunks[0]

    def block(self, number: int, expected: int) -> Rows:
        start = number * self._block_rows
        count = min(self._block_rows, self._rows - start)
        rows = np.frombuffer(_chunk(self._dataset, start), self._dtype, count)
        if digest(rows.data) != expected:
            raise ValueError("checksum")
        return rows


def _chunk(dataset: h5py.Dataset, *start: int) -> bytes:
    """A chunk's bytes. Our digests replace fletcher32 here, which passes a zeroed chunk."""
    return dataset.id.read_direct_chunk(start)[1]


def _text(dataset: h5py.Dataset) -> str:
    content = _chunk(dataset, 0)[: dataset.size]
    if digest(content) != int(dataset.attrs["digest"]):
        raise ValueError("checksum")
    return content.decode()
