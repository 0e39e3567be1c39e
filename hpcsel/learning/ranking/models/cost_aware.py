"""The model that minimises the expected cost of its choice.

A *regret* is an algorithm's cost above the least on that problem.
"""

from typing import ClassVar

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.extras import CHARGED_COSTS, COSTS, GROUPS
from hpcsel.learning.inputs import Inputs
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.models.regret_forest import RegretForest
from hpcsel.learning.wording import FEWEST_UNITS

_TREES, _CAREFUL_TREES, _FEWEST_TREES = 120, 200, 60
_MOST_WORK = 400_000  # trees times rows, unless that leaves too few trees
_MEAN_WEIGHTS = (1000, 1, 0.03)  # of the mean regret beside the typical one; the first wins a tie
_HEAD_START = 0.1  # of the single best, since the least of many estimates is too low


class CostAware(Model):
    """It takes the number of its `trees`."""

    about = "trees that minimise the expected cost, or the single best if they cannot beat it"
    revision = 4
    frugal = True
    rows_for_threads = 1000  # smaller trees hold the GIL most of the time
    wants = (COSTS, CHARGED_COSTS, GROUPS)
    library = "sklearn"
    limits: ClassVar = {"trees": (20, 10_000)}

    def inputs(self, data: Dataset) -> Inputs:
        """With the dimension, if it varies: that is known for free."""
        inputs, dims = super().inputs(data), data.column("dim", 0)
        if len(set(dims)) == 1:
            return inputs
        column = np.where(inputs.present, dims[:, None], np.nan)
        return Inputs(np.dstack([inputs.values, column]), [*inputs.names, "dim"])

    def fit(self, features: Floats, ranks: Floats) -> None:
        costs, groups = self.given[COSTS], np.unique(self.given[GROUPS], return_inverse=True)[1]
        regrets = costs - costs.min(axis=1, keepdims=True)
        self.means = regrets.mean(axis=0)
        self.best = int(self.means.argmin())
        self.forest: RegretForest | None = None
        self.pays = False
        if groups.max() + 1 < FEWEST_UNITS or not self.means[self.best]:
            return
        # How much of all that can be gained one wrong choice may lose.
        self.stake = regrets.max() / regrets[:, self.best].sum()
        trees = min(_CAREFUL_TREES if self.stake > 1 else _TREES, _MOST_WORK // len(costs))
        trees = self.parameters.get("trees", max(trees, _FEWEST_TREES))
        self.scale = np.quantile(regrets[regrets > 0], 0.25)
        relative = np.minimum(regrets / self.scale, 1e30)  # leaves are in single precision
        logs = np.log1p(relative)
        forest = RegretForest(
            features, costs, np.hstack([relative, logs]), groups, trees, self.seed
        )

        rows = np.flatnonzero(~np.isnan(forest.held_out[:, 0]))
        held_out, groups = forest.held_out[rows], groups[rows]
        choices = {
            weight: self._scores(held_out, weight).argmin(axis=1)
            for weight in np.maximum(_MEAN_WEIGHTS, self.stake)
        }
        self.weight = min(choices, key=lambda weight: regrets[rows, choices[weight]].sum())
        chosen, always = choices[self.weight], costs[rows, self.best]
        carries_over = _follows(np.hsplit(held_out, 2)[1], logs[rows])
        if carries_over and _gains(always - costs[rows, chosen], groups):
            self.forest = forest
            self.pays = _gains(always - self.given[CHARGED_COSTS][rows, chosen], groups)

    def predict(self, features: Floats) -> Floats:
        if self.forest is None:
            return np.tile(self.means, (len(features), 1))
        return self.scale * self._scores(self.forest.predict(features), self.weight)

    def fallback(self) -> Floats:
        return np.full(len(self.means), np.nan) if self.pays else self.means

    def _scores(self, predicted: Floats, weight: float) -> Floats:
        """The mean regret is what counts, but rare failures make its estimate noisy. The typical
        regret, a geometric mean, is steady but overlooks them. This blends the two."""
        means, logs = np.hsplit(predicted, 2)
        if self.stake > 1:  # the held-out groups are too few to choose a weight
            scores = np.expm1((logs + np.log1p(means)) / 2)
        else:
            # A few leaves may hold none of the rare failures, which the overall mean counts.
            means = (1 - self.stake) * means + self.stake * self.means / self.scale
            scores = (np.expm1(logs) + weight * means) / (1 + weight)
        scores[:, self.best] -= _HEAD_START * (1 + scores[:, self.best])
        return scores


def _follows(predicted: Floats, true: Floats) -> bool:
    """Whether the predictions lean towards the algorithms that do better than they usually do."""
    departures = true - true.mean(axis=0)
    return bool((predicted * (departures - departures.mean(axis=1, keepdims=True))).sum() > 0)


def _gains(savings: Floats, groups: Ints) -> bool:
    """Whether there is a saving without the worst group.

    One mishap is forgiven, as a held-out row is judged by only a quarter of the trees.
    """
    totals = np.bincount(groups, savings)
    return bool(totals.sum() - min(totals.min(), 0) > 0)
