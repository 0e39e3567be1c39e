"""What the pymoo adapters for one and for two objectives share: building, seeding and stepping.

pymoo shares its default operators between instances, falls back on unseeded generators, and
validates next to nothing. This module closes those three holes.
"""

import copy
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymoo

from hpcsel.core.errors import InputError
from hpcsel.kernels.global_generators import seeded_globals
from hpcsel.optimizers.adapters.pymoo_classes import (
    checked_keywords,
    find_class,
    keyword_defaults,
    with_operators,
)
from hpcsel.optimizers.adapters.tracking import small_seed
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.settings import recorded

_MOST_IDLE_STEPS = 1000  # in a row without an evaluation, after which a run has ended
_TRIAL_STEPS = 3


class PymooOptimizer(Optimizer):
    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        self.name, self.revision = name, pymoo.__version__
        self.algorithm_class = find_class(name)
        defaults = self.keywords()
        self.given = checked_keywords(name, parameters, defaults)
        self.parameters = recorded(defaults, self.given)
        self.build()

    def keywords(self) -> dict[str, Any]:
        """The parameters that a user may give, with their defaults."""
        return keyword_defaults(self.algorithm_class)

    def arguments(self) -> dict[str, Any]:
        """What the class is called with."""
        return with_operators(copy.deepcopy(self.given))

    def build(self) -> Any:
        """A new instance that shares nothing with any other."""
        arguments = self.arguments()
        try:
            return copy.deepcopy(self.algorithm_class(**arguments))
        except Exception as error:
            raise InputError(f"{self.name} refuses {self.given}: {error}") from error

    def check(self, dim: int, budget: int) -> None:
        try:
            self.try_on_spheres(dim, budget, _TRIAL_STEPS)
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run with {self.given or 'its defaults'} in dimension {dim}: "
                f"{type(error).__name__}: {error}"
            ) from error

    @abstractmethod
    def try_on_spheres(self, dim: int, budget: int, most_steps: int) -> None:
        """Start a run whose objectives are spheres."""

    @contextmanager
    def started(self, problem: Any, name: str, budget: int, seed: int) -> Iterator[Any]:
        """A new instance, set up for a pymoo problem. All that it draws follows from `seed`."""
        seed = small_seed(seed)
        with seeded_globals(seed), _default_rng_seeded(seed):
            algorithm = self.build()
            try:
                algorithm.setup(problem, termination=("n_eval", budget), seed=seed)
            except AssertionError as error:  # as MOEAD refuses constraints
                raise InputError(f"{self.name} cannot run on {name}: {error}") from None
            yield algorithm


def steps(algorithm: Any, most: float = math.inf) -> Iterator[bool]:
    """Advance to the run's end. Says after each step whether it completed a generation."""
    taken = idle = 0
    while algorithm.has_next() and taken < most and idle < _MOST_IDLE_STEPS:
        used, generation = algorithm.evaluator.n_eval, algorithm.n_iter
        algorithm.next()
        taken, idle = taken + 1, idle + 1 if algorithm.evaluator.n_eval == used else 0
        yield algorithm.n_iter != generation


@contextmanager
def _default_rng_seeded(seed: int) -> Iterator[None]:
    default_rng, children = np.random.default_rng, np.random.SeedSequence(seed)

    def seeded_rng(seed: Any = None) -> np.random.Generator:
        return default_rng(children.spawn(1)[0] if seed is None else seed)

    np.random.default_rng = seeded_rng
    try:
        yield
    finally:
        np.random.default_rng = default_rng
