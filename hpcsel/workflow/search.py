"""`hpcsel.Search`: one search whose points the caller evaluates."""

import math
import reprlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.optimizers.api import MAX_BUDGET
from hpcsel.optimizers.auto.askers import Asker, Askers, Phase
from hpcsel.optimizers.base import CompiledOptimizer
from hpcsel.optimizers.registry import COMPILED, make_optimizer
from hpcsel.problems.arrays import finite_vector, real_array
from hpcsel.problems.user import Problem
from hpcsel.workflow import told_points
from hpcsel.workflow.search_aids import FinalSamples, SeenPoints

if TYPE_CHECKING:
    from scipy.optimize import Bounds, OptimizeResult

_MOST_AT_ONCE = 100_000

Pairs = ArrayLike | Iterable[tuple[float, float]]  # a lower and an upper bound per variable
# A point's number among all, who asked for it, and its row in that request.
Ticket = tuple[int, Asker | FinalSamples, int]


@dataclass(frozen=True)
class PhaseSummary:
    """One search by one algorithm, within a call of `minimize` or a `Search`.

    Attributes:
        algorithm: its name, or "told" for points that were told without being asked for.
        start: the number of its first evaluation, counted from 1.
        evaluations: how many it used.
        best: the best value of this phase and all before it. It is NaN for a noisy function.
        gain: how much better that is than before. It is 0 for the first phase with a value.
    """

    algorithm: str
    start: int
    evaluations: int
    best: float
    gain: float


def corners(bounds: "Pairs | Bounds") -> tuple[Floats, Floats]:
    """The lower and the upper bounds, from pairs or from SciPy's `Bounds`."""
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        return bounds.lb, bounds.ub
    pairs = real_array([*bounds] if isinstance(bounds, zip | map) else bounds)
    if pairs is None or pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(
            "bounds must be one finite pair (lower, upper) per variable, as in [(0, 5), (-1, 1)], "
            f"not {reprlib.repr(bounds)}"
        )
    return pairs[:, 0], pairs[:, 1]


