"""Equal bounds fix a variable. Optimisers and features see only the variables that are free."""

from typing import Any, TypeVar, cast

import numpy as np

from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import BoxProblem, SingleObjective
from hpcsel.problems.constrained import Constrained

AnyProblem = TypeVar("AnyProblem", bound=BoxProblem)


def free_part(problem: AnyProblem) -> AnyProblem:
    """`problem` as a function of its free variables. Its `restore` gives whole points again."""
    if (problem.lower < problem.upper).all():
        return problem
    kind = _FreeSingleObjective if isinstance(problem, SingleObjective) else _FreeConstrained
    return cast(AnyProblem, kind(problem))


class _FreePart(BoxProblem):
    """If every variable is fixed, it has one that does nothing, since kernels need one."""

    def __init__(self, whole: Any) -> None:
        self.name, self.standard_units, self.noisy = whole.name, whole.standard_units, whole.noisy
        self._whole, self._free = whole, np.flatnonzero(whole.lower < whole.upper)
        self.lower = whole.lower[self._free] if self._free.size else np.zeros(1)
        self.upper = whole.upper[self._free] if self._free.size else np.ones(1)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        whole = np.repeat(self._whole.lower[:, None], columns.shape[1], axis=1)
        whole[self._free] = columns[: self._free.size]
        self._whole.evaluate(whole, count, wanted, values)

    def restore(self, points: Floats) -> Floats:
        # NaN stands for "no point yet", in the fixed variables too.
        whole = np.where(np.isnan(points[..., :1]), np.nan, self._whole.lower)
        whole[..., self._free] = points[..., : self._free.size]
        return whole


class _FreeSingleObjective(_FreePart, SingleObjective):
    def __init__(self, whole: Any) -> None:
        super().__init__(whole)
        self.maximize, self.f_opt = whole.maximize, whole.f_opt


class _FreeConstrained(_FreePart, Constrained):
    def __init__(self, whole: Any) -> None:
        super().__init__(whole)
        self.n_constraints, self.front = whole.n_constraints, whole.front
        self.objectives = whole.objectives
