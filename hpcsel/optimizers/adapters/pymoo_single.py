"""`pymoo:NAME` for one objective."""

import inspect
import math
from collections.abc import Generator
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from hpcsel.core.errors import HpcselError
from hpcsel.core.types import Floats
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, steps
from hpcsel.optimizers.adapters.tracking import TrackedOptimizer, TrackedProblem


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
    def try_on_spheres(self, dim: int, budget: int, most_steps: int) -> None:
        sphere = _Objective(lambda x: np.square(x).sum(axis=1), -np.ones(dim), np.ones(dim))
        self._drive(sphere, "a sphere", budget, 1, most_steps)

    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        self._drive(_Objective(problem, problem.lower, problem.upper), problem.name, budget, seed)

    def _drive(
        self, objective: _Objective, name: str, budget: int, seed: int, most_steps: float = math.inf
    ) -> None:
        with self.started(objective, name, budget, seed) as algorithm:
            for _ in steps(algorithm, most_steps):
                strategy = getattr(algorithm, "es", None)
                if inspect.isgenerator(strategy):
                    algorithm.es = _WatchedStrategy(strategy)
                elif isinstance(strategy, _WatchedStrategy) and (error := strategy.failure):
                    if not isinstance(error, Exception):
                        raise error
                    raise HpcselError(f"{self.name} failed inside pycma: {error!r}") from error
