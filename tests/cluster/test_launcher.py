"""Launchers that fail, hang, or say nothing true in their exit status."""

import os
import signal
import time

import pytest

import hpcsel
from hpcsel.cluster import allocation, launcher
from hpcsel.cluster.signals import Stop
from hpcsel.core.errors import HpcselError, InputError, StoppedError
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.slurm import trial
from hpcsel.workflow.slurm.launched_run import run_on_ranks
from tests.support import BIN, SMALL, cli, start, wait_until, with_own_function, write

MET = """echo '0: hpcsel reports: ["met", ["a", "a"]]'"""


def script(folder, text):
    path = write(folder / "launcher", f"#!/bin/sh\ncd '{folder}'\n{text}\n")
    path.chmod(0o755)
    return str(path)


def try_out(chosen, stop=None):
    with launcher.started([trial.__name__], 2, chosen, stop or Stop()) as ranks:
        return ranks.launch.follow(Stop())


def test_the_cause_of_a_failed_launch_is_printed_whole(tmp_path):
    chosen = script(
        tmp_path, "printf -- '-----\\nIt failed.\\n\\nNo slots.\\n-----\\n' >&2; exit 1"
    )
    with pytest.raises(InputError, match=r"-n 2:\n    It failed.\n    No slots.$"):
        try_out(chosen)


def test_a_library_that_does_not_load_is_named(tmp_path):
    ran = cli(tmp_path, "doctor", status=1, env={"MPI4PY_LIBMPI": "/no/libmpi.so"})
    assert "/no/libmpi.so: cannot open" in ran.stdout


@pytest.mark.filterwarnings("ignore:gave up")
def test_a_launcher_that_hangs_is_ended_and_tried_once_more(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "START_SECONDS", (0.2, 0.3))
    with pytest.raises(InputError, match=r"did not meet in 0\.3 s"):
        try_out(script(tmp_path, "sleep 1000"))


@pytest.mark.slow
def test_a_start_that_hung_by_chance_works_at_the_second_try(tmp_path, monkeypatch):
    monkeypatch.setattr(launcher, "START_SECONDS", (2, 300))
    once = f'[ -e pid ] && exec {BIN}/mpiexec "$@"; echo $$ >pid; exec sleep 1000'
    with pytest.warns(UserWarning, match="gave up on"):
        assert try_out(script(tmp_path, once)) == 0
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_stop_ends_the_wait_for_a_launcher(tmp_path):
    stop = Stop()
    stop.deadline = time.monotonic() + 0.1
    with pytest.raises(StoppedError):
        try_out(script(tmp_path, "sleep 1000"), stop)


@pytest.mark.slow
@pytest.mark.parametrize("status", [0, 1])
def test_when_ranks_vanish_the_store_decides(tmp_path, monkeypatch, status):
    study, chosen = write(tmp_path / "s.toml", SMALL), script(tmp_path, f"{MET}; exit {status}")

    def run(shard):
        return run_on_ranks(study, tmp_path / "store", shard, [], 2, chosen, Observer())

    hpcsel.run(study, tmp_path / "store", shard="0/2")
    assert run("0/2") == 0
    with pytest.raises(StoppedError, match="44 results left"):
        run("1/2")
    monkeypatch.setenv("SLURM_RESTART_COUNT", "3")
    with pytest.raises(HpcselError, match="not requeued again") as ended:
        run("1/2")
    assert ended.value.exit_status == 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_ranks_commit_when_only_the_launching_process_gets_a_signal(tmp_path, number):
    code = """
    def f(X, calls=[]):
        calls.append(1)
        if os.environ.get("STALL") and len(calls) > 30:
            open("stalled", "w").close()
            time.sleep(3600)
        return (X**2).sum(axis=1)
    """
    study = with_own_function(tmp_path, code, runs=30)
    options = "-j", 2, "--launcher", BIN / "mpiexec", "--commit-every", "1h"
    process = start(tmp_path, "run", study, *options, env={"STALL": "1"})
    wait_until((tmp_path / "stalled").exists)
    process.send_signal(number)
    output, _ = process.communicate(timeout=120)
    assert process.returncode == (75 if number == signal.SIGTERM else -number), output
    wait_until(lambda: hpcsel.status(study, tmp_path / "store").done, 60, 0.5)


@pytest.mark.parametrize(
    ("tasks", "hosts", "right"),
    [
        ("2(x2)", "aabb", True),
        ("2(x2)", "aaaa", False),
        ("2(x2)", "aaab", False),
        ("2(x2)", "aa", True),
        ("1,3", "abbb", True),
        ("1,3", "aabb", False),
        ("1(x2)", "aaabbb", True),
        ("4", "aabb", False),
        ("", "aabb", True),
    ],
)
def test_no_node_may_have_more_than_its_share_of_ranks(monkeypatch, tasks, hosts, right):
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", tasks)
    assert (allocation.misplacement(hosts) is None) == right
