"""The model for unfamiliar functions."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats
from hpcsel.learning.dataset import PROBES
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.selector.model import fit_selector

_LIMITS = {"width": 1024, "steps": 100_000}


class Robust(Model):
    """A `Selector` on the probes' features. It takes the `width` and `steps` of its networks."""

    about = "small neural networks that fall back to the mean ranks where they are unsure"
    features = (PROBES,)
    confident = True

    def __init__(self, parameters: Mapping[str, Any], seed: int) -> None:
        super().__init__(parameters, seed)
        self.parameters = {k: whole_number(k, v, 1, _LIMITS[k]) for k, v in parameters.items()}

    def parameter_names(self) -> Collection[str]:
        return _LIMITS

    def fit(self, features: Floats, ranks: Floats) -> None:
        groups = np.arange(len(ranks)) if self.groups is None else self.groups
        self.selector = fit_selector(features, ranks, groups, self.seed, **self.parameters)

    def predict(self, features: Floats) -> Floats:
        return self.selector.predict(features).ranks

    def confidence(self, features: Floats) -> Floats:
        return self.selector.predict(features).confidence
