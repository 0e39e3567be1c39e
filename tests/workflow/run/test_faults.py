"""Signals, failing code, SIGKILL and a full disk. Each study must still end with the same bits."""

import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

import hpcsel
from tests.support import (
    SMALL,
    cli,
    descendants,
    exported,
    start,
    status_of,
    undisturbed,
    wait_until,
    with_own_function,
    write,
)

KILLS = int(os.environ.get("HPCSEL_TEST_KILLS", "6"))
# Where the environment says so, it marks that it was called, and then takes for ever.
STALLING = """
def f(X):
    if os.environ.get("STALL"):
        open("stalled", "w").close()
        time.sleep(3600)
    return (X**2).sum(axis=1)
"""


def resume(study):
    hpcsel.run(study, study.parent / "store", evaluate=False)
    return exported(study, study.parent / "store")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "ranks"), [(signal.SIGUSR1, 2), (signal.SIGTERM, None), (signal.SIGINT, 2)]
)
def test_a_signal_commits_and_stops_with_75(tmp_path, number, ranks):
    code = """
    def f(X, calls=[]):
        calls.append(1)
        if os.environ.get("STALL") and len(calls) > 16:
            open("stalled", "w").close()
            time.sleep(3600)
        return (X**2).sum(axis=1)
    """
    study = with_own_function(tmp_path, code, runs=8)
    process = start(tmp_path, "run", study, ranks=ranks, env={"STALL": "1"})
    wait_until((tmp_path / "stalled").exists)
    process.send_signal(number)
    if not ranks:
        process.send_signal(number)  # Slurm repeats its TERM
    output, _ = process.communicate(timeout=60)
    assert process.returncode == 75, output
    assert "the same command resumes" in output and "Traceback" not in output
    status = hpcsel.status(study, tmp_path / "store")
    assert 0 < status.done < status.total and status.failed == 0
    assert resume(study) == undisturbed(study)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "evaluate"])
def test_a_signal_inside_a_model_is_no_failure_of_the_model(tmp_path, command):
    code = """
    import os, time
    from sklearn.dummy import DummyRegressor
    class Slow(DummyRegressor):
        def fit(self, X, y):
            if os.path.exists("store/s.h5"):
                os.kill(os.getpid(), 15)
                time.sleep(0.5)
            return super().fit(X, y)
    """
    write(tmp_path / "slow.py", code)
    hpcsel.run(write(tmp_path / "s.toml", SMALL), tmp_path / "store", evaluate=False)
    write(tmp_path / "s.toml", SMALL.replace('"mean"', '"slow.py:Slow"'))
    assert "stopped by SIGTERM" in cli(tmp_path, command, "s.toml", status=75).stderr


@pytest.mark.slow
def test_max_time_stops_with_75(tmp_path):
    study = with_own_function(tmp_path, STALLING)
    ran = cli(tmp_path, "run", study, "--max-time", "2s", status=75, env={"STALL": "1"})
    assert "time limit" in ran.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("raise KeyError('no licence')", "KeyError: 'no licence'"),
        ("os.kill(os.getpid(), 11)", "killed by signal 11"),
        ("os._exit(3)", "exited with status 3"),
        ("time.sleep(3600)", "unit timeout of 3 s"),
    ],
)
def test_a_bad_unit_fails_alone_and_is_retried(tmp_path, fault, expected):
    code = f"""
    def f(X):
        if os.environ.get("FAULT") and len(X) == 120:  # the sample for the features
            {fault}
        return (X**2).sum(axis=1)
    """
    study = with_own_function(tmp_path, code)
    ran = cli(tmp_path, "run", study, "--unit-timeout", 3, ranks=2, status=1, env={"FAULT": "1"})
    assert expected in ran.stderr
    status = status_of(tmp_path)
    assert (status["total"], status["done"], status["failed"]) == (27, 26, 1)
    shown = cli(tmp_path, "status", study, "--failed").stdout
    assert "features on own.f_d2" in shown and expected in shown
    assert ('own.py", line' in shown) == fault.startswith("raise")
    assert resume(study) == undisturbed(study)
    assert hpcsel.status(study, tmp_path / "store").failed == 0


