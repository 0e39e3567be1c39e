"""The models that ignore the features. They show what a model that uses them must beat."""

import itertools

import numpy as np

from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats
from hpcsel.learning.dataset import Columns, Dataset, units
from hpcsel.learning.inputs import Inputs
from hpcsel.learning.model import Model

_MOST_TO_ENUMERATE = 7
_LENGTH = 64  # of a fingerprint


class MeanRanks(Model):
    about = "always the mean ranks of the training problems"
    baseline = True

    def fit(self, features: Floats, ranks: Floats) -> None:
        self.ranks = ranks.mean(axis=0).round(10)  # the order of a sum must not break a tie

    def predict(self, features: Floats) -> Floats:
        return np.tile(self.ranks, (len(features), 1))


class RandomRanks(MeanRanks):
    about = "a random order"

    def predict(self, features: Floats) -> Floats:
        orders = np.tile(np.arange(1.0, len(self.ranks) + 1), (len(features), 1))
        return np.random.default_rng(self.seed).permuted(orders, axis=1)


class BestConstant(MeanRanks):
    """The one order with the least ranking error, chosen with hindsight on the tested problems.

    With more than 7 algorithms it is the best that moving one algorithm at a time can reach.
    """

    about = "the best fixed order, chosen with hindsight"
    hindsight = True

    def fit(self, features: Floats, ranks: Floats) -> None:
        count = ranks.shape[1]
        # losses[i, j]: on how many problems it is wrong to put i before j.
        losses = np.array([(ranks[:, [i]] > ranks).sum(axis=0) for i in range(count)])

        def cost(order: tuple[int, ...]) -> int:
            return int(np.triu(losses[np.ix_(order, order)]).sum())

        order = tuple(ranks.mean(axis=0).round(10).argsort(kind="stable").tolist())
        if count <= _MOST_TO_ENUMERATE:
            order = min(itertools.permutations(order), key=cost)
        while (moved := _best_move(order, losses)) != order:
            order = moved
        self.ranks = np.argsort(order) + 1.0


def _best_move(order: tuple[int, ...], losses: np.ndarray) -> tuple[int, ...]:
    """`order` with the one algorithm moved that saves most, if any move saves something."""
    savings = (losses - losses.T)[np.ix_(order, order)]  # of moving a row behind a column
    behind = np.triu(savings).cumsum(axis=1)
    before = np.tril(-savings)[:, ::-1].cumsum(axis=1)[:, ::-1]
    source, target = divmod(int((behind + before).argmax()), len(order))
    moved = list(order)
    if (behind + before).max() > 0:
        moved.insert(target, moved.pop(source))
    return tuple(moved)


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
