"""Users' code is loaded as it is on disk now, whatever was loaded before."""

import importlib
import os
import py_compile
import sys
from pathlib import Path

import numpy as np
import pytest

from hpcsel.core import local_modules
from hpcsel.core.errors import InputError
from hpcsel.core.loading import code_files, code_revision, imported_libraries, load_object
from tests.support import write


def user_of(folder, module, value):
    write(folder / f"{module}.py", f"VALUE = {value}")
    write(folder / "own.py", f"from {module} import VALUE")


def test_files_in_two_folders_each_get_their_own_neighbour(tmp_path):
    for value in (1, 2):
        user_of(tmp_path / str(value), "twin", value)
    assert [load_object(f"{value}/own.py:VALUE", tmp_path) for value in (1, 2, 1)] == [1, 2, 1]


def test_an_edit_of_equal_length_within_one_second_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write(tmp_path / "own.py", "from outer import VALUE")
    write(tmp_path / "outer.py", "from inner import VALUE")
    inner = write(tmp_path / "inner.py", "VALUE = 1")
    os.utime(inner, (1000.1, 1000.1))
    assert load_object("own.py:VALUE", tmp_path) == 1
    os.utime(sys.modules["inner"].__cached__, (1000.2, 1000.2))
    os.utime(write(inner, "VALUE = 2"), (1000.3, 1000.3))
    assert load_object("own.py:VALUE", tmp_path) == 2


def test_a_revision_follows_the_content_of_a_settled_file(tmp_path, monkeypatch):
    monkeypatch.setattr(local_modules, "_SETTLED_SECONDS", -1)
    write(tmp_path / "own.py", "")
    revisions = []
    for content in ("1", "22", "1"):
        write(tmp_path / "data.txt", content)
        revisions.append(code_revision("own.py:f", tmp_path, ["data.txt"]))
    assert revisions[0] == revisions[2] != revisions[1]


def test_importing_from_a_folder_in_depends_on_changes_no_revision(tmp_path):
    write(tmp_path / "own.py", "")
    write(tmp_path / "kit/a.py", "")
    before = code_revision("own.py:f", tmp_path, ["kit"])
    assert Path(py_compile.compile(tmp_path / "kit/a.py")).is_relative_to(tmp_path / "kit")
    assert code_revision("own.py:f", tmp_path, ["kit"]) == before


def test_the_files_of_a_reference_keep_their_order(tmp_path):
    """A stored result's key depends on it."""
    names = ["own.py", "kit/__init__.py", "kit/a.py", "late.py", "kit/b.py", "data/x.csv"]
    for name in names:
        write(tmp_path / name, "")
    write(tmp_path / "own.py", "import numpy, kit.a\ndef f():\n    from late import *")
    write(tmp_path / "kit/a.py", "from . import b")
    assert code_files("own.py:f", tmp_path, ["data"]) == [tmp_path / name for name in names]


def test_a_failed_import_names_its_line_and_prints_nothing_to_stdout(tmp_path, capsys):
    write(tmp_path / "own.py", "print('loading')\nopen('absent.csv')")
    with pytest.raises(InputError, match=r"own\.py failed at line 2: FileNotFoundError"):
        load_object("own.py:f", tmp_path)
    assert capsys.readouterr() == ("", "loading\n")


@pytest.mark.parametrize(
    "reference", ["edited:VALUE", "kit.user:VALUE", "bare.user:VALUE", "own.py:VALUE"]
)
def test_no_reference_keeps_the_old_form_of_an_edited_module(tmp_path, reference):
    write(tmp_path / "own.py", "from kit.user import VALUE")
    write(tmp_path / "kit/__init__.py", "from edited import VALUE")
    write(tmp_path / "kit/user.py", "from . import VALUE")
    write(tmp_path / "bare/user.py", "from bare import inner\nVALUE = inner.VALUE")
    write(tmp_path / "bare/inner.py", "from edited import VALUE")
    revisions = []
    for value in (1, 2, 1):
        write(tmp_path / "edited.py", f"VALUE = {value}")
        assert load_object("edited:VALUE", tmp_path) == value  # which must not hide the edit
        assert load_object(reference, tmp_path) == value
        revisions.append(code_revision(reference, tmp_path))
    assert revisions[0] == revisions[2] != revisions[1]


def test_a_module_that_the_user_imported_and_then_edited_is_imported_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    write(tmp_path / "early.py", "VALUE = 1")
    importlib.import_module("early")
    write(tmp_path / "early.py", "VALUE = 2")
    assert load_object("early:VALUE", tmp_path / "elsewhere") == 2


def test_a_module_that_was_not_edited_keeps_its_state(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(local_modules, "_process_start", lambda: np.inf)
    write(tmp_path / "stateful.py", "VALUE = None")
    importlib.import_module("stateful").VALUE = 3
    assert [load_object("stateful:VALUE", tmp_path) for _ in range(2)] == [3, 3]


def test_the_libraries_of_a_users_code_include_those_of_its_modules(tmp_path):
    write(tmp_path / "own.py", "import json, hpcsel, near\ndef f():\n    from sklearn import tree")
    write(tmp_path / "near.py", "import numpy.linalg as la")
    libraries = imported_libraries(["own.py:f"], tmp_path)
    assert list(libraries) == ["numpy", "scikit-learn"]
    assert libraries["numpy"] == np.__version__
