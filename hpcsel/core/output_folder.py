"""The folder of a report or an export, which may also hold the user's files and other outputs.

Each output keeps a hidden list of its files with their digests. A file is hpcsel's to replace or
remove only while it is on that list and unchanged.
"""

import fcntl
import fnmatch
import hashlib
import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import xxhash

from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.files import draft_beside, new_text_file
from hpcsel.core.paths import expanded

REPORT = "report"
_UNDIGESTED_LIST = ".report-files"  # of a report by hpcsel 0.2.0
_INSTANT = 0.05  # seconds


class OutputFolder:
    """`kind` names the output, such as "csv". It replaces only the last one of the same kind."""

    def __init__(self, path: str | os.PathLike[str], kind: str) -> None:
        self.path = expanded(path)
        self._kind = kind
        self._list = self.path / f".hpcsel-{kind}.json"

    def check(self, *names: str) -> None:
        """Refuse now, before long work, if the files `names` could not be written.

        A name with * stands for the files of the last output that it matches.
        """
        with self._explaining():
            nearest = next(p for p in (self.path, *self.path.parents) if os.path.lexists(p))
            if not nearest.is_dir():
                raise InputError(f"the output needs a folder, and {nearest} is a file")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise HpcselError(f"cannot write to {self.path}: Permission denied")
            listed = self._listed()
            for pattern in names:
                for name in fnmatch.filter(listed, pattern) if "*" in pattern else [pattern]:
                    self._require_free(name, listed)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """An empty folder to fill. If the block ends well, its files replace the last output."""
        self.check()
        created = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        draft = draft_beside(self._list)
        try:
            with self._explaining():
                draft.mkdir(parents=True)
                yield draft
                with _alone_in(self.path):
                    self._publish(draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            _remove_if_empty(created)

    def _publish(self, draft: Path) -> None:
        files = sorted(file for file in draft.rglob("*") if file.is_file())
        new = {file.relative_to(draft).as_posix(): _digest(file) for file in files}
        listed = self._listed()
        for name, digest in new.items():
            self._require_free(name, listed, digest)
        # In this order, an interruption leaves no file of ours that the list does not describe.
        for name, digest in listed.items():
            if new.get(name) != digest and self._holds(name, digest):
                (self.path / name).unlink()
                if name not in new:
                    _remove_if_empty(self._folders_of(name))
        with new_text_file(self._list) as file:
            json.dump(new, file, indent=0)
        if self._kind == REPORT:
            (self.path / _UNDIGESTED_LIST).unlink(missing_ok=True)
        for name in new:
            if not (target := self.path / name).exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                (draft / name).rename(target)

    def _require_free(self, name: str, listed: dict[str, str], new: str | None = None) -> None:
        """A file that already holds the `new` content is no obstacle, since nothing is lost."""
        for folder in self._folders_of(name):
            if folder.is_symlink() or folder.is_file():
                raise _in_the_way(folder, "is a link" if folder.is_symlink() else "is no folder")
        file = self.path / name
        if file.is_symlink():
            raise _in_the_way(file, "is a link")
        if file.exists() and not self._holds(name, listed.get(name), new):
            if name in listed:
                raise _in_the_way(file, "has changed since hpcsel wrote it")
            raise _in_the_way(file, "is not on the list of this output's files")

    def _holds(self, name: str, *digests: str | None) -> bool:
        file = self.path / name
        is_linked = any(path.is_symlink() for path in (file, *self._folders_of(name)))
        return not is_linked and file.is_file() and _digest(file) in digests

    def _folders_of(self, name: str) -> list[Path]:
        """The subfolders that lead to a file, from the innermost."""
        return [self.path / folder for folder in Path(name).parents[:-1]]

    def _listed(self) -> dict[str, str]:
        if not os.path.lexists(self._list):
            return _undigested_report(self.path) if self._kind == REPORT else {}
        if self._list.is_file() and not self._list.is_symlink():
            with suppress(ValueError):
                listed = json.loads(self._list.read_bytes())
                if isinstance(listed, dict) and all(map(_stays_inside, listed)):
                    return listed
        raise _in_the_way(self._list, "is not a list of files as hpcsel writes it")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HpcselError(f"cannot write to {self.path}: {error.strerror or error}") from error


def _in_the_way(path: Path, reason: str) -> InputError:
    return InputError(
        f"the output would overwrite {path}, which {reason}; "
        "move or delete it, or choose another folder with --out"
    )


def _stays_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def _remove_if_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Two commands must not publish at once. Some cluster file systems have no locks."""
    with ExitStack() as stack:
        handle = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, handle)
        with suppress(OSError):
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _undigested_report(folder: Path) -> dict[str, str]:
    """The list of a report by hpcsel 0.2.0, which holds only names, so times must tell of edits.

    Its files were written just before the list, and its model just after. A file that has
    changed gets an empty digest.
    """
    names = folder / _UNDIGESTED_LIST
    if not names.is_file():
        return {}

    page, model = folder / "index.html", folder / "selector.npz"
    lines = filter(_stays_inside, names.read_text("utf-8", "replace").splitlines())
    files = {name: folder / name for name in lines if (folder / name).is_file()}
    delays = {name: file.stat().st_mtime - names.stat().st_mtime for name, file in files.items()}
    # Drawing takes time, whereas a plain copy writes all files within an instant, in any order.
    latest = _INSTANT if all(delay > -_INSTANT for delay in delays.values()) else 0
    listed = {
        name: _digest(files[name]) if -3600 < delays[name] <= latest else "" for name in files
    }
    if page.is_file() and model.name.encode() in page.read_bytes():
        listed[model.name] = ""
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(model) as arrays:
            is_as_old = abs(model.stat().st_mtime - names.stat().st_mtime) < 10
            if is_as_old and "revision.npy" in arrays.namelist():
                listed[model.name] = _digest(model)
    return listed
