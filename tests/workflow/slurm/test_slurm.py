"""On a real one-node Slurm, which tests/tools/local-slurm starts."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time

import pytest

import hpcsel
from hpcsel.cluster import slurm
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.workflow.slurm import submit as submitting
from tests.support import (
    BIN,
    ROOT,
    SMALL,
    cli,
    command_line,
    exported,
    undisturbed,
    wait_until,
    with_own_function,
    write,
)

# While the file `hold` exists, shard 1 marks that it has begun, and waits.
HELD = """
def f(X):
    while os.environ.get("SLURM_ARRAY_TASK_ID") == "1" and os.path.exists("hold"):
        open("held", "w").close()
        time.sleep(0.05)
    return (X**2).sum(axis=1)
"""


@pytest.fixture(scope="module")
def cluster():
    if not shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("Slurm is not installed (Debian: slurm-wlm and munge)")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    tool = ROOT / "tests/tools/local-slurm"
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCAL_SLURM_PORT", str(port))
        started = subprocess.run([tool, "start", folder], capture_output=True, text=True)
        if "must resolve to" in started.stderr and not os.environ.get("CI"):
            pytest.skip(started.stderr)
        assert started.returncode == 0, started.stderr
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        yield
        subprocess.run([tool, "stop", folder], check=True)


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def queue():
    return call("squeue", "--noheader", "--array", "--format=%i").split()


def logs(folder):
    return "\n".join(path.read_text() for path in folder.rglob("*.log"))


def array_of(ran):
    return re.search(r"Array job (\d+): shards (\S+) of", ran.stdout).groups()


def test_a_cancelled_task_and_a_second_submit_end_in_the_same_export(cluster, tmp_path):
    folder = tmp_path / "a b's %j $x"
    study = with_own_function(folder, HELD, runs=6)
    original = {path: path.read_text() for path in (study, folder / "own.py")}
    (folder / "hold").touch()
    submit = "submit", "s.toml", "--shards", 3, "--setup", "echo set up", "--", "--ntasks=2"
    array, shards = array_of(cli(folder, *submit))
    assert shards == "0-2"
    for path in original:
        path.write_text("an edit that must not reach the queued jobs")
    wait_until(lambda: (folder / "held").exists() and len(queue()) == 2, pause=0.3)
    for path, text in original.items():
        path.write_text(text)
    assert "No shard needs to be submitted" in cli(folder, *submit).stdout
    call("scancel", f"{array}_1")
    wait_until(lambda: not queue(), pause=0.3)
    assert "set up" in logs(folder) and "the study is incomplete" in logs(folder)
    assert not (folder / "store/s.report").exists()

    (folder / "hold").unlink()
    assert array_of(cli(folder, *submit))[1] == "1"
    wait_until(lambda: not queue(), pause=0.3)
    assert (folder / "store/s.report/index.html").exists(), logs(folder)
    assert "Traceback" not in logs(folder)
    assert exported(study, folder / "store") == undisturbed(study)


@pytest.mark.parametrize("launcher", [[], ["--launcher", "srun --mpi=pmi2"]])
def test_the_plain_script_requeues_when_warned(cluster, tmp_path, launcher):
    study = with_own_function(tmp_path, HELD, runs=6)
    (tmp_path / "hold").touch()
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    script = ROOT / "jobs/slurm/array.sbatch"
    options = "--parsable", "--array=0-1", "--ntasks=2", "--output=%a.log"
    job = call(
        "sbatch", *options, script, study, "2", *launcher, cwd=tmp_path, env=environment
    ).strip()
    wait_until((tmp_path / "held").exists)
    call("scancel", "--batch", "--signal=USR1", f"{job}_1")
    wait_until(lambda: "PENDING" in call("squeue", "-h", "-o", "%T", "-j", f"{job}_1"), 60, 0.3)
    assert "stopped by SIGUSR1" in logs(tmp_path)
    (tmp_path / "hold").unlink()
    # A requeued job waits two minutes, since a node refuses it while its old credential is fresh.
    time.sleep(4)
    call("scontrol", "update", f"jobid={job}_1", "StartTime=now")
    wait_until(lambda: not queue(), pause=0.3)
    assert logs(tmp_path).count("Computed") == 2, logs(tmp_path)
    assert exported(study, tmp_path / "store") == undisturbed(study)


def test_srun_without_mpi_is_refused(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    command = ["srun", "-n", "2", *command_line("run", "s.toml")]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 2 and ran.stderr.count("--mpi=pmi2") == 1


def test_ranks_start_inside_a_step_of_one_task(cluster):
    code = "from hpcsel.cluster.launcher import launch_command; print(*launch_command(2))"
    assert "mpiexec -launcher fork -n 2" in call("srun", "--ntasks=1", sys.executable, "-c", code)


def test_cancel_and_a_refused_option_leave_nothing_queued(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    submit = "submit", "s.toml", "--shards", 4, "--throttle", 2
    refused = cli(tmp_path, *submit, "--finish-options", "-p none", status=2).stderr
    assert "sbatch refused" in refused and "That was the finishing job" in refused
    wait_until(lambda: not queue(), 60, 0.3)
    array, _ = array_of(cli(tmp_path, *submit, "--", "--hold", "-A", "physics"))
    assert set(call("squeue", "--noheader", "--format=%a").split()) == {"physics"}
    shutil.copytree(tmp_path / "store", tmp_path / "copy")  # whose records name the same jobs
    assert submitting.cancel(tmp_path / "s.toml", tmp_path / "copy") == []
    assert "ArrayTaskThrottle=2" in call("scontrol", "show", "job", array)
    assert array in cli(tmp_path, "cancel", "s.toml").stdout
    wait_until(lambda: not queue(), 60, 0.3)


def test_a_dry_run_prints_scripts_and_costs_and_stores_nothing(tmp_path):
    study = with_own_function(tmp_path, "def f(X):\n time.sleep(0.01)\n return X[:, 0]", runs=3)
    printed = cli(tmp_path, "submit", study, "--shards", 2, "--dry-run", "--", "-p", "x y").stdout
    assert "#SBATCH --requeue" in printed and "--array=0-1" in printed and "-p 'x y'" in printed
    assert re.search(r"Disk space: about .* MB", printed) and "--time=0:06:00" in printed
    assert float(re.search(r"about (\S+) core-hours", printed)[1]) * 3600 > 2 * 15 * 0.01
    assert not (tmp_path / "store").exists()
    assert hpcsel.status(study, tmp_path / "store").done == 0


@pytest.mark.parametrize(
    "options",
    [{"array_options": ["-a0-3"]}, {"array_options": ["--quiet"]}, {"finish_options": ["-d", "1"]}],
)
def test_options_that_would_undo_ours_are_refused(tmp_path, options):
    with pytest.raises(InputError, match="leave out --"):
        hpcsel.submit(tmp_path / "s.toml", shards=2, dry_run=True, **options)


def test_a_store_in_which_slurm_would_drop_the_logs_is_refused(tmp_path):
    with pytest.raises(InputError, match="backslash"):
        hpcsel.submit(write(tmp_path / "s.toml", SMALL), tmp_path / "a\\b", shards=2, dry_run=True)


def test_a_failed_set_up_line_ends_the_job():
    script = slurm.script("finish.sbatch", ["echo first", "ls '/no such'", "echo last"], [])
    ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (2, "first\n")
    assert "the set-up failed: ls '/no such'" in ran.stderr


def test_a_requeued_task_that_finishes_nothing_is_not_requeued_again(tmp_path, monkeypatch):
    study = write(tmp_path / "s.toml", SMALL)
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    with pytest.raises(HpcselError, match="finished nothing in its time") as stopped:
        hpcsel.run(study, tmp_path / "store", shard="0/2", max_time=0.01)
    assert stopped.value.exit_status == 1


def test_submit_changes_only_the_set_up_of_the_shipped_script():
    shipped = (ROOT / "jobs/slurm/array.sbatch").read_text().splitlines()
    filled = slurm.script("array.sbatch", [r"module load a\1"], []).splitlines()
    assert [line for line in shipped if line not in filled] == ["hpcsel=(hpcsel)"]
    assert r"module load a\1" in filled
    assert "--ntasks=" not in slurm.script("array.sbatch", [], ["--ntasks-per-node=8"])
