"""A disk cache for kernels that is never stale and never fatal.

numba's own cache misses edits to callees in other files, fails on a truncated file or a
read-only installation, and lets every cold rank compile at once.
"""

import fcntl
import functools
import os
import pickle
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numba
import numpy as np
import xxhash
from numba.core import caching, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from hpcsel.core.files import replacing

_LONGEST_WAIT_SECONDS = 20  # for another process's compilation, which may have been suspended
_DIGEST_BYTES = 16
_OWN_FILE = re.compile(r".+-[0-9a-f]{32}\.(kernel|lock)|\.[0-9a-f]{24}\.tmp")
_DAY = 86_400
_KEPT_UNUSED = 30 * _DAY

# Each is entered while a kernel loads or compiles, so that a time limit can leave that time out.
while_compiling: list[Callable[[], AbstractContextManager[Any]]] = []


@functools.cache
def cache_folder() -> Path | None:
    """The first usable of the chosen folder, the user's cache and a private temporary one."""
    for folder in _candidate_folders():
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds machine code, so nobody else may supply it.
            if folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
    return None


def _candidate_folders() -> Iterator[Path]:
    if chosen := os.environ.get("HPCSEL_CACHE_DIR"):
        yield Path(chosen)
    for variable in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        if parent := os.environ.get(variable):
            yield Path(parent, "hpcsel")
    with suppress(RuntimeError):  # a user with no home
        yield Path.home() / ".cache" / "hpcsel"
    with suppress(FileNotFoundError):  # no writable temporary folder
        yield Path(tempfile.gettempdir(), f"hpcsel-{os.getuid()}")


class KernelCache(caching.NullCache):
    """One checksummed file for each kernel, signature, CPU type and state of the sources."""

    def __init__(
        self, function: Callable[..., Any], sources: str | None, compile_: Callable[[Any], Any]
    ) -> None:
        self._name, self._sources = f"{function.__module__}.{function.__qualname__}", sources
        self._compile, self._compiling = compile_, ExitStack()

    def compile(self, sig: Any) -> Any:
        """numba's `compile`, which calls the methods below. Not even Ctrl-C leaves a lock held."""
        with global_compiler_lock, self._compiling:
            return self._compile(sig)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for context in while_compiling:
            self._compiling.enter_context(context())
        # Machine code needs only numba's runtime, not the compiler, which is slow to import.
        rtsys.initialize(target_context)
        path = self._path(sig, target_context.codegen())
        return path and (_load(path, target_context) or self._wait_for(path, target_context))

    def _wait_for(self, path: Path, target_context: Any) -> Any:
        # Held until the kernel is saved, so that other ranks wait and then load it. A file
        # system with no locks only makes them compile too.
        with suppress(OSError):
            lock = self._compiling.enter_context(path.with_suffix(".lock").open("w"))
            deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
            while not _locked(lock) and time.monotonic() < deadline and not path.exists():
                time.sleep(0.05)
        return _load(path, target_context)

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError):
            path = self._path(sig, cres.codegen)
            if path is None or cres.library.has_dynamic_globals:
                return
            _remove_unused(path.parent)
            payload = serialize.dumps(cres._reduce())
            with replacing(path) as draft:
                draft.write_bytes(xxhash.xxh3_128_digest(payload) + payload)
            path.with_suffix(".lock").unlink()

    def _path(self, sig: Any, codegen: Any) -> Path | None:
        folder = cache_folder()
        if folder is None or self._sources is None:
            return None
        versions = sys.version_info[:2], numba.__version__, np.__version__
        key = repr((self._sources, sig, codegen.magic_tuple(), versions, numba.config.BOUNDSCHECK))
        return folder / f"{self._name}-{xxhash.xxh3_128_hexdigest(key.encode())}.kernel"


def _locked(file: IO[str]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _load(path: Path, target_context: Any) -> Any:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if xxhash.xxh3_128_digest(payload) != digest:
        return None
    with suppress(OSError):
        if _age(path) > _DAY:  # not every time, or thousands of ranks would write at once
            os.utime(path)
    return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))


@functools.cache
def _remove_unused(folder: Path) -> None:
    """Once a process. By age, since other versions and other CPUs may share the folder.

    A kernel is read whole, so a job that loses one at the worst moment only compiles it again.
    """
    for path in folder.iterdir():
        with suppress(OSError):
            if _OWN_FILE.fullmatch(path.name) and _age(path) > _KEPT_UNUSED:
                path.unlink()


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
