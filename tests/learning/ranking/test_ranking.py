import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from hpcsel.core.errors import HpcselError, InputError
from hpcsel.learning.inputs import tame
from hpcsel.learning.planning import check_ranking
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees
from hpcsel.learning.ranking.models.own_selector import OwnSelector
from hpcsel.learning.settings import EvaluationSettings
from tests.learning.synthetic import (
    evaluate,
    from_tables,
    landscape,
    mixtures,
    plain,
    ranked,
    study,
    with_landscape,
)

DEFAULTS = ["robust", "xgboost", "control", "mean", "best-constant", "random"]
TREES = "sklearn.ensemble.ExtraTreesRegressor"
RIDGE = "sklearn.linear_model.Ridge"


def value(evaluation, model, metric, group="all"):
    return evaluation.metrics.set_index(["model", "metric", "group"])["value"][model, metric, group]


@pytest.fixture
def data():
    functions = range(1, 13)
    pairs = [(f, f % 12 + 1) for f in functions]
    return study(plain(functions, range(1, 6)), mixtures(pairs, [6, 7], [0.0, 0.1 + 0.2, 1.0]))


def test_default_evaluation_is_repeatable_and_changes_nothing(data):
    values, features, state = data.values.copy(), landscape(data).copy(), np.random.get_state()  # noqa: NPY002
    result = evaluate(data)
    metrics = result.metrics
    assert list(metrics.columns) == ["split", "model", "metric", "group", "value", "low", "high"]
    assert set(metrics["split"]) == {"holdout"}
    assert set(metrics["group"]) == {"all", "alpha=0.0", "alpha=0.3", "alpha=1.0"}
    assert ((metrics["low"] <= metrics["value"]) & (metrics["value"] <= metrics["high"])).all()
    assert value(result, "xgboost", "pre") < 0.15 < value(result, "mean", "pre")
    assert value(result, "mean", "gap_closed") == 0 < value(result, "xgboost", "gap_closed") <= 1
    assert "clearly better" in result.finding
    assert list(result.summary.columns[1:]) == DEFAULTS
    assert list(result.fold_numbers) == [0] * 60 + [1] * 72
    pd.testing.assert_frame_equal(metrics, evaluate(data).metrics, check_exact=True)
    np.testing.assert_equal((values, features), (data.values, landscape(data)))
    np.testing.assert_equal(state, np.random.get_state())  # noqa: NPY002


def test_meaningless_features_do_not_help_although_repeats_give_the_problem_away():
    data = study(plain(range(1, 25), [1]), repeats=4)
    noise = np.random.default_rng(1).normal(size=(24, 1, 6)).repeat(4, axis=1)
    result = evaluate(with_landscape(data, noise), models=["sklearn.tree.DecisionTreeRegressor"])
    assert result.split == "leave-function-out"
    assert value(result, "DecisionTreeRegressor", "pre") > 0.3


@pytest.mark.parametrize(
    ("functions", "split", "model", "conclusion"),
    [
        (24, "leave-function-out", RIDGE, "better than any fixed order does."),
        (24, "leave-instance-out", RIDGE, "only by recognising the functions"),
        (24, "leave-function-out", "random", "Only baselines"),
        (4, "leave-instance-out", RIDGE, "Too few functions"),
    ],
)
def test_the_first_line_concludes_what_the_numbers_support(functions, split, model, conclusion):
    data = study(plain(range(1, functions + 1), [1, 2, 3]))
    result = evaluate(data, split=split, models=[model, "control", "mean"])
    assert conclusion in result.finding.splitlines()[0]


def test_beating_mean_ranks_that_the_split_misleads_is_no_finding():
    data = study(plain(range(1, 25), [1]), algorithms=2, runs=1)
    values = np.array([[[1.0], [2]], [[2], [1]]] * 12)
    noise = np.random.default_rng(0).normal(size=landscape(data).shape)
    data = with_landscape(replace(data, values=values), noise)
    result = evaluate(data, models=["sklearn.tree.DecisionTreeRegressor", "mean"])
    assert value(result, "mean", "pre") == 1 and "clearly better" not in result.finding
    assert result.finding.startswith("There is no clear sign")
    assert "hindsight, has 0.500" in result.finding


