"""The bookkeeping for optimisers that call the problem themselves: pymoo's and users'."""

import warnings
from abc import abstractmethod
from contextlib import suppress

import numpy as np

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.global_generators import seeded_globals
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.driver import Driver
from hpcsel.problems.base import SingleObjective

_STUBBORN_CALLS = 1000  # after a run's end, which suggest a loop that will never return


class RunEnded(BaseException):
    """Unwinds an optimiser. It is no Exception, so that `except Exception` lets it pass."""


class TrackedProblem(SingleObjective):
    """What an optimiser sees of a problem: a function to minimise, with no known optimum.

    Points are clipped to the box. NaN and infinite values come back as +inf.
    """

    def __init__(self, driver: Driver) -> None:
        self.name, self._driver, self._late_calls = driver.problem.name, driver, 0
        self.lower, self.upper = driver.problem.lower.copy(), driver.problem.upper.copy()
        self.failure: Exception | None = None

    @property
    def evaluations(self) -> int:
        return int(self._driver.recorder.progress.evaluations[0])

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        driver = self._driver
        if not driver.left[0] or self.failure:
            self._late_calls += 1
            if self._late_calls == _STUBBORN_CALLS:
                warnings.warn(
                    "the optimiser goes on after its run has ended, and may never return; "
                    "change its `except:` to `except Exception:`",
                    stacklevel=3,
                )
            raise RunEnded
        if not (chosen := wanted[:count].nonzero()[0]).size:
            return
        batch = driver.grant(columns.take(chosen, axis=1))
        try:
            batch.evaluate(driver.problem)
        except Exception as error:  # kept, because the optimiser might swallow it
            self.failure = error
            raise RunEnded from error
        driver.recorder.add(batch)
        if not driver.left[0]:
            raise RunEnded
        found = batch.values[: batch.count]
        values[chosen] = np.where(np.isfinite(found), found, np.inf)


def small_seed(seed: int) -> int:
    """A seed that every library takes: below 2 ** 31, and never 0, which pycma reads as none."""
    return int(seed) % (2**31 - 1) + 1


class TrackedOptimizer(Optimizer):
    """An optimiser that makes one run at a time, and is stopped at the budget."""

    @abstractmethod
    def solve(self, problem: TrackedProblem, budget: int, seed: int) -> None:
        """Make one run."""

    def drive(self, driver: Driver) -> None:
        tracked, seed = TrackedProblem(driver), small_seed(driver.seeds[0])
        with seeded_globals(seed), suppress(RunEnded):
            self.solve(tracked, driver.budget, seed)
        if tracked.failure:
            raise tracked.failure
