import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.workflow.results.sources import read_sources
from tests.formats.outside_files import coco_log, scenario, write

TIMES = [
    ("10,ok", "3,memout"),
    ("100,timeout", "20,ok"),
    ("1000,timeout", "?,crash"),
    ("5,ok", "98,ok"),
]
QUALITY = {"performance_type": "solution_quality", "algorithm_cutoff_time": "?"}


def test_the_status_decides_par10(tmp_path):
    results = hpcsel.load(scenario(tmp_path, TIMES))
    expected = {"A": [10, 1000, 1000, 5], "B": [1000, 20, 1000, 98]}
    assert results.performance().to_dict("list") == expected
    assert results.performance("PAR10").to_dict("list") == expected


def test_the_default_steps_give_the_features_and_their_cost(tmp_path):
    [source] = read_sources(scenario(tmp_path, TIMES))
    values, names, cost, _ = source.data.features["landscape"]
    assert names == ["size", "depth", "has no features"]
    np.testing.assert_array_equal(values[:3, 0], [[np.nan, np.nan, 1], [1, np.nan, 0], [2, 7, 0]])
    assert cost.tolist() == [1, 3, 3, 3]
    assert source.data.problems["presolved"].tolist() == [True, False, False, False]
    assert source.data.problems["fold"].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(("maximize", "worst"), [(True, 0.2), ("no", 0.9), ([False, True], 0.9)])
def test_a_failed_run_is_never_the_best_in_quality(tmp_path, maximize, worst):
    runs = [("0.2,ok", "0.9,timeout"), ("0.5,ok", "?,crash")]
    with pytest.warns(UserWarning, match="count as the worst: 1"):
        results = hpcsel.load(scenario(tmp_path, runs, maximize=maximize, **QUALITY))
    assert results.performance().to_numpy().tolist() == [[0.2, 0.9], [0.5, worst]]


@pytest.mark.slow
def test_the_report_uses_the_scenarios_folds_and_keeps_every_instance(tmp_path):
    found = hpcsel.evaluate(scenario(tmp_path / "s", TIMES), out=tmp_path / "out", models="mean")
    assert found.predictions.sort_values("problem")["fold"].tolist() == [1, 2, 1, 2]
    rows = found.metrics.query("metric == 'performance' and group == 'all'")
    means = rows.set_index("model")["value"]
    assert (means["single best (A)"], means["virtual best"]) == (2015 / 4, 1035 / 4)


def test_a_scenario_stands_alone(tmp_path):
    given = scenario(tmp_path / "s", TIMES), coco_log(tmp_path / "c")
    with pytest.raises(InputError, match="TINY has its own measure"):
        hpcsel.evaluate(given, out=tmp_path / "out")
    with pytest.raises(InputError, match="takes no budget"):
        hpcsel.load(given[0]).performance(budget=5)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("algorithm_runs.arff", "10,ok", "10", "algorithm_runs.arff is damaged in line 10"),
        ("algorithm_runs.arff", "runtime", "time", "lacks the column 'runtime'"),
        ("cv.arff", "i3,", "i9,", "no fold for the instance 'i3'"),
        ("description.txt", "maximize", "[", "is not YAML"),
        ("description.txt", "maximize", "other", "lacks maximize"),
        ("description.txt", "default_steps: more", "default_steps: less", "step 'less'"),
    ],
)
def test_damage_is_named(tmp_path, name, old, new, message):
    path = scenario(tmp_path, TIMES) / name
    write(path, path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        hpcsel.load(tmp_path)
