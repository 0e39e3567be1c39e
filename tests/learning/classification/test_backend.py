import pytest

from hpcsel.core import errors
from hpcsel.learning.classification import backend


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("", r"needs tensorflow.*'\.\[dnn\]'"),
        ("jax", r"needs jax.*'\.\[dnn-jax\]'"),
        ("torch", "unknown KERAS_BACKEND 'torch'; choose from tensorflow, jax"),
    ],
)
def test_a_backend_that_cannot_run_is_refused_with_the_fix(given, message, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", given)
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    monkeypatch.setattr(backend, "find_spec", lambda name: None)
    with pytest.raises(errors.InputError, match=message):
        backend.require()


@pytest.mark.parametrize("installed", [["jax"], ["tensorflow"], ["tensorflow", "jax"]])
def test_the_default_is_the_first_that_is_installed(installed, monkeypatch):
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    monkeypatch.setattr(backend, "find_spec", installed.__contains__)
    assert backend.name() == installed[0]