def test_a_dead_rank_ends_the_job_and_leaves_no_worker(tmp_path):
    study = with_own_function(tmp_path, STALLING)
    process = start(tmp_path, "run", study, ranks=2, env={"STALL": "1"})
    wait_until((tmp_path / "stalled").exists)
    _proxy, _rank, other_rank, *workers = descendants(process.pid)
    os.kill(other_rank, signal.SIGKILL)
    process.communicate(timeout=60)  # ends only when the workers have closed their output too
    assert process.returncode != 0 and len(workers) == 2


@pytest.mark.slow
def test_a_silent_rank_ends_the_job_after_a_commit(tmp_path):
    study = with_own_function(tmp_path, STALLING)
    patch = "import hpcsel.cluster.pool as pool; pool.SILENCE_SECONDS = 5"
    write(tmp_path / "own.py", f"{patch}\n{(tmp_path / 'own.py').read_text()}")
    process = start(tmp_path, "run", study, ranks=2, env={"STALL": "1"})
    wait_until((tmp_path / "stalled").exists)
    os.kill(descendants(process.pid)[2], signal.SIGSTOP)
    output, _ = process.communicate(timeout=120)
    assert process.returncode != 0 and "rank 1 is dead" in output


@pytest.mark.slow
def test_two_runs_at_once(tmp_path):
    study = write(tmp_path / "s.toml", SMALL.replace("runs = 5", "runs = 200"))
    runs = [start(tmp_path, "run", study, "--commit-every", 0) for _ in range(2)]
    seen = 0
    while any(run.poll() is None for run in runs):
        status = hpcsel.status(study, tmp_path / "store")
        assert status.done >= seen and not status.damaged_files
        seen = status.done
        time.sleep(0.2)
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert exported(study, tmp_path / "store") == undisturbed(study)


@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_harms_nothing(tmp_path):
    store = tmp_path / "store"
    store.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400k", "tmpfs", store]).returncode:
        pytest.skip("mounting a small file system needs root")
    try:
        study = write(tmp_path / "s.toml", SMALL.replace("runs = 5", "runs = 120"))
        cli(tmp_path, "run", study, "--shard", "0/2")
        assert "No space left" in cli(tmp_path, "run", study, status=1).stderr  # in the merge
        done = hpcsel.status(study, store).done
        write(study, SMALL.replace("runs = 5", "runs = 500"))
        assert "No space left" in cli(tmp_path, "run", study, ranks=2, status=1).stderr
        assert hpcsel.status(study, store).done == done >= 964
        assert not hpcsel.verify(study, store).damage
        subprocess.run(["mount", "-o", "remount,size=20m", store], check=True)
        assert resume(study) == undisturbed(study)
    finally:
        subprocess.run(["umount", store], check=True)


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    text = SMALL.replace("runs = 5", "runs = 40").replace("budget = 300", "budget = 6000")
    study = write(tmp_path_factory.mktemp("campaign") / "s.toml", text.replace('"1-4"', '"1-8"'))
    return study.read_text(), undisturbed(study)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(KILLS))
def test_sigkill_at_any_moment(tmp_path, campaign, seed, record_property):
    """HPCSEL_TEST_KILLS=200 runs the whole campaign."""
    text, expected = campaign
    study, store, dice = write(tmp_path / "s.toml", text), tmp_path / "store", random.Random(seed)
    moment = ("anywhere", "commit", "merge")[seed % 3]
    ranks = 2 if seed % 4 == 3 else None
    process = start(tmp_path, "run", study, "--commit-every", 0.02, ranks=ranks)
    wait_until(lambda: store.exists() or process.poll() is not None, pause=0.002)
    victims = [process.pid, *descendants(process.pid)]
    time.sleep(dice.uniform(0, 0.4) if moment == "anywhere" else 0)
    trace = {"commit": "s.parts/.*.tmp", "merge": "s.lock/*"}.get(moment, "*")
    wait_until(lambda: any(store.glob(trace)) or process.poll() is not None, pause=0.0005)
    time.sleep(dice.uniform(0, 0.002 if moment == "commit" else 0.04))
    assert process.poll() is None, "it ended before it could be killed"
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.communicate()
    record_property("in_commit", any(store.glob("s.parts/.*.tmp")))
    record_property("in_merge", any(store.glob("s.lock/*")))
    assert not hpcsel.status(study, store).damaged_files
    assert resume(study) == expected
