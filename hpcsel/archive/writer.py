"""Writing one store file. Segments and the archive have the same format.

Blocks are written through h5py's low-level interface, which takes half the time of its usual one.
"""

import io
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t

from hpcsel.archive.layout import BLOCK_BYTES, FORMAT_VERSION, HEADER_BYTES, Seal, digest
from hpcsel.core.keys import key_of
from hpcsel.core.records import TAIL_BYTES, Block, ResultTable
from hpcsel.core.types import Rows


def write_file(
    path: Path,
    blocks: Iterable[Block],
    documents: Mapping[str, Any],
    read_back: Callable[[Seal], None] | None = None,
) -> int:
    """Write a new file, seal it and flush it to the disk. Gives the number of rows.

    `read_back` is called once all but the header is flushed. It may advance the seal as it reads.
    """
    with _DeferringFile(path, "w+") as file:
        try:
            rows = _write_content(file, blocks, documents)
        finally:
            file.raise_deferred()  # the cause of whatever HDF5 made of it
        seal = Seal(file)
        if read_back:
            os.fsync(file.fileno())
            read_back(seal)
        header = seal.header()
        file.seek(0)
        file.write(header)
        file.raise_deferred()
        os.fsync(file.fileno())
    return rows


class _DeferringFile(io.FileIO):
    """Keeps errors from HDF5, which crashes the process on a full disk or a stale handle."""

    # Without its traceback, which would keep HDF5's hold on this file until it crashes the exit.
    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and self.error is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error.with_traceback(None)
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error.with_traceback(None)
            return 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return super().seek(offset, whence)
        except OSError as error:
            self.error = error.with_traceback(None)
            return 0

    def readinto(self, buffer: Any) -> int:
        try:
            return super().readinto(buffer) or 0
        except OSError as error:
            self.error = error.with_traceback(None)
            return 0

    def raise_deferred(self) -> None:
        if self.error is not None:
            raise self.error


def _write_content(
    file: _DeferringFile, blocks: Iterable[Block], documents: Mapping[str, Any]
) -> int:
    # The 1.10 format checksums HDF5's own metadata, which the default format does not.
    with h5py.File(file, "w", libver=("v110", "v110"), userblock_size=HEADER_BYTES) as root:
        root.attrs["format_version"] = FORMAT_VERSION
        texts, results = root.create_group("documents"), root.create_group("results")
        for name, content in documents.items():
            _write_text(texts, name, json.dumps(content))
        tables: dict[ResultTable, _TableWriter] = {}
        for block in blocks:
            if block.table not in tables:
                tables[block.table] = _TableWriter(results, block)
            tables[block.table].add(block)
            file.raise_deferred()
        return sum(table.finish() for table in tables.values())


def _write_text(group: h5py.Group, name: str, text: str) -> None:
    content = text.encode()
    h5py.Dataset(_write_bytes(group, name, content)).attrs["digest"] = np.uint64(digest(content))


def _write_bytes(group: h5py.Group, name: str, content: bytes | bytearray) -> h5d.DatasetID:
    """A dataset of one chunk."""
    settings = h5p.create(h5p.DATASET_CREATE)
    settings.set_chunk((len(content),))
    settings.set_fletcher32()
    settings.set_obj_track_times(False)
    space = h5s.create_simple((len(content),))
    dataset = h5d.create(group.id, name.encode(), h5t.STD_U8LE, space, settings)
    dataset.write(h5s.ALL, h5s.ALL, np.frombuffer(content, np.uint8), h5t.STD_U8LE)
    return dataset


class _TableWriter:
    """Collects rows into blocks. A block is one HDF5 chunk of `ids` and one of `values`.

    Its tails are a dataset of their own.
    """

    def __init__(self, results: h5py.Group, first: Block) -> None:
        table = first.table
        self._group = results.create_group(f"{table.task}-{key_of(table.description) >> 32:08x}")
        _write_text(self._group, "description", table.description)
        self._ids = _ColumnWriter(self._group, "ids", first.ids.dtype)
        self._values = _ColumnWriter(self._group, "values", first.values.dtype)
        self._tails = self._group.create_group("tails") if table.has_tails else None
        self._waiting_tails = bytearray()
        self._block_rows = max(1, BLOCK_BYTES // first.values.itemsize)
        self._digests: list[list[int]] = []

    def add(self, block: Block) -> None:
        self._ids.add(block.ids)
        self._values.add(block.values)
        if self._tails is not None:
            self._waiting_tails += block.tails.data
        while self._ids.waiting >= self._block_rows:
            self._write_block(self._block_rows)

    def finish(self) -> int:
        if self._ids.waiting:
            self._write_block(self._ids.waiting)
        digests = np.array(self._digests, "<u8")
        self._group.create_dataset("digests", data=digests, chunks=digests.shape, fletcher32=True)
        return self._ids.written

    def _write_block(self, count: int) -> None:
        ids, values = self._ids.write(count), self._values.write(count)
        digests = [digest(ids), digest(values)]
        if self._tails is not None:
            tails = _take(self._waiting_tails, int(values[TAIL_BYTES].sum()))
            _write_bytes(self._tails, str(len(self._digests)), tails)
            digests.append(digest(tails))
        self._digests.append(digests)


class _ColumnWriter:
    """A dataset that grows by one chunk at a time. The first chunk sets the size of all."""

    def __init__(self, group: h5py.Group, name: str, dtype: np.dtype[Any]) -> None:
        self._group, self._name, self._dtype = group, name, dtype
        self._waiting = bytearray()  # NumPy would join rows field by field, which is slow
        self.written = 0

    @property
    def waiting(self) -> int:
        return len(self._waiting) // self._dtype.itemsize

    def add(self, rows: Rows) -> None:
        self._waiting += np.ascontiguousarray(rows).view(np.uint8).data

    def write(self, count: int) -> Rows:
        """Write the next `count` of the waiting rows, and give them."""
        rows = np.frombuffer(_take(self._waiting, count * self._dtype.itemsize), self._dtype)
        if not self.written:
            self._dataset = self._group.create_dataset(
                self._name, (0,), self._dtype, maxshape=(None,), chunks=(count,), fletcher32=True
            ).id
            self._type = h5t.py_create(self._dtype)
        self._dataset.set_extent((self.written + count,))
        place = self._dataset.get_space()
        place.select_hyperslab((self.written,), (count,))
        self._dataset.write(h5s.create_simple((count,)), place, rows, self._type)
        self.written += count
        return rows


def _take(waiting: bytearray, size: int) -> bytearray:
    taken = waiting[:size]
    del waiting[:size]
    return taken
