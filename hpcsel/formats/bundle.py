"""The files of a folder, a tar file or a zip file. Nothing is unpacked to disk."""

import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from hpcsel.core.errors import InputError

MAX_BYTES = 2 << 30  # unpacked, for a packed file; for each file in a folder
MAX_FILES = 200_000
_PACKED = re.compile(r"\.(zip|tgz|tar(\.gz|\.bz2|\.xz)?)$", re.IGNORECASE)
_READ_SUFFIXES = (".info", ".dat", ".tdat", ".json", ".arff", ".txt")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)


class Bundle:
    """Files by their path below the top. Those of no format that hpcsel reads are left out."""

    def __init__(self, path: Path) -> None:
        """`path` is a folder, a packed file, or one file that stands for the folder it lies in."""
        self.name = plain_name(path)
        self.chosen: PurePosixPath | None = None  # that one file
        try:
            if is_packed(path):
                self._files = _tar(path) if path.suffix.lower() != ".zip" else _zip(path)
            elif path.is_dir():
                self._files = _folder(path)
            else:
                self._files, self.chosen = _folder(path.parent), PurePosixPath(path.name)
        except (*_DAMAGE, RuntimeError) as error:  # the last is for an encrypted zip file
            raise InputError(f"it is damaged, or cannot be read: {error}") from None

    def __contains__(self, name: PurePosixPath) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[PurePosixPath]:
        return iter(sorted(self._files, key=str))

    def read(self, name: PurePosixPath) -> bytes:
        if name not in self._files:
            raise InputError(f"{name} is missing")
        try:
            return self._files[name]()
        except OSError as error:
            raise InputError(f"{name} cannot be read: {error.strerror}") from None

    def text(self, name: PurePosixPath) -> str:
        """Old logs have comments in other encodings, which must not make the numbers unreadable."""
        return self.read(name).decode("utf-8-sig", "replace")


def is_packed(path: Path) -> bool:
    return bool(_PACKED.search(path.name)) and not path.is_dir()


def is_bundle(path: Path) -> bool:
    """Whether the path is for other people's results, and not a study, a store or an archive."""
    if path.is_dir():
        return not any(path.glob("*.h5"))
    # Any other JSON file is a study: `submit` writes one for a study that was made in Python.
    is_ioh_index = path.match("IOHprofiler*.json")
    is_index = is_ioh_index or path.suffix in (".info", ".arff") or path.name == "description.txt"
    return is_packed(path) or is_index


def plain_name(path: Path) -> str:
    """Without the suffix of a packed file, and also for a path such as `.`."""
    name = Path(os.path.abspath(path)).name  # noqa: PTH100, as a link keeps its own name
    return _PACKED.sub("", name)


def inner_path(name: str, folder: PurePosixPath = PurePosixPath()) -> PurePosixPath:  # noqa: B008
    """A path as a file in `folder` spells it, perhaps with the backslashes of Windows."""
    return PurePosixPath(os.path.normpath(folder / name.replace("\\", "/")))


def _is_read(name: PurePosixPath) -> bool:
    """macOS packs a twin named ._NAME with each file."""
    return name.suffix in _READ_SUFFIXES and not name.name.startswith("._")


def _check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"it holds more than {MAX_FILES:,} files, which is the limit")
    if size > MAX_BYTES:
        raise InputError(
            f"it holds more than {MAX_BYTES / 2**30:g} GiB, which is the limit for one file, "
            "unpacked. A folder may hold more"
        )


def _folder(top: Path) -> Mapping[PurePosixPath, Callable[[], bytes]]:
    files, seen, folders = {}, 0, set()
    for folder, below, names in os.walk(top, followlinks=True):
        _check_size(seen := seen + len(names), 0)
        if (real := os.path.realpath(folder)) in folders:  # links may form a loop
            below.clear()
            continue
        folders.add(real)
        below[:] = sorted(name for name in below if not name.startswith("."))
        inside = PurePosixPath(os.path.relpath(folder, top))
        for name in names:
            if _is_read(inside / name) and (path := Path(folder, name)).is_file():
                files[inside / name] = partial(_whole_file, path)
    return files


def _whole_file(path: Path) -> bytes:
    _check_size(1, path.stat().st_size)
    return path.read_bytes()


def _tar(path: Path) -> Mapping[PurePosixPath, Callable[[], bytes]]:
    files, size = {}, 0
    with tarfile.open(path) as tar:
        for count, member in enumerate(tar, start=1):
            _check_size(count, size := size + member.size)
            name = inner_path(member.name)
            if member.isfile() and _is_read(name) and (file := tar.extractfile(member)):
                files[name] = partial(bytes, file.read())
        # Only the end of the compressed stream has its checksum.
        while tar.fileobj and (rest := tar.fileobj.read(1 << 20)):
            _check_size(0, size := size + len(rest))
    return files


def _zip(path: Path) -> Mapping[PurePosixPath, Callable[[], bytes]]:
    with zipfile.ZipFile(path) as packed:
        members = {inner_path(member.filename): member for member in packed.infolist()}
        wanted = {name: member for name, member in members.items() if _is_read(name)}
        _check_size(len(members), sum(member.file_size for member in wanted.values()))
        files = {}
        for name, member in wanted.items():
            with packed.open(member) as file:
                files[name] = partial(bytes, file.read(member.file_size + 1))
    return files
