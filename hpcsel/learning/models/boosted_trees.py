"""The first paper's model: XGBoost with its defaults, one output an algorithm."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.learning.models.base import Model


class BoostedTrees(Model):
    """Takes the parameters of `xgboost.XGBRegressor`."""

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
        from xgboost import XGBRegressor

        # One thread, so that the trees do not depend on the machine; folds run side by side.
        self.trees = XGBRegressor(**{"n_jobs": 1, "random_state": self.seed, **self.parameters})
        self.trees.fit(features, ranks)

    def predict(self, features: Floats) -> Floats:
        return self.trees.predict(features)
