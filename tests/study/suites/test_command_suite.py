"""Studies of programs."""

import shutil

import numpy as np
import pytest

import hpcsel
from hpcsel.problems.command import PATIENCE
from hpcsel.study.behaviour import Comparer, Evaluated
from hpcsel.study.plan import read_plan
from hpcsel.workflow.slurm.frozen_copy import freeze, frozen_path
from tests.support import ROOT, write

STUDY = """
name = "s"
runs = 2
budget = 12
algorithms = ["random-search"]
features = { repeats = 0 }

[[problems]]
suite = "command"
command = "sh sim.sh data.txt"
dim = 2
lower = -1
upper = 1
"""


def study_of(folder, script, extra=""):
    write(folder / "sim.sh", script)
    write(folder / "data.txt", "5")
    return write(folder / "s.toml", STUDY + extra)


def key_of(study):
    return read_plan(study).manifest.problems["key"][0]


def test_its_key_follows_its_files_and_a_frozen_copy_keeps_it(tmp_path):
    study = study_of(tmp_path / "a", 'cat "$1"')
    key = key_of(study)
    assert key_of(shutil.copytree(tmp_path / "a", tmp_path / "b") / "s.toml") == key
    freeze(read_plan(study).study, study, tmp_path / "jobs")
    write(tmp_path / "a/data.txt", "6")
    frozen = read_plan(frozen_path(tmp_path / "jobs", study))
    assert key_of(study) != frozen.manifest.problems["key"][0] == key
    assert frozen.study.problems[0].build(frozen.study.base, 2)([0, 0]) == 5
    assert key_of(study_of(tmp_path / "c", 'cat "$1"', "timeout = 9")) != key


def test_keys_of_python_functions_alone_are_refused(tmp_path):
    with pytest.raises(hpcsel.InputError, match="vectorized"):
        read_plan(study_of(tmp_path, "echo 1", "vectorized = true"))


def test_a_chance_failure_is_no_change_of_the_program():
    problem = hpcsel.Problem(hpcsel.command("echo"), -1, 1, dim=1)
    comparer, before = Comparer(problem, np.ones((6, 1))), Evaluated(*np.ones((2, 1, 1)))
    assert comparer.mismatch(before, np.array([[np.nan]])) is None
    assert comparer.mismatch(before, np.array([[2.0]]), chosen=False)


@pytest.mark.slow
def test_crashes_count_as_worst_and_are_reported(tmp_path, capfd):
    script = 'case $2 in -*) echo diverged >&2; exit 4;; esac; echo "$3"'
    study = study_of(tmp_path, script, "maximize = true")
    runs = hpcsel.load(hpcsel.run(study, tmp_path / "store", evaluate=False).archive).runs
    assert (runs["best"] > 0).all()
    assert "diverged" in capfd.readouterr().err


@pytest.mark.slow
def test_a_program_that_never_succeeds_stops_the_study_early(tmp_path):
    study = study_of(tmp_path, f"echo >> {tmp_path}/calls; echo no licence >&2; exit 1")
    with pytest.raises(hpcsel.HpcselError, match=r"not succeeded once.*no licence"):
        hpcsel.run(study, tmp_path / "store", evaluate=False)
    assert len((tmp_path / "calls").read_text()) == PATIENCE


@pytest.mark.slow
def test_the_example_runs_as_a_study_and_through_minimize(tmp_path):
    folder = shutil.copytree(ROOT / "examples/simulator", tmp_path / "simulator")
    small = {"runs": 1, "budget": 8, "algorithms": ["auto"], "features": {"repeats": 0}}
    study = read_plan(folder / "suspension.toml").study.model_copy(update=small)
    runs = hpcsel.load(hpcsel.run(study, tmp_path / "store", evaluate=False).archive).runs
    f = hpcsel.command("python simulate.py road.csv", folder=folder)
    result = hpcsel.minimize(f, [(5000, 80_000), (200, 8000)], 8)
    assert 0 < max(result.fun, runs["best"].item()) < f([80_000, 8000])
    assert not (folder / "trajectory.csv").exists()
