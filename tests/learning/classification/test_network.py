from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pytest

from hpcsel.learning.classification import backend
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.settings import EvaluationSettings
from tests.learning.classification.examples import Cache, example, values

if not find_spec(backend.name()):
    pytest.skip("the network needs the extra: pip install '.[dnn]'", allow_module_level=True)

from hpcsel.learning.classification import network

pytestmark = pytest.mark.slow
BRIEFLY = {"name": "dnn", "epochs": 12, "batch_size": 16, "learning_rate": 0.003}


def evaluate(data, cache=None, **parameters):
    settings = EvaluationSettings(models=[BRIEFLY | parameters])
    return evaluate_classification(data, settings, 0, Path(), cache)


@pytest.fixture
def data(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    return example(18, 4, tested=6, images=True)


def test_it_learns_a_learnable_label(data):
    evaluation = evaluate(data, cache := Cache())
    assert values(evaluation, "dnn")["A@70"] == 1
    assert values(evaluation, "dnn", "gain_over_dummy")["A@70"] == pytest.approx(1 / 3)
    assert evaluation.classes["dnn"].shape == (18, 2, 3, 8)
    assert len(cache) == 3


def test_a_shared_trunk_learns_each_cell_in_one_fit_and_is_named(data):
    labels = data.labels[..., [1]]
    labels[:, 1] = np.where(labels[:, 0] == 4, 0, 2)
    data = replace(data, levels=[70], labels=labels)
    evaluation = evaluate(data, cache := Cache(), shared_trunk=True, images=3)
    assert (values(evaluation, "dnn (shared trunk)") == 1).all()
    assert [array.shape for array in cache.values()] == [(6, 2, 6)]


def test_a_fit_owes_nothing_to_the_one_before(data):
    trainer = network.trainer(1, BRIEFLY["learning_rate"], 10)
    images, labels = data.features["images"].values[:, 0, 0], data.labels[:, 0, 1:2]

    def weights(labels):
        trainer.fit(images, labels, 2, 16)
        return np.concatenate([w.ravel() for w in trainer.network.get_weights()])

    first, other, again = weights(labels), weights(4 - labels), weights(labels)
    assert (first == again).all() and (first != other).any()


def test_the_backend_is_part_of_a_fits_key():
    assert backend.libraries()[1] == network.keras.backend.backend() == backend.name()


@pytest.mark.skipif(backend.name() != backend.TENSORFLOW, reason="it uses TensorFlow's tape")
def test_loss_and_gradients_are_those_of_the_plain_layers(data):
    import tensorflow as tf

    keras, layers = network.keras, network.layers
    inputs = code = keras.Input((32, 32, 3))
    for filters in (16, 8, 8):
        code = layers.MaxPooling2D()(layers.Conv2D(filters, 3, 1, "same", activation="relu")(code))
    decoded, head = code, layers.Flatten()(code)
    for filters in (8, 8, 16):
        decoded = layers.Conv2D(filters, 3, 1, "same", activation="relu")(decoded)
        decoded = layers.UpSampling2D()(decoded)
    decoded = layers.Conv2D(3, 3, 1, "same", activation="sigmoid")(decoded)
    for width in (64, 32):
        head = layers.Dropout(0.2)(layers.Dense(width, "relu")(head))
    head = layers.Dense(5, "softmax")(head)
    plain = keras.Model(inputs, [decoded, head])
    parts = keras.Model(inputs, decoded).weights + keras.Model(code, head).weights

    ours = network.Autoencoder(1, 0)
    images, labels = data.features["images"].values[:, 0, 0], data.labels[:, 0, 1]
    ours(images)
    rng = np.random.default_rng(0)
    for mine, theirs in zip(ours.trainable_weights, parts, strict=True):
        mine.assign(mine.numpy() + rng.normal(0, 0.05, mine.shape))  # biases start at 0
        theirs.assign(mine)
    with tf.GradientTape(persistent=True) as tape:
        found = ours.compute_loss(images, labels[:, None], ours(images), None, False)
        picture, chances = plain(images)
        expected = keras.losses.MeanAbsoluteError()(images, picture)
        expected += keras.losses.CategoricalCrossentropy()(np.eye(5)[labels], chances)
    assert float(found) == pytest.approx(float(expected), rel=1e-5)
    gradients = tape.gradient(found, ours.trainable_weights), tape.gradient(expected, parts)
    for mine, theirs in zip(*gradients, strict=True):
        assert np.linalg.norm(mine - theirs) < 1e-3 * np.linalg.norm(theirs)
