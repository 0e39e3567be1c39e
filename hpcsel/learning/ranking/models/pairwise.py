"""The cost-sensitive baseline of the literature, as in SATzilla (Xu et al., 2012)."""

import itertools
import math
from typing import ClassVar

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.learning.extras import COSTS
from hpcsel.learning.model import Model

_TREES, _FEWEST_TREES, _TREES_IN_ALL = 99, 9, 1000


class Pairwise(Model):
    """A forest per pair of algorithms votes for one. It takes the number of `trees` per pair."""

    about = "votes of a forest per pair of algorithms, trained with the cost of a mistake"
    takes_missing, rows_for_threads = False, math.inf
    wants = (COSTS,)
    library = "sklearn"
    limits: ClassVar = {"trees": (1, 10_000)}

    def fit(self, features: Floats, ranks: Floats) -> None:
        from sklearn.ensemble import RandomForestClassifier

        costs = self.given[COSTS]
        pairs = list(itertools.combinations(range(costs.shape[1]), 2))
        trees = int(np.clip(_TREES_IN_ALL // len(pairs), _FEWEST_TREES, _TREES))
        self.places = costs.mean(axis=0).argsort(kind="stable").argsort()
        self.forests = {}
        for first, second in pairs:
            differences = costs[:, first] - costs[:, second]
            if (unequal := differences != 0).any():
                forest = RandomForestClassifier(
                    self.parameters.get("trees", trees), random_state=self.seed
                )
                winners, stakes = np.where(differences < 0, first, second), np.abs(differences)
                weights = stakes[unequal] / stakes[unequal].mean()
                self.forests[first, second] = forest.fit(
                    features[unequal], winners[unequal], weights
                )

    def predict(self, features: Floats) -> Floats:
        """Minus the votes. Of equals, the one with the least mean cost comes first."""
        scores = np.tile(self.places / len(self.places), (len(features), 1))
        for forest in self.forests.values():
            scores[np.arange(len(features)), forest.predict(features)] -= 1
        return scores
