"""Running hpcsel as its users do."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import hpcsel

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]

SMALL = """
name = "s"
runs = 5
budget = 300
algorithms = ["DE", "PSO"]

[features]
samples_per_dim = 60

[[problems]]
suite = "bbob"
dim = 2
functions = "1-4"
instances = [1, 2]

[evaluation]
models = ["mean", "random"]
"""
SMALL_TOTAL = 8 * (2 * 5 + 1)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), "utf-8")
    return path


def with_own_function(folder, code, *, runs=4, extra=""):
    """A study of two BBOB problems and the vectorised function `f` in `code`."""
    write(folder / "own.py", "import os, time\nimport numpy as np\n" + textwrap.dedent(code))
    text = SMALL.replace('"1-4"', "1").replace("runs = 5", f"runs = {runs}")
    own = (
        'suite = "python"\nfunction = "own.py:f"\ndim = 2\nlower = -1\nupper = 1\nvectorized = true'
    )
    return write(folder / "s.toml", f"{text}\n[[problems]]\n{own}\n{extra}")


def command_line(*arguments, ranks=None):
    launcher = [BIN / "mpiexec", "-n", ranks] if ranks else []
    return [str(word) for word in (*launcher, sys.executable, "-m", "hpcsel", *arguments)]


def cli(folder, *arguments, ranks=None, status=0, env=None):
    ran = subprocess.run(
        command_line(*arguments, ranks=ranks),
        cwd=folder,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.returncode == status, ran.stdout + ran.stderr
    assert "Traceback" not in ran.stderr, ran.stderr
    return ran


def start(folder, *arguments, ranks=None, env=None):
    return subprocess.Popen(
        command_line(*arguments, ranks=ranks),
        cwd=folder,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def status_of(folder, study="s.toml"):
    return json.loads(cli(folder, "status", study, "--json").stdout)


def exported(study, store):
    out = hpcsel.export(study, Path(f"{store}-export"), store=store)
    return [(out / name).read_bytes() for name in ("runs.csv", "features.csv")]


def undisturbed(study):
    """The export of a fresh run in one process."""
    store = study.parent / f"undisturbed-{time.time_ns()}"
    hpcsel.run(study, store, evaluate=False)
    return exported(study, store)


def wait_until(condition, seconds=300, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


def descendants(pid):
    """The processes below one that a test started, parents first."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True)
    parents = dict(map(int, line.split()) for line in listing.stdout.splitlines())
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]
