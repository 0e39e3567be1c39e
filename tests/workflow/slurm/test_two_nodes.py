"""One array task on two nodes, with MPICH and with Open MPI 5."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import hpcsel
from tests.support import (
    SMALL,
    command_line,
    exported,
    undisturbed,
    wait_until,
    with_own_function,
    write,
)

pytestmark = pytest.mark.slow
long_faults = pytest.mark.skipif(
    not os.environ.get("HPCSEL_TEST_NODE_FAULTS"),
    reason="takes minutes; set HPCSEL_TEST_NODE_FAULTS=1",
)

# It needs the job's set-up. While the file `hold` exists, each worker that has done about a run's
# worth of calls marks where it is, and waits.
HELD = """
def f(X, calls=[]):
    calls.append(1)
    while len(calls) > 30 and "SLURM_JOB_ID" in os.environ and os.path.exists("hold"):
        open(f"held {os.uname().nodename} {os.getpid()}", "w").close()
        time.sleep(0.1)
    time.sleep(0.02 * os.path.exists("hold"))
    return (X**2).sum(axis=1) + float(os.environ.get("BIAS", 0))
"""
TWO_NODES = "--nodes=2", "--ntasks-per-node=2"


def logs(folder):
    return "\n".join(path.read_text() for path in folder.rglob("*.log"))


@pytest.fixture
def held_task(cluster, mpi, tmp_path, monkeypatch):
    """The id of a task that has four ranks at work, and nothing committed yet."""
    set_up, launcher = mpi
    monkeypatch.setenv("BIAS", "1000")
    with_own_function(tmp_path, HELD, runs=30)
    (tmp_path / "hold").touch()
    kept = [name for name in os.environ if name.startswith(("BIAS", "HPCSEL_", "OPENBLAS_"))]
    lines = [set_up, *(f"export {name}='{os.environ[name]}'" for name in kept)]
    options = ["--shards=1", "--commit-every=1h", "--finish-options=--hold"]
    options += [f"--setup={line}" for line in lines]
    ran = cluster.cli(
        tmp_path, "submit", "s.toml", *options, "--", *TWO_NODES, "--export=NONE", "-p", "low"
    )
    wait_until(
        lambda: len(list(tmp_path.glob("held *"))) == 4 or len(cluster.queue()) < 2, 300, 0.3
    )
    nodes = Counter(mark.name.split()[1] for mark in tmp_path.glob("held *"))
    assert nodes == {"n1": 2, "n2": 2}, logs(tmp_path)
    assert re.search(f"{launcher}.* started 4 ranks on 2 nodes", logs(tmp_path))
    return re.search(r"Array job (\d+)", ran.stdout)[1] + "_0"


def done(folder):
    return hpcsel.status(folder / "s.toml", folder / "store").done


def assert_resumes_to_the_same_export(cluster, folder, task):
    (folder / "hold").unlink()
    cluster.restart(task)
    wait_until(lambda: task not in cluster.queue(), pause=0.3)
    assert "Computed" in logs(folder), logs(folder)
    assert exported(folder / "s.toml", folder / "store") == undisturbed(folder / "s.toml")


def test_a_preempted_task_commits_requeues_and_ends_in_the_same_export(
    cluster, held_task, tmp_path
):
    cluster.call("sbatch", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true")
    assert cluster.wait_for_requeue(held_task), logs(tmp_path)
    # Open MPI's mpiexec leaves about a second after its daemon's death, too little to rely on.
    assert done(tmp_path) > 0 or "mpiexec" in logs(tmp_path)
    assert_resumes_to_the_same_export(cluster, tmp_path, held_task)


@long_faults
def test_a_task_whose_node_dies_commits_and_requeues(cluster, held_task, tmp_path):
    cluster.tool("crash", "n2", check=True)
    try:
        wait_until(lambda: f"{held_task} RUNNING" not in cluster.queue("%i %T"), 280, 1)
    finally:
        cluster.tool("boot", "n2", check=True)
    assert cluster.wait_for_requeue(held_task), logs(tmp_path)
    assert done(tmp_path) > 0
    assert_resumes_to_the_same_export(cluster, tmp_path, held_task)


@long_faults
@pytest.mark.parametrize("scancel", [[], ["--batch", "--signal=TERM"]], ids=["all", "script"])
def test_term_under_load_commits(cluster, held_task, tmp_path, scancel):
    spin = [sys.executable, "-c", "while True: pass"]
    load = [subprocess.Popen(spin) for _ in range(3 * os.cpu_count())]
    try:
        cluster.call("scancel", *scancel, held_task)
        cluster.wait_for_requeue(held_task)
    finally:
        for process in load:
            process.kill()
            process.wait()
    assert done(tmp_path) > 0, logs(tmp_path)


def test_doctor_tries_the_launcher_and_the_store_on_both_nodes(cluster, mpi, tmp_path):
    shell = "bash", "-c", f'{mpi[0]}; "$@"', "bash"
    ran = cluster.call("salloc", *TWO_NODES, *shell, *command_line("doctor"), cwd=tmp_path)
    assert re.search(f"ok +launcher .*{mpi[1]}.* 4 ranks on 2 nodes", ran.stdout)
    assert "ok      sharing   two nodes commit and merge" in ran.stdout


@long_faults
def test_doctor_finds_a_store_that_each_node_has_to_itself(cluster):
    doctor = command_line("doctor", "--store", "/dev/shm/store")
    ran = cluster.call("salloc", *TWO_NODES, *doctor, status=1)
    assert re.search("FAILED +sharing .* all nodes share", ran.stdout)


def test_ranks_that_leave_a_node_idle_are_refused(cluster, tmp_path):
    run = command_line("run", "s.toml", "-j", 4, "--launcher", "srun --mpi=pmi2 -N1 --overcommit")
    write(tmp_path / "s.toml", SMALL)
    ran = cluster.call("salloc", *TWO_NODES, *run, cwd=tmp_path, status=2)
    assert "4 on n1, but the job's tasks are 2 + 2" in ran.stderr


def test_run_and_submit_work_in_an_interactive_shell(cluster, tmp_path):
    write(tmp_path / "s.toml", SMALL)
    script = """
    [ -t 0 ] || exit 0  # as the other task's shell does, which has no input
    set -e
    "$@" run s.toml --shard 0/3
    "$@" run s.toml --shard 1/3 -j 2
    "$@" submit s.toml --shards 3 --finish-options=--hold -- --ntasks-per-core=1
    """
    shell = "bash", write(tmp_path / "typed.sh", script), *command_line()
    terminal = sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"
    srun = "srun", "--nodes=2", "--mpi=pmi2", "--mem=100", "--pty"
    shown = cluster.call(*terminal, *srun, *shell, cwd=tmp_path).stdout
    assert shown.count("Computed") == 2 and "2 ranks on 2 nodes" in shown, shown
    assert "shards 2 of 3" in shown
    wait_until(lambda: len(cluster.queue()) == 1, pause=0.3)
    status = hpcsel.status(tmp_path / "s.toml", tmp_path / "store")
    assert status.done == status.total, logs(tmp_path)
