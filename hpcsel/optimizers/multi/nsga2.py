"""NSGA-II (Deb et al., 2002) for two objectives, as pymoo has it."""

from typing import Any

from hpcsel.core.types import Ints, Seeds
from hpcsel.optimizers.multi import rank_and_crowding, survival
from hpcsel.optimizers.multi.breeding import GeneticParameters, GeneticSearches
from hpcsel.optimizers.parameters import Crossover
from hpcsel.problems.constrained import Constrained


class NSGA2Parameters(GeneticParameters):
    always_keyed = ""
    crossover: Crossover = Crossover()  # type: ignore[assignment]


class NSGA2(GeneticSearches):
    model, pymoo_name, by_crowding, revision_in_own_units = NSGA2Parameters, "NSGA2", True, None

    def __init__(self, problem: Constrained, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self._lists = survival.scratch(survival.Lists, 3 * self.width)

    def survive(self, count: int, held: int) -> None:
        state = self.pool, self.streams, self.crowding
        rank_and_crowding.survive(*state, self.size, count, held, False, self._lists, self.survived)
