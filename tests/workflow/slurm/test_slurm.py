"""Submitting, cancelling and the job scripts, on a real Slurm where one is needed."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import hpcsel
from hpcsel.archive.store import Store
from hpcsel.cluster import job_scripts
from hpcsel.core.errors import HpcselError, InputError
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


def logs(folder):
    return "\n".join(path.read_text() for path in folder.rglob("*.log"))


def array_of(ran):
    return re.search(r"Array job (\d+): shards (\S+) of", ran.stdout).groups()


@pytest.mark.slow
def test_a_cancelled_task_and_a_second_submit_end_in_the_same_export(cluster, tmp_path):
    folder = tmp_path / "a b's %j $x"
    study = with_own_function(folder, HELD, runs=6)
    original = {path: path.read_text() for path in (study, folder / "own.py")}
    (folder / "hold").touch()
    submit = "submit", "s.toml", "--shards", 3, "--setup", "echo set up", "--", "--ntasks=2"
    array, shards = array_of(cluster.cli(folder, *submit))
    assert shards == "0-2"
    for path in original:
        path.write_text("an edit that must not reach the queued jobs")
    wait_until(lambda: (folder / "held").exists() and len(cluster.queue()) == 2, pause=0.3)
    for path, text in original.items():
        path.write_text(text)
    assert "No shard needs to be submitted" in cluster.cli(folder, *submit).stdout
    cluster.call("scancel", f"{array}_1")
    cluster.drain()
    assert "set up" in logs(folder) and "the study is incomplete" in logs(folder)
    assert not (folder / "store/s.report").exists()

    (folder / "hold").unlink()
    assert array_of(cluster.cli(folder, *submit))[1] == "1"
    cluster.drain()
    assert (folder / "store/s.report/index.html").exists(), logs(folder)
    assert "Traceback" not in logs(folder)
    assert exported(study, folder / "store") == undisturbed(study)


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [[], ["--launcher", "srun --mpi=pmi2"]])
def test_the_plain_script_requeues_when_warned(cluster, tmp_path, launcher):
    study = with_own_function(tmp_path, HELD, runs=6)
    (tmp_path / "hold").touch()
    environment = {"PATH": f"{BIN}:{os.environ['PATH']}"}
    script = ROOT / "jobs/slurm/array.sbatch"
    options = "--parsable", "--array=0-1", "--ntasks=2", "--output=%a.log"
    job = cluster.call(
        "sbatch", *options, script, study, "2", *launcher, cwd=tmp_path, env=environment
    ).stdout.strip()
    wait_until((tmp_path / "held").exists)
    cluster.call("scancel", "--batch", "--signal=USR1", f"{job}_1")
    assert cluster.wait_for_requeue(f"{job}_1")
    assert "stopped by SIGUSR1" in logs(tmp_path)
    (tmp_path / "hold").unlink()
    cluster.restart(f"{job}_1")
    cluster.drain()
    assert logs(tmp_path).count("Computed") == 2, logs(tmp_path)
    assert exported(study, tmp_path / "store") == undisturbed(study)


@pytest.mark.slow
def test_srun_without_mpi_is_refused(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    command = ["srun", "-n", "2", *command_line("run", "s.toml")]
    assert cluster.call(*command, cwd=tmp_path, status=2).stderr.count("--mpi=pmi2") == 1


@pytest.mark.slow
def test_ranks_start_inside_a_step_of_one_task(cluster, tmp_path):
    ran = cluster.call("srun", "--ntasks=1", *command_line("doctor"), cwd=tmp_path)
    assert "started 2 ranks" in ran.stdout


@pytest.mark.slow
def test_an_array_is_cut_to_the_size_that_the_site_allows(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    profile = {"SBATCH_NO_REQUEUE": "1", "SBATCH_CLUSTERS": "other", "SBATCH_ARRAY_INX": "0-1"}
    ran = cluster.cli(tmp_path, "submit", "s.toml", "--shards", 20, "--", "--hold", env=profile)
    assert "shards 0-5 of 6" in ran.stdout and "arrays may have 6 tasks" in ran.stderr
    assert "SBATCH_CLUSTERS is ignored" in ran.stderr and len(cluster.queue()) == 7
    assert "Requeue=1" in cluster.call("scontrol", "show", "job", array_of(ran)[0]).stdout


@pytest.mark.slow
def test_a_full_queue_gets_fewer_shards_that_cover_all_the_work(crowded_cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    submit = "submit", "s.toml", "--shards", 20, "--", "--hold"
    ran = crowded_cluster.cli(tmp_path, *submit)
    assert "shards 0-3 of 4" in ran.stdout and "the queue takes only" in ran.stderr
    assert "No shard needs to be submitted" in crowded_cluster.cli(tmp_path, *submit).stdout


@pytest.mark.slow
def test_a_limit_that_no_dry_run_shows_leaves_room_for_the_finishing_job(cluster, tmp_path):
    limited = f"""\
    #!/bin/bash
    [[ $* =~ --array=0-([0-9]+) ]] && more=${{BASH_REMATCH[1]}}
    if [[ $* != *--test-only* ]] && (($(squeue -h -r -t PD | wc -l) + ${{more:-0}} >= 4)); then
        echo "sbatch: error: AssocMaxSubmitJobLimit" >&2 && exit 1
    fi
    exec {shutil.which("sbatch")} "$@"
    """
    write(tmp_path / "bin/sbatch", limited).chmod(0o755)
    write(tmp_path / "s.toml", SMALL)
    path = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    submit = "submit", "s.toml", "--shards", 6
    assert "shards 0-2 of 3" in cluster.cli(tmp_path, *submit, "--", "--hold", env=path).stdout
    assert len(cluster.queue()) == 4
    refused = cluster.cli(tmp_path, *submit, "--store", "other", env=path, status=2)
    assert "AssocMaxSubmitJobLimit" in refused.stderr and len(cluster.queue()) == 4


@pytest.mark.slow
def test_a_user_sees_own_jobs_in_a_hidden_partition(cluster):
    code = """if True:
    import os
    from hpcsel.cluster import slurm
    os.setuid(65534)
    job = slurm.sbatch(["--hold", "--partition=hidden", os.environ["SCRIPT"]]).job
    assert [queued.job for queued in slurm.queued_jobs()] == [job]
    """
    script = shutil.copy(ROOT / "jobs/slurm/finish.sbatch", cluster.folder)
    cluster.call(sys.executable, "-c", code, cwd=cluster.folder, env={"SCRIPT": script})


@pytest.mark.slow
def test_a_task_that_fails_while_sbatch_waits_keeps_its_log(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    submit = "submit", "s.toml", "--shards", 1, "--setup", "false", "--", "--wait"
    ran = cluster.cli(tmp_path, *submit, status=1)
    assert "ended badly" in ran.stderr and "Logs: " in ran.stdout
    assert "the set-up failed: false" in logs(tmp_path)


@pytest.mark.slow
def test_cancel_and_a_refused_option_leave_nothing_queued(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    submit = "submit", "s.toml", "--shards", 4, "--throttle", 2
    refused = cluster.cli(tmp_path, *submit, "--finish-options", "-p none", status=2).stderr
    assert "sbatch refused" in refused and "That was the finishing job" in refused
    cluster.drain()
    array, _ = array_of(cluster.cli(tmp_path, *submit, "--", "--hold", "-A", "physics"))
    assert set(cluster.queue("%a")) == {"physics"}
    shutil.copytree(tmp_path / "store", tmp_path / "copy")  # whose records name the same jobs
    assert "no job" in cluster.cli(tmp_path, "cancel", "s.toml", "--store", "copy").stdout
    assert "ArrayTaskThrottle=2" in cluster.call("scontrol", "show", "job", array).stdout
    assert array in cluster.cli(tmp_path, "cancel", "s.toml").stdout
    cluster.drain()


@pytest.mark.slow
def test_a_study_made_in_python_is_submitted(cluster, tmp_path):
    write(tmp_path / "own.py", "def f(x):\n    return float(x @ x)")
    code = """if True:
    import hpcsel
    own = {"suite": "python", "function": "own.py:f", "dim": 2, "lower": -1, "upper": 1}
    study = hpcsel.Study(name="s", runs=2, budget=200, algorithms=["DE"], problems=[own])
    hpcsel.submit(study, shards=1, array_options=["-n2", "--wait"], finish_options=["--hold"])
    print(hpcsel.status(study).done)
    """
    assert cluster.call(sys.executable, "-c", code, cwd=tmp_path).stdout == "3\n", logs(tmp_path)


def test_a_function_that_is_in_no_file_is_not_submitted(tmp_path):
    problem = hpcsel.Problem(lambda x: x @ x, -1, 1, dim=2, name="square")
    study = hpcsel.Study(name="s", budget=200, algorithms=["DE"], problems=[problem])
    with pytest.raises(InputError, match="file"):
        hpcsel.submit(study, tmp_path / "store", shards=2)
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_a_dry_run_prints_scripts_and_costs_and_stores_nothing(tmp_path):
    study = with_own_function(tmp_path, "def f(X):\n time.sleep(0.01)\n return X[:, 0]", runs=3)
    printed = cli(tmp_path, "submit", study, "--shards", 2, "--dry-run", "--", "-p", "x y").stdout
    assert "#SBATCH --requeue" in printed and "--array=0-1" in printed and "-p 'x y'" in printed
    assert re.search(r"Disk space: about .* MB", printed) and "--time=0:06:00" in printed
    assert float(re.search(r"about (\S+) core-hours", printed)[1]) * 3600 > 2 * 15 * 0.01
    assert not (tmp_path / "store").exists()
    assert hpcsel.status(study, tmp_path / "store").done == 0


@pytest.mark.slow
def test_the_estimate_of_disk_space_counts_the_runs_progress(tmp_path):
    text = SMALL.replace("runs = 5", "runs = 100").replace("budget = 300", "budget = 5000")
    study = write(tmp_path / "s.toml", text.replace("dim = 2", "dim = 5"))
    estimate = hpcsel.submit(study, tmp_path, shards=1, dry_run=True).estimate
    archive = hpcsel.run(study, tmp_path, evaluate=False).archive
    tails = sum(len(b.tails) for b in Store(tmp_path, "s").blocks() if b.tails is not None)
    assert tails > 0.3 * archive.stat().st_size
    assert estimate.bytes == pytest.approx(archive.stat().st_size, rel=0.15)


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
    script = job_scripts.script("finish.sbatch", ["echo first", "ls '/no such'", "echo last"], [])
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
    filled = job_scripts.script("array.sbatch", [r"module load a\1"], []).splitlines()
    assert [line for line in shipped if line not in filled] == ["hpcsel=(hpcsel)"]
    assert r"module load a\1" in filled
    assert "--ntasks=" not in job_scripts.script("array.sbatch", [], ["--ntasks-per-node=8"])
    assert "--ntasks=4" in job_scripts.script("array.sbatch", [], ["--ntasks-per-core=1"])


def test_the_script_counts_its_cores_and_passes_text_on_as_it_is(tmp_path):
    script = job_scripts.script("array.sbatch", ["set -eu"], [])
    script = re.sub(r"(?m)^hpcsel=.*", r"hpcsel=(printf '%s\\n')", script)
    job = {"SLURM_ARRAY_TASK_ID": "1", "SLURM_TASKS_PER_NODE": "2(x3),1", "PATH": os.defpath}
    text = "$(touch a) `touch b` * 'c\""
    command = ["bash", "-c", script, "array.sbatch", text, "2", "--store", text]
    ran = subprocess.run(command, cwd=tmp_path, env=job, capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["run", text, "--shard", "1/2", "-j", "7", "--store", text]


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [("2", 15), ("2:40", 20), ("00:04:00", 30), ("8", 0), ("2:00:00", 0), ("1-2", 0), ("0", 0)],
)
def test_a_short_task_is_warned_later(limit, seconds):
    expected = [f"--signal=B:USR1@{seconds}"] if seconds else []
    assert job_scripts.warning_option(["-t", limit]) == expected
