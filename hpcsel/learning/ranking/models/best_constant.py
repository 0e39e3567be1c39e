"""The best that any model can do without looking at the problem."""

import itertools

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.learning.model import Model

_MOST_TO_ENUMERATE = 7


class BestConstant(Model):
    """The one order with the least ranking error, chosen with hindsight on the tested problems.

    With more than 7 algorithms it is the best that moving one algorithm at a time can reach.
    """

    about = "the best fixed order, chosen with hindsight"
    baseline = hindsight = True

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

    def predict(self, features: Floats) -> Floats:
        return np.tile(self.ranks, (len(features), 1))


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
