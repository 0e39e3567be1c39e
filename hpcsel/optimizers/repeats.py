"""Runs on integer variables. A point that a run has seen costs it nothing, and no run stalls."""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.optimizers.scripted import Script, Scripted, points_of
from hpcsel.optimizers.searches import Start
from hpcsel.problems.variables import Variables


class Memory:
    """One run's points, in the box of its search."""

    def __init__(self, variables: Variables, seed: int) -> None:
        self._variables, self._generator = variables, np.random.default_rng([seed, 1])
        self.known: dict[bytes, float] = {}
        self.best_value, self.best_point = math.inf, (variables.lower + variables.upper) / 2
        self._integer_parts: set[bytes] = set()
        # How many points in a row had been seen before, and how many had integers that had.
        self._repeats = self._idle = 0
        self._patience, self._radius = 40 + 20 * variables.dim, 0.01

    def _keys(self, points: Floats) -> list[bytes]:
        return [x.tobytes() for x in self._variables.from_search(points)]

    def recall(self, points: Floats) -> Script[Floats]:
        """The values of `points`, of which only the new ones are evaluated."""
        known, keys = self.known, self._keys(points)
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            rows = [*new.values()]
            values = yield points[rows]
            known.update(zip(new, values.tolist(), strict=True))
            if values[best := values.argmin()] < self.best_value:
                self.best_value, self.best_point = values[best], points[rows[best]].copy()
        return np.array([known[key] for key in keys])

    def recall_or_escape(self, points: Floats) -> Script[Floats]:
        """The same for an algorithm that knows nothing of steps. Where it sticks, others follow."""
        variables, parts = self._variables, self._integer_parts
        known_before, parts_before = len(self.known), len(parts)
        values = yield from self.recall(points)
        parts.update(x.tobytes() for x in variables.from_search(points)[:, variables.integer])
        self._repeats = 0 if len(self.known) > known_before else self._repeats + len(points)
        self._idle = 0 if len(parts) > parts_before else self._idle + len(points)
        if self._idle > self._patience:
            self._idle = 0
            yield from self.descend()
        if self._repeats > self._patience:
            yield from self.wander(len(points))
        return values

    def neighbours(self, point: Floats) -> Floats:
        """The points at which one integer is one more or less."""
        variables = self._variables
        x, steps = variables.from_search(point), np.eye(variables.dim)[variables.integer]
        moved = np.vstack([x + steps, x - steps])
        moved = moved[((variables.least <= moved) & (moved <= variables.most)).all(axis=1)]
        return np.where(variables.integer, variables.to_search(moved), point)

    def descend(self) -> Script[None]:
        """Try the best point's neighbours for as long as one of them is better."""
        while True:
            before = self.best_value
            yield from self.recall(self.neighbours(self.best_point))
            if self.best_value == before:
                return

    def wander(self, count: int) -> Script[None]:
        """Evaluate from 1 to `count` new points, as near to the best as such can still be found."""
        lower, span = self._variables.lower, self._variables.upper - self._variables.lower
        while True:
            steps = self._radius * self._generator.standard_normal((max(count, 32), len(span)))
            points = lower + span * (((self.best_point - lower) / span + steps) % 1)
            if new := [row for row, key in enumerate(self._keys(points)) if key not in self.known]:
                self._radius *= 0.9
                yield from self.recall(points[new[:count]])
                return
            self._radius = min(1.5 * self._radius, 1.0)


class Unrepeated(Scripted):
    """Any algorithm on integers. `proposer` is its driver, which gets back what repeats cost it."""

    def __init__(
        self, proposer: Any, memory: Memory, problem: Any, seeds: Seeds, left: Ints, parameters: Any
    ) -> None:
        super().__init__(problem, seeds, left, parameters)
        self._proposer, self._memory = proposer, memory

    def script(self, start: Start) -> Script[None]:
        proposer, memory, is_last = self._proposer, self._memory, False
        while batch := proposer.ask():
            is_last = not proposer.left[0]  # a request that the budget cut short ends a search
            batch.values[: batch.count] = yield from memory.recall_or_escape(points_of(batch))
            proposer.left[0] = 0 if is_last else self.left[0]
            proposer.tell()
        yield from memory.descend()
        while is_last:
            yield from memory.wander(int(self.left[0]))
