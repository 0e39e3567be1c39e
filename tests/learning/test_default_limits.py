"""No default model grows without limit, and the papers' sizes are below the limits."""

import numpy as np
import pandas as pd
import pytest

from hpcsel.learning.classification.models import DecisionTree, RandomForest, SupportVectors
from hpcsel.learning.cross_validate import cross_validate
from hpcsel.learning.dataset import LANDSCAPE, FeatureSet
from hpcsel.learning.measures import Measured
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees
from hpcsel.learning.splits import Fold
from hpcsel.learning.training import Training


@pytest.mark.parametrize(
    ("algorithms", "given", "rounds"), [(5, {}, 100), (20, {}, 40), (20, {"n_estimators": 3}, 3)]
)
def test_xgboost_grows_fewer_trees_for_each_of_many_algorithms(algorithms, given, rounds):
    model, rng = BoostedTrees(given, 0), np.random.default_rng(0)
    model.fit(rng.random((10, 2)), rng.random((10, algorithms)))
    assert model.trees.num_boosted_rounds() == rounds


@pytest.mark.parametrize(("samples", "used"), [(3500, 3500), (100_000, 4000)])
def test_svc_trains_on_a_limited_draw_with_every_class(samples, used):
    labels = np.arange(samples)[:, None] % 2
    labels[-1] = 4
    model = SupportVectors({}, 0)
    model.fit(labels * 1.0, labels)
    assert used <= model.fitted.shape_fit_[0] <= used + 3 and model.classes.tolist() == [0, 1, 4]


@pytest.mark.parametrize("kind", [DecisionTree, RandomForest])
@pytest.mark.parametrize(
    ("problems", "repeats", "keys", "used"),
    [
        (35, 100, {}, 3500),
        (300, 100, {}, 9900),
        (10_001, 2, {}, 10_001),
        (300, 100, {"generated_repeats": 1}, 30_000),
    ],
)
def test_trees_take_fewer_repeats_of_many_problems(
    monkeypatch, kind, problems, repeats, keys, used
):
    seen = []
    monkeypatch.setattr(kind, "fit", lambda self, features, labels: seen.append(features))
    monkeypatch.setattr(kind, "predict", lambda self, features: np.zeros((len(features), 1)))
    numbers = np.arange(problems + 1)
    labels = (numbers % 2).reshape(-1, 1, 1)
    features = {LANDSCAPE: FeatureSet(np.ones((1, repeats, 1)) * numbers[:, None, None], ["n"])}
    table = pd.DataFrame({"problem": numbers.astype(str)})
    data = Measured(table, ["A"], labels, features, labels=labels, costs=labels, levels=[50])
    model = kind({}, 0)
    model.training = Training(**keys)
    cross_validate(model, data, [Fold(numbers[:-1], numbers[-1:])])
    (rows,) = seen
    assert len(rows) == used and len(np.unique(rows)) == problems
