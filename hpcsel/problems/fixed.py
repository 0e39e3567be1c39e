"""A problem as optimisers, samples and features see it: a plain box of its free variables.

Equal bounds fix a variable. Integers, log scales and the stream of a run's noise are also dealt
with here, so that no algorithm has to know of them.
"""

from typing import Any, TypeVar, cast

import numpy as np

from hpcsel.core.types import Bools, Floats
from hpcsel.problems import noise
from hpcsel.problems.base import BoxProblem, SingleObjective
from hpcsel.problems.constrained import Constrained
from hpcsel.problems.variables import Variables, variables_of

AnyProblem = TypeVar("AnyProblem", bound=BoxProblem)
_MOST_REMEMBERED = 2**24  # numbers


def free_part(problem: AnyProblem, seed: int | None = None) -> AnyProblem:
    """`problem` as a function of its free variables. Its `restore` gives the user's points again.

    With a `seed`, its evaluations are those of one run, whose noise repeats.
    """
    seed = seed if problem.noisy else None
    if seed is None and not variables_of(problem) and (problem.lower < problem.upper).all():
        return problem
    kind = _FreeSingleObjective if isinstance(problem, SingleObjective) else _FreeConstrained
    return cast(AnyProblem, kind(problem, seed))


def integers_of(free: Any) -> Variables | None:
    """The variables of a problem from `free_part`, if any of them is an integer."""
    scales = free.scales if isinstance(free, _FreePart) else None
    return scales if scales and scales.has_integers else None


class _FreePart(BoxProblem):
    """If every variable is fixed, it has one that does nothing, since kernels need one."""

    def __init__(self, whole: Any, seed: int | None) -> None:
        self.name, self.standard_units, self.noisy = whole.name, whole.standard_units, whole.noisy
        self._whole, self._free = whole, np.flatnonzero(whole.lower < whole.upper)
        self.lower = whole.lower[self._free] if self._free.size else np.zeros(1)
        self.upper = whole.upper[self._free] if self._free.size else np.ones(1)
        self.scales: Variables | None = None
        if self._free.size and (variables := variables_of(whole)):
            self.scales = variables.part(self._free)
            self.lower, self.upper = self.scales.lower, self.scales.upper
        self._seed, self._evaluations = seed, 0
        self._known: dict[bytes, Any] = {}

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        whole = np.repeat(self._whole.lower[:, None], columns.shape[1], axis=1)
        whole[self._free] = self._unscaled(columns.T).T
        if self._seed is not None:
            first, self._evaluations = self._evaluations, self._evaluations + count
            with noise.stream((self._seed, first)):
                self._whole.evaluate(whole, count, wanted, values)
        elif integers_of(self) and not self.noisy:
            self._evaluate_new(whole, count, wanted, values)
        else:
            self._whole.evaluate(whole, count, wanted, values)

    def _evaluate_new(self, whole: Floats, count: int, wanted: Bools, values: Floats) -> None:
        """Many points of a sample may round to one, which needs only one call."""
        if len(known := self._known) * (len(whole) + 20) > _MOST_REMEMBERED:
            known = self._known = {}
        keys = {i: whole[:, i].tobytes() for i in wanted[:count].nonzero()[0].tolist()}
        if new := {key: i for i, key in reversed(keys.items()) if key not in known}:
            is_new = np.zeros_like(wanted)
            is_new[[*new.values()]] = True
            self._whole.evaluate(whole, count, is_new, values)
            known.update((key, values[..., i].tolist()) for key, i in new.items())
        for i, key in keys.items():
            values[..., i] = known[key]

    def _unscaled(self, points: Floats) -> Floats:
        return self.scales.from_search(points) if self.scales else points[..., : self._free.size]

    def restore(self, points: Floats) -> Floats:
        # NaN stands for "no point yet", in the fixed variables too.
        whole = np.where(np.isnan(points[..., :1]), np.nan, self._whole.lower)
        whole[..., self._free] = self._unscaled(points)
        return whole


class _FreeSingleObjective(_FreePart, SingleObjective):
    def __init__(self, whole: Any, seed: int | None) -> None:
        super().__init__(whole, seed)
        self.maximize, self.f_opt = whole.maximize, whole.f_opt
        # Noisy benchmarks have one. They fix no variable, so it takes the same points.
        self.noise_free = getattr(whole, "noise_free", None)


class _FreeConstrained(_FreePart, Constrained):
    def __init__(self, whole: Any, seed: int | None) -> None:
        super().__init__(whole, seed)
        self.n_constraints, self.front = whole.n_constraints, whole.front
        self.objectives = whole.objectives
