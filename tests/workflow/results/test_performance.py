"""Stored studies, against the value of every evaluation of the same runs."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hpcsel
from hpcsel.archive import writer
from hpcsel.archive.store import Store
from hpcsel.core.errors import InputError
from tests.learning.brute_force import COCO_TARGETS, area, expected_time
from tests.support import ROOT

RUNS, BUDGET = 4, 900


def stored(folder, problems, algorithms, **keys):
    keys = {"budget": BUDGET, "runs": RUNS, "features": {"repeats": 0}} | keys
    study = hpcsel.Study(name="s", problems=problems, algorithms=algorithms, **keys)
    return hpcsel.load(hpcsel.run(study, folder, evaluate=False).archive)


def every_evaluation(problem, algorithm, **parameters):
    checkpoints = range(1, BUDGET + 1)
    return hpcsel.optimize(problem, algorithm, BUDGET, RUNS, checkpoints=checkpoints, **parameters)


def assert_measures(results, name, algorithm, precisions, targets, rtol=1e-12):
    for target in targets:
        found = results.performance("ert", target=target).loc[name, algorithm]
        assert found == pytest.approx(expected_time(precisions, target), rtol)
    found = results.performance("aocc").loc[name, algorithm]
    assert found == pytest.approx(area(precisions).mean(), abs=0.003)
    found = results.performance("precision").loc[name, algorithm]
    assert found == pytest.approx(precisions[:, -1].mean())


def test_benchmarks_in_several_dimensions_and_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BLOCK_BYTES", 1000)
    algorithms = ["CMA-ES", "DE", "random-search"]
    problems = [{"suite": "bbob", "dim": [2, 3], "functions": [1, 7, 10], "instances": "1-2"}]
    results = stored(tmp_path, problems, algorithms, checkpoints_per_dim=[70])
    for algorithm in algorithms:
        both = [hpcsel.bbob(7, instance, 3) for instance in (1, 2)]
        own = np.vstack([every_evaluation(p, algorithm).trace - p.f_opt for p in both])
        assert_measures(results, "f7_i1_d3", algorithm, own[:RUNS], COCO_TARGETS[::3])
        pooled = results.performance("ert", target=1, pool=True, budget_per_dim=111)
        assert pooled.loc[(7, 3), algorithm] == pytest.approx(expected_time(own[:, :333], 1))
        early = results.performance("precision", budget_per_dim=70, pool=True)
        assert early.loc[(7, 3), algorithm] == pytest.approx(own[:, 209].mean())
    assert_allclose(results.performance("rank", budget_per_dim=70).sum(axis=1), 6)
    with pytest.raises(InputError, match=r"choose from 70, or list it under `checkpoints_per_dim`"):
        results.performance("rank", budget_per_dim=111)
    with pytest.raises(InputError, match="more than the runs' 900"):
        results.performance("aocc", budget_per_dim=301)
    some = hpcsel.load(tmp_path / "s.h5", problems=["f10_i2_d2"], algorithms=["DE"])
    assert some.performance("aocc").equals(results.performance("aocc").loc[["f10_i2_d2"], ["DE"]])


def hill(x):
    return 4e6 - 1e3 * ((x - 0.3) ** 2).sum()


@pytest.mark.slow
@pytest.mark.parametrize("f_opt", [None, 4e6])
def test_a_maximised_function_in_its_own_units(tmp_path, f_opt):
    problem = hpcsel.Problem(hill, -1, 1, dim=2, maximize=True, f_opt=f_opt, name="hill")
    results = stored(tmp_path, [problem], ["DE", "pymoo:NelderMead"])
    traces = {name: every_evaluation(problem, name).trace for name in ("DE", "pymoo:NelderMead")}
    top = f_opt or np.max([*traces.values()])
    assert_measures(results, "hill", "DE", top - traces["DE"], [37, 0.123, 1e-3], rtol=0.0025)


@pytest.mark.slow
@pytest.mark.parametrize("archive", ["population", "evaluated"])
def test_two_objectives_have_the_measures_and_their_fronts(tmp_path, archive):
    problem = hpcsel.cmop("TNK")
    results = stored(
        tmp_path, [{"suite": "cmop", "names": ["TNK"]}], [{"name": "NSGA-III", "archive": archive}]
    )
    result = every_evaluation(problem, "NSGA-III", archive=archive)
    precisions = result.trace + problem.front.hypervolume
    assert_measures(results, "TNK", "NSGA-III", precisions, [1, 10**-0.8, 0.1, 10**-1.2, 1e-8])
    for run, points in results.fronts.groupby("run"):
        assert len(points) > 1 and (np.diff(points.f1) > 0).all() and (np.diff(points.f2) < 0).all()
        assert_allclose(points[["f1", "f2"]], result.front(run), atol=1e-6)
    assert run == RUNS - 1


def test_damaged_progress_is_found_and_computed_again(tmp_path):
    problems = [{"suite": "bbob", "dim": 2, "functions": 1, "instances": 1}]
    before, archive = stored(tmp_path, problems, "DE").performance("aocc"), tmp_path / "s.h5"
    (block,) = Store(tmp_path, "s").blocks()
    archive.write_bytes(
        archive.read_bytes().replace(block.tails.tobytes(), bytes(block.tails.size))
    )
    assert hpcsel.verify(archive).rows == 0
    assert stored(tmp_path, problems, "DE").performance("aocc").equals(before)


@pytest.mark.slow
def test_released_runs_are_computed_again_only_for_a_measure_that_needs_it(tmp_path):
    folder = shutil.copytree(ROOT / "tests/data/released", tmp_path / "released")
    study, store, archive = folder / "single.toml", folder / "store", folder / "store/single.h5"
    hpcsel.run(study, store, evaluate=False)
    old = shutil.copytree(store, folder / "old")
    before = hpcsel.load(archive)
    precisions, runs = before.performance("precision"), before.runs
    with pytest.raises(InputError, match="without their progress"):
        before.performance("ert")

    study.write_text(study.read_text().replace("[evaluation]", '[evaluation]\nmeasure = "aocc"'))
    assert hpcsel.run(study, store, evaluate=False).computed == len(runs) - 2
    assert hpcsel.run(study, store, evaluate=False).computed == 0
    areas = hpcsel.load(archive).performance("aocc")
    assert_allclose(hpcsel.load(archive).performance("precision"), precisions)

    hpcsel.merge(study, old, sources=[store])  # whose own rows come first
    hpcsel.merge(study, store, sources=[ROOT / "tests/data/released/store"])
    for merged in old, store:
        assert_array_equal(hpcsel.load(merged / "single.h5").performance("aocc"), areas)
