"""A problem as a probe sees it: on the unit box, in units of its own, with every point kept."""

import math

import numpy as np

from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.jit import kernel
from hpcsel.problems.base import SingleObjective

# Values are rounded to this share of the function's scale. Those of f and of a f + b differ in
# their last bits, which would otherwise decide near ties and send two runs different ways. It is
# irrational, so that a function with whole values never falls half way between two steps.
RESOLUTION = 1e-12 * math.sqrt(2)


class ProbedProblem(SingleObjective):
    """Keeps up to `budget` points, with values that do not depend on f's scale, offset or box.

    The first batch that is not constant sets the scale: from its least value to its lower
    quartile. Values are counted in steps of `RESOLUTION`, and are +inf where f is not finite.
    """

    def __init__(self, problem: SingleObjective, budget: int) -> None:
        self.name, self._problem = problem.name, problem
        self.lower, self.upper = np.zeros(problem.dim), np.ones(problem.dim)
        self.points, self.steps = np.empty((budget, problem.dim)), np.empty(budget)
        self.used = 0
        self._raw = np.empty(budget)
        self._box = np.array([problem.lower, problem.upper], dtype=np.float64)
        self._origin, self._scale = math.nan, 0.0

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        first, real = self.used, np.empty_like(columns)
        _into_box(columns, count, self._box, real, self.points[first:])
        self._problem.evaluate(real, count, wanted, values)
        self.used += count
        self._raw[first : self.used] = values[:count]
        if not self._scale:
            self._find_scale()
        _count_steps(values, count, self._origin, self._scale or 1.0, self.steps[first:])

    def best(self) -> tuple[Floats, float]:
        """The best point so far and its value, in the problem's own terms; NaN if there is none."""
        raw = self._raw[: self.used]
        if not np.isfinite(raw).any():
            return np.full(self.dim, np.nan), math.nan
        index = np.where(np.isfinite(raw), raw, np.inf).argmin()
        real = np.empty((self.dim, 1))
        _into_box(self.points[index, :, None].copy(), 1, self._box, real, np.empty((1, self.dim)))
        return real[:, 0], float(-raw[index] if self._problem.maximize else raw[index])

    def _find_scale(self) -> None:
        raw = self._raw[: self.used]
        ordered = np.sort(raw[np.isfinite(raw)])
        if ordered.size:
            if math.isnan(self._origin):  # it then stays, since earlier steps count from it
                self._origin = float(ordered[0])
            rises = ordered / 2 - ordered[0] / 2  # halves cannot overflow
            self._scale = float(rises[len(rises) // 4] or rises[-1])


@kernel(allocates=False)
def _into_box(columns: Floats, count: int, box: Floats, real: Floats, kept: Floats) -> None:
    for d in range(len(columns)):
        lower, upper = box[0, d], box[1, d]
        for i in range(columns.shape[1]):
            unit = columns[d, i]
            real[d, i] = min(max(lower * (1.0 - unit) + upper * unit, lower), upper)
        for i in range(count):
            kept[i, d] = columns[d, i]


@kernel(allocates=False)
def _count_steps(values: Floats, count: int, origin: float, scale: float, kept: Floats) -> None:
    for i in range(count):
        steps = (values[i] / 2 - origin / 2) / scale / RESOLUTION
        steps = min(max(np.rint(steps), -1e100), 1e100)
        values[i] = kept[i] = steps if abs(values[i]) < math.inf else math.inf
