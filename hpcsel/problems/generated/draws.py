"""The random draws behind one generated problem."""

import math
import random
from typing import Any

import numpy as np

from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats


class Draws:
    """Arrays depend on the instance and the dimension. All other draws make the structure."""

    def __init__(self, suite: str, function: int, instance: int, dim: int) -> None:
        # Python promises that random() gives the same stream in every version; NumPy does not.
        self._structure = random.Random(key_of([suite, function])).random
        self._detail = random.Random(key_of([suite, function, instance, dim])).random
        self.dim, self.traits = dim, set[str]()

    def _numbers(self, low: float, high: float, *shape: int) -> Floats:
        draws = [self._detail() for _ in range(math.prod(shape))]
        return low + (high - low) * np.reshape(draws, shape)

    def _between(self, low: float, high: float) -> float:
        return low + (high - low) * self._structure()

    def _log_between(self, low: float, high: float) -> float:
        return low * (high / low) ** self._structure()

    def _chance(self, chance: float) -> bool:
        return self._structure() < chance

    def _has(self, trait: str, chance: float) -> bool:
        if drawn := self._chance(chance):
            self.traits.add(trait)
        return drawn

    def _one_of(self, *options: tuple[Any, float]) -> Any:
        """One of the options, each given with its weight."""
        weights = np.cumsum([weight for _, weight in options])
        return options[np.searchsorted(weights, self._structure() * weights[-1], "right")][0]
