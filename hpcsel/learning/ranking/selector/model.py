"""The selector behind `robust` and `recommend`: ranks with a confidence, from any features.

Each of its networks is trained without some of the functions. What they predict for those says
how far to trust them, what an unfamiliar problem looks like, and what a margin is worth.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.ranking.selector import ensemble as networks
from hpcsel.learning.ranking.selector.ensemble import Singles
from hpcsel.learning.splits import deal

NETWORKS = 5
_LEVELS = np.linspace(0, 1, 17)
_ANCHORS = 1000
_FAMILIAR_SHARE = 0.9  # of held-out problems, which are trusted in full
_SLOPES = np.concatenate([[0], np.geomspace(0.1, 30, 60)])
_AT_ONCE = 2000  # rows


class Prediction(NamedTuple):
    """One row per problem."""

    ranks: Floats  # the expected mean rank of each algorithm
    confidence: Floats  # the expected share of pairs in the right order; 0.5 is a guess
    familiarity: Floats  # 1 among the training problems, and towards 0 far from them


@dataclass(frozen=True, eq=False)
class Selector:
    quantiles: Floats  # (levels, features)
    layers: list[Singles]
    mean_ranks: Floats
    trust: float  # how much of the networks' departure from the mean ranks held up
    anchors: Singles  # some of the training problems
    reach: float  # how far from the nearest anchor a problem is still familiar
    slopes: Floats  # log-odds of a right pair for each rank of margin: unfamiliar, familiar

    def predict(self, features: Floats) -> Prediction:
        parts = [self._predict(part) for part in _in_parts(_spread(features, self.quantiles))]
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    def _predict(self, inputs: Singles) -> tuple[Floats, Floats, Floats]:
        familiarity = _familiarity(_distances(inputs, self.anchors).min(axis=1), self.reach)
        departures = networks.forward(self.layers, inputs)[-1].mean(axis=0)
        ranks = _shrunk(self.mean_ranks, departures, self.trust * familiarity)
        slopes = np.interp(familiarity, (0, 1), self.slopes)[:, None]
        confidence = _logistic(slopes * np.abs(_margins(ranks))).mean(axis=1)
        return ranks, confidence, familiarity


def fit_selector(
    features: Floats,
    ranks: Floats,
    groups: Ints,
    seed: int,
    width: int | None = None,
    steps: int | None = None,
) -> Selector:
    """Rows with one number in `groups` are alike, as the instances of a function are.

    `width` and `steps` size the networks and their training; by default they grow with the rows.
    """
    rng, count = np.random.default_rng(seed), len(features)
    quantiles = _quantiles(features)
    inputs = _spread(features, quantiles)
    mean_ranks = ranks.mean(axis=0).round(10)  # the order of a sum must not break a tie
    targets = (ranks - mean_ranks) / _rank_unit(mean_ranks)

    distinct, groups = np.unique(groups, return_inverse=True)
    folds = deal(groups, NETWORKS, rng)
    shares = [np.flatnonzero((folds != k) | (len(distinct) == 1)) for k in range(NETWORKS)]
    width = width or int(np.clip(count // 64 * 8, 32, 96))
    steps = steps or int(np.clip(count // 4, 100, 3000))
    layers = networks.train(inputs, targets.astype(np.float32), shares, width, steps, rng)
    anchors = rng.permutation(count)[:_ANCHORS]
    if len(distinct) == 1:  # nothing can be held out, so nothing is known about other functions
        return Selector(quantiles, layers, mean_ranks, 0.0, inputs[anchors], 0.0, np.zeros(2))

    checked = rng.permutation(count)[: max(100, min(10_000, 10**6 // len(mean_ranks) ** 2))]
    unseen = networks.forward(layers, inputs[checked])[-1][folds[checked], np.arange(len(checked))]
    distances = _distances(inputs[checked], inputs[anchors])
    nearest = distances.min(axis=1, where=groups[checked, None] != groups[anchors], initial=1e3)
    reach = float(np.quantile(nearest, _FAMILIAR_SHARE))
    familiarity = _familiarity(nearest, reach)
    offered = unseen * familiarity[:, None]
    trust = np.clip((offered * targets[checked]).sum() / (np.square(offered).sum() + 1e-12), 0, 1)

    # A function must not vouch for the mean ranks that it is part of.
    others = np.array([ranks[share].mean(axis=0) for share in shares])[folds[checked]]
    guesses = others, _shrunk(others, unseen, trust * familiarity)
    slopes = np.array([_slope(guess, ranks[checked], len(distinct)) for guess in guesses])
    return Selector(quantiles, layers, mean_ranks, float(trust), inputs[anchors], reach, slopes)


def _quantiles(features: Floats) -> Floats:
    """As `np.nanquantile` with the nearest value, which is slow; 0 for a feature never given."""
    ordered, given = np.sort(features, axis=0), np.count_nonzero(~np.isnan(features), axis=0)
    places = np.rint(_LEVELS[:, None] * np.maximum(given - 1, 0)).astype(np.int64)
    return np.nan_to_num(np.take_along_axis(ordered, places, axis=0))


def _spread(features: Floats, quantiles: Floats) -> Singles:
    """Each feature as its place among the training values, with a variance near 1; NaN is 0."""
    places = np.zeros(features.shape)
    for j in np.flatnonzero(quantiles[0] < quantiles[-1]):
        # From both sides, so that a value that many share takes the middle of their places.
        from_below = np.interp(features[:, j], quantiles[:, j], _LEVELS)
        places[:, j] = from_below - np.interp(-features[:, j], -quantiles[::-1, j], _LEVELS)
    return np.nan_to_num(np.sqrt(3) * places).astype(np.float32)


def _in_parts(inputs: Singles) -> list[Singles]:
    return np.array_split(inputs, 1 + len(inputs) // _AT_ONCE)


def _distances(inputs: Singles, anchors: Singles) -> Singles:
    """Mean squared differences, (inputs, anchors)."""
    squares = np.square(inputs).sum(axis=1)[:, None] + np.square(anchors).sum(axis=1)
    return (squares - 2 * inputs @ anchors.T) / inputs.shape[1]


def _familiarity(nearest: Singles, reach: float) -> Floats:
    return np.square((reach + 1e-3) / (np.maximum(nearest.astype(np.float64), reach) + 1e-3))


def _rank_unit(ranks: Floats) -> float:
    """The standard deviation of the ranks 1 to k."""
    return np.sqrt((ranks.shape[-1] ** 2 - 1) / 12)


def _shrunk(mean_ranks: Floats, departures: Singles, weights: Floats) -> Floats:
    centred = departures - departures.mean(axis=1, keepdims=True)
    return mean_ranks + _rank_unit(mean_ranks) * weights[:, None] * centred


def _margins(ranks: Floats) -> Floats:
    first, second = np.triu_indices(ranks.shape[1], 1)
    return (ranks[:, second] - ranks[:, first]) / _rank_unit(ranks)


def _logistic(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def _slope(guessed: Floats, true: Floats, groups: int) -> float:
    """The slope with the best Brier score. A penalty keeps it modest when groups are few."""
    margins, outcomes = _margins(guessed), 0.5 + 0.5 * np.sign(_margins(true))
    scores = [np.square(_logistic(slope * margins) - outcomes).mean() for slope in _SLOPES]
    return float(_SLOPES[np.argmin(scores + 0.05 * _SLOPES / groups)])
