"""What every optimiser offers, and what it returns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Ints, Json, Seeds
from hpcsel.problems.base import BoxProblem


@dataclass(frozen=True, eq=False)
class Result:
    """One entry a run, in the problem's own sense: the best of a maximised f is its largest.

    NaN and infinite values count as worst. Until a run has seen a finite value, its `best`,
    `x` and `trace` are NaN, and its `found_at` is 0.
    """

    best: Floats
    x: Floats  # (runs, dim)
    evaluations: Ints
    found_at: Ints  # the evaluation that found the best, counted from 1
    trace: Floats  # (runs, checkpoints): the best value within that many evaluations
    invalid: Ints  # how many values were NaN or infinite
    checkpoints: Ints


class Optimizer(ABC):
    """An algorithm with its parameters."""

    name: str
    parameters: Json  # with all defaults, so that equal settings are equal data
    revision: int | str  # changes whenever the results of a seed may change
    objectives: frozenset[int] = frozenset({1})  # the numbers of objectives that it handles
    compiled: bool = False

    def check(self, dim: int, budget: int) -> None:  # noqa: B027 (most can run anything)
        """Raise InputError if it cannot run in this dimension with this budget."""

    def check_objectives(self, count: int) -> None:
        if count not in self.objectives:
            has, fit = ("one objective", "DE") if count == 1 else ("two objectives", "NSGA-III")
            raise InputError(
                f"{self.name} cannot run on problems with {has}; choose an algorithm such as {fit}"
            )

    def default_checkpoints(self, budget: int) -> Ints:
        return default_checkpoints(budget)

    @abstractmethod
    def run(self, problem: Any, seeds: Seeds, budget: int, checkpoints: Ints) -> Any:
        """One run a seed, as a `Result` for one objective. `checkpoints` rise, up to `budget`."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} {self.parameters}>"


def default_checkpoints(budget: int) -> Ints:
    """1, 2, 5, 10, 20, ..., and the budget."""
    ladder = [digit * 10**power for power in range(len(str(budget))) for digit in (1, 2, 5)]
    return np.array([rung for rung in ladder if rung < budget] + [budget], dtype=np.int64)


def run_seeds(
    seed: int, problem: BoxProblem, optimizer: Optimizer, first: int, count: int
) -> Seeds:
    """The seeds of runs `first` to `first + count - 1`. A larger budget extends the same runs."""
    return stream_seeds([seed, problem.name, optimizer.name, optimizer.parameters], first, count)
