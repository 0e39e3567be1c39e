"""Live comparisons, for the environment with the extra `pflacco`."""

import random
from pathlib import Path

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.features.ela import ela
from hpcsel.features.ela.groups import DEFAULT_GROUPS, make_feature_groups
from hpcsel.features.ela.pflacco_groups import NAMES
from tests.features.samples import close, ripples, sample, undefined

pytest.importorskip("pflacco")


def through_pflacco(names, X, y, function=ripples, scale_y=False, seed=0):
    features = make_feature_groups([f"pflacco:{name}" for name in names], scale_y, Path())
    features.check(X.shape[1], len(X))
    return features.compute(X, y, function, np.full(X.shape[1], -5), np.full(X.shape[1], 5), seed)


@pytest.mark.parametrize(("n", "dim"), [(123, 2), (250, 5), (499, 3), (480, 10)])
@pytest.mark.parametrize("shape", ["ripples", "heavy tail", "steps", "repeated rows"])
def test_our_features_agree_with_pflacco(n, dim, shape):
    X, y = sample(n, dim, seed=n)
    if shape == "heavy tail":
        y = np.exp(2 * y / y.std())
    if shape == "steps":  # with a tied minimum
        y = np.floor(np.maximum(y, np.quantile(y, 0.03)))
    if shape == "repeated rows":
        worst = np.argsort(y)[-5:]
        X, y = np.vstack([X, X[worst]]), np.append(y, y[worst])
    assert ela(X, y) == close(through_pflacco(DEFAULT_GROUPS, X, y))


@pytest.mark.parametrize("name", sorted(set(NAMES) - set(DEFAULT_GROUPS)))
def test_other_groups_repeat_and_leave_the_global_generators_alone(name):
    X, y = sample(100, 2)

    def generators():
        return str(np.random.get_state()), random.getstate()  # noqa: NPY002

    before = generators()
    values = through_pflacco([name], X, y, seed=2**64 - 1)
    assert generators() == before
    assert set(values) - undefined(values)
    assert not any("runtime" in key for key in values)
    assert through_pflacco([name], X, y, seed=np.uint64(2**64 - 1)) == close(values, rel=0)


def test_further_points_are_on_the_scale_of_y():
    X, _ = sample(100, 2)

    def plane(X):
        return 1000 + 50 * X[:, 0]

    assert through_pflacco(["ela_conv"], X, plane(X), plane, scale_y=True)["ela_conv.lin_prob"] == 1


def test_an_awkward_sample_gives_no_values_but_a_failing_objective_is_reported():
    X, y = sample(100, 2)
    assert through_pflacco(["ela_level"], X, y * 0) == {}
    with pytest.raises(ZeroDivisionError):
        through_pflacco(["ela_conv"], X, y, lambda _: 1 / 0)


@pytest.mark.parametrize(
    ("name", "n", "dim", "message"),
    [
        ("limo", 50, 1, "at least 2 dimensions"),
        ("cm_angle", 50, 20, "cells"),
        ("cm_conv", 250, 5, "at least 376 points"),
        ("ela_local", 99, 2, "at least 100 points"),
    ],
)
def test_hopeless_sizes_are_refused(name, n, dim, message):
    with pytest.raises(InputError, match=message):
        through_pflacco([name], *sample(n, dim))


def test_a_lack_of_memory_is_not_stored_as_missing_values(monkeypatch):
    def exhausted(X, y):
        raise MemoryError

    monkeypatch.setattr("pflacco.classical_ela_features.calculate_pca", exhausted)
    with pytest.raises(MemoryError):
        through_pflacco(["pca"], *sample(100, 2))
