"""The state of the source files from which a kernel is compiled."""

import functools
import re
from contextlib import suppress
from pathlib import Path

import xxhash

from hpcsel.core.imports import imported_names

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"\b(?:from [\w.]+ import \((?:#.*|[^)])*+\)|(?:from|import) (?:.*\\\n)*.*)")
_is_file = functools.cache(Path.is_file)
# What these import shapes no machine code, except `compiler.py`. That is imported later than the
# kernels, and so hashes itself.
_NOT_FOLLOWED = {_PACKAGE / "kernels" / name for name in ("cache.py", "jit.py", "sources.py")}


@functools.cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A source file's hash, and the modules of hpcsel that it imports, in any form."""
    source = file.read_bytes()
    imported: list[Path] = []
    # Whole files would take 0.1 s to parse.
    for statement in () if file in _NOT_FOLLOWED else _IMPORT.findall(source):
        with suppress(SyntaxError):  # a docstring's prose
            for level, parts in imported_names(statement):
                if level or parts[0] == _PACKAGE.name:
                    folder = file.parents[level - 1] if level else _PACKAGE.parent
                    imported += _module_file(folder, parts) or _module_file(folder, parts[:-1])
    return xxhash.xxh3_128_digest(source), imported


def _module_file(folder: Path, parts: list[str]) -> list[Path]:
    """The file of the module that `parts` name, if they name one."""
    stem = folder.joinpath(*parts)
    return [*filter(_is_file, (stem / "__init__.py", stem.with_suffix(".py")))][:1]


@functools.cache
def sources_digest(file: Path) -> str | None:
    """A hash of a file and of all of hpcsel that it can reach, or None if it does not exist."""
    if not file.is_file():
        return None
    files = [file]
    for known in files:  # grows while it is walked
        files += [new for new in dict.fromkeys(_read(known)[1]) if new not in files]
    return xxhash.xxh3_128_hexdigest(b"".join(_read(known)[0] for known in files))
