import tomllib

import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.study import probing
from hpcsel.study.kinds.single_tasks import single_tasks
from hpcsel.study.probing import probe
from hpcsel.study.spec import Study
from tests.support import SMALL


def rugged(X):
    return ((X - 0.3) ** 2 * np.arange(1, X.shape[1] + 1) + np.sin(4 * X) ** 2).sum(axis=1)


def problem(function, lower=-2.0, upper=3.0, dim=3, **more):
    return hpcsel.Problem(function, lower, upper, vectorized=True, dim=dim, **more)


@pytest.mark.parametrize(
    "same",
    [
        problem(lambda X: 1000 * rugged(X) + 7),
        problem(lambda X: 1e-200 * rugged(X)),
        problem(lambda X: 3 - rugged(X), maximize=True),
        problem(lambda X: rugged(X / [1, 100, 1e-3]), [-2, -200, -2e-3], [3, 300, 3e-3]),
    ],
)
def test_features_ignore_the_scale_and_offset_of_y_and_the_box(same):
    expected = probe(problem(rugged), 3000, seed=1)
    found = probe(same, 3000, seed=1)
    assert found.features == pytest.approx(expected.features, abs=1e-3)
    assert found.evaluations == expected.evaluations


@pytest.mark.parametrize(("dim", "budget"), [(1, 1), (1, 13), (1, 500), (3, 100), (150, 400)])
@pytest.mark.parametrize(
    "function",
    [
        rugged,
        lambda X: 0 * X[:, 0],
        lambda X: np.floor(X).sum(axis=1),
        lambda X: 1e308 * np.sin(3 * X[:, 0]),
        lambda X: np.where(X[:, 0] > 2.5, np.nan, rugged(X)),
        lambda X: np.full(len(X), np.inf),
    ],
)
@pytest.mark.filterwarnings("error")
def test_every_evaluation_is_counted_and_in_the_box(function, dim, budget):
    seen = []
    found = probe(problem(lambda X: seen.append(X) or function(X), dim=dim), budget, seed=0)
    points = np.concatenate(seen)
    assert found.evaluations == len(points) <= budget
    assert points.min() >= -2 and points.max() <= 3
    assert np.isfinite(list(found.features.values())).all()
    values = function(points)
    if np.isfinite(values).any():
        assert found.value == np.nanmin(values) == function(found.x[None])[0]
    else:
        assert np.isnan(found.value)


def test_features_see_separability_conditioning_and_ruggedness():
    sphere, ellipsoid, rastrigin, rotated = (
        probe(hpcsel.bbob(function), 5000, 0).features for function in (1, 2, 3, 10)
    )
    assert ellipsoid["swaps_far.disagreement"] == 0 < rotated["swaps_far.disagreement"]
    assert rotated["cma.oblique_ratio"] > 1.5 > 1 > ellipsoid["cma.oblique_ratio"]
    assert ellipsoid["cma.axis_ratio"] > 2 > 1 > sphere["cma.axis_ratio"]
    assert rastrigin["lines_far.turns"] > 2 and sphere["lines_far.turns"] <= 1


def test_features_change_only_with_the_revisions():
    """If this fails, raise probing.REVISION and rebuild the shipped model."""
    found = sum(probe(hpcsel.bbob(15, dim=3), 1000, seed=0).features.values())
    assert (probing.REVISION, found) == (1, pytest.approx(-122.0652, abs=1e-3))


def tasks(features="", models='["robust"]'):
    text = SMALL.replace('["mean", "random"]', models).replace(
        "[features]", f"[features]\n{features}"
    )
    return [t for t in single_tasks(Study(**tomllib.loads(text)), 2) if t.kind == "probes"]


def test_a_study_probes_only_for_robust_and_within_its_means():
    assert tasks(models='["xgboost"]') == []
    assert tasks()[0].identity["evaluations"] == 2 * 60
    assert tasks("probes_per_dim = 7")[0].identity["evaluations"] == 14
    with pytest.raises(InputError, match="is for the model"):
        tasks("probes_per_dim = 7", '["mean"]')
