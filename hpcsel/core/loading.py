"""Users' code, named as `FILE.py:NAME` or `package.module:NAME`: loading it, and its revision."""

import ast
import functools
import hashlib
import importlib
import importlib.util
import os
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.keys import key_of
from hpcsel.core.paths import expanded

# A folder of this name mirrors the file system's root, with copies of a submitted study's files.
FROZEN_ROOT = "frozen-root"
_SETTLED_SECONDS = 3  # a file's times may not show an edit that follows another more closely

# The file and content that each local module had when a user's file last imported it.
_imported: dict[str, tuple[Path, str]] = {}


def load_object(reference: str, base: Path) -> Any:
    """What `reference` names. A file is relative to `base`, and may import its neighbours."""
    where, name = _split(reference)
    try:
        with redirect_stdout(sys.stderr):  # what it prints is no part of a command's result
            if where.endswith(".py"):
                path = _source_file(reference, base)
                module = _import_file(path, code_revision(reference, base))
            else:
                _search_in(base)
                module = importlib.import_module(where)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"importing {where} failed{_place_of(error)}: {type(error).__name__}: {error}"
        ) from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise InputError(f"{where}: {unknown('name', name, public)}") from None


def code_files(reference: str, base: Path, depends_on: Sequence[str] = ()) -> list[Path]:
    """The file that `reference` names, the local modules it imports, and `depends_on`."""
    where, _ = _split(reference)
    source = _source_file(reference, base)
    root = source.parent
    if not where.endswith(".py"):
        root = source.parents[where.count(".") + (source.name == "__init__.py")]
    # An installed package's own modules count; the libraries beside it do not.
    only = where.partition(".")[0] if root.name in ("site-packages", "dist-packages") else None
    files = _with_imports(source, root, only)
    for name in [depends_on] if isinstance(depends_on, str) else depends_on:
        path = _resolved(name, base)
        if not path.exists():
            raise InputError(f"depends_on names {name!r}, which does not exist in {base}")
        files += _files_under(path) if path.is_dir() else [path]
    return files


def code_revision(reference: str, base: Path, depends_on: Sequence[str] = ()) -> str:
    """A hash of the content of `code_files`. It does not depend on where they lie."""
    return f"{key_of([_digest(path) for path in code_files(reference, base, depends_on)]):016x}"


def refuse_namesakes(references: Sequence[str], base: Path) -> None:
    """Refuse files that import different local modules of one name: a process holds only one."""
    in_files = [reference for reference in references if _split(reference)[0].endswith(".py")]
    known: dict[str, Path] = {}
    for source in dict.fromkeys(_source_file(reference, base) for reference in in_files):
        for name, path in _local_modules(source).items():
            if _digest(known.setdefault(name, path)) != _digest(path):
                raise InputError(
                    f"{known[name]} and {path} differ, and both are imported as {name!r}; "
                    "Python can hold only one of them, so rename the other"
                )


def _files_under(folder: Path) -> list[Path]:
    """Without bytecode, which Python writes while the study runs."""
    return sorted(p for p in folder.rglob("*") if p.is_file() and p.parent.name != "__pycache__")


def _split(reference: str) -> tuple[str, str]:
    where, _, name = reference.rpartition(":")
    if not where or not name:
        raise InputError(f"{reference!r} must have the form FILE.py:NAME or package.module:NAME")
    return where, name


def _place_of(error: BaseException) -> str:
    """The line of the user's module at which `error` ended its import."""
    frames = traceback.extract_tb(error.__traceback__)
    return next((f" at line {frame.lineno}" for frame in frames if frame.name == "<module>"), "")


def _resolved(name: str, base: Path) -> Path:
    given = expanded(name)
    path = (base / given).absolute()
    root = next((folder for folder in (base, *base.parents) if folder.name == FROZEN_ROOT), None)
    return root / path.relative_to("/") if root and given.is_absolute() else path


def _search_in(folder: Path) -> None:
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def _source_file(reference: str, base: Path) -> Path:
    where, _ = _split(reference)
    if where.endswith(".py"):
        path = _resolved(where, base)
        if not path.is_file():
            raise InputError(f"{reference}: there is no file {path}")
        return path
    _search_in(base)
    try:
        spec = importlib.util.find_spec(where)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(f"{reference}: no module {where!r} with a file; a file's name ends in .py")
    return Path(spec.origin)


def _digest(path: Path) -> str:
    """Many problems may share one file, so it is read again only if it may have changed."""
    found = path.stat()
    if time.time() - found.st_ctime < _SETTLED_SECONDS:
        return _stamped_digest.__wrapped__(path)
    return _stamped_digest(path, found.st_ino, found.st_size, found.st_ctime_ns)


@functools.cache
def _stamped_digest(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _import_file(path: Path, revision: str) -> ModuleType:
    _search_in(path.parent)
    _forget_outdated(_local_modules(path))
    module = ModuleType(f"{path.stem}_{revision}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _forget_outdated(modules: dict[str, Path]) -> None:
    """Make the next import of `modules` run the code that their files hold now."""
    current = {name: (path, _digest(path)) for name, path in modules.items()}
    if any(_imported.get(name, state) != state for name, state in current.items()):
        for name in current:
            sys.modules.pop(name, None)
    _imported.update(current)
    for path in modules.values():
        # Python takes a .pyc for current after an edit of equal length within one second.
        compiled = Path(importlib.util.cache_from_source(str(path)))
        with suppress(OSError):
            if compiled.stat().st_mtime <= path.stat().st_mtime:
                compiled.unlink()


def _local_modules(source: Path) -> dict[str, Path]:
    """What `source` imports from its folder, by name. A checkout of hpcsel there is left out."""
    modules = {}
    for path in _with_imports(source, source.parent)[1:]:
        parts = Path(os.path.relpath(path, source.parent)).with_suffix("").parts
        if parts[0] != "hpcsel":
            modules[".".join(parts).removesuffix(".__init__")] = path
    return modules


def _with_imports(source: Path, root: Path, only: str | None = None) -> list[Path]:
    """`source`, and the modules under `root` that it imports, directly or not."""
    files = [source]
    for file in files:  # grows while it is walked
        if file.suffix == ".py":
            files += [new for new in dict.fromkeys(_imports(file, root, only)) if new not in files]
    return files


def _imports(file: Path, root: Path, only: str | None) -> Iterator[Path]:
    try:
        imported = _imported_names(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
    for level, parts in imported:
        folder = file.parents[level - 1] if level else root
        if folder != root or only in (None, parts[0]):
            for end in range(1, len(parts) + 1):
                stem = folder.joinpath(*parts[:end])
                yield from filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py")))


@functools.lru_cache(maxsize=256)
def _imported_names(source: bytes) -> list[tuple[int, list[str]]]:
    """Each import's number of leading dots, and the parts of its name."""
    imported = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            imported += [(node.level, [*package, alias.name]) for alias in node.names]
    return imported