class Search:
    """The search of `minimize`, for when you evaluate the points yourself.

    Ask for points, evaluate them wherever you like, and tell their values.

    Args:
        bounds: a finite pair (lower, upper) per variable, or SciPy's `Bounds`. Equal bounds fix
            a variable.
        budget: the search is `done` once it has been told this many values.
        algorithm: "auto", or any compiled algorithm for one objective.
        x0: the first point.
        seed: the same seed and values give the same points. None draws a new seed.
        target: the search is also `done` at a value this good.
        maximize: whether higher values are better.
        integer: which variables are whole numbers: one boolean, or one per variable.
        log_scale: which variables are searched by their logarithms, given likewise.
        noisy: whether one point may give different values. The last points of the budget then
            repeat the answer, and the result has their mean and its standard error.
        **parameters: those of the algorithm.

    Attributes:
        budget: as given.
        seed: as given, or the one that was drawn.
        evaluations: how many values it has been told.

    Example:
        >>> search = hpcsel.Search([(-1, 1), (0, 5)], budget=200)
        >>> while not search.done:
        ...     X = search.ask()
        ...     search.tell(X, [(x[0] - 0.5) ** 2 + (x[1] - 2) ** 2 for x in X])
        >>> search.result.x.round(3)
        array([0.5, 2. ])
    """

    def __init__(
        self,
        bounds: "Pairs | Bounds",
        budget: int,
        algorithm: str = "auto",
        *,
        x0: ArrayLike | None = None,
        seed: int | None = 0,
        target: float | None = None,
        maximize: bool = False,
        integer: ArrayLike = False,
        log_scale: ArrayLike = False,
        noisy: bool = False,
        **parameters: Any,
    ) -> None:
        # Runs need the box only, and never call its function.
        kinds: Any = {"integer": integer, "log_scale": log_scale, "noisy": noisy}
        self._box = box = Problem(np.sum, *corners(bounds), maximize=maximize, name="f", **kinds)
        self.budget = whole_number("budget", budget, 3 if noisy else 1, MAX_BUDGET)
        self._sign, self._target = -1.0 if maximize else 1.0, -math.inf
        if target is not None:
            if noisy:
                raise InputError("a noisy function may reach a target by luck; leave target out")
            self._target = self._sign * _number("target", target)
        if x0 is not None:
            x0 = finite_vector("x0", np.atleast_1d(x0), box.dim)
            x0 = told_points.inside(box, x0[None], "x0")[0]
        self.seed = secrets.randbits(63) if seed is None else whole_number("seed", seed, 0)
        self._final = FinalSamples(self.budget) if noisy else None
        self._seen = SeenPoints.of(box)
        self._for_search = self.budget - (self._final.samples if self._final else 0)
        optimizer = _optimizer(algorithm, parameters)
        self._askers = Askers(box, optimizer, self._for_search, self.seed, x0)
        self._awaited: dict[bytes, list[Ticket]] = {}
        self._originals: told_points.Originals | None = None  # good until the next `ask`
        self._given = 0  # points that were asked for or told unasked
        self._unasked: list[tuple[float, bytes]] = []  # since the last `ask`
        self._best: tuple[float, int, bytes] = math.inf, 0, np.full(box.dim, np.nan).tobytes()
        self.evaluations = self._invalid = 0

    @property
    def done(self) -> bool:
        """Whether the budget is spent, the target is reached, or nothing is left to try."""
        if self.evaluations >= self.budget or self._best[0] <= self._target:
            return True
        if self._final:
            return self._final.is_complete
        if self._seen and self._seen.is_complete:
            return True
        return self._askers.have_ended and not self._awaited

    @property
    def best_value(self) -> float:
        """The same as `result.fun`, without the time that it takes to build a result."""
        value = self._final.value if self._final else self._best[0]
        return self._sign * value if value < math.inf else math.nan

    def ask(self, n: int | None = None) -> Floats:
        """Ask for new points to evaluate.

        Once the whole budget has been asked for, `ask()` repeats the points that still lack a
        value, and `ask(n)` gives none.

        Args:
            n: how many, such as one per worker. You get fewer if the budget runs out. By default
                you get as many as suit the algorithm.

        Returns:
            An array with a row per point.

        Example:
            >>> hpcsel.Search([(-1, 1), (0, 5)], budget=200).ask(8).shape
            (8, 2)
        """
        if n is not None:
            n = whole_number("n", n, 1, _MOST_AT_ONCE)
        if self.done:
            return np.empty((0, self._box.dim))
        if self._unasked:
            self._offer_unasked()
        keys, awaited, self._originals = [], self._awaited, None
        for asker, row in self._take(n):
            self._given += 1
            keys.append(asker.points[row].tobytes())
            awaited.setdefault(keys[-1], []).append((self._given, asker, row))
            asker.phase.start = asker.phase.start or self._given
        if not keys and n is None:
            keys = [key for key in awaited for _ in awaited[key]]
        return self._as_rows(keys)

    def _take(self, n: int | None) -> list[tuple[Any, int]]:
        """Who asks for each of the next points, and its row there."""
        workers = 1 if n is None else n + self._given - self.evaluations
        most, final = self._for_search - self._given, self._final
        if self._seen:
            return self._seen.take_new(self._askers, n, most, workers)
        taken = self._askers.take(n, most, workers)
        if final and taken:
            final.searcher = final.searcher or taken[0][0]
        elif final and (final.has_begun or not self._awaited):
            if not final.has_begun:
                # With no finite value so far, any point is as good an answer as another.
                answer = self._answer() if self._best[0] < math.inf else self._box.lower
                self._askers.phases.append(final.begin(answer))
            return final.take(min(n or self.budget, self.budget - self._given))
        return [(asker, row) for asker, rows in taken for row in rows]

    def _answer(self) -> Floats:
        named = self._final.answer() if self._final and self._best[0] < math.inf else None
        return np.frombuffer(self._best[2]).copy() if named is None else named

    def tell(self, points: ArrayLike, values: ArrayLike) -> None:
        """Tell the values of points. They may come in parts, and in any order.

        Args:
            points: one point, or a row per point. A point within the bounds that was not asked
                for may be told too, and counts towards the budget.
            values: the function's value at each. NaN or infinity says that it failed there.

        Example:
            >>> search = hpcsel.Search([(-1, 1), (0, 5)], budget=200)
            >>> search.tell([0.4, 2.0], 0.01)  # a point that you had already
            >>> search.evaluations, search.best_value
            (1, 0.01)
        """
        if type(values) is float and (key := told_points.key_of_one(points)) in self._awaited:
            self._record(key, values)  # what was asked for needs no checks, which cost the most
            return
        rows, numbers = told_points.checked(self._box, points, values)
        keys = [x.tobytes() for x in rows]
        if not all(map(self._awaited.__contains__, keys)):
            rows = told_points.inside(self._box, rows, "a point that is told")
            keys = [x.tobytes() for x in rows]
        for key, value in zip(keys, numbers, strict=True):
            self._record(key, value)

    def _record(self, key: bytes, value: float) -> None:
        self.evaluations += 1
        if math.isfinite(value):
            value *= self._sign
        else:
            value, self._invalid = math.inf, self._invalid + 1
        if (asked := key if key in self._awaited else self._rounded_from(key)) is None:
            self._given, number = self._given + 1, 0
            self._unasked.append((value, key))
        else:
            number, asker, row = (tickets := self._awaited[asked]).pop(0)
            if not tickets:
                del self._awaited[asked]
            asker.receive(row, value)
        if self._seen:
            self._seen.note(asked or key, value)
        elif self._final:
            self._final.latest.append(value)
        if value < math.inf and (value, number, key) < self._best:
            self._best = value, number, key

    @property
    def result(self) -> "OptimizeResult":
        """The best point so far, with the fields that `minimize` returns."""
        from scipy.optimize import OptimizeResult  # slow to import

        return OptimizeResult(self.summary())

    def summary(self) -> dict[str, Any]:
        """The fields of `result`."""
        value = self._best[0]
        status, message = 0, "the budget is spent"
        if value == math.inf:
            status, message = 2, "no point has given a finite value"
        elif math.isnan(self.best_value):
            status, message = 2, "the answer has given no finite value"
        elif value <= self._target:
            message = "the target is reached"
        elif not self.done:
            status, message = 1, "stopped before the budget was spent"
        elif self._seen and self._seen.is_complete:
            message = "every point has been evaluated"
        elif self.evaluations < self.budget:
            message = "the algorithm has ended"
        if status == 0 and value > self._target > -math.inf:
            status, message = 3, f"{message}, and the target is not reached"
        phases = self._phases()
        return {
            "message": message,
            "success": status == 0,
            "status": status,
            "fun": self.best_value,
            **(self._final.accuracy() if self._final else {}),
            "x": self._answer(),
            "nfev": self.evaluations,
            "nit": len(phases),
            "invalid": self._invalid,
            "phases": phases,
        }

    def _phases(self) -> list[PhaseSummary]:
        summaries, best = [], math.inf
        begun = [phase for phase in self._askers.phases if phase.evaluations]
        for phase in sorted(begun, key=lambda phase: phase.start):
            gain = best - phase.best if phase.best < best < math.inf else 0.0
            best = min(best, phase.best)
            shown = self._sign * best if best < math.inf else math.nan
            summaries.append(
                PhaseSummary(phase.algorithm, phase.start, phase.evaluations, shown, gain)
            )
        unasked = self.evaluations - sum(phase.evaluations for phase in begun)
        if unasked:  # those that `ask` has not yet passed on
            gain = best - self._best[0] if self._best[0] < best < math.inf else 0.0
            start = self._given - unasked + 1
            summaries.append(PhaseSummary("told", start, unasked, self.best_value, gain))
        if self._final:  # a phase's least value is luck
            summaries = [replace(summary, best=math.nan, gain=math.nan) for summary in summaries]
        return summaries

    def _offer_unasked(self) -> None:
        values, keys = zip(*sorted(self._unasked, reverse=True), strict=True)
        start, self._unasked = self._given - len(keys) + 1, []
        self._askers.phases.append(Phase("told", start, len(keys), values[-1]))
        self._askers.offer(self._as_rows(keys), np.array(values))

    def _as_rows(self, keys: Any) -> Floats:
        return np.frombuffer(b"".join(keys)).reshape(-1, self._box.dim).copy()

    def _rounded_from(self, key: bytes) -> bytes | None:
        """The awaited point that this one is a rounded copy of."""
        if not self._awaited:
            return None
        self._originals = self._originals or told_points.Originals(self._box, [*self._awaited])
        return self._originals.of(key, self._awaited)


def _number(name: str, value: object) -> float:
    array = real_array(value)
    if array is None or array.ndim or math.isnan(array):
        raise InputError(f"{name} must be a number, not {value!r}")
    return float(array)


def _optimizer(name: str, parameters: dict[str, Any]) -> CompiledOptimizer:
    optimizer = make_optimizer(name, parameters) if isinstance(name, str) else None
    if not isinstance(optimizer, CompiledOptimizer):
        names = ", ".join(known for known, path in COMPILED.items() if "multi." not in path)
        raise InputError(f"{name!r} cannot be asked and told; choose one of {names}")
    optimizer.check_objectives(1)
    return optimizer
