from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml

from hpcsel.core.errors import InputError
from hpcsel.formats.aslib_writer import write_aslib
from tests.formats.outside_readers import read_with_asf

PROBLEMS = ["f1", "=SUM(A1)", "a; b, c", "é", "%C3%A9", "?", 'it\'s \\ "x"\n', "{1}", "007"]
ALGORITHMS = {"DE": "CR=0.1", "<b> Ü": "a: 'b'", "yes": ""}
FEATURES = ["ela.a", "nbc.b c", "ela.ß", "repetition"]
FOLDS = {problem: 1 + i % 3 for i, problem in enumerate(PROBLEMS)}


@pytest.fixture
def tables():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(
        product(PROBLEMS, ALGORITHMS, range(4)), columns=["problem", "algorithm", "run"]
    )
    runs["precision"] = 10.0 ** rng.uniform(-8, 8, len(runs))
    features = pd.DataFrame(product(PROBLEMS, range(2)), columns=["problem", "repeat"])
    features[FEATURES] = rng.normal(size=(len(features), len(FEATURES)))
    return runs, features


@pytest.mark.parametrize("maximize", [False, True])
def test_asf_agrees_with_the_tables(tmp_path, tables, maximize):
    runs, features = tables
    features.loc[:1, ["ela.a", "nbc.b c"]] = [[np.nan, np.inf], [-np.inf, np.nan]]
    assert not write_aslib(tmp_path, "é 1", runs, features, FOLDS, ALGORITHMS, maximize=maximize)
    assert all(path.read_bytes().isascii() for path in tmp_path.iterdir())

    scenario = read_with_asf(tmp_path)
    means = runs.pivot_table("precision", "problem", "algorithm")
    np.testing.assert_allclose(scenario.performance.loc[means.index, means.columns], means, 1e-14)
    expected = features.replace([np.inf, -np.inf], np.nan).groupby("problem")[FEATURES].mean()
    np.testing.assert_allclose(scenario.features.loc[expected.index, FEATURES], expected, 1e-14)
    assert scenario.folds.to_dict() == FOLDS
    assert scenario.steps["ela"] == ["ela.a", "ela.ß"]
    assert scenario.maximize is maximize
    best = "max" if maximize else "min"
    assert scenario.single_best == pytest.approx(means.mean().agg(best), rel=1e-12)
    assert scenario.virtual_best == pytest.approx(means.agg(best, axis=1).mean(), rel=1e-12)


@pytest.mark.parametrize("maximize", [False, True])
def test_a_run_with_no_finite_value_is_the_worst(tmp_path, tables, maximize):
    runs, features = tables
    runs.loc[:3, "precision"] = [np.nan, np.inf, -np.inf, np.nan]
    notes = write_aslib(tmp_path, "s", runs, features, FOLDS, ALGORITHMS, maximize=maximize)
    assert "no finite value (4)" in notes[0]
    assert notes[0] in (tmp_path / "readme.txt").read_text()
    performance = read_with_asf(tmp_path).performance * (-1 if maximize else 1)
    assert performance.stack().idxmax() == ("f1", "DE")


def test_layout(tmp_path, tables):
    runs, features = tables
    runs = runs.rename(columns={"precision": "best"}).assign(best=-0.1)
    before = runs.copy()
    write_aslib(tmp_path, "s", runs, features, FOLDS, ALGORITHMS, measure="best")
    pd.testing.assert_frame_equal(runs, before)
    assert "@DATA\nf1,1,DE,-0.1,ok\nf1,2," in (tmp_path / "algorithm_runs.arff").read_text()
    description = yaml.safe_load((tmp_path / "description.txt").read_text())
    assert description["performance_measures"] == ["best"]
    assert description["number_of_feature_steps"] == len(description["default_steps"]) == 3
    assert description["metainfo_algorithms"]["DE"]["configuration"] == "CR=0.1"


def test_incomplete_problems_are_left_out(tmp_path, tables):
    runs, features = tables
    notes = write_aslib(tmp_path, "s", runs[4:], features[:-2], FOLDS, ALGORITHMS)
    assert "2 of 9 problems, such as 'f1'" in notes[0]
    assert set(read_with_asf(tmp_path).performance.index) == set(PROBLEMS[1:-1])


def test_refusals(tmp_path, tables):
    runs, features = tables
    with pytest.raises(InputError, match="needs a fold"):
        write_aslib(tmp_path, "s", runs, features, dict.fromkeys(PROBLEMS, 0), ALGORITHMS)
    with pytest.raises(InputError, match="no problem has both"):
        write_aslib(tmp_path, "s", runs[:0], features, FOLDS, ALGORITHMS)
    assert not list(tmp_path.iterdir())
