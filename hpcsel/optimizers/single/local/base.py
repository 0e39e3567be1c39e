"""What the local searches share: their start, their best point, and what they pass on."""

import math
import sys
from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import uniform
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.parameters import RestartParameters
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.local.algebra import copy
from hpcsel.optimizers.single.loops import LoopSearches, Requests

EPSILON = 2.0**-52
STARTING = 0  # the phase of every search until it has seen a finite value
Status = Any  # one run's scalars, as a record: see `status_type`
_MOST_MISSES = 200


class LocalParameters(RestartParameters):
    step: Annotated[float, Field(gt=0, le=1)] = 0.2  # the first one, as a share of each range


def status_type(floats: str, integers: str) -> np.dtype:
    """A record with these names, and those of any search.

    They are its `best` value, recent `step`, `phase`, and the `misses` before a finite value.
    """
    fields = [(name, "f8") for name in f"best step {floats}".split()]
    fields += [(name, "i8") for name in f"phase misses {integers}".split()]
    return np.dtype((np.record, fields), align=True)


class LocalSearches(LoopSearches):
    """Searches that begin at one point: the given one, the best evaluated one, or a random one.

    `state` is a `NamedTuple` of arrays with one entry per run. Its first two are the `status`
    records, which a start sets to zero, and the `best` points.
    """

    model: ClassVar[type[RestartParameters]] = LocalParameters
    status_type: ClassVar[np.dtype]

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        # Rounding moves a variable at `u` in the unit box by about EPSILON * (u + offset).
        self.offsets = abs(self.box[0]) / (self.box[1] - self.box[0])
        self.status = np.zeros(self.runs, self.status_type)
        self.best = np.zeros((self.runs, self.dim))
        self._blank = np.zeros(1, self.status_type)
        self._blank["best"] = np.inf

    def bind(self, step: Any, state: Any, rows: int) -> None:
        """Set the kernel `step(state, requests)`, which asks for at most `rows` points per run."""
        self.make_room(rows)
        self.state, self.step = state, bound(step, state, self.requests)

    def zeros(self, *shape: int) -> Floats:
        return np.zeros((self.runs, *shape))

    @abstractmethod
    def prepare(self, runs: Ints, start: Start) -> None:
        """Take from `start` what else the algorithm can use. Its point and step are in place."""

    @abstractmethod
    def shape(self, run: int) -> Floats:
        """A matrix in proportion to the covariance of good steps."""

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        start, value = (start, None) if start.points is None else _with_first_point(start)
        requests = self.requests
        self._blank["step"] = self.parameters.step if start.step is None else min(start.step, 1)
        self.status[runs], requests.asked[runs] = self._blank, 1
        if start.x is None:
            _draw(runs, requests.streams, self.best)
        else:
            self.best[runs] = start.x
        requests.points[runs, 0] = self.best[runs]
        self.prepare(runs, start)
        if value is not None:  # step these runs alone, as if they had just evaluated their point
            others = requests.asked.copy()
            requests.asked[:], others[runs] = 0, 0
            requests.asked[runs], requests.fitness[runs, 0] = 1, value
            self.step()
            requests.asked[:] += others

    def learnt(self, run: int) -> Start:
        """What a run's current or just ended search knows, in the unit box, to start another.

        `step` is the recent step per variable, and `covariance` has a mean variance of 1.
        """
        x, status = self.best[run].copy(), self.status[run]
        covariance = _positive_definite(self.shape(run))
        covariance /= covariance.diagonal().mean()
        step = max(float(status["step"]), EPSILON)
        return Start(x, step, covariance, x[None], np.array([status["best"]]))

    def axes(self, start: Start) -> Floats:
        """The upper triangle A for which A Aᵀ is the start's covariance."""
        if start.covariance is None:
            return np.eye(self.dim)
        lower = np.linalg.cholesky(_positive_definite(start.covariance)[::-1, ::-1])
        return np.array(lower[::-1, ::-1], dtype=np.float64)


def _with_first_point(start: Start) -> tuple[Start, float | None]:
    """The start with its finite values only and, if it can have one, an `x`; and its value."""
    points, values = start.best_known(sys.maxsize)
    points, values = points[values < np.inf], values[values < np.inf]
    if not len(values):
        return start._replace(points=None, values=None), None
    x = points[0] if start.x is None else start.x
    known = values[(points == x).all(axis=1)]
    return start._replace(x=x, points=points, values=values), known[0] if known.size else None


def _positive_definite(matrix: Floats) -> Floats:
    """`matrix` without the zero or negative eigenvalues that rounding can leave."""
    if not (np.isfinite(matrix).all() and matrix.diagonal().max() > 0):
        return np.eye(len(matrix))
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14 * values[-1])) @ vectors.T


@kernel(allocates=False)
def _draw(runs: Ints, streams: Seeds, points: Floats) -> None:
    for run in runs:
        for d in range(points.shape[1]):
            points[run, d] = uniform(streams, run)


@helper
def take_in(status: Status, best: Floats, requests: Requests, run: int) -> bool:
    """Keep the run's best point, and say whether its search has values to go on with.

    Until one is finite, this asks for random points ever farther from the start.
    """
    for row in range(requests.asked[run]):
        if requests.fitness[run, row] < status.best:
            status.best = requests.fitness[run, row]
            copy(requests.points[run, row], best)
    if requests.asked[run] and status.best == math.inf:
        status.misses += 1
        reach = status.step * 1.2**status.misses
        for d in range(len(best)):
            lower, upper = max(best[d] - reach, 0.0), min(best[d] + reach, 1.0)
            requests.points[run, 0, d] = lower + uniform(requests.streams, run) * (upper - lower)
        requests.asked[run] = status.misses < _MOST_MISSES
        return False
    return requests.asked[run] > 0


@helper
def in_box(x: float) -> float:
    return min(x, 1.0) if x > 0.0 else 0.0  # NaN too


@helper
def resolution(x: float, offset: float) -> float:
    """About the least change of a variable that the function can notice."""
    return EPSILON * (x + offset + 1e-6)


@helper
def advance_to_bound(x: Floats, direction: Floats, length: float) -> tuple[float, int]:
    """Move `x` that far, or until it meets a bound. Returns how far, and the variable or -1."""
    met = -1
    for d in range(len(x)):
        if direction[d] != 0.0:
            room = ((1.0 if direction[d] > 0.0 else 0.0) - x[d]) / direction[d]
            if room < length:
                length, met = room, d
    for d in range(len(x)):
        x[d] = in_box(x[d] + length * direction[d])
    if met >= 0:
        x[met] = 1.0 if direction[met] > 0.0 else 0.0
    return length, met
