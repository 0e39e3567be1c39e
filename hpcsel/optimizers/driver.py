"""The one loop behind all runs. It owns their budget, their restarts and their recorder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.simd import padded
from hpcsel.optimizers.parameters import Parameters
from hpcsel.optimizers.searches import Batch, Searches, Start
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.fixed import free_part

COLD = Start()


class Driver:
    """A group of runs on the free variables of a problem, one run per seed.

    After `begin`, call `finish`; or `ask`, fill in the batch's values and `tell`, until `ask`
    gives None. An optimiser that has a loop of its own gets its batches from `grant`.
    """

    def __init__(
        self,
        problem: BoxProblem,
        seeds: Seeds,
        budget: int,
        make_recorder: Callable[[Any], Any] | None = None,
    ) -> None:
        self._whole, self.seeds, self.budget = problem, seeds, budget
        self.problem: Any = free_part(problem)
        self._is_one_point = self.problem is not problem and (problem.lower == problem.upper).all()
        self.recorder: Any = make_recorder and make_recorder(self.problem)
        self.left = np.zeros(padded(len(seeds)), dtype=np.int64)
        self.left[: len(seeds)] = 1 if self._is_one_point else budget

    def begin(
        self, algorithm: type[Searches], parameters: Parameters, start: Start = COLD
    ) -> "Driver":
        """Start each run's first search. Those that follow it start cold."""
        self.searches: Any = algorithm(self.problem, self.seeds, self.left, parameters)
        self._most_restarts = parameters.most_restarts()
        self._restarts = np.zeros(len(self.seeds), dtype=np.int64)
        self.searches.start(np.arange(len(self.seeds)), self._restarts, self.in_unit_box(start))
        return self

    def in_unit_box(self, start: Start) -> Start:
        return COLD if start is COLD or self._is_one_point else start.in_unit_box(self._whole)

    def ask(self) -> Batch | None:
        while not (batch := self.searches.ask()):
            if not self._restart():
                return None
        return batch

    def tell(self) -> None:
        if (told := self.searches.tell()) and self.recorder:
            self.recorder.add(told)

    def finish(self) -> "Driver":
        """`ask`, evaluate and `tell` to the end."""
        self.searches.advance(self.recorder)
        while self._restart():
            self.searches.advance(self.recorder)
        return self

    def _restart(self) -> bool:
        """Start anew, or close, each run whose search has ended early. False if there is none."""
        (runs,) = np.logical_and(self.searches.ended(), self.left[: len(self.seeds)]).nonzero()
        if not runs.size:
            return False
        self._restarts[runs] = restarts = self._restarts[runs] + 1
        if max(restarts.tolist()) > self._most_restarts:
            goes_on = restarts <= self._most_restarts
            self.left[runs[~goes_on]] = 0
            runs, restarts = runs[goes_on], restarts[goes_on]
        if runs.size:
            self.searches.start(runs, restarts, COLD)
        return True

    def grant(self, columns: Floats) -> Batch:
        """As many of the only run's points (dim, n) as its budget allows, clipped to the box."""
        problem, count = self.problem, min(columns.shape[1], int(self.left[0]))
        self.left[0] -= count
        batch, lower, upper = Batch(problem, count), problem.lower[:, None], problem.upper[:, None]
        batch.columns[:, :count] = np.minimum(np.maximum(columns[:, :count], lower), upper)
        return batch
