"""The public names are documented, have real types, and cost nothing until they are used."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hpcsel
from docs.site.api_page import entries
from hpcsel.workflow.observer import Observer
from tests.support import ROOT, write

PAGE = (ROOT / "docs/api.md").read_text("utf-8")
ENTRIES = entries(PAGE)
DOCUMENTED = {entry.title: entry.value for entry in ENTRIES} | {
    f"{entry.title}.{name}": getattr(entry.value, name)
    for entry in ENTRIES
    for name in entry.members
}
ERRORS = (hpcsel.HpcselError, *hpcsel.HpcselError.__subclasses__())
CALLED = [
    name
    for name, value in DOCUMENTED.items()
    if inspect.isfunction(value) or (name.startswith("hpcsel.") and isinstance(value, type))
]
RETURNED = [entry.title for entry in ENTRIES if not entry.is_exported]


def section(name, title):
    text = (DOCUMENTED[name].__doc__ and inspect.getdoc(DOCUMENTED[name])) or ""
    found = re.search(rf"(?m)^{title}:\n((?:    .*\n?|\n)+)", text)
    return found[1] if found else ""


def described(name, title):
    return set(re.findall(r"(?m)^    \**(\w+): \S", section(name, title)))


def test_the_page_lists_every_name():
    listed = {entry.title: entry.value for entry in ENTRIES if entry.is_exported}
    assert listed == {f"hpcsel.{name}": getattr(hpcsel, name) for name in hpcsel.__all__}
    assert [name for name, value in DOCUMENTED.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", CALLED)
def test_arguments_and_results_are_described(name):
    if (value := DOCUMENTED[name]) not in ERRORS:
        signature = inspect.signature(value)
        arguments = value.model_fields if value is hpcsel.Study else signature.parameters
        assert described(name, "Args") == arguments.keys() - {"self"}
        if inspect.isfunction(value) and signature.return_annotation is not None:
            assert section(name, "Returns")
    if not name.startswith(f"{Observer.__name__}."):  # hpcsel calls those, and users do not
        assert ">>>" in section(name, "Example")


@pytest.mark.parametrize("name", RETURNED)
def test_fields_are_described(name):
    assert described(name, "Attributes") >= inspect.get_annotations(DOCUMENTED[name]).keys()


def run_examples(name):
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], names)
    test = doctest.DocTestParser().get_doctest(DOCUMENTED[name].__doc__, names, name, None, 0)
    failed, tried = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test)
    assert tried and not failed


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Runs the example of `run`, which other examples continue."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("examples"))
        run_examples("hpcsel.run")
        return Path("store").absolute()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in DOCUMENTED if name != "hpcsel.run" and section(name, "Example")]
)
def test_examples_run(name, store, tmp_path, monkeypatch):
    shutil.copytree(store, tmp_path / "store")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))  # a dry run then asks no Slurm
    run_examples(name)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hpcsel", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & {"numba", "pandas", "h5py", "pydantic"}


@pytest.mark.slow
def test_mypy_sees_their_types(tmp_path):
    program = "import hpcsel\nhpcsel.lhs('8', 0, 1)\nhpcsel.status('s.toml').nothing\n"
    program += "hpcsel.Study(name='s', algorithms=['DE'], problems=[], budgett=1)\n"
    command = [sys.executable, "-m", "mypy", write(tmp_path / "program.py", program)]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "[arg-type]" in found and '"Status" has no attribute "nothing"' in found
    assert 'Unexpected keyword argument "budgett" for "Study"' in found
