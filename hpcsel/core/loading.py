"""Users' code, named as `FILE.py:NAME` or `package.module:NAME`: loading it, and its revision."""

import ast
import functools
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.keys import key_of

# A folder of this name mirrors the file system's root, with copies of a submitted study's files.
FROZEN_ROOT = "frozen-root"


def load_object(reference: str, base: Path) -> Any:
    """What `reference` names. A file is relative to `base`, and may import its neighbours."""
    where, name = _split(reference)
    try:
        if where.endswith(".py"):
            module = _import_file(_source_file(reference, base), code_revision(reference, base))
        else:
            _search_in(base)
            module = importlib.import_module(where)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"importing {where} failed: {type(error).__name__}: {error}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise InputError(f"{where}: {unknown('name', name, public)}") from None


def code_files(reference: str, base: Path, depends_on: Sequence[str] = ()) -> list[Path]:
    """The file that `reference` names, the local modules it imports, and `depends_on`."""
    where, _ = _split(reference)
    files = [_source_file(reference, base)]
    root = files[0].parent
    if not where.endswith(".py"):
        root = files[0].parents[where.count(".") + (files[0].name == "__init__.py")]
    # An installed package's own modules count; the libraries beside it do not.
    only = where.partition(".")[0] if root.name in ("site-packages", "dist-packages") else None
    for file in files:  # grows while it is walked
        if file.suffix == ".py":
            files += [new for new in dict.fromkeys(_imports(file, root, only)) if new not in files]
    for name in [depends_on] if isinstance(depends_on, str) else depends_on:
        path = _resolved(name, base)
        if not path.exists():
            raise InputError(f"depends_on names {name!r}, which does not exist in {base}")
        files += sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
    return files


def code_revision(reference: str, base: Path, depends_on: Sequence[str] = ()) -> str:
    """A hash of the content of `code_files`. It does not depend on where they lie."""
    digests = []
    for path in code_files(reference, base, depends_on):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return f"{key_of(digests):016x}"


def _split(reference: str) -> tuple[str, str]:
    where, _, name = reference.rpartition(":")
    if not where or not name:
        raise InputError(f"{reference!r} must have the form FILE.py:NAME or package.module:NAME")
    return where, name


def _resolved(name: str, base: Path) -> Path:
    path = (base / name).absolute()
    root = next((folder for folder in (base, *base.parents) if folder.name == FROZEN_ROOT), None)
    return root / path.relative_to("/") if root and Path(name).is_absolute() else path


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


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


@functools.cache
def _import_file(path: Path, revision: str) -> ModuleType:
    _search_in(path.parent)
    module = ModuleType(f"{path.stem}_{revision}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # Not through a .pyc, which misses an edit of equal length made within one second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def _imports(file: Path, root: Path, only: str | None) -> Iterator[Path]:
    """The modules under `root` that `file` imports."""
    try:
        tree = ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            folder, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            continue
        for parts in (name.split(".") for name in names):
            if folder == root and only not in (None, parts[0]):
                continue
            for end in range(1, len(parts) + 1):
                stem = folder.joinpath(*parts[:end])
                yield from filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py")))
