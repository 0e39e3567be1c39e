"""`package` is a copy of hpcsel with two small kernels added."""

import fcntl
import os
import shutil
import subprocess
import sys
import time

import pytest
from numba import TypingError

from hpcsel.kernels import cache, sources
from hpcsel.kernels.jit import kernel
from tests.support import ROOT, write

CALLER = """
from hpcsel.kernels.inner import amount
from hpcsel.kernels.jit import kernel

@kernel
def outer(x):
    return x + amount()
"""
CALLEE = "from hpcsel.kernels.jit import helper\n\n@helper\ndef amount():\n    return {}\n"
CALL = """
from hpcsel.kernels.outer import outer
print(outer(1), len(outer.dispatcher.stats.cache_misses))
"""


@pytest.fixture
def package(tmp_path):
    for part in ("core", "kernels"):
        shutil.copytree(ROOT / "hpcsel" / part, tmp_path / "hpcsel" / part)
    write(tmp_path / "hpcsel/__init__.py", "")
    write(tmp_path / "hpcsel/kernels/outer.py", CALLER)
    write(tmp_path / "hpcsel/kernels/inner.py", CALLEE.format(1))
    return tmp_path


def calls(package, count=1, first="", **environment):
    """The kernel's value, and whether it was compiled, in each of `count` processes at once."""
    environment = os.environ | {"HPCSEL_CACHE_DIR": str(package / "cache")} | environment
    command = [sys.executable, "-B", "-c", first + CALL]
    processes = [
        subprocess.Popen(command, cwd=package, env=environment, stdout=subprocess.PIPE)
        for _ in range(count)
    ]
    return sorted(tuple(map(int, process.communicate()[0].split())) for process in processes)


@pytest.mark.slow
def test_one_cold_process_compiles_and_an_edited_callee_is_noticed(package):
    assert calls(package, 3) == [(2, 0), (2, 0), (2, 1)]
    write(package / "hpcsel/kernels/inner.py", CALLEE.format(5))
    assert calls(package) == [(6, 1)]


@pytest.mark.slow
def test_an_edit_before_the_first_call_spoils_no_other_version(package):
    """The compiler is imported later than the kernel, so it may be of a later version."""
    intrinsics = package / "hpcsel/kernels/intrinsics.py"
    before = intrinsics.read_text()
    edit = f"import hpcsel.kernels.outer; open({str(intrinsics)!r}, 'a').write('# edited'); "
    assert calls(package, first=edit) + calls(package) == [(2, 1), (2, 0)]
    write(intrinsics, before)
    assert calls(package) == [(2, 1)]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import hpcsel.kernels.inner as other", "other.amount"),
        ("import math, hpcsel.kernels.inner", "hpcsel.kernels.inner.amount"),
        ("from hpcsel.kernels import (\n    inner as other,  # (why)\n)", "other.amount"),
        ("from . import inner", "inner.amount"),
        ("from ..kernels.inner import *", "amount"),
        ("if True:\n    from hpcsel.kernels.inner \\\n import amount", "amount"),
    ],
)
def test_every_form_of_import_is_followed(package, monkeypatch, statement, name):
    monkeypatch.setattr(sources, "_PACKAGE", package / "hpcsel")
    source = f'"""Prose\nfrom here, which we import."""\n{statement}\nf = {name}'
    imported = sources._read(write(package / "hpcsel/kernels/outer.py", source))[1]
    assert imported == [package / "hpcsel/kernels/inner.py"]


def test_a_suspended_compiler_keeps_nobody_waiting_for_long(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_LONGEST_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(cache.KernelCache, "_path", lambda *_: tmp_path / "one.kernel")
    with (tmp_path / "one.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert kernel(lambda x: x + 1)(1) == 2


@pytest.mark.slow
def test_a_truncated_file_is_replaced(package):
    calls(package)
    (path,) = (package / "cache").glob("*.kernel")
    os.truncate(path, path.stat().st_size // 2)
    assert calls(package) + calls(package) == [(2, 1), (2, 0)]


@pytest.mark.slow
def test_an_unwritable_home_falls_back_to_a_temporary_folder(package):
    blocked = str(write(package / "file", "") / "below")
    names = "HPCSEL_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"
    environment = dict.fromkeys(names, blocked) | {"TMPDIR": str(package)}
    assert calls(package, **environment) + calls(package, **environment) == [(2, 1), (2, 0)]
    assert not list((package / "hpcsel").rglob("*.kernel"))


@pytest.mark.slow
def test_only_kernels_that_no_version_has_used_for_a_month_are_removed(package):
    def pass_days(days):
        for path in folder.iterdir():
            os.utime(path, (time.time(), path.stat().st_mtime - days * 86_400))

    def version(number):
        write(package / "hpcsel/kernels/inner.py", CALLEE.format(number))
        return calls(package)

    folder = package / "cache"
    version(1)
    (abandoned,) = folder.iterdir()
    write(abandoned.with_suffix(".lock"), "")
    write(folder / "notes.kernel", "the user's")
    version(2)
    pass_days(20)
    assert version(2) == [(3, 0)]
    pass_days(20)
    version(3)
    assert not list(folder.glob(f"{abandoned.stem}*"))
    assert len(list(folder.iterdir())) == 3


def test_a_failed_compilation_keeps_no_other_process_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    broken = kernel(lambda x: x.missing)
    with pytest.raises(TypingError):
        broken(1)
    with next(tmp_path.glob("*.lock")).open() as lock:
        assert fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
