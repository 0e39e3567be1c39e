"""No default model grows without limit, and the papers' sizes are below the limits."""

import numpy as np
import pytest

from hpcsel.learning.classification.models import SupportVectors
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees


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
