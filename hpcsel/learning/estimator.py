"""Any scikit-learn estimator as a model: by import path, from a file, or as an object."""

import copy
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.loading import code_revision, load_object
from hpcsel.core.types import Floats, Json
from hpcsel.learning.model import Model, refuse_unknown


class Estimator(Model):
    """`reference` names, or `held` is, an estimator, its class or a function that returns one."""

    example: ClassVar[str]
    reference = ""
    takes_missing = False
    in_threads = False  # it may be a user's own code, and a small forest holds the GIL throughout

    def __init__(
        self,
        parameters: Mapping[str, Any],
        seed: int,
        path: str = "",
        base: Path = Path(),
        held: Any = None,
    ) -> None:
        self.parameters, self.seed, self.base = dict(parameters), seed, base.absolute()
        self._held = held
        if path:
            self.reference = path if ":" in path else ":".join(path.rsplit(".", 1))
        if path or parameters:  # else spare importing scikit-learn
            self.build()

    def identity(self) -> Json | None:
        if self._held is not None:  # it may read any variable of its notebook
            return None
        libraries = ("sklearn", type(self.build()).__module__.partition(".")[0])
        ours = self.reference.startswith("sklearn.") and ".py:" not in self.reference
        return {
            "class": self.reference,
            "parameters": repr(sorted(self.parameters.items())),
            "versions": [getattr(sys.modules.get(name), "__version__", "") for name in libraries],
            "code": None if ours else code_revision(self.reference, self.base),
        }

    def build(self) -> Any:
        """A new estimator, with the seed for every unset `random_state`."""
        from sklearn.base import BaseEstimator, clone

        make = load_object(self.reference, self.base) if self._held is None else self._held
        if not (callable(make) or isinstance(make, BaseEstimator)):
            raise InputError(f"it is not a class; name one, such as {self.example}")
        try:
            if isinstance(make, BaseEstimator):
                estimator = clone(make).set_params(**self.parameters)
            else:
                accepted = inspect.signature(make).parameters
                if not any(entry.kind is entry.VAR_KEYWORD for entry in accepted.values()):
                    refuse_unknown(self.parameters, accepted)
                estimator = make(**self.parameters)
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()  # what `fit` would say, before hours of runs
        except Exception as error:
            raise InputError(str(error)) from None
        if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")):
            raise InputError("it must be a scikit-learn BaseEstimator with fit and predict")
        estimator = copy.deepcopy(estimator)  # a function may return the same one each time
        settings = estimator.get_params().items()
        unseeded = [k for k, value in settings if k.endswith("random_state") and value is None]
        estimator.set_params(**dict.fromkeys(unseeded, self.seed))
        return estimator


class RankEstimator(Estimator):
    """A regressor learns the ranks; a classifier learns the winner, and ranks by probability."""

    example = "sklearn.ensemble.ExtraTreesRegressor"

    def fit(self, features: Floats, ranks: Floats) -> None:
        template, self.algorithms = self.build(), ranks.shape[1]
        self.classifies = classifies(template)
        targets: list[np.ndarray]
        if self.classifies:
            lots = np.random.default_rng(self.seed).random(ranks.shape)  # settle shared wins
            won = np.where(ranks == ranks.min(axis=1, keepdims=True), lots, -1).argmax(axis=1)
            # Some classifiers, such as XGBoost's, need classes without gaps.
            self.winners, classes = np.unique(won, return_inverse=True)
            targets = [classes] if len(self.winners) > 1 else []  # most refuse a single class
        else:
            targets = [ranks] if _is_multi_output(template) else list(ranks.T)
        self.fitted = [copy.deepcopy(template) for _ in targets]
        for estimator, target in zip(self.fitted, targets, strict=True):
            estimator.fit(features.copy(), target)

    def predict(self, features: Floats) -> Floats:
        if not self.classifies:
            return np.column_stack([each.predict(features.copy()) for each in self.fitted])
        chances = np.zeros((len(features), self.algorithms))
        if not self.fitted:
            chances[:, self.winners] = 1
        elif hasattr(self.fitted[0], "predict_proba"):
            chances[:, self.winners] = self.fitted[0].predict_proba(features)
        else:
            chances[np.arange(len(features)), self.winners[self.fitted[0].predict(features)]] = 1
        return -chances


def classifies(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    return is_classifier(estimator)


def _is_multi_output(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_tags__") and not hasattr(estimator, "_get_tags"):
        return estimator.__sklearn_tags__().target_tags.multi_output
    return estimator._get_tags()["multioutput"]  # scikit-learn before 1.7
