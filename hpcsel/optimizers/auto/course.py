"""The course of one run: its phases, each of which is one search by one algorithm."""

import functools
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.optimizers.auto.dilation import Dilation
from hpcsel.optimizers.auto.log import HELD, PAUSE_AT, PHASE, RUN, SEEN, latest, new_log, watched
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.parameters import Parameters
from hpcsel.optimizers.registry import COMPILED
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.loops import LoopSearches

SAMPLE, R_ALGORITHM = "sample", "r-algorithm"
_ONLY_RUN = np.zeros(1, dtype=np.int64)
_MOST_LOGGED = 2048

Steps = Iterator[None]  # each time it yields, the member runs until it pauses or ends


class GivenPoints(LoopSearches):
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
    own: dict[str, Any] = {SAMPLE: GivenPoints, R_ALGORITHM: Dilation}
    kind = own.get(name) or resolve_name(f"hpcsel.optimizers.{COMPILED[name]}")
    return kind, kind.model(diagonal=True) if diagonal else kind.model()


class Pause(NamedTuple):
    """A search that waits."""

    algorithm: str
    member: Any
    held: int  # the size of its next request
    value: float  # its best, at `x`
    x: Floats


class Course:
    """The members share the run's budget. One of them at a time is `member`."""

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, workers: int) -> None:
        self._problem, self._left, self.dim = problem, left, problem.dim
        self.generator = np.random.default_rng(int(seeds[0]))
        self.log = new_log(self.dim, min(2 * (self.dim + 4) ** 2, _MOST_LOGGED))
        self.workers = workers  # how many points can be evaluated at once
        self.phase = 0, SAMPLE  # its number and its algorithm
        self.member: Any = None
        self._members: dict[tuple[str, bool], list[Any]] = {}
        self._pauses: dict[str, Pause] = {}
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

    def in_whole_rounds(self, count: int) -> int:
        """`count`, or as many more points as keep all workers busy."""
        return count + -count % self.workers

    def best_point(self, scope: int = RUN) -> Floats:
        return self.log.best_points[scope].copy()

    def warm(self, most: int, start: Start) -> Start:
        """`start` at the best point, if there is one, and with up to `most` of the latest."""
        if self.best_value == np.inf:
            return start
        (points, values), x = latest(self.log, most), self.best_point()
        if not (points == x).all(axis=1).any():
            points, values = np.vstack([points, x]), np.append(values, self.best_value)
        return start._replace(x=x, points=points, values=values)

    def begin(self, name: str, start: Start, pop_size: int = 0, diagonal: bool = False) -> None:
        """Start a phase. A CMA-ES needs a `pop_size`."""
        member = self._free_member(name, diagonal)
        self._tell_workers(member)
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
        held, member.requests.asked[0], member.step = member.requests.asked[0], 0, with_log
        holds_best = start.values is not None and not pop_size  # as a local search does
        value = self.best_value if holds_best else np.inf
        self._enter(Pause(name, member, held, value, self.best_point()))

    def _free_member(self, name: str, diagonal: bool) -> Any:
        members = self._members.setdefault((name, diagonal), [])
        for member in members:
            if all(member is not pause.member for pause in self._pauses.values()):
                return member
        kind, parameters = _algorithm(name, diagonal)
        seeds = self.generator.bit_generator.random_raw(1)
        members.append(kind(self._problem, seeds, self._left, parameters))
        return members[-1]

    def set_aside(self, place: str) -> None:
        """Keep the current search, instead of the one that was in that place."""
        held, x = self.log.counts.item(HELD), self.best_point(PHASE)
        self._pauses[place] = Pause(self.phase[1], self.member, held, self.phase_value, x)

    def resume(self, place: str) -> None:
        self._enter(self._pauses.pop(place))

    def _enter(self, pause: Pause) -> None:
        self.member, self.phase = pause.member, (self.phase[0] + 1, pause.algorithm)
        self.log.counts[HELD] = pause.held
        self.log.best_points[PHASE], self.log.best_values[PHASE] = pause.x, pause.value

    @property
    def goes_on(self) -> bool:
        """Whether the member has paused, rather than ended."""
        return self.log.counts.item(HELD) > 0

    def allow(self, evaluations: float) -> None:
        """Let the member go on, until the first round that reaches so many more evaluations."""
        self._tell_workers(self.member)
        counts = self.log.counts
        self.member.requests.asked[0], counts[HELD] = counts[HELD], 0
        counts[PAUSE_AT] = counts[SEEN] + evaluations

    def _tell_workers(self, member: Any) -> None:
        if hasattr(member, "workers"):
            member.workers[0] = self.workers

    def sample(self, points: Floats) -> Steps:
        self.begin(SAMPLE, Start(points=points))
        self.allow(len(points))
        yield
