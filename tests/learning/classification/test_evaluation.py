import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from hpcsel.core import errors
from hpcsel.core.errors import HpcselError, InputError, StoppedError
from hpcsel.learning import fit_pool
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.dataset import LANDSCAPE, FeatureSet
from hpcsel.learning.planning import check_classification
from hpcsel.learning.settings import EvaluationSettings
from tests.learning.classification.examples import Cache, example, problems_table, values
from tests.learning.synthetic import landscape, with_landscape

TREE = ["decision-tree"]
OWN_MODEL = """
import os
from sklearn.tree import DecisionTreeClassifier

class Own(DecisionTreeClassifier):
    def fit(self, X, y):
        {}
        return super().fit(X, y)
"""


def evaluate(data, models=TREE, cache=None, advance=None, base=Path(), **settings):
    settings = EvaluationSettings(models=models, **settings)
    return evaluate_classification(data, settings, 0, base, cache, advance=advance)


@pytest.fixture
def in_processes(monkeypatch):
    monkeypatch.setattr(fit_pool, "SECONDS_WORTH_PROCESSES", 0.0)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)


@pytest.mark.slow
def test_the_default_models_are_scikit_learns_with_seed_10():
    data = example(6, algorithms=["A"])
    evaluation = evaluate(data, None)
    assert evaluation.split == "leave-problem-out"
    peers = {
        "dummy": DummyClassifier(strategy="most_frequent"),
        "decision-tree": DecisionTreeClassifier(random_state=10),
        "random-forest": RandomForestClassifier(random_state=10),
        "svc": SVC(random_state=10),
    }
    assert list(evaluation.classes) == list(peers)
    x, y = landscape(data).reshape(18, -1), data.labels[:, 0, 2].repeat(3)
    for name, peer in peers.items():
        expected = cross_val_predict(peer, x, y, groups=np.arange(18) // 3, cv=LeaveOneGroupOut())
        assert (evaluation.classes[name][:, 0, 2].ravel() == expected).all()
        assert values(evaluation, name)["A@90"] == pytest.approx(np.mean(expected == y))
        error = values(evaluation, name, "class_error")["A@90"]
        assert error == pytest.approx(abs(expected - y).mean())


def test_metrics_table_and_finding():
    evaluation = evaluate(example(24), ["dummy", "svc"])
    metrics = evaluation.metrics
    assert list(metrics) == ["split", "model", "metric", "group", "value", "low", "high"]
    svc, dummy = values(evaluation, "svc"), values(evaluation, "dummy")
    assert list(svc.index) == ["all", "A@50", "A@70", "A@90", "B@50", "B@70", "B@90"]
    assert (svc["A@50"], svc["B@70"], dummy["B@70"]) == (1, 1, pytest.approx(2 / 3))
    assert svc["A@90"] < 0.6  # repeats of a problem are alike, so a leak would show here
    assert svc["all"] == pytest.approx(svc.drop("all").mean())
    np.testing.assert_allclose(
        values(evaluation, "svc", "gain_over_dummy"), svc - dummy, atol=1e-12
    )
    assert not values(evaluation, "dummy", "gain_over_dummy").any()
    row = metrics.query("model == 'dummy' and metric == 'accuracy' and group == 'A@70'").iloc[0]
    # Over 24 problems, not over their 72 samples.
    assert row.high - row.low == pytest.approx(2 * 1.96 * np.sqrt(2 / 9 / 24), rel=0.15)
    assert list(evaluation.summary) == ["targets", "model", "A", "B"]
    assert evaluation.summary.iloc[2].tolist() == ["70 %", "dummy", "0.667", "0.667"]
    assert f"{100 * dummy['all']:.1f} %" in evaluation.finding
    assert f"svc is right {100 * svc['all']:.1f} %" in evaluation.finding


@pytest.mark.parametrize(
    ("level", "model", "verdict"),
    [
        (1, "svc", "better than any fixed guess"),
        (0, "svc", "no clear sign"),
        (1, {"name": "dummy", "label": "rare", "strategy": "constant", "constant": 1}, "worse"),
    ],
)
def test_the_verdict_follows_the_interval(level, model, verdict):
    data = example(60)
    data = replace(data, levels=[70], labels=data.labels[..., [level]])
    assert verdict in evaluate(data, [model]).finding.splitlines()[0]


def test_beating_a_dummy_that_the_split_misleads_is_no_finding():
    data = example(20, 1)
    data = replace(data, levels=[70], labels=np.arange(20).reshape(-1, 1, 1).repeat(2, 1) % 2)
    guess = {"name": "dummy", "label": "guess", "strategy": "constant", "constant": 0}
    conclusion, _, numbers = evaluate(data, ["dummy", guess]).finding.splitlines()
    assert "no clear sign" in conclusion and "+50.0 points" in numbers


def test_three_problems_prove_nothing():
    data = example(6, tested=3)
    data.labels[:, :, 1:] = np.array([4, 1, 1, 4, 4, 4])[:, None, None]
    landscape(data)[...] = data.labels[:, :1, 1:2]
    conclusion, numbers = evaluate(data).finding.splitlines()
    assert conclusion.startswith("Too few") and numbers.endswith("+66.7 points.")


def test_many_algorithms_get_a_row_each():
    summary = evaluate(example(6, tested=3, algorithms="ABCDE"), ["dummy", *TREE]).summary
    assert list(summary) == ["algorithm@targets", "dummy", "decision-tree"]
    assert summary.iloc[4].tolist() == ["B@70", "0.667", "1.000"]


def test_a_test_set_means_holdout():
    evaluation = evaluate(example(tested=4))
    assert evaluation.split == "holdout"
    predictions = evaluation.classes["decision-tree"]
    assert (predictions[:8] == -1).all() and (predictions[8:] >= 0).all()
    assert "4 unseen problems" in evaluation.finding
    table = evaluation.predictions.set_index("problem")
    assert table["A@70"].to_dict() == {"P0008": 1, "P0009": 4, "P0010": 1, "P0011": 1}
    assert (table["chosen"] == np.where(table["B@90"] < table["A@90"], "B", "A")).all()


def test_leaving_a_suite_out_hides_its_classes():
    data = example()
    data.labels[:, 0, 0] = np.arange(12) // 4
    landscape(data)[...] = data.labels[:, :1, :1]
    assert values(evaluate(data), "decision-tree")["A@50"] == 1
    assert values(evaluate(data, split="leave-suite-out"), "decision-tree")["A@50"] == 0


def test_problems_with_equal_features_are_all_tested():
    data = example()
    landscape(data)[...] = 1.0
    assert (evaluate(data).classes["decision-tree"] >= 0).all()


@pytest.mark.parametrize("split", [None, "leave-problem-out", "leave-suite-out"])
def test_one_problem_is_not_judged(split):
    check_classification(EvaluationSettings(split=split), problems_table(1), Path())
    evaluation = evaluate(example(1), None, split=split)
    assert evaluation.metrics.empty and evaluation.summary.empty
    assert "No model was judged" in evaluation.finding


def test_two_problems_leave_one_class_to_train_on():
    evaluation = evaluate(example(2), None)
    assert values(evaluation, "svc")[["A@50", "A@70"]].tolist() == [1, 0]
    assert "Too few problems" in evaluate(example(2, tested=1)).finding


def test_undefined_features_count_as_zero():
    data, zeroed = example(), example()
    landscape(data)[:3, 0, 0], landscape(zeroed)[:3, 0, 0] = [np.nan, np.inf, -np.inf], 0
    landscape(data)[5, 0, 4] = landscape(zeroed)[5, 0, 4] = 1e300
    first, second = (evaluate(d, [*TREE, "svc"]).metrics for d in (data, zeroed))
    pd.testing.assert_frame_equal(first, second)
    assert np.isnan(landscape(data)[0, 0, 0])


def test_equal_cells_share_a_fit_and_a_stopped_evaluation_resumes():
    data, whole, seen = example(), Cache(), []
    data.problems["suite"] = "one"
    data.problems["standard_units"] = True  # so that there is no second split
    expected = evaluate(data, cache=whole, advance=lambda *counts: seen.append(counts))
    assert len(whole) == 12 * 3  # none at 50, one at 70 and two at 90
    assert seen == [("fitting decision-tree", done, 36) for done in range(1, 37)]

    def stop(activity, done, total):
        if done == 18:
            raise StoppedError

    cache = Cache()
    with pytest.raises(StoppedError):
        evaluate(data, cache=cache, advance=stop)
    before = dict(cache)
    assert len(before) == 18
    resumed = evaluate(data, cache=cache, advance=lambda *counts: seen.append(counts))
    pd.testing.assert_frame_equal(resumed.metrics, expected.metrics)
    assert seen[-1][1:] == (18, 18)
    assert all(cache[key] is array for key, array in before.items())


def test_keys_follow_what_a_fit_depends_on(tmp_path):
    data = example(6, tested=2)

    def keys(data=data, models=TREE):
        evaluate(data, models, cache := Cache(), base=tmp_path)
        return set(cache)

    plain = keys()
    assert keys(models=[{"name": "decision-tree", "label": "renamed"}]) == plain
    assert not plain & keys(models=[{"name": "decision-tree", "max_depth": 1}])
    for row in (0, 5):  # one trained on, and one tested
        features = landscape(data).copy()
        features[row, 0, 0] += 1e-9
        assert not plain & keys(with_landscape(data, features))
    assert not plain & keys(replace(data, labels=4 - data.labels))
    (tmp_path / "own.py").write_text(OWN_MODEL.format("pass"))
    first = keys(models=["own.py:Own"])
    (tmp_path / "own.py").write_text(OWN_MODEL.format("self.max_depth = 1"))
    assert first and not first & keys(models=["own.py:Own"])


def test_the_order_of_the_problems_changes_nothing():
    data, cache = example(), Cache()
    back = replace(data, problems=data.problems[::-1], labels=data.labels[::-1])
    back = with_landscape(back, landscape(data)[::-1])
    pd.testing.assert_frame_equal(*(evaluate(d, cache=cache).metrics for d in (data, back)))
    assert len(cache) == (12 + 3) * 3  # problems and suites, for three distinct cells


def test_a_function_may_return_a_pipeline(tmp_path):
    (tmp_path / "own.py").write_text(
        "from sklearn import pipeline, preprocessing, svm\n"
        "def scaled(): return pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC())"
    )
    evaluation = evaluate(example(tested=3), ["own.py:scaled"], base=tmp_path)
    assert values(evaluation, "scaled")["A@70"] == 1


def test_any_classifier_by_its_import_path():
    models = [
        {"name": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": 1},
        {"name": "xgboost:XGBClassifier", "n_estimators": 5, "n_jobs": 1},
    ]
    evaluation = evaluate(example(tested=3, repeats=8), models)
    assert values(evaluation, "KNeighborsClassifier")["A@70"] == 1
    assert values(evaluation, "XGBClassifier")["A@70"] == 1


@pytest.mark.slow
def test_processes_give_the_same_predictions(tmp_path, request):
    expected = evaluate(example()).classes["decision-tree"]
    request.getfixturevalue("in_processes")
    trace = f"open(os.path.join({str(tmp_path)!r}, f'{{os.getpid()}}.pid'), 'w').close()"
    (tmp_path / "own.py").write_text(OWN_MODEL.format(trace))
    assert (evaluate(example(), ["own.py:Own"], base=tmp_path).classes["Own"] == expected).all()
    workers = {int(path.stem) for path in tmp_path.glob("*.pid")}
    assert workers and os.getpid() not in workers


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_stopping_ends_the_processes_quietly(in_processes):
    def stop(activity, done, total):
        if done == 2:
            raise StoppedError

    with pytest.raises(StoppedError):
        evaluate(example(), cache=(cache := Cache()), advance=stop)
    assert len(cache) == 2


@pytest.mark.parametrize(
    ("statement", "message"),
    [("1 / 0", "'Own' failed: ZeroDivisionError"), ("os._exit(1)", "'Own' was killed")],
)
@pytest.mark.slow
def test_a_failing_model_is_named(tmp_path, in_processes, statement, message):
    (tmp_path / "own.py").write_text(OWN_MODEL.format(statement))
    with pytest.raises(HpcselError, match=message):
        evaluate(example(), ["own.py:Own"], base=tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": ["randomforest"]}, "did you mean 'random-forest'"),
        ({"models": ["xgboost"]}, "unknown model"),
        ({"models": ["sklearn.svm.SVR"]}, "not a classifier"),
        ({"models": ["missing.py:Model"]}, "no file"),
        ({"models": [{"name": "svc", "kernal": "rbf"}]}, "did you mean 'kernel'"),
        ({"models": [{"name": "svc", "C": -1}]}, "'C' parameter"),
        ({"models": [{"name": "dnn", "epoch": 1}]}, "did you mean 'epochs'"),
        ({"models": [{"name": "dnn", "epochs": 0}]}, "dnn: epochs"),
        ({"models": [{"name": "dnn", "shared_trunk": "yes"}]}, "shared_trunk"),
        ({"models": ["dnn"]}, r"pip install '.\[dnn(-jax)?\]'"),
        ({"split": "leave-problems-out"}, "did you mean 'leave-problem-out'"),
        ({"split": "holdout"}, 'set = "test"'),
        ({"split": "leave-suite-out"}, "two suites"),
    ],
)
def test_bad_settings_are_refused(settings, message, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=message):
        check_classification(EvaluationSettings(**settings), problems_table(3), Path())


def test_the_network_needs_a_plane_and_images(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: name)
    with pytest.raises(InputError, match="two variables"):
        settings = EvaluationSettings(models=["dnn"])
        check_classification(settings, problems_table(3).assign(dim=1), Path())
    with pytest.raises(InputError, match="images"):
        evaluate(example(), ["dnn"])


def test_misshapen_data_is_refused():
    with pytest.raises(InputError, match="landscape must be"):
        replace(example(), features={LANDSCAPE: FeatureSet(np.zeros((12, 0, 6)))})
    with pytest.raises(InputError, match="values must be"):
        replace(example(), values=np.zeros((12, 3, 2)))


def test_checking_imports_no_slow_library():
    code = """
import pathlib, sys
from hpcsel.core import errors
from hpcsel.learning.planning import EvaluationSettings, check_classification
errors.find_spec = lambda name: name
problems = {"problem": ["a", "b"], "set": ["train"] * 2, "dim": [2, 2]}
check_classification(EvaluationSettings(models=["svc", "dnn"]), problems, pathlib.Path())
print(sorted({"pandas", "sklearn", "tensorflow", "keras", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
