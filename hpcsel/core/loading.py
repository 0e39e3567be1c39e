"""Users' code, named as `FILE.py:NAME` or `package.module:NAME`: loading it, and its revision."""

import functools
import importlib
import importlib.metadata
import importlib.util
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.imports import imported_names
from hpcsel.core.in_memory import held_as, is_in_memory
from hpcsel.core.keys import key_of
from hpcsel.core.local_modules import (
    LIBRARY_FOLDERS,
    digest,
    forget_outdated,
    is_library_file,
    local_modules,
    module_files,
    with_imports,
)
from hpcsel.core.paths import expanded

# A folder of this name mirrors the file system's root, with copies of a submitted study's files.
FROZEN_ROOT = "frozen-root"
_distributions = functools.cache(importlib.metadata.packages_distributions)


def load_object(reference: str, base: Path) -> Any:
    """What `reference` names. A file is relative to `base`, and may import its neighbours."""
    if is_in_memory(reference):
        return held_as(reference).value
    where, name = _split(reference)
    try:
        with redirect_stdout(sys.stderr):  # what it prints is no part of a command's result
            module = _current_module(reference, base)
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
    files = []
    if not is_in_memory(reference):
        where, _ = _split(reference)
        source = _source_file(reference, base)
        root = _root_of(where, source)
        # An installed package's own modules count; the libraries beside it do not.
        only = where.partition(".")[0] if root.name in LIBRARY_FOLDERS else None
        files = with_imports(source, root, only)
    return files + data_files(depends_on, base)


def data_files(depends_on: Sequence[str], base: Path) -> list[Path]:
    """The files of these names, and those in the folders of these names."""
    files = []
    for name in [depends_on] if isinstance(depends_on, str) else depends_on:
        path = resolved(name, base)
        if not path.exists():
            raise InputError(f"depends_on names {name!r}, which does not exist in {base}")
        files += _files_under(path) if path.is_dir() else [path]
    return files


def code_revision(reference: str, base: Path, depends_on: Sequence[str] = ()) -> str:
    """A hash of the content of `code_files`. It does not depend on where they lie."""
    digests = [digest(path) for path in code_files(reference, base, depends_on)]
    # `sending.snapshot` has put the revision of an object in memory into its reference.
    return f"{key_of([reference, *digests] if is_in_memory(reference) else digests):016x}"


def imported_libraries(references: Sequence[str], base: Path) -> dict[str, str]:
    """The version of each installed library that the code behind `references` imports."""
    modules: set[str] = set()
    for reference in dict.fromkeys(references):
        where, _ = _split(reference)
        if is_in_memory(reference):
            modules.update(name.partition(".")[0] for name in held_as(reference).modules)
        elif not where.endswith(".py"):
            modules.add(where.partition(".")[0])
        for file in code_files(reference, base):
            if file.suffix == ".py":
                names = imported_names(file.read_bytes())
                modules.update(parts[0] for level, parts in names if not level)
    modules -= {"hpcsel", *sys.stdlib_module_names}
    libraries = {name for module in modules for name in _distributions().get(module, ())}
    return {name: importlib.metadata.version(name) for name in sorted(libraries)}


def refuse_namesakes(references: Sequence[str], base: Path) -> None:
    """Refuse files that import different local modules of one name: a process holds only one."""
    in_files = [reference for reference in references if _split(reference)[0].endswith(".py")]
    known: dict[str, Path] = {}
    for source in dict.fromkeys(_source_file(reference, base) for reference in in_files):
        for name, path in local_modules(source, source.parent).items():
            if digest(known.setdefault(name, path)) != digest(path):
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


def resolved(name: str, base: Path) -> Path:
    """Where a file lies that a study in `base` names. A frozen study finds its frozen copy."""
    given = expanded(name)
    path = (base / given).absolute()
    root = next((folder for folder in (base, *base.parents) if folder.name == FROZEN_ROOT), None)
    return root / path.relative_to("/") if root and given.is_absolute() else path


def _search_in(folder: Path) -> None:
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def _source_file(reference: str, base: Path) -> Path:
    where, _ = _split(reference)
    if where.endswith(".py"):
        path = resolved(where, base)
        if not path.is_file():
            raise InputError(f"{reference}: there is no file {path}")
        return path
    _search_in(base.absolute())
    # A module of this name from another folder may be imported already.
    if beside := module_files(base.absolute().joinpath(*where.split("."))):
        return beside[0]
    try:
        spec = importlib.util.find_spec(where)
    except (ImportError, ValueError):
        spec = None
    if spec is None or not spec.has_location or spec.origin is None:
        raise InputError(f"{reference}: no module {where!r} with a file; a file's name ends in .py")
    return Path(spec.origin)


def _root_of(where: str, source: Path) -> Path:
    """The folder in which its imports are looked for."""
    if where.endswith(".py"):
        return source.parent
    return source.parents[where.count(".") + (source.name == "__init__.py")]


def _current_module(reference: str, base: Path) -> ModuleType:
    """The module as its files are now, whatever this interpreter imported before."""
    where, _ = _split(reference)
    if where.endswith(".py"):
        source = _source_file(reference, base)
        if forget_outdated(local_modules(source, source.parent)):
            _import_file.cache_clear()
        return _import_file(source, code_revision(reference, base))
    try:
        source = _source_file(reference, base)
    except InputError:  # a module without a file, or none: the import says which
        importlib.invalidate_caches()
        return importlib.import_module(where)
    is_own = not is_library_file(source) and where != "__main__"
    if is_own and forget_outdated({where: source} | local_modules(source, _root_of(where, source))):
        _import_file.cache_clear()
    return importlib.import_module(where)


@functools.cache
def _import_file(path: Path, revision: str) -> ModuleType:
    _search_in(path.parent)
    module = ModuleType(f"{path.stem}_{revision}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