def test_tables_without_groups_are_warned_of_relatives():
    table = pd.DataFrame(np.random.default_rng(0).random((40, 3)))
    for groups in (None, pd.Series(np.arange(40) // 2)):
        result = evaluate(from_tables(table, table, False, groups), models=[RIDGE])
        assert result.finding.startswith("The features help")
        assert ("close relatives" in result.finding) == (groups is None)


def test_a_model_worse_than_the_mean_ranks_is_called_so():
    data = study(plain(range(1, 13), [1]), plain(range(13, 25), [1], "test"), algorithms=6)
    landscape(data)[12:] *= -1
    result = evaluate(data, models=[RIDGE, "mean"])
    assert result.finding.startswith("The features do not help: Ridge")


def test_a_classifier_copes_with_an_algorithm_that_never_wins(data):
    data.values[:, 1] = np.inf
    models = ["xgboost.XGBClassifier", "sklearn.linear_model.RidgeClassifier"]
    result = evaluate(data, models=models)
    assert all(value(result, model, "gap_closed") > 0.5 for model in result.errors)


def test_a_classifier_does_not_favour_the_first_of_tied_winners():
    model = OwnSelector({}, 0, "sklearn.dummy.DummyClassifier")
    model.fit(np.zeros((2000, 1)), np.tile([1.5, 1.5, 3], (2000, 1)))
    assert -model.predict(np.zeros((1, 1)))[0] == pytest.approx([0.5, 0.5, 0], abs=0.05)


def test_progress_counts_the_folds_of_each_model_that_learns():
    seen, models = [], ["mean", "xgboost"]
    evaluate(study(plain([1, 2], [1])), models=models, advance=lambda *told: seen.append(told))
    assert seen == [("fitting xgboost", 1, 2), ("fitting xgboost", 2, 2)]


def test_one_value_stands_for_a_list():
    assert EvaluationSettings(models="mean", levels=70) == EvaluationSettings(
        models=["mean"], levels=[70, 70]
    )


def test_the_floor_needs_an_optimum():
    data = study(plain([1, 2], [1]), algorithms=2, runs=1)
    values = np.tile([[[1e-12], [1e-10]]], (2, 1, 1))
    data = replace(data, values=values, problems=data.problems.assign(optimum=[0, np.nan]))
    assert ranked(data).labels.tolist() == [[1.5, 1.5], [1, 2]]
    assert ranked(data, precision_floor=0).labels.tolist() == [[1, 2], [1, 2]]
    assert values[0, 0, 0] == 1e-12
    assert value(evaluate(data, models=["mean"]), "mean", "pre") == 0.5
    assert value(evaluate(data, models=["mean"], missed_tie=1), "mean", "pre") == 1


def test_gap_of_a_study_ignores_the_scale_of_each_problem(data):
    scales = 10.0 ** np.random.default_rng(0).integers(-3, 30, (len(data.values), 1, 1))
    scaled = replace(data, values=data.values * scales)
    pd.testing.assert_frame_equal(*(evaluate(d, models=["random"]).metrics for d in (data, scaled)))


@pytest.mark.parametrize(
    ("small", "reason"),
    [
        (study(plain([1], [1])), "two functions"),
        (study(plain([1], [1, 2, 3])), "two functions"),
        (study(plain([1, 2], [1]), algorithms=1), "two algorithms"),
        (study(plain([1, 2], [1]), features=0), "no features"),
        (study(plain([1, 2], [1], "test")), 'set = "train"'),
        (study(mixtures([(22, 1)], [1], [0, 0.5, 1], "train")), "share no function"),
    ],
)
def test_a_study_too_small_for_models_is_still_ranked(small, reason):
    check_ranking(EvaluationSettings(), small.problems, Path())
    result = evaluate(small)
    assert "No model was evaluated" in result.finding and reason in result.finding
    assert np.isfinite(ranked(small).labels).all() and len(result.summary) == len(small.algorithms)


def test_a_partial_study_says_what_it_left_out(data):
    data.values[:, 2] = data.values[0, 0] = data.values[1, 0, 0] = landscape(data)[3] = np.nan
    data.values[2, 0] = np.inf
    result = evaluate(data)
    assert ranked(data).algorithms == ["A0", "A1"] and list(ranked(data).labels[2]) == [2, 1]
    assert 0 not in result.folds[0].train
    assert [note.rpartition(": ")[2] for note in result.finding.splitlines()[3:8]] == [
        "A2.",
        "1.",
        "1.",
        "5.",
        "1.",
    ]
    with pytest.raises(InputError, match="nothing to rank"):
        evaluate(replace(data, values=data.values * np.nan))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        "robust",
        "xgboost",
        {"name": "xgboost", "max_depth": 3, "n_estimators": 20},
        {"name": TREES, "label": "trees", "n_estimators": 10},
        {"name": "sklearn.ensemble.GradientBoostingRegressor", "n_estimators": 20},
        {"name": "sklearn.ensemble.ExtraTreesClassifier", "n_estimators": 10},
        "mine.py:pipeline",
    ],
)
def test_models_learn_through_awkward_features_and_are_seeded(data, model, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sklearn import pipeline as p, preprocessing, tree\n"
        "def pipeline():\n"
        "    return p.make_pipeline(preprocessing.MaxAbsScaler(), tree.ExtraTreeRegressor())\n"
    )
    landscape(data)[:, :, 5] = np.nan
    landscape(data)[::3, :, 4] = [np.inf]
    landscape(data)[1::7, :, 3] = 1e300
    first, second = (evaluate(data, tmp_path, models=[model, "random"]) for _ in range(2))
    learned, chance = (np.nanmean(errors) for errors in first.errors.values())
    assert learned < 0.7 * chance
    np.testing.assert_equal(first.errors, second.errors)


