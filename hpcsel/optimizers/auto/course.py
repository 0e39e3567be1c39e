"""The course of one run: its phases, each of which is one search by one algorithm."""

import functools
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.optimizers.auto.log import HELD, PAUSE_AT, PHASE, RUN, SEEN, latest, new_log, watched
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.parameters import Parameters
from hpcsel.optimizers.registry import COMPILED
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.loops import LoopSearches

SAMPLE = "sample"
_ONLY_RUN = np.zeros(1, dtype=np.int64)
_MOST_LOGGED = 2048

Steps = Iterator[None]  # each time it yields, the member runs until it pauses or ends


class Sample(LoopSearches):
    """Asks for the `points` of its start, and ends."""

    model = Parameters

    def start(self, runs: Ints, restarts: Ints, start: Any) -> None:
        if (count := len(start.points)) > self.requests.points.shape[1]:
            self.make_room(count)
            self.step = bound(_end, self.requests.asked)
        self.requests.points[0, :count], self.requests.asked[0] = start.points, count


@kernel(allocates=False)
def _end(asked: Ints) -> None:
    asked[0] = 0


@functools.cache
def _algorithm(name: str, diagonal: bool) -> tuple[Any, Parameters]:
    kind: Any = Sample if name == SAMPLE else resolve_name(f"hpcsel.optimizers.{COMPILED[name]}")
    return kind, kind.model(diagonal=True) if diagonal else kind.model()


class Course:
    """The members share the run's budget. One of them at a time is `member`."""

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, workers: int) -> None:
        self._problem, self._left, self.dim = problem, left, problem.dim
        self.generator = np.random.default_rng(int(seeds[0]))
        self.log = new_log(self.dim, min(2 * (self.dim + 4) ** 2, _MOST_LOGGED))
        self.workers = workers  # how many points can be evaluated at once
        self.phase = 0, SAMPLE  # its number and its algorithm
        self.member: Any = None
        self._members: dict[tuple[str, bool], Any] = {}
        self._steps: dict[Any, tuple[Any, Any]] = {}  # each member's own, and the watched one

    @property
    def spent(self) -> int:
        return self.log.counts.item(SEEN)

    @property
    def best_value(self) -> float:
        return self.log.best_values.item(RUN)

    @property
    def phase_value(self) -> float:
        return self.log.best_values.item(PHASE)

    def best_point(self, scope: int = RUN) -> Floats:
        return self.log.best_points[scope].copy()

    def warm(self, scope: int, most: int, start: Start) -> Start:
        """`start` at the best point of the run or of the phase, with the latest points."""
        (points, values), x = latest(self.log, most), self.best_point(scope)
        if (value := self.log.best_values[scope]) < values.min(initial=np.inf):
            points, values = np.vstack([points, x]), np.append(values, value)
        return start._replace(x=x, points=points, values=values)

    def begin(self, name: str, start: Start, pop_size: int = 0, diagonal: bool = False) -> None:
        """Start a phase. A CMA-ES needs a `pop_size`."""
        if not (member := self._members.get((name, diagonal))):
            kind, parameters = _algorithm(name, diagonal)
            seeds = self.generator.bit_generator.random_raw(1)
            member = kind(self._problem, seeds, self._left, parameters)
            self._members[name, diagonal] = member
        own, with_log = self._steps.get(member, (None, None))
        if own:
            member.step = own  # a start may take a step that evaluates nothing
        if pop_size:
            member.start_search(0, start, pop_size)
        else:
            member.start(_ONLY_RUN, _ONLY_RUN, start)
        if member.step is not own:
            own, with_log = member.step, watched(member.step, member.requests, self.log)
            self._steps[member] = own, with_log
        self.member, self.phase, member.step = member, (self.phase[0] + 1, name), with_log
        self.log.counts[HELD], member.requests.asked[0] = member.requests.asked[0], 0
        self.log.best_values[PHASE] = np.inf
        if start.x is not None and start.points is not None and start.values is not None:
            known = start.values[(start.points == start.x).all(axis=1)]
            self.log.best_points[PHASE] = start.x
            self.log.best_values[PHASE] = known.min(initial=np.inf)

    @property
    def goes_on(self) -> bool:
        """Whether the member has paused, rather than ended."""
        return self.log.counts.item(HELD) > 0

    def allow(self, evaluations: int) -> None:
        """Let the member go on, until the first round that reaches so many more evaluations."""
        counts = self.log.counts
        self.member.requests.asked[0], counts[HELD] = counts[HELD], 0
        counts[PAUSE_AT] = counts[SEEN] + evaluations

    def sample(self, points: Floats) -> Steps:
        self.begin(SAMPLE, Start(points=points))
        self.allow(len(points))
        yield
