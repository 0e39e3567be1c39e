"""Reading one store file. What fails its checksum is left out, and noted as damage."""

import heapq
import io
import json
import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from hpcsel.archive.layout import FORMAT_VERSION, HEADER_BYTES, MARK, Seal, digest
from hpcsel.archive.shared_folders import GONE, despite_stale_handles, refresh
from hpcsel.core.errors import StoreError
from hpcsel.core.records import TAIL_BYTES, Block, Bytes, ResultTable
from hpcsel.core.types import Rows

WithValues = bool | Callable[[Block], bool]  # for all blocks, or chosen by their ids

_HDF5_ERRORS = (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError)


def read_header(path: Path) -> bytes | None:
    """The header of the file that has this name now, which tells it from any other; or None."""

    def read(path: Path) -> bytes:
        with path.open("rb", buffering=0) as file:
            return file.read(HEADER_BYTES)

    refresh(path)
    try:
        return despite_stale_handles(read, path)
    except FileNotFoundError:
        return None


class StoreFile:
    """An open segment or archive. `damage` grows with what reading finds.

    If another node replaces or deletes the file, reading may give nothing more: see `outdated`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []
        self._root: Any = None
        with ExitStack() as opened:
            self._file = opened.enter_context(_PaddedFile(path))
            self.header = self._file.header
            if self._file.lost_bytes:
                self.damage.append(f"its last {self._file.lost_bytes:,} bytes are cut off")
            with self._noting("the file"):
                # Through a file object, HDF5 takes no lock.
                root = opened.enter_context(h5py.File(self._file, "r"))
                self._check_version(root)
                self._root = root
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def outdated(self) -> bool:
        """Whether reading went wrong only because the file was replaced or deleted meanwhile."""
        return self._file.stale or (bool(self.damage) and read_header(self.path) != self.header)

    def refuse_if_foreign(self) -> None:
        """Refuse a file in which nothing, not even a damaged start, shows that hpcsel wrote it."""
        start = self.header.rstrip(b"\0")[: len(MARK)]
        if self._root is None and not MARK.encode().startswith(start) and not self._file.stale:
            raise self._foreign()

    def check_seal(self) -> None:
        """Hash every byte, also those that no result depends on."""
        with self._noting("the file"):
            if Seal(self._file).header() != self.header:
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
            if not self._file.stale and (tasks is None or name.partition("-")[0] in tasks):
                with self._noting(f"table {name}"):
                    yield from self._table_blocks(name, needs_values)

    def blocks_by_position(self) -> Iterator[tuple[int, Block]]:
        """All intact blocks, about in the file's order, each with the position where it ends."""

        def of_table(name: str) -> Iterator[tuple[int, Block]]:
            with self._noting(f"table {name}"):
                for block in self._table_blocks(name, lambda _: True):
                    yield self._file.tell(), block

        return heapq.merge(*map(of_table, self._members("results")), key=itemgetter(0))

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
        expected = np.frombuffer(_chunk(digests.id, 0, 0), "<u8", digests.size)
        expected = expected.reshape(digests.shape)
        ids, values = _Column(group["ids"]), _Column(group["values"])
        tails = group["tails"] if table.has_tails else None
        for number, (of_ids, of_values, *of_tails) in enumerate(expected.tolist()):
            if self._file.stale:
                return
            with self._noting(f"block {number} of table {name}"):
                block = Block(table, ids.block(number, of_ids), None)
                if needs_values(block):
                    block = block._replace(values=values.block(number, of_values))
                    if tails is not None:
                        block = block._replace(tails=_tails(tails, number, block, *of_tails))
                yield block

    def _members(self, group: str) -> list[str]:
        if self._root is not None:
            with self._noting(f"the list of {group}"):
                return list(self._root[group])
        return []

    def _foreign(self) -> StoreError:
        return StoreError(f"{self.path} is not hpcsel's; move it, or choose another store")

    def _check_version(self, root: h5py.File) -> None:
        version = dict(root.attrs).get("format_version")
        is_ours = self.header.startswith(MARK.encode()) or set(root) == {"documents", "results"}
        if version is None or not is_ours:
            raise self._foreign()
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
            if self._file.error is not None and not self._file.stale:
                raise StoreError(f"cannot read {self.path}: {self._file.error}") from None
            self.damage.append(f"{part} is damaged")


class _PaddedFile(io.FileIO):
    """Shows a truncated file at its full length, so that HDF5 opens what is left of it.

    An exception can crash HDF5, so a failed read gives it zeros, which fail their checksums.
    """

    # Without its traceback, which would keep HDF5's hold on this file until it crashes the exit.
    error: OSError | None = None

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self.header = self.read(HEADER_BYTES)
            stated = re.match(rf"{MARK} \d+ size (\d{{1,15}}) ".encode(), self.header)
            size = os.fstat(self.fileno()).st_size
            self._size = max(size, int(stated[1])) if stated else size
            # The size may be a cached one, so look for the last byte itself.
            is_cut = size < self._size and not os.pread(self.fileno(), 1, self._size - 1)
            self.lost_bytes = self._size - size if is_cut else 0
        except OSError:
            self.close()
            raise

    @property
    def stale(self) -> bool:
        return self.error is not None and self.error.errno in GONE

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self._size + offset)
        return super().seek(offset, whence)

    def read(self, size: int | None = -1) -> bytes:
        try:
            return super().read(size)
        except OSError as error:
            self.error = error.with_traceback(None)
            raise

    def readinto(self, buffer: Any) -> int:
        view, count = memoryview(buffer).cast("B"), 0
        try:
            count = super().readinto(view) or 0
        except OSError as error:
            self.error = error.with_traceback(None)
        view[count:] = bytes(len(view) - count)
        return len(view)

    def close(self) -> None:
        with suppress(OSError):  # nothing was written, so nothing is lost
            super().close()


class _Column:
    def __init__(self, dataset: h5py.Dataset) -> None:
        self._dataset, self._dtype = dataset.id, dataset.dtype
        self._rows, self._block_rows = len(dataset), dataset.chunks[0]

    def block(self, number: int, expected: int) -> Rows:
        start = number * self._block_rows
        count = min(self._block_rows, self._rows - start)
        rows = np.frombuffer(_chunk(self._dataset, start), self._dtype, count)
        if digest(rows) != expected:
            raise ValueError("checksum")
        return rows


def _chunk(dataset: h5py.h5d.DatasetID, *start: int) -> bytes:
    """A chunk's bytes. Our digests replace fletcher32 here, which passes a zeroed chunk."""
    return dataset.read_direct_chunk(start)[1]


def _tails(group: h5py.Group, number: int, block: Block, expected: int) -> Bytes:
    dataset = h5py.h5d.open(group.id, str(number).encode())  # quicker than group[name]
    content = np.frombuffer(_chunk(dataset, 0), np.uint8, int(block.values[TAIL_BYTES].sum()))
    if digest(content) != expected:
        raise ValueError("checksum")
    return content


def _text(dataset: h5py.Dataset) -> str:
    content = _chunk(dataset.id, 0)[: dataset.size]
    if digest(content) != int(dataset.attrs["digest"]):
        raise ValueError("checksum")
    return content.decode()
