"""A user's own modules: which ones a file imports, and importing them afresh after an edit."""

import functools
import hashlib
import importlib.util
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpcsel.core.errors import InputError
from hpcsel.core.imports import imported_names

LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_LIBRARY, _HPCSEL = Path(os.__file__).parent, Path(__file__).parents[1]
_SETTLED_SECONDS = 3  # a file's times may not show an edit that follows another more closely

# The file, content and time of change that each local module had when it was last asked for.
_imported: dict[str, tuple[Path, str, int]] = {}


def is_library_file(file: Path) -> bool:
    """Whether it belongs to Python, to hpcsel or to an installed library."""
    if file.is_relative_to(_STANDARD_LIBRARY) or file.is_relative_to(_HPCSEL):
        return True
    return any(folder in file.parts for folder in LIBRARY_FOLDERS)


def is_local(module: object) -> bool:
    """Whether it is a user's own module, written in Python."""
    if isinstance(file := getattr(module, "__file__", None), str):
        return file.endswith(".py") and not is_library_file(Path(file))
    # A folder without __init__.py is a package too.
    return any(not is_library_file(Path(path)) for path in getattr(module, "__path__", ()))


def digest(path: Path) -> str:
    """Many problems may share one file, so it is read again only if it may have changed."""
    found = path.stat()
    if time.time() - found.st_ctime < _SETTLED_SECONDS:
        return _stamped_digest.__wrapped__(path)
    return _stamped_digest(path, found.st_ino, found.st_size, found.st_ctime_ns)


@functools.cache
def _stamped_digest(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def forget_outdated(modules: dict[str, Path]) -> bool:
    """Make the next import of `modules` run the code that their files hold now.

    Says whether a file was edited since it was last asked for.
    """
    now = {name: (path, digest(path), path.stat().st_ctime_ns) for name, path in modules.items()}
    changed = [name for name in now if _imported.get(name) != now[name]]
    edited = any(_imported[name][0] == modules[name] for name in changed if name in _imported)
    if any(name in _imported or _may_be_outdated(name, modules) for name in changed):
        # Any of the others may hold parts of the outdated one.
        _unload({name.partition(".")[0] for name in (*_imported, *now)})
    for name in changed:
        # Python takes a .pyc for current after an edit of equal length within one second.
        compiled = Path(importlib.util.cache_from_source(str(modules[name])))
        with suppress(OSError):
            if compiled.stat().st_mtime <= modules[name].stat().st_mtime:
                compiled.unlink()
    if changed:
        importlib.invalidate_caches()
    _imported.update(now)
    return edited


def _may_be_outdated(name: str, modules: dict[str, Path]) -> bool:
    """For a module that the user imported, at a time that nobody noted."""
    module = sys.modules.get(name)
    if module is None or not is_local(module):
        return False
    last_edit = max(path.stat().st_ctime for path in modules.values())
    return Path(str(module.__file__)) != modules[name] or last_edit >= _process_start()


def _process_start() -> float:
    """A little early, and 0 where the system does not tell."""
    try:
        ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
        uptime = float(Path("/proc/uptime").read_text().split()[0])
    except OSError:
        return 0.0
    return time.time() - uptime + ticks / os.sysconf("SC_CLK_TCK") - _SETTLED_SECONDS


def _unload(packages: set[str]) -> None:
    # Children first: a package without a file asks its parent where it lies.
    for name, module in sorted(sys.modules.items(), reverse=True):
        if name.partition(".")[0] in packages and is_local(module):
            del sys.modules[name]


def local_modules(source: Path, root: Path) -> dict[str, Path]:
    """What `source` imports from `root`, by name. A checkout of hpcsel there is left out."""
    modules = {}
    for path in with_imports(source, root)[1:]:
        parts = Path(os.path.relpath(path, root)).with_suffix("").parts
        if parts[0] != "hpcsel":
            modules[".".join(parts).removesuffix(".__init__")] = path
    return modules


def with_imports(source: Path, root: Path, only: str | None = None) -> list[Path]:
    """`source`, and the modules under `root` that it imports, directly or not."""
    files = [source]
    for file in files:  # grows while it is walked
        if file.suffix == ".py":
            files += [new for new in dict.fromkeys(_imports(file, root, only)) if new not in files]
    return files


def module_files(stem: Path) -> list[Path]:
    """The package and the module of this path, as far as they exist."""
    return [file for file in (stem / "__init__.py", stem.with_suffix(".py")) if file.is_file()]


def _imports(file: Path, root: Path, only: str | None) -> Iterator[Path]:
    try:
        imported = imported_names(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
    for level, parts in imported:
        folder = file.parents[level - 1] if level else root
        if folder != root or only in (None, parts[0]):
            stems = (folder.joinpath(*parts[: end + 1]) for end in range(len(parts)))
            found = [file for stem in stems for file in module_files(stem)]
            # `from . import NAME` may name something in the package's own file.
            yield from found or filter(Path.is_file, [folder / "__init__.py"] if level else [])
