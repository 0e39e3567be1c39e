"""Studies in which generated problems support the training."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.learning.classification import ordinal
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.classification.models import Classifier
from hpcsel.learning.dataset import FeatureSet
from hpcsel.learning.planning import check_classification
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.training import GENERATED_SUITE, Training, supported_folds
from tests.learning.classification.examples import Cache, example

BENCHMARKS = 8
TREE = {"name": "decision-tree"}
BLIND = TREE | {"features": "scale-free", "label": "blind"}
PROBING = TREE | {"features": "probe", "label": "probing"}


@pytest.fixture
def data():
    """Two suites of four, and 16 generated problems. The probe gives every class away."""
    data = example(24, algorithms=["A"])
    data.problems.loc[BENCHMARKS:, "suite"] = GENERATED_SUITE
    noise = np.random.default_rng(1).normal(size=(24, 3, 2))
    further = {"scale-free": FeatureSet(noise), "probe": FeatureSet(data.labels.repeat(3, axis=1))}
    return replace(data, features=data.features | further)


def evaluate(data, *models, cache=None, **settings):
    settings = EvaluationSettings(models=list(models), **settings)
    return evaluate_classification(data, settings, 0, Path(), cache)


def test_only_benchmarks_are_tested_and_the_dummy_sees_only_them(data):
    data.labels[BENCHMARKS:, 0, 1] = 3
    evaluation = evaluate(data, "dummy")
    assert [fold.test.tolist() for fold in evaluation.folds] == [[i] for i in range(BENCHMARKS)]
    assert (evaluation.classes["dummy"][:BENCHMARKS, 0, 1] == 1).all()
    assert (evaluation.classes["dummy"][BENCHMARKS:] == -1).all()
    metrics = evaluation.metrics.set_index(["split", "metric", "group"])["value"].sort_index()
    assert set(evaluation.metrics["split"]) == {"leave-problem-out", "leave-suite-out"}
    assert not metrics[:, "gain_over_dummy"].any()
    accuracy = metrics["leave-problem-out", "accuracy"]
    assert accuracy["above 50"] == pytest.approx(accuracy[["A@70", "A@90"]].mean())


def test_narrowed_folds(data):
    folds = supported_folds("leave-suite-out", data.problems, 0)
    assert folds[0].train.tolist() == list(range(4, 24))
    few, more = (
        Training(train_on="generated", generated_problems=n).narrowed(folds, data.problems, 0)
        for n in (3, 9)
    )
    assert len(few) == 1 and few[0].test.tolist() == list(range(BENCHMARKS))
    assert len(few[0].train) == 3 and set(few[0].train) < set(more[0].train) <= set(range(8, 24))
    own = Training(train_on="benchmarks").narrowed(folds, data.problems, 0)
    assert [fold.train.tolist() for fold in own] == [[4, 5, 6, 7], [0, 1, 2, 3]]


def test_one_benchmark_is_enough(data):
    (fold,) = supported_folds("leave-problem-out", data.problems[7:], 0)
    assert fold.test.tolist() == [0] and len(fold.train) == 16


def test_generated_repeats_thin_only_the_generated_problems(data, monkeypatch):
    sizes = set()

    monkeypatch.setattr(Classifier, "fit", lambda _, x, y: sizes.add((len(x), len(y))))
    monkeypatch.setattr(Classifier, "predict", lambda _, x: np.zeros((len(x), 1)))
    cache = Cache()
    for keys in ({}, {"generated_repeats": 1}):
        evaluate(data, TREE | keys, cache=cache, split="leave-suite-out")
    assert sizes == {(60, 60), (28, 28)}


def test_selected_is_the_best_on_generated_problems_and_never_probes(data):
    evaluation = evaluate(data, "dummy", BLIND, TREE, PROBING, "selected")
    predictions = evaluation.classes
    np.testing.assert_array_equal(predictions["selected"], predictions["decision-tree"])
    assert evaluation.probing == ["probing"] and "chose, decision-tree," in evaluation.finding
    assert set(evaluation.of_split("generated-problems")["model"]) == {"blind", "decision-tree"}
    assert "decision-tree" in evaluate(data, TREE, PROBING).finding


def test_a_problems_own_classes_reach_neither_its_prediction_nor_the_choice(data):
    models = BLIND, TREE, {"name": "ordinal-kernel"}, "selected"
    before = evaluate(data, *models)
    data.labels[0] = (data.labels[0] + 2) % 5
    after = evaluate(data, *models)
    for model, classes in before.classes.items():
        np.testing.assert_array_equal(after.classes[model][0], classes[0])
    assert after.of_split("generated-problems").equals(before.of_split("generated-problems"))


@pytest.mark.parametrize("regression", [ordinal.forest, ordinal.kernel, ordinal.blend])
@pytest.mark.parametrize("classes", [(0, 1, 2, 3, 4), (1, 2), (0, 4)])
def test_ordinal_models_learn_ordered_classes(regression, classes):
    x = np.linspace(0, len(classes), 100, endpoint=False)[:, None]
    labels = np.column_stack([np.array(classes)[x[:, 0].astype(int)], np.full(100, 3)])
    middles = np.arange(len(classes))[:, None] + 0.5
    found = ordinal.ordinal_classes(regression, x, labels, middles, 0)
    assert found.tolist() == [[k, 3] for k in classes]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([TREE | {"features": "scalefree"}], "did you mean 'scale-free'"),
        ([TREE | {"features": []}], "unknown set of features"),
        ([TREE | {"train_on": "both"}], "train_on: unknown value"),
        ([TREE | {"generated_problems": 0}], "generated_problems"),
        ([{"name": "ordinal-forest", "feature": "probe"}], "did you mean 'features'"),
        (["dummy", "selected"], "other models to choose among"),
        ([TREE, {"name": "selected", "among": ["tree"]}], "unknown model that trains"),
    ],
)
def test_bad_models_are_refused(data, models, message):
    with pytest.raises(InputError, match=message):
        check_classification(EvaluationSettings(models=models), data.problems, Path())


@pytest.mark.parametrize("model", [TREE | {"train_on": "generated", "label": "g"}, "selected"])
def test_models_that_need_generated_problems_say_so(model):
    with pytest.raises(InputError, match="generated"):
        check_classification(EvaluationSettings(models=[TREE, model]), example().problems, Path())
