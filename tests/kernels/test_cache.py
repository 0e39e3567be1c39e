"""Each test works on a copy of the package with two small kernels added."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, write

CALLER = """
from hpcsel.kernels.inner import amount
from hpcsel.kernels.jit import kernel

@kernel
def outer(x):
    return x + amount()
"""
CALLEE = "from hpcsel.kernels.jit import helper\n\n@helper\ndef amount():\n    return {}\n"
CALL = "from hpcsel.kernels.outer import outer; print(outer(1), len(outer.stats.cache_misses))"


@pytest.fixture
def package(tmp_path):
    for part in ("core", "kernels"):
        shutil.copytree(ROOT / "hpcsel" / part, tmp_path / "hpcsel" / part)
    write(tmp_path / "hpcsel/__init__.py", "")
    write(tmp_path / "hpcsel/kernels/outer.py", CALLER)
    write(tmp_path / "hpcsel/kernels/inner.py", CALLEE.format(1))
    return tmp_path


def calls(package, count=1, **environment):
    """The kernel's value, and whether it was compiled, in each of `count` processes at once."""
    environment = os.environ | {"HPCSEL_CACHE_DIR": str(package / "cache")} | environment
    command = [sys.executable, "-B", "-c", CALL]
    processes = [
        subprocess.Popen(command, cwd=package, env=environment, stdout=subprocess.PIPE)
        for _ in range(count)
    ]
    return sorted(tuple(map(int, process.communicate()[0].split())) for process in processes)


def test_one_cold_process_compiles_and_an_edited_callee_is_noticed(package):
    assert calls(package, 3) == [(2, 0), (2, 0), (2, 1)]
    write(package / "hpcsel/kernels/inner.py", CALLEE.format(5))
    assert calls(package) == [(6, 1)]


def test_a_truncated_file_is_replaced(package):
    calls(package)
    (path,) = (package / "cache").glob("*.kernel")
    os.truncate(path, path.stat().st_size // 2)
    assert calls(package) + calls(package) == [(2, 1), (2, 0)]


def test_an_unwritable_home_falls_back_to_a_temporary_folder(package):
    blocked = str(write(package / "file", "") / "below")
    names = "HPCSEL_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"
    environment = dict.fromkeys(names, blocked) | {"TMPDIR": str(package)}
    assert calls(package, **environment) + calls(package, **environment) == [(2, 1), (2, 0)]
    assert not list((package / "hpcsel").rglob("*.kernel"))
