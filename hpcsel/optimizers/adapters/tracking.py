"""The bookkeeping for optimisers that call the problem themselves: pymoo's and users'."""

import warnings
from abc import abstractmethod
from contextlib import suppress

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.kernels.global_generators import seeded_globals
from hpcsel.optimizers.base import Optimizer, Result
from hpcsel.optimizers.recorder import Record
from hpcsel.problems.base import SingleObjective

_STUBBORN_CALLS = 1000  # after a run's end, which suggest a loop that will never return


class RunEnded(BaseException):
    """Unwinds an optimiser. It is no Exception, so that `except Exception` lets it pass."""


class TrackedProblem(SingleObjective):
    """What an optimiser sees of a problem: a function to minimise, with no known optimum.

    Points are clipped to the box. NaN and infinite values come back as +inf.
    """

    def __init__(self, problem: SingleObjective, budget: int, record: Record, run: int) -> None:
        self.name = problem.name
        self.lower, self.upper = problem.lower.copy(), problem.upper.copy()
        self.failure: Exception | None = None
        self._problem, self._budget, self._record, self._run = problem, budget, record, run
        self._late_calls = 0

    @property
    def evaluations(self) -> int:
        return int(self._record.evaluations[self._run])

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        left = self._budget - self.evaluations
        if not left or self.failure:
            self._late_calls += 1
            if self._late_calls == _STUBBORN_CALLS:
                warnings.warn(
                    "the optimiser goes on after its run has ended, and may never return; "
                    "change its `except:` to `except Exception:`",
                    stacklevel=3,
                )
            raise RunEnded
        counted = np.flatnonzero(wanted[:count])[:left]
        if not counted.size:
            return
        problem = self._problem
        np.clip(columns, problem.lower[:, None], problem.upper[:, None], out=columns)
        try:
            problem.evaluate(columns, int(counted[-1]) + 1, wanted, values)
        except Exception as error:  # kept, because the optimiser might swallow it
            self.failure = error
            raise RunEnded from error
        values[counted] = self._record.add(self._run, columns[:, counted], values[counted])
        if counted.size == left:
            raise RunEnded


def small_seed(seed: int) -> int:
    """A seed that every library takes: below 2 ** 31, and never 0, which pycma reads as none."""
    return int(seed) % (2**31 - 1) + 1


class TrackedOptimizer(Optimizer):
    """An optimiser that makes one run at a time, and is stopped at the budget."""

    @abstractmethod
    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        """Make one run."""

    def run(self, problem: SingleObjective, seeds: Seeds, budget: int, checkpoints: Ints) -> Result:
        record = Record(len(seeds), problem.dim, checkpoints)
        for run, seed in enumerate(map(small_seed, seeds)):
            tracked = TrackedProblem(problem, budget, record, run)
            with seeded_globals(seed), suppress(RunEnded):
                self.solve(tracked, budget, seed)
            if tracked.failure:
                raise tracked.failure
        return record.result(problem.maximize)
