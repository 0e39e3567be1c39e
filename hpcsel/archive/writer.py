"""Writing one store file. Segments and the archive have the same format."""

import io
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcsel.archive.layout import BLOCK_BYTES, FORMAT_VERSION, HEADER_BYTES, digest, seal
from hpcsel.core.keys import key_of
from hpcsel.core.records import TAIL_BYTES, Block, ResultTable
from hpcsel.core.types import Rows


def write_file(path: Path, blocks: Iterable[Block], documents: Mapping[str, Any]) -> int:
    """Write a new file, seal it and flush it to the disk. Gives the number of rows."""
    with _DeferringFile(path, "w+") as file:
        try:
            rows = _write_content(file, blocks, documents)
        finally:
            file.raise_deferred()  # the cause of whatever HDF5 made of it
        header = seal(file)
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
                tables[block.table] = _TableWriter(results, block.table)
            tables[block.table].add(block)
            file.raise_deferred()
        return sum(table.finish() for table in tables.values())


def _write_text(group: h5py.Group, name: str, text: str) -> None:
    content = np.frombuffer(text.encode(), np.uint8)
    dataset = group.create_dataset(name, data=content, chunks=content.shape, fletcher32=True)
    dataset.attrs["digest"] = np.uint64(digest(content))


class _TableWriter:
    """Collects rows into blocks. A block is one HDF5 chunk of `ids` and one of `values`.

    Its tails are a dataset of their own.
    """

    def __init__(self, results: h5py.Group, table: ResultTable) -> None:
        self._group = results.create_group(f"{table.task}-{key_of(table.description) >> 32:08x}")
        _write_text(self._group, "description", table.description)
        self._waiting: list[tuple[Rows, Rows]] = []
        self._waiting_rows = 0
        self._tails = self._group.create_group("tails") if table.has_tails else None
        self._waiting_tails = bytearray()
        self._datasets: list[h5py.Dataset] = []
        self._digests: list[list[int]] = []
        self._rows = 0

    def add(self, block: Block) -> None:
        self._waiting.append((block.ids, block.values))
        self._waiting_rows += len(block.ids)
        if self._tails is not None:
            self._waiting_tails += block.tails.data
        block_rows = max(1, BLOCK_BYTES // block.values.itemsize)
        if self._waiting_rows >= block_rows:
            self._write(block_rows)

    def finish(self) -> int:
        if self._waiting_rows:
            self._write(self._waiting_rows)
        digests = np.array(self._digests, "<u8")
        self._group.create_dataset("digests", data=digests, chunks=digests.shape, fletcher32=True)
        return self._rows

    def _write(self, block_rows: int) -> None:
        # Joined as bytes: NumPy would compare the fields of every pair of parts.
        ids, values = (
            np.frombuffer(b"".join([part.tobytes() for part in parts]), parts[0].dtype)
            for parts in zip(*self._waiting, strict=True)
        )
        self._datasets = self._datasets or [
            self._group.create_dataset(
                name, (0,), rows.dtype, maxshape=(None,), chunks=(block_rows,), fletcher32=True
            )
            for name, rows in (("ids", ids), ("values", values))
        ]
        count = len(ids) - len(ids) % block_rows
        for dataset, rows in zip(self._datasets, (ids, values), strict=True):
            dataset.resize((self._rows + count,))
            dataset[self._rows :] = rows[:count]
        for start in range(0, count, block_rows):
            digests = [digest(r[start : start + block_rows].data) for r in (ids, values)]
            self._digests.append(digests + self._write_tails(values[start : start + block_rows]))
        self._rows += count
        self._waiting, self._waiting_rows = [(ids[count:], values[count:])], len(ids) - count

    def _write_tails(self, values: Rows) -> list[int]:
        """Write those of the next block, and give their digest if there are any."""
        if self._tails is None:
            return []
        size = int(values[TAIL_BYTES].sum())
        content = np.frombuffer(self._waiting_tails[:size], np.uint8)
        del self._waiting_tails[:size]
        name = str(len(self._digests))
        self._tails.create_dataset(name, data=content, chunks=content.shape, fletcher32=True)
        return [digest(content)]
