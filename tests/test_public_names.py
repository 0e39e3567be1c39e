"""The public names have real types, and cost nothing until they are used."""

import subprocess
import sys

import pytest

import hpcsel
from tests.support import ROOT, write


@pytest.mark.parametrize("name", hpcsel.__all__)
def test_each_has_a_docstring(name):
    assert getattr(hpcsel, name).__doc__


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hpcsel", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & {"numba", "pandas", "h5py", "pydantic"}


@pytest.mark.slow
def test_mypy_sees_their_types(tmp_path):
    program = "import hpcsel\nhpcsel.lhs('8', 0, 1)\nhpcsel.status('s.toml').nothing\n"
    command = [sys.executable, "-m", "mypy", write(tmp_path / "program.py", program)]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "[arg-type]" in found and '"Status" has no attribute "nothing"' in found
