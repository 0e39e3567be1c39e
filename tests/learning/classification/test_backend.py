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
    with pytest.raises(errors.InputError, match=message):
        backend.require()
