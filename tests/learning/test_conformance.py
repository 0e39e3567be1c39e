"""What every registered model promises. Its flags say what it cannot."""

import pickle
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest

from hpcsel.learning import fit_pool
from hpcsel.learning.classification import backend
from hpcsel.learning.cross_validate import cross_validate
from hpcsel.learning.dataset import LANDSCAPE, PROBES
from hpcsel.learning.model import Target
from hpcsel.learning.registry import MODELS, NETWORK, make_model
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import make_folds
from tests.learning.classification.examples import Cache, example
from tests.learning.synthetic import landscape, plain, ranked, study

BRIEFLY = {NETWORK: {"epochs": 1, "shared_trunk": True}, "random-forest": {"n_estimators": 10}}


@pytest.fixture(params=[pytest.param(n, marks=[pytest.mark.slow] * MODELS[n].slow) for n in MODELS])
def model(request, monkeypatch):
    name = request.param
    if name == NETWORK and not find_spec(backend.name()):
        pytest.skip("the network needs the extra: pip install '.[dnn]'")
    if MODELS[name].slow:
        monkeypatch.setattr(fit_pool.joblib, "cpu_count", lambda: 1)
    return make_model(ModelChoice(name=name, **BRIEFLY.get(name, {})), MODELS[name].learns)


@pytest.fixture
def data(model):
    """The last 12 problems are tested. Some features are undefined, infinite or huge."""
    if model.learns is Target.CLASSES:
        data = example(36, 2, tested=12, images=model.slow, algorithms=["A"])
        data = replace(data, labels=data.labels[..., 1:2], levels=[70])
    else:
        data = ranked(study(plain(range(1, 25), [1, 2]), plain(range(1, 13), [3], "test")))
        data.features[PROBES] = data.features[LANDSCAPE]
    landscape(data)[::3, :, 5], landscape(data)[1::9, :, 4] = np.nan, np.inf
    landscape(data)[:, :, 3] = 1e300 if model.learns is Target.RANKS else 0
    return data


def predicted(model, data, cache=None, advance=None):
    folds = make_folds("holdout", data.problems)
    return cross_validate(model, data, folds, 0, cache, advance)


def test_it_predicts_the_tested_problems_alike_when_sent_or_stored(model, data):
    first = predicted(model, data, cache := Cache())
    assert np.isfinite(first.values[-12:]).all() and not (first.values[:-12] >= 0).any()
    assert np.isfinite(first.confidence[-12:]).all() == model.confident
    np.testing.assert_equal(predicted(pickle.loads(pickle.dumps(model)), data), first)
    np.testing.assert_equal(
        predicted(model, data, cache, lambda *_: pytest.fail("refitted")), first
    )
    assert bool(cache) != model.baseline


@pytest.mark.slow
def test_only_hindsight_sees_the_tested_labels(model, data):
    before = predicted(model, data).values
    data.labels[-12:] = 4 - data.labels[-12:]
    assert np.array_equal(predicted(model, data).values, before, True) != model.hindsight


def test_it_learns_from_telling_features(model, data):
    if model.baseline or model.slow:
        pytest.skip("a baseline ignores the features, and the network has its own test")
    values, truth = predicted(model, data).values[-12:, :, 0], data.labels[-12:]
    if model.learns is Target.RANKS:
        values, truth = values.argmin(axis=1), truth.argmin(axis=1)
    assert (values.ravel() == truth.ravel()).mean() >= 0.75
