import numpy as np
import pandas as pd
import pytest

import hpcsel
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.features.many import FEATURE_NAMES
from hpcsel.study.plan import read_plan

OWN = """
import pathlib
SHIFT = float((pathlib.Path(__file__).parent / "shift.txt").read_text())

def cube(x):
    return [x[0], x[1], x[2] + SHIFT], [1 - sum(x)]
"""
CUBE = {"suite": "python", "function": "own.py:cube", "lower": 0, "upper": 1, "dim": 3}
CUBE |= {"objectives": 3}
PYMOO = {"suite": "pymoo", "names": ["dtlz2", "c1dtlz1"], "dim": 3}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "shift.txt").write_text("0")


def study(**changes):
    keys = {
        "name": "three",
        "runs": 2,
        "budget": 200,
        "front_evaluations": 4000,
        "algorithms": [{"name": f"pymoo:{name}", "pop_size": 21} for name in ("NSGA2", "NSGA3")],
        "problems": [CUBE, PYMOO],
        "features": {"samples_per_dim": 30},
        "evaluation": {"measure": "aocc", "models": ["cost-aware", "mean"]},
    }
    return hpcsel.Study(**keys | changes)


@pytest.mark.slow
def test_a_whole_study(tmp_path):
    three = study()
    results = hpcsel.load(hpcsel.run(three, evaluate=False).archive)
    assert len(results.runs) == 12
    assert tuple(results.features.columns[2:]) == FEATURE_NAMES
    fronts = results.fronts.set_index("problem")[["f1", "f2", "f3"]]
    assert np.linalg.norm(fronts.loc["dtlz2_d3"], axis=1).min() == pytest.approx(1, abs=1e-3)
    assert 1 - 1e-6 < fronts.loc["own.cube_d3"].sum(axis=1).min() < 1.05
    areas = results.performance("aocc")
    assert areas.shape == (3, 2)
    assert ((areas > 0.05) & (areas < 0.4)).all(axis=None)

    found = hpcsel.evaluate(three)
    assert "AOCC" in found.report.read_text()
    assert "1 to 1e-5, in the quality indicator I_CMOP" in found.report.read_text()
    assert len(found.predictions) == 2 * 3
    ranked = hpcsel.evaluate(study(evaluation={"models": ["robust", "mean"]}))
    assert "pre" in set(ranked.metrics["metric"])
    assert len(pd.read_csv(hpcsel.export(three, "csv") / "runs.csv")) == 12
    assert len(hpcsel.load(hpcsel.export(three, "aslib", format="aslib")).problems) == 3
    for form in "coco", "ioh":
        logged = hpcsel.load(hpcsel.export(three, form, format=form)).performance("precision")
        expected = results.performance("precision")
        assert np.sort(logged, axis=None) == pytest.approx(np.sort(expected, axis=None), rel=1e-4)

    # A change of the third objective alone, which no file of code shows.
    (tmp_path / "shift.txt").write_text("5")
    again = hpcsel.load(hpcsel.run(three, evaluate=False).archive).fronts.set_index("problem")
    assert again.loc["own.cube_d3", "f3"].min() >= 5


@pytest.mark.slow
def test_noise_in_the_third_objective_stops_the_study(tmp_path):
    noisy = "import random\ndef cube(x):\n    return x[0], x[1], random.random()\n"
    (tmp_path / "own.py").write_text(noisy)
    with pytest.raises(HpcselError, match="disagrees with itself"):
        hpcsel.run(study(problems=[CUBE]), evaluate=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithms": ["NSGA-III"]}, "NSGA-III cannot run on problems with 3 objectives"),
        ({"problems": [PYMOO, {"suite": "cmop"}]}, "mix problems with 2 and 3 objectives"),
        ({"features": {"known_front": True}}, "known_front is for problems with two"),
        ({"features": {"probes_per_dim": 10}}, "probes_per_dim is for one or two"),
        ({"evaluation": {"models": [{"name": "xgboost", "features": "scale-free"}]}}, "scale-free"),
    ],
)
def test_what_does_not_apply_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        read_plan(study(**changes))


def test_runs_and_fronts_have_keys_of_their_own_number_of_objectives():
    def keys(count):
        problems = [PYMOO | {"dim": 5, "parameters": {"n_obj": count}}]
        tasks = read_plan(study(problems=problems, features={"repeats": 0})).manifest.tasks
        return {task.key for task in tasks}

    assert len(keys(2) | keys(3) | keys(4)) == 9
