import functools
import runpy
import sys

import numpy as np
import pytest

from experiments import size
from experiments.pages import RESULTS
from hpcsel.features.constrained import encoder
from hpcsel.learning.classification import backend
from hpcsel.learning.classification.models import Network
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.selector.file import SHIPPED
from hpcsel.learning.registry import MODELS


@pytest.fixture
def tiny(tmp_path, monkeypatch, capsys):
    """Runs `python -m SCRIPT ARGUMENTS --tiny` in `tmp_path`, and gives what it printed.

    It stays in this process, since a new one would take longer to start than most scripts run.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(size, "is_tiny", True)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments), "--tiny"])
        size.is_tiny = False  # until the script has read its arguments
        with pytest.MonkeyPatch.context() as patch:
            patch.delitem(sys.modules, script, raising=False)  # or runpy warns
            runpy.run_module(script, run_name="__main__")
        return capsys.readouterr().out

    def published():
        files = SHIPPED, *RESULTS.glob("*.png"), *RESULTS.glob("*.csv")
        return {file: file.stat().st_mtime_ns for file in files}

    before = published()
    yield run
    assert published() == before


class NearestImage(Network):
    """It takes the network's settings and inputs, and gives the nearest training image's labels."""

    slow, processes = False, Model.processes

    def identity(self):
        return self.settings.model_dump()

    def fit(self, features, labels):
        self.known, self.labels = features.reshape(len(features), -1), labels

    def predict(self, features):
        differences = features.reshape(len(features), 1, -1) - self.known
        return self.labels[np.square(differences).sum(axis=2).argmin(axis=1)]


@pytest.fixture
def without_keras(monkeypatch):
    """Stand-ins for the network, and for the encoder, whose weights would be downloaded."""
    monkeypatch.setattr(backend, "require", lambda: None)
    monkeypatch.setitem(MODELS, "dnn", NearestImage)
    monkeypatch.setattr(encoder, "require_encoder", lambda: None)
    monkeypatch.setattr(encoder, "pretrained", lambda: functools.partial(np.mean, axis=(1, 2)))
