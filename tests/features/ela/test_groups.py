import json
import math
from importlib.util import find_spec

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.features.ela import FEATURE_NAMES, ela
from hpcsel.features.ela.groups import DEFAULT_GROUPS, make_feature_groups
from tests.features.samples import close, ripples, sample, undefined


def compute(features, X, y):
    return features.compute(X, y, ripples, np.full(3, -5.0), np.full(3, 5.0), 0)


def with_function(folder, body, *others):
    (folder / "mine.py").write_text(f"import numpy as np\ndef shape(X, y):\n    {body}\n")
    return make_feature_groups(["mine.py:shape", *others], False, folder)


@pytest.mark.parametrize("scale_y", [False, True])
def test_the_default_set_is_ela_on_the_finite_rows(tmp_path, scale_y):
    features, (X, y) = make_feature_groups(DEFAULT_GROUPS, scale_y, tmp_path), sample()
    y[:2] = np.nan, np.inf
    assert features.compiled
    assert compute(features, X, y) == close(ela(X[2:], y[2:], scale_y=scale_y), rel=0)
    assert undefined(compute(features, X, y * np.nan)) == set(FEATURE_NAMES)


def test_identity_follows_what_determines_the_values(tmp_path):
    def identity(groups, scale_y=True):
        return json.dumps(make_feature_groups(groups, scale_y, tmp_path).identity)

    assert identity(["ic", "pca"]) == identity(["pca", "ic", "pca"])
    assert len({identity(["ic"]), identity(["ic"], False), identity(["pca"])}) == 3
    first = with_function(tmp_path, "return {'a': 1}").identity
    assert with_function(tmp_path, "return {'a': 2}").identity != first


def test_a_users_function_gets_copies_and_its_values_become_floats(tmp_path):
    body = "X[:] = y[:] = 0; return {'n': np.int64(len(y)), 'no': None, 'big': np.inf}"
    features, (X, y) = with_function(tmp_path, body, "ic"), sample()
    values = compute(features, X, y)
    assert not features.compiled
    assert values == close(
        {**ela(*sample(), groups=["ic"]), "n": 300, "no": math.nan, "big": math.nan}
    )
    assert np.array_equal(np.column_stack([X, y]), np.column_stack(sample()))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [1]", "must return a dict of numbers, not list"),
        ("return {'a': '1'}", "'a' is '1'"),
        ("return {'a': y}", "must return numbers"),
        ("return {1: 1}", "with text"),
        ("return {'ic.m0': 1}", "taken"),
        ("return {'problem': 1}", "taken"),
    ],
)
def test_a_wrong_result_is_explained(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        compute(with_function(tmp_path, body, "ic"), *sample())


def test_an_error_in_a_users_function_is_not_hidden(tmp_path):
    with pytest.raises(ZeroDivisionError):
        compute(with_function(tmp_path, "return 1 / 0"), *sample())


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([], "groups is empty"),
        (["ela_met"], "did you mean 'ela_meta'"),
        (["limo"], "did you mean 'pflacco:limo'"),
        (["pflacco:lima"], "did you mean 'limo'"),
        (["ic", "pflacco:ic"], "same features"),
        (["absent.py:f"], "there is no file"),
        (["mine.py:shap"], "did you mean 'shape'"),
        (["mine.py:np"], "must be a function"),
        (["nbc"], "at most 200,000 points"),
    ],
)
def test_bad_groups_are_refused_before_any_work(tmp_path, groups, message):
    with_function(tmp_path, "pass")
    with pytest.raises(InputError, match=message):
        make_feature_groups(groups, True, tmp_path).check(2, 300_000)


@pytest.mark.skipif(find_spec("pflacco") is not None, reason="pflacco is installed")
def test_pflacco_groups_name_their_extra(tmp_path):
    with pytest.raises(InputError, match=r"pip install '\.\[pflacco\]'"):
        make_feature_groups(["pflacco:ela_conv"], True, tmp_path)
