"""Models that use the classes' order: they regress "is the class above k?" for every k and cell."""

from collections.abc import Callable

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.measures import CLASSES

_MOST_KERNEL_SAMPLES = 10_000  # their matrix takes 0.8 GB
# From training features, their answers, test features and a seed, to the test answers' chances.
Regression = Callable[[Floats, Floats, Floats, int], Floats]


def ordinal_classes(
    regression: Regression, train: Floats, labels: Ints, test: Floats, seed: int
) -> np.ndarray:
    """The likeliest classes (samples, cells). One fit serves all cells, which inform each other."""
    above = (labels[..., None] > np.arange(CLASSES - 1)).reshape(len(labels), -1)
    open_ = above.any(axis=0) & ~above.all(axis=0)
    chances = np.tile(above[0].astype(float), (len(test), 1))
    chances[:, open_] = regression(train, above[:, open_].astype(float), test, seed)
    chances = np.minimum.accumulate(chances.reshape(len(test), -1, CLASSES - 1).clip(0, 1), axis=-1)
    return (-np.diff(chances, prepend=1, append=0)).argmax(axis=-1).astype(np.int8)


def forest(train: Floats, answers: Floats, test: Floats, seed: int) -> Floats:
    """Extremely randomised trees."""
    from sklearn.ensemble import ExtraTreesRegressor

    trees = ExtraTreesRegressor(100, max_features=0.2, min_samples_leaf=2, random_state=seed)
    trees.fit(train, answers if answers.shape[1] > 1 else answers[:, 0])
    return trees.predict(test).reshape(len(test), -1)


def kernel(train: Floats, answers: Floats, test: Floats, seed: int) -> Floats:
    """Kernel ridge regression on the features' ranks, which no outlier can stretch."""
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.preprocessing import QuantileTransformer

    if len(train) > _MOST_KERNEL_SAMPLES:
        raise InputError(
            f"its kernel takes at most {_MOST_KERNEL_SAMPLES:,} samples, not {len(train):,}; "
            "lower generated_repeats or generated_problems, or use ordinal-forest"
        )
    ranks = QuantileTransformer(n_quantiles=min(100, len(train)), random_state=seed).fit(train)
    mean = answers.mean(axis=0)
    ridge = KernelRidge(alpha=0.5, kernel="rbf", gamma=6 / train.shape[1])
    return mean + ridge.fit(ranks.transform(train), answers - mean).predict(ranks.transform(test))


def blend(train: Floats, answers: Floats, test: Floats, seed: int) -> Floats:
    return (forest(train, answers, test, seed) + kernel(train, answers, test, seed)) / 2
