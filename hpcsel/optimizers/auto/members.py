"""What `auto` on integers and `auto` on noise share: compiled searches in the unit box."""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.optimizers.parameters import MAX_POPULATION
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.optimizers.scripted import Scripted
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.cmaes.restarted.state import SIGMA
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.fixed import integers_of

UNLIMITED = 2**60
_LEAST_DEVIATION = 0.35  # of an integer
_MOST_FOR_MODELS, _MOST_SCREENED, _MOST_FOR_COVARIANCE = 20, 100, 200


class UnitBox(BoxProblem):
    name, standard_units = "the unit box", False

    def __init__(self, dim: int) -> None:
        self.lower, self.upper = np.zeros(dim), np.ones(dim)


class WithMembers(Scripted):
    """Members have no budget of their own, and their points pass through the script."""

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        self.generator, self.integers = np.random.default_rng(int(seeds[0])), integers_of(problem)
        self.usual_size = max(6, 4 + int(3 * math.log(self.dim)))  # of a CMA-ES's population
        self._members: dict[str, Any] = {}

    def first_point(self, start: Start) -> Floats:
        known = start.best_known(1)[0]
        return [*known, np.full(self.dim, 0.5)][0] if start.x is None else start.x

    def new_seeds(self) -> Any:
        return self.generator.bit_generator.random_raw(1)

    def member(self, name: str, dim: int, **parameters: Any) -> Any:
        if name not in self._members:
            chosen: Any = make_optimizer(name, parameters)
            left = np.full(len(self.left), UNLIMITED)
            member = chosen.algorithm(UnitBox(dim), self.new_seeds(), left, chosen.checked)
            self._members[name] = member
        return self._members[name]

    def begin_cma(self, start: Start, size: int, screened: bool) -> Any:
        """A CMA-ES on all variables. If `screened`, a model may spare it evaluations."""
        workers = self.parameters.workers
        size = min(size + -size % workers, MAX_POPULATION)
        screened &= workers == 1 and self.dim <= _MOST_FOR_MODELS and size <= _MOST_SCREENED
        name = "lq-CMA-ES" if screened else "IPOP-CMA-ES"
        cma = self.member(name, self.dim, diagonal=self.dim > _MOST_FOR_COVARIANCE)
        cma.start_search(0, start, size)
        return cma

    def keep_stepping(self, cma: Any, unit: Floats) -> None:
        """Widen a CMA-ES that is about to freeze on one value of an integer."""
        if self.integers:
            widths = self.integers.step_widths(self.integers.from_search(self.from_unit_box(unit)))
            factor = cma.cma.factor[0, :, : self.dim]
            deviations = cma.cma.numbers[0, SIGMA] * np.sqrt(np.square(factor).sum(axis=0))
            factor *= np.maximum(_LEAST_DEVIATION * widths / deviations, 1)
