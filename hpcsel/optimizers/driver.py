"""The one loop behind all runs. It owns their budget, their restarts and their recorder."""

import copy
import functools
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.simd import padded
from hpcsel.optimizers.parameters import Parameters
from hpcsel.optimizers.repeats import Memory, Unrepeated
from hpcsel.optimizers.scripted import values_of
from hpcsel.optimizers.searches import Batch, Searches, Start
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.fixed import free_part, integers_of
from hpcsel.problems.variables import variables_of

COLD = Start()


def runs_alone(problem: BoxProblem) -> bool:
    """Whether each run needs a driver of its own, for its noise or for the points it has seen."""
    return problem.noisy or (problem.objectives == 1 and bool(integers_of(free_part(problem))))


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
        self.problem: Any = free_part(problem, int(seeds[0]))
        self._is_one_point = self.problem is not problem and (problem.lower == problem.upper).all()
        self.recorder: Any = make_recorder and make_recorder(self.problem)
        self.left = np.zeros(padded(len(seeds)), dtype=np.int64)
        self.left[: len(seeds)] = 1 if self._is_one_point else budget
        self.memory: Memory | None = None
        if (integers := integers_of(self.problem)) and runs_alone(problem) and not problem.noisy:
            self.memory = Memory(integers, int(seeds[0]))
            self.left[0] = min(budget, integers.point_count)

    def begin(
        self, algorithm: type[Searches], parameters: Parameters, start: Start = COLD
    ) -> "Driver":
        """Start each run's first search. Those that follow it start cold."""
        kind = "noisy" if self.problem.noisy else "integer" if self.memory else ""
        chosen: Any = algorithm
        if variant := getattr(algorithm, "variants", {}).get(kind):
            chosen = resolve_name(variant)
        elif self.memory:
            proposer = copy.copy(self)
            proposer.left, proposer.recorder, proposer.memory = self.left.copy(), None, None
            proposer.begin(algorithm, parameters, start)
            chosen = functools.partial(Unrepeated, proposer, self.memory)
        self.searches: Any = chosen(self.problem, self.seeds, self.left, parameters)
        self._most_restarts = parameters.most_restarts()
        self._restarts = np.zeros(len(self.seeds), dtype=np.int64)
        self.searches.start(np.arange(len(self.seeds)), self._restarts, self.in_unit_box(start))
        return self

    def in_unit_box(self, start: Start) -> Start:
        if start is COLD or self._is_one_point:
            return COLD
        box: Any = variables_of(self._whole) or self._whole
        if box is not self._whole:
            x, points = (p if p is None else box.to_search(p) for p in (start.x, start.points))
            start = start._replace(x=x, points=points)
        return start.in_unit_box(box)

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

    def recall(self, memory: Memory, columns: Floats) -> Floats | None:
        """The values of points (dim, n) with integers, or None once the budget is spent."""
        script = memory.recall_or_escape(columns.T.clip(self.problem.lower, self.problem.upper))
        values: Any = None
        while self.left[0]:
            try:
                batch = self.grant(script.send(values).T)
            except StopIteration as end:
                return end.value
            batch.evaluate(self.problem)
            self.recorder.add(batch)
            values = values_of(batch)
        return None
