import json
from dataclasses import replace

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.formats.ioh import IohBatch, IohProblem, write_ioh
from tests.formats.outside_readers import best_within, read_with_iohinspector

CHECKPOINTS = [1, 2, 5, 10, 20, 50]
SPHERE = IohProblem("Sphere", 3, optimum=80.0, function_id=1)


def batch_of(values, problems, algorithm="DE", dimension=2):
    """The batch of runs whose evaluations gave `values`: (runs, 50)."""
    sign = np.array([[-1.0 if problem.maximize else 1.0] for problem in problems])
    so_far = sign * np.minimum.accumulate(sign * values, axis=1)
    return IohBatch(
        algorithm,
        dimension,
        problems,
        evaluations=np.full(len(problems), 50),
        best=so_far[:, -1],
        best_x=np.zeros((len(problems), dimension)),
        best_evaluation=(sign * values).argmin(axis=1) + 1,
        checkpoints=np.array(CHECKPOINTS),
        trace=so_far[:, np.array(CHECKPOINTS) - 1],
    )


def random_batch(problems, seed=0, **options):
    values = 80 + 10.0 ** np.random.default_rng(seed).uniform(-9, 3, (len(problems), 50))
    return batch_of(values, problems, **options)


def test_iohinspector_agrees_with_the_runs(tmp_path):
    problems = [SPHERE, SPHERE, IohProblem("../a; é"), IohProblem("../a: è", maximize=True)]
    algorithms = ["=SUM(A1)", "DE", "de", "my.py:DE"]
    batches = [
        random_batch(problems, seed, algorithm=algorithms[seed % 4], dimension=2 + seed // 4)
        for seed in range(12)
    ]
    write_ioh(tmp_path, iter(batches))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["DE", "SUM_A1", "de-2", "my_py_DE"]

    runs, curves = read_with_iohinspector(tmp_path)
    ids = dict(zip(runs["function_name"], runs["function_id"], strict=True))
    assert ids == {"Sphere": 1, "../a; é": 1001, "../a: è": 1002}
    assert len(runs) == 48
    fixed_budget = best_within(curves, CHECKPOINTS)
    for key, read in runs.groupby(["algorithm_name", "dimension", "function_name"]):
        written = [
            (batch.trace[run] - (problem.optimum or 0), problem.instance)
            for batch in batches
            for run, problem in enumerate(problems)
            if (batch.algorithm, batch.dimension, problem.function) == key
        ]
        traces = np.array([trace for trace, _ in written])
        np.testing.assert_array_equal(fixed_budget.loc[read["data_id"]], traces)
        assert read["best_y"].tolist() == read["last_y"].tolist() == traces[:, -1].tolist()
        assert read["instance"].tolist() == [instance for _, instance in written]
        assert set(read["evals"]) == {50}


def test_same_as_iohs_own_logger(tmp_path):
    ioh = pytest.importorskip("ioh")
    function = ioh.get_problem(1, 3, 2)
    logger = ioh.logger.Analyzer(root=str(tmp_path), folder_name="theirs", algorithm_name="DE")
    function.attach_logger(logger)
    values = np.array([[function(x) for x in np.random.default_rng(0).uniform(-5, 5, (50, 2))]])
    function.reset()
    logger.close()
    write_ioh(tmp_path, [batch_of(values, [replace(SPHERE, optimum=function.optimum.y)])])

    ours, theirs = (
        json.loads((tmp_path / folder / "IOHprofiler_f1_Sphere.json").read_text())
        for folder in ("DE", "theirs")
    )
    assert list(ours) == list(theirs)
    assert ours["scenarios"][0]["path"] == theirs["scenarios"][0]["path"]
    (our_run,), (their_run,) = (data["scenarios"][0]["runs"] for data in (ours, theirs))
    assert our_run["best"]["y"] == pytest.approx(their_run["best"]["y"], abs=1e-12)
    assert our_run["best"]["evals"] == their_run["best"]["evals"]


def test_runs_stay_apart_without_a_first_checkpoint_or_a_finite_value(tmp_path):
    values = np.array([np.full(50, np.nan), 130.0 - np.arange(50), np.full(50, 81.0)])
    batch = batch_of(values, [SPHERE] * 3)
    batch = replace(batch, checkpoints=batch.checkpoints[2:], trace=batch.trace[:, 2:], best_x=None)
    write_ioh(tmp_path, [batch])
    text = (tmp_path / "DE" / "IOHprofiler_f1_Sphere.json").read_text()
    json.loads(text, parse_constant=pytest.fail)
    runs, _ = read_with_iohinspector(tmp_path)
    assert runs["last_y"].tolist() == [np.inf, 1, 1]


def test_an_export_needs_runs(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        write_ioh(tmp_path, [])
