"""The model for unfamiliar functions."""

from typing import ClassVar

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.learning.dataset import PROBES
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.selector.model import fit_selector


class Robust(Model):
    """A `Selector` on the probes' features. It takes the `width` and `steps` of its networks."""

    about = "small neural networks that fall back to the mean ranks where they are unsure"
    features = (PROBES,)
    confident = True
    limits: ClassVar = {"width": (1, 1024), "steps": (1, 100_000)}

    def fit(self, features: Floats, ranks: Floats) -> None:
        groups = np.arange(len(ranks)) if self.groups is None else self.groups
        self.selector = fit_selector(features, ranks, groups, self.seed, **self.parameters)

    def predict(self, features: Floats) -> Floats:
        return self.selector.predict(features).ranks

    def confidence(self, features: Floats) -> Floats:
        return self.selector.predict(features).confidence
