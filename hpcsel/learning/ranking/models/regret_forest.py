"""Extremely randomised trees that each leave out whole groups, and so validate themselves."""

from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints

_SHARE_OF_GROUPS = 0.75  # that a tree grows on
_SHARE_OF_FEATURES, _MOST_FEATURES = 0.4, 30  # that are tried for a split
_MOST_ROWS = 3000  # per tree
_MOST_OUTPUTS = 8  # more algorithms guide the splits through random sums, which keep distances
_MOST_LEAVES = 500


class RegretForest:
    """The costs guide its splits, and its leaves average `values` (rows, anything).

    `held_out` is each row's prediction by the trees that never saw its group; NaN if all did.
    """

    def __init__(
        self, features: Floats, costs: Floats, values: Floats, groups: Ints, trees: int, seed: int
    ) -> None:
        from sklearn.tree import ExtraTreeRegressor

        self._sorted = np.sort(features.T)
        places, rng = self._places(features), np.random.default_rng(seed)
        regrets = costs - costs.min(axis=1, keepdims=True)
        scales = np.quantile(regrets[regrets > 0], rng.uniform(0.1, 0.9, trees))
        settings = {
            "max_features": min(_MOST_FEATURES, 1 + int(_SHARE_OF_FEATURES * places.shape[1])),
            "min_samples_leaf": 1 + min(len(places), _MOST_ROWS) // (2 * _MOST_LEAVES),
            "random_state": np.random.RandomState(seed),
        }
        count = groups.max() + 1
        sums, votes = np.zeros(values.shape), np.zeros((len(values), 1))
        self._trees: list[tuple[Any, Floats]] = []
        for number, scale in enumerate(scales):
            inside = (rng.permutation(count) < int(_SHARE_OF_GROUPS * count))[groups]
            rows = rng.permutation(np.flatnonzero(inside))[:_MOST_ROWS]
            # Trees differ in how much they make of the tail, and half also learn what is hard.
            guide = np.log1p((regrets[rows] if number % 2 else costs[rows] - costs.min()) / scale)
            if guide.shape[1] > _MOST_OUTPUTS:
                guide = guide @ rng.normal(size=(guide.shape[1], _MOST_OUTPUTS))
            tree = ExtraTreeRegressor(**settings).fit(places[rows], guide, check_input=False)
            leaves = tree.tree_.apply(places)
            means = _means(values[rows], leaves[rows], tree.tree_.node_count)
            sums[~inside] += means[leaves[~inside]]
            votes[~inside] += 1
            self._trees.append((tree.tree_, means))
        self.held_out = sums / np.where(votes, votes, np.nan)

    def predict(self, features: Floats) -> Floats:
        places = self._places(features)
        total = sum(means[tree.apply(places)].astype(float) for tree, means in self._trees)
        return np.asarray(total) / len(self._trees)

    def _places(self, features: Floats) -> np.ndarray:
        """Ranks among the training values, so no outlier draws the random cuts. NaN is last."""
        columns = [
            known.searchsorted(own, "left") + known.searchsorted(own, "right")
            for known, own in zip(self._sorted, features.T, strict=True)
        ]
        return np.ascontiguousarray(np.transpose(columns), np.float32)


def _means(values: Floats, leaves: Ints, nodes: int) -> np.ndarray:
    order = leaves.argsort()
    used, starts, sizes = np.unique(leaves[order], return_index=True, return_counts=True)
    means = np.zeros((nodes, values.shape[1]), np.float32)
    means[used] = np.add.reduceat(values[order], starts) / sizes[:, None]
    return means
