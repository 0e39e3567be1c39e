"""A run that takes three times as long as a job may, on a real Slurm."""

import json
import os

import pytest

import hpcsel
from tests.support import BIN, ROOT, exported, undisturbed, wait_until, write

# Slurm's shortest limit is a minute, and it may warn a minute early. So the test gives the
# warning, after a fixed number of calls: from then on, the function waits.
CODE = """
import os, time
from pathlib import Path

def f(x):
    if "SLURM_JOB_ID" in os.environ:
        attempt = os.environ.get("SLURM_RESTART_COUNT", 0)
        with open(Path(__file__).with_name(f"calls{attempt}"), "a") as calls:
            calls.write(".")
            calls.flush()
            time.sleep(600 if calls.tell() > 50 else 0.06)
    return float(abs(x - 0.3).sum())
"""
STUDY = """
name = "s"
runs = 1
budget = 110
algorithms = ["DE"]
features = { repeats = 0 }
problems = [{ suite = "python", function = "own.py:f", dim = 2, lower = -1, upper = 1 }]
"""


def attempts_until_done(cluster, folder, task, *arguments):
    write(folder / "own.py", CODE)
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    submit = "sbatch", "--parsable", "--output=log", *arguments
    job = cluster.call(*submit, cwd=folder, env=environment).stdout.strip() + task
    for attempt in range(6):
        calls = folder / f"calls{attempt}"

        def is_out_of_time(calls=calls):
            return calls.exists() and calls.stat().st_size > 50

        wait_until(lambda: is_out_of_time() or not cluster.queue(), pause=0.5)
        if not is_out_of_time():
            return attempt + 1
        cluster.call("scancel", "--batch", "--signal=USR1", job)
        assert cluster.wait_for_requeue(job), (folder / "log").read_text()
        cluster.restart(job)
    pytest.fail("it makes no progress")


@pytest.mark.slow
def test_a_run_finishes_through_requeues_with_the_same_bits(cluster, tmp_path):
    study = write(tmp_path / "s.toml", STUDY)
    arguments = "--array=0", "--ntasks=1", ROOT / "jobs/slurm/array.sbatch", study, "1"
    assert attempts_until_done(cluster, tmp_path, "_0", *arguments) == 3
    assert exported(study, tmp_path / "store") == undisturbed(study)


@pytest.mark.slow
def test_a_search_finishes_through_requeues_with_the_same_bits(cluster, tmp_path):
    script = "--nodes=2", "--ntasks=2", ROOT / "jobs/slurm/minimize.sbatch", "journal"
    search = "own.py:f", "--lower=-1", "--upper=1", "--dim=2", "--budget=80", "--json"
    assert attempts_until_done(cluster, tmp_path, "", *script, *search) == 2
    lines = (tmp_path / "log").read_text().splitlines()
    result = json.loads([line for line in lines if line.startswith("{")][-1])
    expected = hpcsel.Search([(-1, 1)] * 2, 80)
    while not expected.done:
        expected.tell(points := expected.ask(2), abs(points - 0.3).sum(axis=1))
    assert (result["x"], result["nfev"]) == (expected.result.x.tolist(), 80)
