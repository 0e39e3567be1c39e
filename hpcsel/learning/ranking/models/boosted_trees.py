"""The ranking paper's model: XGBoost with its defaults, and one output per algorithm."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Json
from hpcsel.learning.model import Model, import_library

# It grows trees for each algorithm, so with more of them its defaults would take minutes.
_MANY_ALGORITHMS = 8
_LIGHTER = {"max_bin": 16, "max_depth": 4, "colsample_bytree": 0.5}


class BoostedTrees(Model):
    """Takes the parameters of `xgboost.XGBRegressor`."""

    about = "boosted trees on the features"
    revision = 2
    library = "xgboost"

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        super().__init__(parameters, seed)
        if parameters:  # XGBoost looks at their values only when it trains
            try:
                self.fit(np.eye(2), np.eye(2))
            except (TypeError, ValueError) as error:
                raise InputError(str(error).strip().partition("\n")[0]) from None

    def parameter_names(self) -> Collection[str]:
        return import_library("xgboost").XGBRegressor().get_params()

    def fit(self, features: Floats, ranks: Floats) -> None:
        # One thread, so that the trees do not depend on the machine; folds run side by side.
        settings: Json = {"n_jobs": 1, "random_state": self.seed}
        if (algorithms := ranks.shape[1]) > _MANY_ALGORITHMS:
            settings |= _LIGHTER | {"n_estimators": max(15, 100 * _MANY_ALGORITHMS // algorithms)}
        settings |= self.parameters
        regressor = import_library("xgboost").XGBRegressor(**settings)
        self.trees = regressor.fit(features, ranks).get_booster()

    def predict(self, features: Floats) -> Floats:
        return self.trees.inplace_predict(features)