def test_huge_features_keep_their_order_in_single_precision():
    tamed = tame(np.array([-1e308, -1e40, 0, 1e30, 1e39, 1e300])).astype(np.float32)
    assert np.isfinite(tamed).all() and (np.diff(tamed) > 0).all()


def test_xgboost_has_the_defaults_of_its_regressor():
    from xgboost import XGBRegressor

    features, ranks = np.random.default_rng(0).random((2, 60, 3))
    model = BoostedTrees({}, seed=0)
    model.fit(features[:40], ranks[:40])
    expected = XGBRegressor(n_jobs=1).fit(features[:40], ranks[:40]).predict(features)
    np.testing.assert_array_equal(model.predict(features), expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("xgbost", "did you mean 'xgboost'"),
        ({"name": "xgboost", "maxdepth": 3}, "did you mean 'max_depth'"),
        ({"name": "xgboost", "max_depth": -3}, "max_depth"),
        ({"name": "robust", "widht": 3}, "did you mean 'width'"),
        ({"name": "robust", "steps": 0}, "steps must be at least 1"),
        ({"name": "mean", "depth": 3}, "no parameters"),
        ("sklearn.ensemble.ExtraTreeRegresor", "did you mean 'ExtraTreesRegressor'"),
        ("sklern.ensemble.Trees", "sklern"),
        ("sklearn.ensemble", "models: sklearn.ensemble"),
        ("sklearn.preprocessing.StandardScaler", "predict"),
        ({"name": TREES, "n_estimator": 3}, "did you mean 'n_estimators'"),
        ({"name": TREES, "n_estimators": -3}, "n_estimators"),
    ],
)
def test_bad_models_are_refused_before_any_work(model, message):
    with pytest.raises(InputError, match=message):
        check_ranking(EvaluationSettings(models=[model]), plain([1, 2], [1]), Path())


def test_a_model_that_fails_on_the_data_is_named(data):
    with pytest.raises(HpcselError, match="'KNeighborsRegressor' failed"):
        evaluate(
            data, models=[{"name": "sklearn.neighbors.KNeighborsRegressor", "n_neighbors": 99}]
        )


@pytest.mark.parametrize(
    "settings",
    [
        {"missed_tie": 1.5},
        {"precision_floor": -1},
        {"precision_floor": True},
        {"models": []},
        {"models": ["mean", "mean"]},
        {"splits": "holdout"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        EvaluationSettings(**settings)


@pytest.mark.slow
def test_checking_imports_little():
    script = """
import pathlib, sys
from hpcsel.learning.planning import EvaluationSettings, check_ranking
settings = EvaluationSettings(split="holdout", models=["xgboost", "mean"])
check_ranking(settings, {"set": ["train", "test"]}, pathlib.Path())
print(sorted({"pandas", "sklearn", "xgboost", "scipy", "joblib"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_tables_are_matched_by_name_and_judged_in_their_own_measure():
    performance = pd.DataFrame({"a": [1.0, 3.0, 9.0, 0.0], "b": [4.0, 4.0, 1.0, 1.0]}, [*"ppqr"])
    features = pd.DataFrame({"x": [3, 2, 2.5, 1]}, [*"rqqp"])
    data = from_tables(features, performance, maximize=True)
    np.testing.assert_equal(landscape(data)[:, :, 0], [[1, np.nan], [2, 2.5], [3, np.nan]])
    result = evaluate(data)
    assert result.split == "10-fold" and len(result.finding.splitlines()) == 3
    assert value(result, "single best (a)", "performance") == pytest.approx(11 / 3)
    assert value(result, "virtual best", "performance") == pytest.approx(14 / 3)
    # The mean model chooses a and b equally on p and r, where the others tie, and b on q.
    assert value(result, "mean", "performance") == pytest.approx((3 + 1 + 0.5) / 3)
    assert value(result, "mean", "gap_closed") == pytest.approx(1.5 - 11 / 3)
    assert "a, gives a mean performance of 3.667, and choosing each" in result.finding
    assert "problem's best gives 4.667" in result.finding

    groups = pd.Series(["g", "h", "g"], [*"pqr"])
    grouped = evaluate(from_tables(features, performance, False, groups))
    assert grouped.split == "leave-group-out" and list(grouped.fold_numbers) == [1, 2, 1]
