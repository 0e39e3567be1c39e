"""Each command, and each kind of process, imports only the heavy libraries that it uses."""

import subprocess
import sys

import pytest

import hpcsel
from tests.support import BIN, SMALL, write

HEAVY = {"numba", "llvmlite", "pandas", "scipy", "sklearn", "xgboost", "matplotlib", "pymoo"}
COMPILER = {"numba", "llvmlite", "scipy"}  # numba imports SciPy's top level, to see its version
# Every Python process notes what it imports, as it does so: a worker may be killed at the end.
SPY = """
import os, sys
role = "worker" if "-c" in sys.orig_argv else "rank" + os.environ.get("PMI_RANK", "")
log = open(os.path.join(os.path.dirname(__file__), f"{role}.{os.getpid()}.log"), "w", 1)
sys.addaudithook(lambda event, details: event == "import" and log.write(details[0] + "\\n"))
"""
CONSTRAINED = """
name = "c"
runs = 1
budget = 400
algorithms = ["NSGA-II"]
problems = [{ suite = "cmop", names = ["MW3"], dim = 2 }]
"""
SEARCH = "minimize", "own.py:f", "--lower=-1", "--upper=1", "--dim=2", "--budget=20"


def imports(folder, *arguments, ranks=None, status=0):
    """The heavy libraries, by the kind of process."""
    spy = write(folder / "spy/sitecustomize.py", SPY).parent
    launcher = [BIN / "mpiexec", "-n", str(ranks)] if ranks else []
    command = [*launcher, "env", f"PYTHONPATH={spy}", sys.executable, "-m", "hpcsel", *arguments]
    ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    assert ran.returncode == status, ran.stderr
    found = {}
    for log in spy.glob("*.log"):
        libraries = {name.partition(".")[0] for name in log.read_text().split()}
        found.setdefault(log.name.partition(".")[0], set()).update(libraries & HEAVY)
        log.unlink()
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imports")
    write(folder / "c.toml", CONSTRAINED)
    write(folder / "own.py", "def f(x):\n    return float(x @ x)\n")
    hpcsel.run(write(folder / "s.toml", SMALL), folder / "store", evaluate=False)
    return folder


@pytest.mark.parametrize(
    "command", ["init quickstart", "status s.toml", "status c.toml", "verify s.toml"]
)
def test_a_command_that_only_reads_imports_none(folder, command):
    assert imports(folder, *command.split()) == {"rank": set()}


@pytest.mark.parametrize("command", ["merge", "prune", "cancel"])
def test_nor_does_one_that_looks_after_a_study(folder, command, monkeypatch):
    write(folder / "slurm/squeue", "#!/bin/sh\n").chmod(0o755)  # an empty queue
    monkeypatch.setenv("PATH", str(folder / "slurm"), prepend=":")
    assert imports(folder, command, "s.toml") == {"rank": set()}


@pytest.mark.slow
def test_a_dry_run_leaves_the_compiler_to_its_pilot(folder):
    dry_run = "submit", "s.toml", "--shards=2", "--dry-run"
    assert imports(folder, *dry_run) == {"rank": set()}
    assert imports(folder, *dry_run, "--store=empty") == {"rank": set(), "worker": COMPILER}


@pytest.mark.slow
def test_only_a_studys_workers_import_the_compiler(folder):
    found = imports(folder, "run", "s.toml", "--no-evaluate", "--store=ranks", ranks=3)
    assert found == {"rank0": set(), "rank1": set(), "rank2": set(), "worker": COMPILER}


@pytest.mark.slow
def test_only_the_rank_that_leads_a_search_imports_the_compiler(folder):
    found = imports(folder, *SEARCH, ranks=2)
    assert found == {"rank0": COMPILER, "rank1": set(), "worker": set()}
