"""The bookkeeping for optimisers that call the problem themselves: other libraries' and users'."""

import threading
import warnings
from abc import abstractmethod
from typing import Any

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.global_generators import seeded_globals
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.scripted import values_of
from hpcsel.optimizers.searches import Start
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
        self.standard_units = driver.problem.standard_units
        self.failure: BaseException | None = None
        self._books = threading.Lock()  # an optimiser may evaluate from several threads

    @property
    def evaluations(self) -> int:
        return int(self._driver.recorder.progress.evaluations[0])

    @property
    def invalid(self) -> int:
        return int(self._driver.recorder.progress.invalid[0])

    def in_unit_box(self, x: Any) -> Floats | None:
        """The free variables of a point of the whole problem, each from 0 to 1."""
        return self._driver.in_unit_box(Start(x)).x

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
        try:
            found = self._values_at(columns.take(chosen, axis=1))
        except BaseException as error:  # kept, because the optimiser might swallow or wrap it
            self.failure = error
            raise RunEnded from error
        if not driver.left[0]:
            raise RunEnded
        values[chosen] = found

    def _values_at(self, columns: Floats) -> Floats | None:
        driver = self._driver
        with self._books:
            if driver.memory:
                return driver.recall(driver.memory, columns)
            batch = driver.grant(columns)
        if batch.count:
            batch.evaluate(driver.problem)
        with self._books:
            driver.recorder.add(batch)
        return values_of(batch)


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
        try:
            with seeded_globals(seed):
                self.solve(tracked, driver.budget, seed)
        except (RunEnded, Exception, BaseExceptionGroup):
            # Once the run has ended, any error is our stop in a library's own wrapping.
            if driver.left[0] and not tracked.failure:
                raise
        if tracked.failure:
            raise tracked.failure
