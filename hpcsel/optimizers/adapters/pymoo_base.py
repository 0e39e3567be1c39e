"""What the pymoo adapters for one and for several objectives share: building, seeding, stepping.

pymoo shares its default operators between instances, falls back on unseeded generators, and
validates next to nothing. This module closes those three holes.
"""

import copy
import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pymoo
from pymoo.core.problem import Problem
from pymoo.util.reference_direction import das_dennis

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Json
from hpcsel.kernels.global_generators import seeded_default_rng, seeded_globals
from hpcsel.optimizers.adapters.pymoo_classes import (
    checked_keywords,
    find_class,
    keyword_defaults,
    with_operators,
)
from hpcsel.optimizers.adapters.tracking import small_seed
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.parameters import recorded
from hpcsel.problems.base import BoxProblem

_MOST_IDLE_STEPS = 1000  # in a row without an evaluation, after which a run has ended
_TRIAL_STEPS = 3


class ForPymoo(Problem):
    """`function` takes points (n, dim), and gives pymoo's outputs by name.

    pymoo has absolute thresholds, so it sees variables in units of their own as the unit box.
    """

    def __init__(self, problem: BoxProblem, function: Callable[[Floats], Json]) -> None:
        self._problem, self._function = problem, function
        xl, xu = (problem.lower, problem.upper) if problem.standard_units else (0.0, 1.0)
        constraints = min(1, problem.n_constraints)  # their violation
        super().__init__(problem.dim, problem.objectives, constraints, xl=xl, xu=xu)

    def _evaluate(self, x: Floats, out: Json, *_: Any, **__: Any) -> None:
        if not (problem := self._problem).standard_units:
            x = problem.lower + x * (problem.upper - problem.lower)
        out.update(self._function(x))


def reference_directions(objectives: int, most: int) -> Floats:
    """The finest lattice of Das and Dennis with at most `most` points, at least `objectives`.

    If all of them lie on the simplex's boundary, a second lattice of half the size joins them.
    """
    if objectives == 2:
        shares = np.linspace(0, 1, most)
        return np.column_stack([shares, 1 - shares])

    def partitions(room: int) -> int:
        return next(n for n in itertools.count() if math.comb(n + objectives, n + 1) > room)

    outer = das_dennis(steps := partitions(most), objectives)
    if steps >= objectives or len(outer) == most:
        return outer
    inner = das_dennis(partitions(most - len(outer)), objectives)
    return np.vstack([outer, (inner + 1 / objectives) / 2])


class PymooOptimizer(Optimizer):
    revision_in_own_units, most_steps = 1, math.inf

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
        trial = copy.copy(self)
        trial.most_steps = _TRIAL_STEPS
        try:
            trial.run(self.spheres(dim), np.ones(1, np.uint64), budget, np.array([budget]))
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run with {self.given or 'its defaults'} in dimension {dim}: "
                f"{type(error).__name__}: {error}"
            ) from error

    @abstractmethod
    def spheres(self, dim: int) -> BoxProblem:
        """A cheap problem to try the parameters on."""

    @contextmanager
    def started(self, problem: BoxProblem, function: Any, budget: int, seed: int) -> Iterator[Any]:
        """A new instance, set up to call `function`. All that it draws follows from `seed`."""
        seed, wrapped = small_seed(seed), ForPymoo(problem, function)
        with seeded_globals(seed), seeded_default_rng(seed):
            algorithm = self.build()
            try:
                algorithm.setup(wrapped, termination=("n_eval", budget), seed=seed)
            except AssertionError as error:  # as MOEAD refuses constraints
                raise InputError(f"{self.name} cannot run on {problem.name}: {error}") from None
            yield algorithm


def steps(algorithm: Any, most: float) -> Iterator[bool]:
    """Advance to the run's end. Says after each step whether it completed a generation."""
    taken = idle = 0
    while algorithm.has_next() and taken < most and idle < _MOST_IDLE_STEPS:
        used, generation = algorithm.evaluator.n_eval, algorithm.n_iter
        algorithm.next()
        taken, idle = taken + 1, idle + 1 if algorithm.evaluator.n_eval == used else 0
        yield algorithm.n_iter != generation
