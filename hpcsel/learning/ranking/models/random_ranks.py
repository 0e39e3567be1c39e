"""The baseline that knows nothing."""

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.learning.model import Model


class RandomRanks(Model):
    """Predicts a new random order for each row."""

    about = "a random order"
    baseline = True

    def fit(self, features: Floats, ranks: Floats) -> None:
        self.ranks = np.arange(1.0, ranks.shape[1] + 1)

    def predict(self, features: Floats) -> Floats:
        rng = np.random.default_rng(self.seed)
        return rng.permuted(np.tile(self.ranks, (len(features), 1)), axis=1)
