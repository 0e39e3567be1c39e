"""`pymoo:NAME` for one objective."""

import inspect
import math
from collections.abc import Generator, Mapping
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.types import Floats
from hpcsel.optimizers.pymoo_classes import PymooOptimizer, seeded
from hpcsel.optimizers.tracking import TrackedOptimizer, TrackedProblem

_MOST_IDLE_STEPS = 1000  # in a row without an evaluation, after which a run has ended
_TRIAL_STEPS = 3


class _Objective(Problem):
    def __init__(self, function: Any, lower: Floats, upper: Floats) -> None:
        super().__init__(n_var=len(lower), n_obj=1, xl=lower, xu=upper)
        self._function = function

    def _evaluate(self, x: Floats, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = self._function(x)


class _WatchedStrategy:
    """pycma's generator. pymoo's CMAES takes any exception from it for a regular stop."""

    def __init__(self, generator: Generator[Any, Any, Any]) -> None:
        self._generator = generator
        self.failure: BaseException | None = None

    def send(self, values: Any) -> Any:
        strategy = inspect.getgeneratorlocals(self._generator)["es"]
        try:
            return self._generator.send(values)
        except BaseException as error:
            # After a regular stop, pymoo's own summary of the run fails with pycma 4.6.
            if not isinstance(error, Exception) or not strategy.stop(check=False):
                self.failure = error
            raise

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)


class SinglePymoo(PymooOptimizer, TrackedOptimizer):
    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        super().__init__(name, parameters)
        self.build()

    def check(self, dim: int, budget: int) -> None:
        """pymoo validates next to nothing, so try a few steps on a sphere."""
        sphere = _Objective(lambda x: np.square(x).sum(axis=1), -np.ones(dim), np.ones(dim))
        try:
            self._drive(sphere, budget, seed=1, most_steps=_TRIAL_STEPS)
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run with {self.given or 'its defaults'} in dimension {dim}: "
                f"{type(error).__name__}: {error}"
            ) from error

    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        self._drive(_Objective(problem, problem.lower, problem.upper), budget, seed)

    def _drive(
        self, objective: _Objective, budget: int, seed: int, most_steps: float = math.inf
    ) -> None:
        steps = idle = 0
        with seeded(seed) as pymoo_seed:
            algorithm = self.build()
            algorithm.setup(objective, termination=("n_eval", budget), seed=pymoo_seed)
            while algorithm.has_next() and steps < most_steps and idle < _MOST_IDLE_STEPS:
                used = algorithm.evaluator.n_eval
                algorithm.next()
                steps, idle = steps + 1, idle + 1 if algorithm.evaluator.n_eval == used else 0
                strategy = getattr(algorithm, "es", None)
                if inspect.isgenerator(strategy):
                    algorithm.es = _WatchedStrategy(strategy)
                elif isinstance(strategy, _WatchedStrategy) and (error := strategy.failure):
                    if not isinstance(error, Exception):
                        raise error
                    raise HpcselError(f"{self.name} failed inside pycma: {error!r}") from error
