"""`pymoo:NAME` for one objective."""

import inspect
from typing import Any

import numpy as np

from hpcsel.core.errors import HpcselError
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, steps
from hpcsel.optimizers.adapters.tracking import TrackedOptimizer, TrackedProblem
from hpcsel.problems.user import Problem

# The defaults of pycma that presume the units of the values.
_TOLERANCES = ("tolfun", 1e-11), ("tolfunhist", 1e-12)


class _WatchedStrategy:
    """pycma's generator. pymoo's CMAES takes any exception from it for a regular stop."""

    generator: Any = None
    failure: BaseException | None = None
    _strategy: Any = None

    def remember(self, strategy: Any) -> bool:
        """pycma's `termination_callback`."""
        self._strategy = strategy
        return False

    def send(self, values: Any) -> Any:
        try:
            return self.generator.send(values)
        except BaseException as error:
            # After a regular stop, pymoo's own summary of the run fails with pycma 4.6.
            stopped = self._strategy and self._strategy.stop(check=False)
            if not isinstance(error, Exception) or not stopped:
                self.failure = error
            raise


class SinglePymoo(PymooOptimizer, TrackedOptimizer):
    def spheres(self, dim: int) -> Problem:
        return Problem(lambda x: np.square(x).sum(axis=1), -1, 1, vectorized=True, dim=dim)

    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        watched = _WatchedStrategy()
        with self.started(problem, lambda x: {"F": problem(x)}, budget, seed) as algorithm:
            pycma_options = getattr(algorithm, "options", getattr(algorithm, "opts", {}))
            pycma_options["termination_callback"] = watched.remember
            for key, default in () if problem.standard_units else _TOLERANCES:
                if pycma_options.get(key, default) == default:
                    pycma_options[key] = 0
            for _ in steps(algorithm, self.most_steps):
                if inspect.isgenerator(getattr(algorithm, "es", None)):
                    watched.generator, algorithm.es = algorithm.es, watched
                elif error := watched.failure:
                    if not isinstance(error, Exception):
                        raise error
                    raise HpcselError(f"{self.name} failed inside pycma: {error!r}") from error
