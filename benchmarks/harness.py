"""What every benchmark shares: the row that it reports, and the clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One figure. With a peer, targets are speed-ups; without one, they are upper limits."""

    part: str
    ours: float
    unit: str
    peer: float | None = None
    peer_name: str = ""
    required: float | None = None
    goal: float | None = None

    @property
    def met(self) -> bool:
        if self.required is None:
            return True
        if self.peer is None:
            return self.ours <= self.required
        return self.peer / self.ours >= self.required


@dataclass(frozen=True)
class Sizes:
    """One job on a tiny input, a usual one and ten times that, in seconds."""

    part: str
    inputs: str
    seconds: tuple[float, ...]
    megabytes: float | None = None  # on the largest
    met: bool = True


def cpu_seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The least CPU time of `repeats` calls."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def wall_seconds(work: Callable[[], object]) -> float:
    """The time of one call, for work that waits for files or other processes."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
