import numpy as np
import pytest

import hpcsel
from hpcsel.features.many import FEATURE_NAMES, many_features


def features(function, objectives, upper=1):
    problem = hpcsel.ConstrainedProblem(
        function, 0, upper, dim=3, vectorized=True, objectives=objectives
    )
    return many_features(problem, samples_per_dim=100)


def spheres(x):
    return np.square(x[:, None] - np.eye(4, 3)).sum(axis=2), x[:, 0] - x[:, 1] ** 2


def test_order_and_units_change_nothing():
    def changed(x):
        objectives, constraints = spheres(x / 8)
        return objectives[:, ::-1] * [1e9, 1, 1e-9, 3] + [0, 5, 0, -2], 100 * constraints

    first = features(spheres, 4)
    assert np.isfinite([*first.values()]).all()
    assert features(changed, 4, upper=8) == pytest.approx(first, rel=1e-9)


def test_a_plane():
    found = features(lambda x: ([x[:, 0], x[:, 1], -x[:, 0] - x[:, 1]], x[:, 2] - 0.25), 3)
    assert found["dominance.share"] == found["dominance.fronts"] == 1
    assert found["constraints.feasible"] == found["front.share"] == 0.25
    assert found["objectives.linear_r2_min"] == pytest.approx(1)
    assert found["objectives.correlation_min"] == pytest.approx(-0.7, abs=0.06)
    assert found["objectives.kurtosis_min"] == pytest.approx(1.8, abs=0.01)
    assert found["neighbours.comparable"] == 0


def test_objectives_that_agree():
    found = features(lambda x: x[:, :1] * [1, 2, 3], 3)
    assert (found["dominance.fronts"], found["neighbours.comparable"]) == (300, 1)
    assert found["front.volume"] == pytest.approx(1)


def test_undefined_is_nan():
    found = features(lambda x: x * np.nan, 3)
    assert tuple(found) == FEATURE_NAMES
    assert np.isnan([*found.values()]).all()
    assert features(lambda x: x * [1, 1, 0], 3)["objectives.skew_max"] == pytest.approx(0, abs=0.01)
