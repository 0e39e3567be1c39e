import json
from dataclasses import replace

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.formats.logs.ioh_writer import write_ioh
from tests.formats.logs.batches import CHECKPOINTS, SPHERE, batch_of, random_values, users
from tests.formats.outside_readers import best_within, read_with_iohinspector


def test_iohinspector_agrees_with_the_runs(tmp_path):
    problems = [SPHERE, SPHERE, users("../a; é"), users("../a: è", maximize=True)]
    algorithms = ["=SUM(A1)", "DE", "de", "my.py:DE"]
    batches = [
        batch_of(random_values(4, seed), problems, algorithms[seed % 4], 2 + seed // 4, seed % 3)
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
            (
                (batch.trace[run] - np.nan_to_num(problem.optimum)) * (-1) ** problem.row.maximize,
                problem.instance,
            )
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
    write_ioh(tmp_path, [batch_of(values, [SPHERE._replace(optimum=function.optimum.y)])])

    ours, theirs = (
        json.loads((tmp_path / folder / "IOHprofiler_f1_Sphere.json").read_text())
        for folder in ("DE", "theirs")
    )
    assert list(ours) == list(theirs)
    assert ours["scenarios"][0]["path"] == theirs["scenarios"][0]["path"]
    (our_run,), (their_run,) = (data["scenarios"][0]["runs"] for data in (ours, theirs))
    assert our_run["best"]["y"] == pytest.approx(their_run["best"]["y"], abs=1e-12)
    assert our_run["best"]["evals"] == their_run["best"]["evals"]
    our_lines, their_lines = (
        np.loadtxt(tmp_path / folder / ours["scenarios"][0]["path"], skiprows=1)
        for folder in ("DE", "theirs")
    )
    np.testing.assert_allclose(our_lines[:-1], their_lines[:-1], rtol=0, atol=1e-9)


def test_runs_stay_apart_without_a_first_checkpoint_or_a_finite_value(tmp_path):
    values = np.array([np.full(50, np.inf), 130.0 - np.arange(50), np.full(50, 81.0)])
    batch = batch_of(values, [SPHERE] * 3, recorded=False)
    batch = replace(batch, checkpoints=batch.checkpoints[2:], trace=batch.trace[:, 2:], best_x=None)
    write_ioh(tmp_path, [batch])
    text = (tmp_path / "DE" / "IOHprofiler_f1_Sphere.json").read_text()
    json.loads(text, parse_constant=pytest.fail)
    runs, _ = read_with_iohinspector(tmp_path)
    assert runs["last_y"].tolist() == [np.inf, 1, 1]


def test_an_export_needs_runs(tmp_path):
    with pytest.raises(InputError, match="no runs"):
        write_ioh(tmp_path, [])
