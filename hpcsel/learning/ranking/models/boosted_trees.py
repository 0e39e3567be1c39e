"""The first paper's model: XGBoost with its defaults, one output an algorithm."""

import importlib
import sys
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.learning.ranking.models.base import Model

DEFAULT_ROUNDS = 100  # XGBRegressor's


class BoostedTrees(Model):
    """Takes the parameters of `xgboost.XGBRegressor`."""

    about = "boosted trees on the features"

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        super().__init__(parameters, seed)
        if parameters:  # XGBoost looks at their values only when it trains
            try:
                self.fit(np.eye(2), np.eye(2))
            except (TypeError, ValueError) as error:
                raise InputError(str(error).strip().partition("\n")[0]) from None

    def parameter_names(self) -> Collection[str]:
        from xgboost import XGBRegressor

        return XGBRegressor().get_params()

    def fit(self, features: Floats, ranks: Floats) -> None:
        import xgboost

        # One thread, so that the trees do not depend on the machine; folds run side by side.
        settings = {"n_jobs": 1, "random_state": self.seed, **self.parameters}
        if self.parameters:
            self.trees = xgboost.XGBRegressor(**settings).fit(features, ranks).get_booster()
        else:  # the same trees, with no need of scikit-learn
            table = xgboost.QuantileDMatrix(features, ranks, nthread=1)
            self.trees = xgboost.train(settings, table, DEFAULT_ROUNDS)

    def predict(self, features: Floats) -> Floats:
        return self.trees.inplace_predict(features)


def import_without_sklearn() -> None:
    """Import XGBoost as if scikit-learn, most of its import time, were not installed."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("xgboost")
        finally:
            del sys.modules["sklearn"]
