"""The loop that drives the compiled single-objective algorithms."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Ints, Seeds
from hpcsel.kernels.simd import LANES
from hpcsel.optimizers.base import Result
from hpcsel.optimizers.recorder import Record
from hpcsel.optimizers.settings import CompiledOptimizer
from hpcsel.optimizers.single.batch import Batch
from hpcsel.problems.base import SingleObjective

# A group of runs is large enough to hide Python's share, and small enough to stay in the cache.
_MOST_BLOCKS = 8
_GROUP_NUMBERS = 2**17
_MOST_NUMBERS = 2**27  # in one array of one block: 1 GB


class LockStepOptimizer(CompiledOptimizer):
    """An algorithm as a first population, and a step from one generation to the next."""

    @property
    def first_population(self) -> tuple[int, str]:
        """Its size and its sampling."""
        return self.settings.pop_size, self.settings.sampling

    @property
    def rows(self) -> int:
        """How many points a run needs room for."""
        return self.settings.pop_size

    @abstractmethod
    def start(self, batch: Batch) -> Callable[[], object]:
        """The step for a batch whose first population has been evaluated.

        Each call takes in `batch.fitness`, and sets the next `batch.points` and `batch.asked`.
        """

    def numbers_a_run(self, dim: int) -> int:
        """The size of a run's largest array."""
        return dim * self.rows

    def check(self, dim: int, budget: int) -> None:
        if self.numbers_a_run(dim) * LANES > _MOST_NUMBERS:
            raise InputError(
                f"{self.name} would need several GB of memory in dimension {dim:,}; "
                "use a smaller population or another algorithm"
            )

    def run(self, problem: SingleObjective, seeds: Seeds, budget: int, checkpoints: Ints) -> Result:
        if max(np.abs(problem.lower).max(), np.abs(problem.upper).max()) > 1e300:
            raise InputError(f"{problem.name}: bounds beyond 1e300 overflow; rescale the variables")
        record = Record(len(seeds), problem.dim, checkpoints)
        blocks = _GROUP_NUMBERS // (self.numbers_a_run(problem.dim) * LANES)
        group = min(max(blocks, 1), _MOST_BLOCKS) * LANES
        for first in range(0, len(seeds), group):
            batch = Batch(problem, seeds[first : first + group], self.rows, budget, checkpoints)
            batch.sample(*self.first_population)
            if batch.evaluate():
                step = self.start(batch)
                step()
                while batch.evaluate():
                    step()
            batch.save(record, first)
        return record.result(problem.maximize)
