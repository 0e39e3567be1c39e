"""The control: a model on features that tell functions apart and mean nothing else."""

import numpy as np

from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats
from hpcsel.learning.dataset import Columns, Dataset, units
from hpcsel.learning.inputs import Inputs
from hpcsel.learning.model import Model

_LENGTH = 64


class Control(Model):
    """Ridge regression on fingerprints. It beats `mean` only where a split reuses functions."""

    about = "can recognise a function that it was trained on, and nothing else"
    baseline = True

    def inputs(self, data: Dataset) -> Inputs:
        return Inputs(fingerprints(data.problems, self.seed))

    def fit(self, features: Floats, ranks: Floats) -> None:
        self.means = ranks.mean(axis=0)
        penalty = np.eye(_LENGTH) * (1 + len(features) / 100)
        moments = features.T @ (ranks - self.means)
        self.weights = np.linalg.solve(features.T @ features + penalty, moments)

    def predict(self, features: Floats) -> Floats:
        return (self.means + features @ self.weights).round(10)


def fingerprints(problems: Columns, seed: int) -> Floats:
    """(problems, 1, numbers): random numbers for each function, blended in a mixture."""
    names, places = np.unique(np.concatenate(units(problems)), return_inverse=True)
    drawn = [np.random.default_rng(key_of([seed, name])).normal(size=_LENGTH) for name in names]
    first, second = np.array(drawn)[places.reshape(2, -1)] / np.sqrt(_LENGTH)
    alpha = np.nan_to_num(np.asarray(problems.get("alpha", [1]), float), nan=1.0)[:, None]
    return (alpha * first + (1 - alpha) * second)[:, None]
