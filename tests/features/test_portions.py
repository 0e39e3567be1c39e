"""Long kernels return to Python between portions of their work, so that Ctrl-C gets in."""

import importlib

import numpy as np
import pytest

from hpcsel.features import portions
from hpcsel.features.constrained.landscape import constrained_features
from hpcsel.features.ela import ela
from hpcsel.problems.cmop import cmop
from tests.features.samples import sample


def of_a_plateau():
    X, y = sample(1100)
    return ela(X, np.maximum(y, np.quantile(y, 0.4)))


def of_a_constrained_problem():
    return constrained_features(cmop("MW3", 3), samples_per_dim=100)


@pytest.mark.parametrize(
    ("features", "kernel"),
    [
        (of_a_plateau, "ela.algebra._factor"),
        (of_a_plateau, "ela.design._accumulate"),
        (of_a_plateau, "ela.distribution._add_gaussians"),
        (of_a_plateau, "ela.information._walk"),
        (of_a_plateau, "ela.level._cross_validate"),
        (of_a_plateau, "ela.level._deal"),
        (of_a_plateau, "ela.neighbours._scan"),
        (of_a_plateau, "ela.pairs._fill_trial"),
        (of_a_plateau, "ela.pairs._scan"),
        (of_a_plateau, "ela.plateau._link"),
        (of_a_constrained_problem, "constrained.distances._add_distances"),
        (of_a_constrained_problem, "constrained.distances._nearest"),
        (of_a_constrained_problem, "constrained.walk._ranked_series"),
    ],
)
def test_smaller_portions_take_more_calls_and_change_no_bit(monkeypatch, features, kernel):
    path, _, name = kernel.rpartition(".")
    module, calls = importlib.import_module(f"hpcsel.features.{path}"), []
    compiled = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or compiled(*given))
    expected, at_once = features(), len(calls)
    calls.clear()
    monkeypatch.setattr(portions, "WORK", 1)
    np.testing.assert_equal(features(), expected)
    assert len(calls) >= 2 * at_once > 0


@pytest.mark.parametrize(("count", "multiple"), [(0, 1), (1, 8), (10**6, 1), (10**6 + 3, 8)])
def test_portions_cover_the_items_and_none_is_large(count, multiple):
    found = portions.portions(count, 10**5, multiple)
    assert [0, *(stop for _, stop in found)] == [*(start for start, _ in found), count]
    assert all(start % multiple == 0 for start, _ in found)
    assert all(stop - start <= portions.WORK / 10**5 + multiple for start, stop in found)
