"""Resuming inside runs, samples and probes."""

import time

import numpy as np
import pytest

import hpcsel
from hpcsel.archive.journals import Journals, Stretch
from hpcsel.archive.store import Store
from hpcsel.problems import replay
from hpcsel.problems.replay import KnownCalls, replaying
from hpcsel.study.plan import read_plan
from tests.support import exported, start, wait_until, write

CODE = """
import os, signal, time
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent

def f(x):
    with open(HERE / "calls", "a") as calls:
        calls.write(".")
        count = calls.tell()
    while (HERE / f"hold{count}").exists():
        if (HERE / f"hold{count}").read_text() == "stop":
            (HERE / f"hold{count}").write_text("")
            time.sleep(1)
            os.kill(os.getppid(), signal.SIGUSR1)
        time.sleep(0.02)
    time.sleep(0.01)
    return float(x @ x) + float(os.environ.get("SHIFT", 0))

def own(problem, budget, seed):
    for x in np.random.default_rng(seed).uniform(-1, 1, (budget, 2)):
        problem(x)
"""
STUDY = """
name = "s"
runs = 1
budget = 60
algorithms = ["DE", "own.py:own"]
features = { samples_per_dim = 30, groups = ["disp"] }
problems = [{ suite = "python", function = "own.py:f", dim = 2, lower = -1, upper = 1 }]
"""
AT_START, UNSENT = 14, 5  # calls: of the checks, and of less than 0.05 s


@pytest.fixture
def study(tmp_path):
    write(tmp_path / "own.py", CODE)
    return write(tmp_path / "s.toml", STUDY)


def calls_of(study):
    return len((study.parent / "calls").read_text())


def run(study, store="store", *, stop_after=None):
    """The number of calls that it made."""
    (study.parent / "calls").write_text("")
    if stop_after is None:
        hpcsel.run(study, study.parent / store, evaluate=False)
    else:
        hold = write(study.parent / f"hold{stop_after + 1}", "stop")
        with pytest.raises(hpcsel.StoppedError):
            hpcsel.run(study, study.parent / store, evaluate=False)
        hold.unlink()
    return calls_of(study)


@pytest.mark.slow
def test_stops_and_a_kill_cost_few_calls_and_no_bit(study, tmp_path, monkeypatch):
    needed, store = run(study, "undisturbed"), Store(tmp_path / "store", "s")
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")  # calls alone must count as progress
    made = run(study, stop_after=50) + run(study, stop_after=70)
    (tmp_path / "calls").write_text("")
    hold = write(tmp_path / "hold71", "")
    with start(tmp_path, "run", "s.toml", "--commit-every", 0) as process:
        wait_until(lambda: calls_of(study) == 71)
        time.sleep(2)
        process.kill()
    hold.unlink()
    assert store.journal_files()
    made += 71 + run(study)
    assert made <= needed + 3 * (AT_START + UNSENT + 1)
    assert exported(study, store.folder) == exported(study, tmp_path / "undisturbed")
    assert not store.journal_files()


@pytest.mark.slow
def test_a_changed_function_gets_no_old_value(study, tmp_path, monkeypatch):
    run(study, stop_after=50)
    monkeypatch.setenv("SHIFT", "100")
    assert run(study) == run(study, "undisturbed")
    assert exported(study, tmp_path / "store") == exported(study, tmp_path / "undisturbed")


PROBING = (
    STUDY.replace('["DE", "own.py:own"]', '["DE", "PSO"]')
    .replace(
        'samples_per_dim = 30, groups = ["disp"] }',
        'samples_per_dim = 10, probes_per_dim = 100 }\nevaluation = { models = ["robust"] }',
    )
    .replace("budget = 60", "budget = 10")
)
ONE_RUN = STUDY.replace(', "own.py:own"', "").replace("samples_per_dim = 30", "repeats = 0")
NOISY = ONE_RUN.replace("upper = 1", "upper = 1, noisy = true")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "kind"), [(PROBING, "probes"), (NOISY, "runs")], ids=["probes", "noisy"]
)
def test_probes_and_noisy_runs_resume_from_their_calls(study, tmp_path, text, kind):
    write(study, text)
    if kind == "runs":
        noisy = CODE.replace("f(x)", "f(x, rng)").replace("(x @ x)", "(x @ x + rng.normal())")
        write(tmp_path / "own.py", noisy)
    needed, store = run(study, "undisturbed"), Store(tmp_path / "store", "s")
    made = run(study, stop_after=needed - 40 if kind == "probes" else 50)
    tasks = read_plan(study).manifest.by_key
    assert {tasks[stretch.task].kind for stretch in Journals(store).read()} == {kind}
    assert made + run(study) <= needed + AT_START + UNSENT + 1
    assert stored_values(store) == stored_values(Store(tmp_path / "undisturbed", "s"))
    assert not store.journal_files()


def stored_values(store):
    return {block.table: block.values.tobytes() for block in store.blocks()}


@pytest.mark.slow
def test_prune_removes_the_calls_of_outdated_runs_alone(study, tmp_path):
    store = Store(tmp_path / "store", "s")
    write(study, ONE_RUN)
    run(study)
    write(study, study.read_text().replace("runs = 1", "runs = 2"))
    run(study, stop_after=40)
    hpcsel.prune(study, store.folder, partial=True)
    assert store.journal_files()  # the study still needs them
    write(study, study.read_text().replace("budget = 60", "budget = 20"))
    assert hpcsel.prune(study, store.folder, dry_run=True) == 1 and store.journal_files()
    assert hpcsel.prune(study, store.folder, partial=True) == 1
    assert not store.journal_files()


def powers(x, count):
    return [x[..., 0] ** (k + 1) for k in range(count)], x[..., 1] - 0.5, x[..., 0] - x[..., 1]


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("objectives", [1, 2, 3])
def test_a_replayed_run_calls_nothing(objectives, vectorized, monkeypatch):
    for name in ("_SLOW_CALL_SECONDS", "_SLOW_POINT_SECONDS", "_REPORT_SECONDS"):
        monkeypatch.setattr(replay, name, 0)
    problem = hpcsel.Problem(lambda x: x.sum(axis=-1), 0, 1, vectorized, dim=2, maximize=True)
    if objectives > 1:
        options = {"vectorized": vectorized, "dim": 2, "objectives": objectives}
        problem = hpcsel.ConstrainedProblem(lambda x: powers(x, objectives), 0, 1, **options)
    points, calls = np.random.default_rng(0).random((5, 2)), []
    with replaying(problem, KnownCalls([]), lambda new, _: calls.extend(new)):
        first = problem(points)
    problem.function = None
    with replaying(problem, KnownCalls(calls), None):
        np.testing.assert_equal(problem(points), first)


def test_a_fast_function_is_soon_called_directly(monkeypatch):
    monkeypatch.setattr(replay, "_SLOW_CALL_SECONDS", 60)
    problem = hpcsel.Problem(len, 0, 1, dim=2)
    with replaying(problem, KnownCalls([]), None):
        problem(np.zeros((3000, 2)))
        assert problem.function is len


def test_damaged_and_doubtful_calls_are_left_out(tmp_path):
    store = Store(tmp_path, "s")
    journals, (a, b, c) = (
        Journals(store),
        (Stretch("t", p, 0, 1, 1.0, [[7, 0.1]]) for p in range(3)),
    )
    journals.commit([a])
    journals.commit([b, c])
    first = store.journal_files()[0]
    first.write_bytes(first.read_bytes()[:-3])
    journals.forget(lambda stretch: stretch.problem == 1)
    assert list(Journals(store).read()) == [c]
