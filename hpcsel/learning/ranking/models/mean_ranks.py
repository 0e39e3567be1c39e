"""The baseline that ignores the features."""

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.learning.model import Model


class MeanRanks(Model):
    """Always predicts the mean ranks of the training problems."""

    about = "always the mean ranks of the training problems"
    baseline = True

    def fit(self, features: Floats, ranks: Floats) -> None:
        self.means = ranks.mean(axis=0).round(10)  # the order of a sum must not break a tie

    def predict(self, features: Floats) -> Floats:
        return np.tile(self.means, (len(features), 1))
