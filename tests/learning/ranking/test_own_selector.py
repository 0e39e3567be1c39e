"""A researcher's own selector, and scikit-learn's pipelines."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.features import ela
from tests.learning.synthetic import by_cost
from tests.learning.test_sizes import two_kinds, values

BEST_ONE = SelectKBest(f_regression, k=1)
TUNED = GridSearchCV(Ridge(), {"alpha": [0.01, 1000]}, cv=GroupKFold(2))


def judged(model, **keys):
    data = two_kinds(0.0)
    data.problems["set"] = ["train"] * 14 + ["test"] * 6
    data.features["landscape"].values[:, 0] += np.random.default_rng(0).random((20, 2)) / 100
    result = by_cost(data, measure="ert", models=[{"name": model, "label": "own", **keys}])
    return values(result)["own", "performance"], result.predictions


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the third algorithm is always last
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(BEST_ONE, RandomForestRegressor(5)),
        make_pipeline(SelectKBest(k=1), RandomForestClassifier(5)),
        make_pipeline(make_column_transformer(("passthrough", ["kind.odd"])), SVR()),
        TUNED,
        make_pipeline(BEST_ONE, TUNED),
        GridSearchCV(make_pipeline(BEST_ONE, Ridge()), {"ridge__alpha": [0.1]}, cv=GroupKFold(2)),
    ],
)
def test_any_pipeline_works(model):
    assert judged(model)[0] == 1


def test_a_regressor_can_learn_the_costs():
    _, predictions = judged(Ridge(1e-9), learns="costs")
    assert predictions[["A", "B", "C"]].iloc[0].tolist() == pytest.approx([1, 5, 50], abs=0.1)
    with pytest.raises(InputError, match="did you mean 'costs'"):
        judged(Ridge(), learns="cost")


class Nearest:
    def fit(self, X, y, costs, groups, feature_names, algorithms):
        assert feature_names == ["kind.odd", "idle.zero"] and algorithms == ["A", "B", "C"]
        assert len(costs) == len(set(groups)) == 14 and set(costs.ravel()) == {1, 4, 5, 50}
        self.X, self.best = X, costs.argmin(axis=1)

    def predict(self, X):
        return self.best[np.abs(X[:, :1] - self.X[:, 0]).argmin(axis=1)]


class NearestClassifier(Nearest, ClassifierMixin, BaseEstimator):
    pass


@pytest.mark.parametrize("model", [Nearest, Nearest(), NearestClassifier()])
def test_it_gets_what_its_fit_names_and_may_answer_with_an_algorithm(model):
    assert judged(model)[0] == 1


class FromSamples:
    """It checks that each row's sample is the one behind its features."""

    def fit(self, X, y, samples, feature_names):
        self.column = feature_names.index("ela_distr.skewness")
        self.predict(X, samples)

    def predict(self, X, samples):
        for row, (points, heights) in zip(X, samples, strict=True):
            found, _ = ela.features_of(np.array(points), np.array(heights), ["ela_distr"])
            assert found["ela_distr.skewness"] == pytest.approx(row[self.column])
        return np.zeros(len(X), int)


@pytest.mark.slow
def test_it_gets_the_samples_of_a_study_and_no_others(tmp_path):
    study = hpcsel.Study(
        name="raw",
        runs=1,
        budget=100,
        algorithms=["DE", "GA"],
        problems=[{"suite": "bbob", "dim": 2, "functions": "1-3", "instances": 1}],
        features={"samples_per_dim": 20, "repeats": 2},
        evaluation={"measure": "aocc", "models": [FromSamples]},
    )
    assert set(hpcsel.run(study, tmp_path).evaluation.predictions["chosen"]) == {"DE"}
    with pytest.raises(InputError, match="asks for samples"):
        judged(FromSamples)
