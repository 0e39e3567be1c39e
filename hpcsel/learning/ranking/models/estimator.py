"""Any scikit-learn estimator, by import path."""

import copy
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.loading import load_object
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.models.base import Model, refuse_unknown


class Estimator(Model):
    """A regressor learns the ranks; a classifier learns the winner, and ranks by probability.

    Missing features become the training median, and every unset `random_state` is seeded.
    """

    thread_safe = False  # it may be a user's own code

    def __init__(self, path: str, base: Path, parameters: Mapping[str, Any], seed: int) -> None:
        from sklearn.base import is_classifier

        super().__init__({}, seed)
        self.template = _build(path, base, parameters)
        settings = self.template.get_params().items()
        unseeded = [
            key for key, value in settings if key.endswith("random_state") and value is None
        ]
        self.template.set_params(**dict.fromkeys(unseeded, seed))
        self.classifies = is_classifier(self.template)

    def fit(self, features: Floats, ranks: Floats) -> None:
        self.algorithms = ranks.shape[1]
        self.medians = np.nanmedian(np.where(np.isnan(features).all(axis=0), 0, features), axis=0)
        targets: list[np.ndarray]
        if self.classifies:
            lots = np.random.default_rng(self.seed).random(ranks.shape)  # settle shared wins
            won = np.where(ranks == ranks.min(axis=1, keepdims=True), lots, -1).argmax(axis=1)
            # Some classifiers, such as XGBoost's, need classes without gaps.
            self.winners, classes = np.unique(won, return_inverse=True)
            targets = [classes] if len(self.winners) > 1 else []  # most refuse a single class
        else:
            targets = [ranks] if _is_multi_output(self.template) else list(ranks.T)
        self.fitted = [copy.deepcopy(self.template) for _ in targets]
        for estimator, target in zip(self.fitted, targets, strict=True):
            estimator.fit(self._imputed(features), target)

    def predict(self, features: Floats) -> Floats:
        features = self._imputed(features)
        if not self.classifies:
            return np.column_stack([estimator.predict(features) for estimator in self.fitted])
        chances = np.zeros((len(features), self.algorithms))
        if not self.fitted:
            chances[:, self.winners] = 1
        elif hasattr(self.fitted[0], "predict_proba"):
            chances[:, self.winners] = self.fitted[0].predict_proba(features)
        else:
            chances[np.arange(len(features)), self.winners[self.fitted[0].predict(features)]] = 1
        return -chances

    def _imputed(self, features: Floats) -> Floats:
        return np.where(np.isnan(features), self.medians, features)


def as_reference(path: str) -> str:
    """package.Class as package:Class. FILE.py:NAME is left as it is."""
    return path if ":" in path else ":".join(path.rsplit(".", 1))


def _build(path: str, base: Path, parameters: Mapping[str, Any]) -> Any:
    """Call the class, or the function that returns an estimator, at `path`."""
    from sklearn.base import BaseEstimator

    make = load_object(as_reference(path), base)
    if not callable(make):
        raise InputError(
            "it is not a class; name one, such as sklearn.ensemble.ExtraTreesRegressor"
        )
    try:
        accepted = inspect.signature(make).parameters
        if not any(entry.kind is entry.VAR_KEYWORD for entry in accepted.values()):
            refuse_unknown(parameters, accepted)
        estimator = make(**parameters)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()  # what `fit` would say, before hours of runs
    except Exception as error:
        raise InputError(str(error)) from None
    if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")):
        raise InputError("it must be a scikit-learn BaseEstimator with fit and predict")
    return estimator


def _is_multi_output(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__") and not hasattr(estimator, "_get_tags"):
        return estimator.__sklearn_tags__().target_tags.multi_output
    return estimator._get_tags()["multioutput"]  # scikit-learn before 1.7
