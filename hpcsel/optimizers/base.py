"""What every optimiser offers: runs of an algorithm with its parameters."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Ints, Json, Seeds
from hpcsel.optimizers.driver import COLD, Driver, runs_alone
from hpcsel.optimizers.judging import JudgingRecorder
from hpcsel.optimizers.parameters import check_x0, validate
from hpcsel.optimizers.recorder import Recorder
from hpcsel.optimizers.searches import Searches, Start
from hpcsel.problems.base import BoxProblem

_MOST_RUNS_AT_ONCE = 64
_MOST_NUMBERS = 2**27  # in one array: 1 GB


class Optimizer(ABC):
    """An algorithm with its parameters."""

    name: str
    parameters: Json  # in one form, so that equal parameters are equal data
    revision: int | str  # changes whenever the results of a seed may change
    # The same for problems without standard units, or None if it treats them like the others.
    revision_in_own_units: int | str | None = None
    objectives: frozenset[int] = frozenset({1})  # the numbers of objectives that it handles
    compiled: bool = False
    recorder: type[Recorder] = Recorder

    def check(self, dim: int, budget: int) -> None:  # noqa: B027 (most can run anything)
        """Raise InputError if it cannot run in this dimension with this budget."""

    def check_objectives(self, count: int) -> None:
        if count not in self.objectives:
            advice = {1: ("one objective", "DE"), 2: ("two objectives", "NSGA-III")}
            has, fit = advice.get(count, (f"{count} objectives", "pymoo:NSGA3"))
            raise InputError(
                f"{self.name} cannot run on problems with {has}; choose an algorithm such as {fit}"
            )

    def default_checkpoints(self, budget: int) -> Ints:
        return default_checkpoints(budget)

    def runs_at_once(self, dim: int) -> int:
        return 1

    @abstractmethod
    def drive(self, driver: Driver) -> None:
        """Take the driver's runs to their end."""

    def driver(self, problem: Any, seeds: Seeds, budget: int, checkpoints: Ints) -> Driver:
        kind = JudgingRecorder if problem.noisy else self.recorder
        recorder = functools.partial(kind, seeds=seeds, checkpoints=checkpoints)
        return Driver(problem, seeds, budget, recorder)

    def run(self, problem: Any, seeds: Seeds, budget: int, checkpoints: Ints) -> Any:
        """One run per seed, as a `Result` or a `MultiResult`. `checkpoints` rise to `budget`."""
        size, parts = 1 if runs_alone(problem) else self.runs_at_once(problem.dim), []
        for first in range(0, len(seeds), size):
            driver = self.driver(problem, seeds[first : first + size], budget, checkpoints)
            self.drive(driver)
            parts.append(driver.recorder.result())
        return parts[0] if len(parts) == 1 else _joined(parts)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} {self.parameters}>"


class CompiledOptimizer(Optimizer):
    """One of hpcsel's own algorithms."""

    compiled = True

    def __init__(self, name: str, given: Mapping[str, Any], algorithm: type[Searches]) -> None:
        self.name, self.algorithm, self.revision = name, algorithm, algorithm.revision
        self.revision_in_own_units = algorithm.revision_in_own_units
        advice = f" (pymoo:{algorithm.pymoo_name} takes pymoo's other parameters)"
        self.checked = validate(algorithm.model, name, given, algorithm.pymoo_name and advice)
        self.parameters = self.checked.as_data()

    def _fewest_numbers(self, dim: int) -> int:
        return self.algorithm.numbers_per_run(self.checked, dim) * self.algorithm.fewest_runs

    def check(self, dim: int, budget: int) -> None:
        check_x0(self.name, getattr(self.checked, "x0", None), dim)
        if self._fewest_numbers(dim) > _MOST_NUMBERS:
            raise InputError(
                f"{self.name} would need several GB of memory in dimension {dim:,}; "
                "use a smaller population or another algorithm"
            )

    def runs_at_once(self, dim: int) -> int:
        groups = max(1, self.algorithm.numbers_at_once // self._fewest_numbers(dim))
        return min(groups * self.algorithm.fewest_runs, _MOST_RUNS_AT_ONCE)

    def drive(self, driver: Driver) -> None:
        x0 = getattr(self.checked, "x0", None)
        driver.begin(self.algorithm, self.checked, COLD if x0 is None else Start(x0)).finish()


def _joined(parts: list[Any]) -> Any:
    """The runs of all results. Populations that are smaller than others are padded with NaN."""
    merged = {}
    for name in vars(parts[0]).keys() - {"checkpoints"}:
        arrays = [getattr(part, name) for part in parts]
        if len(shapes := {array.shape[1:] for array in arrays}) > 1:
            widths = [[(0, n) for n in (0, *np.subtract(max(shapes), a.shape[1:]))] for a in arrays]
            arrays = [*map(functools.partial(np.pad, constant_values=np.nan), arrays, widths)]
        merged[name] = np.concatenate(arrays)
    return dataclasses.replace(parts[0], **merged)


def default_checkpoints(budget: int) -> Ints:
    """1, 2, 5, 10, 20, ..., and the budget."""
    ladder = [digit * 10**power for power in range(len(str(budget))) for digit in (1, 2, 5)]
    return np.array([rung for rung in ladder if rung < budget] + [budget], dtype=np.int64)


def run_seeds(
    seed: int, problem: BoxProblem, optimizer: Optimizer, first: int, count: int
) -> Seeds:
    """The seeds of runs `first` to `first + count - 1`. A larger budget extends the same runs."""
    return stream_seeds([seed, problem.name, optimizer.name, optimizer.parameters], first, count)
