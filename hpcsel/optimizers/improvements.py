"""A log of when runs improve, which stays short even if nearly every evaluation does.

An improvement replaces the one before it if that came less than 0.25 % earlier, unless that one
was the first to reach a *level*. The levels are precisions, and COCO's targets are among them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel

# Rising: one per decade up to 1e-8, and then 20. Stores refer to them by their positions.
_EXPONENTS = [*range(-16, -8), *(k / 20 for k in range(-160, 6001))]
LEVELS = np.array([-math.inf, 0, *(10.0**exponent for exponent in _EXPONENTS), math.inf])
_WINDOW = 1.0025
# Per run: an entry ends with a level or with its window, and 12,000 windows span 1e15 evaluations.
# Kernels cannot enlarge the log, and memory that is never written costs nothing.
_MOST_ENTRIES = len(LEVELS) + 12_000

RunLogs = NDArray[np.object_]  # per run, the bytes of its float64 pairs (evaluation, value)


class Improvements(NamedTuple):
    """The evaluations at which one run improved, counted from 1, and the values that it found."""

    evaluations: Ints
    values: Floats

    @classmethod
    def of(cls, logged: bytes) -> "Improvements":
        pairs = np.frombuffer(logged).reshape(-1, 2)
        return cls(pairs[:, 0].astype(np.int64), pairs[:, 1].copy())


class Log(NamedTuple):
    entries: Floats  # (capacity, 3): the run, the evaluation and the value
    used: Ints  # (1,)
    latest: Floats  # (runs, 3): the last entry, until when it may be replaced, and the next level
    optimum: float  # NaN if unknown

    @classmethod
    def empty(cls, runs: int, optimum: float) -> "Log":
        latest = np.full((runs, 3), (0, 0, math.inf))
        return cls(
            np.empty((runs * _MOST_ENTRIES, 3)), np.zeros(1, np.int64), latest, float(optimum)
        )

    def by_run(self, sign: float) -> RunLogs:
        """With each value times `sign`."""
        pairs, ends = _grouped(self.entries[: self.used[0]], len(self.latest), sign)
        logs = np.empty(len(ends) - 1, object)
        logs[:] = [pairs[ends[run] : ends[run + 1]].tobytes() for run in range(len(logs))]
        return logs


@helper
def level_of(precision: float) -> int:
    """The position of the least level that a precision has reached."""
    if not 1e-8 < precision < 1e300:
        level = 1 if precision <= 1e-8 else len(LEVELS) - 2
    else:  # a guess that may be too low
        level = int(20 * math.log10(precision) + 169.99)
    while LEVELS[level] < precision:
        level += 1
    return level


@helper
def append(log: Log, run: Any, evaluation: int, value: float) -> None:
    if evaluation > log.latest[run, 1]:
        log.latest[run, 0], log.latest[run, 1] = log.used[0], evaluation * _WINDOW
        log.used[0] += 1
    entry = np.uint64(log.latest[run, 0])
    log.entries[entry, 0], log.entries[entry, 1], log.entries[entry, 2] = run, evaluation, value
    if value - log.optimum <= log.latest[run, 2]:
        log.latest[run, 1], log.latest[run, 2] = 0, LEVELS[level_of(value - log.optimum) - 1]


@kernel
def _grouped(entries: Floats, runs: int, sign: float) -> tuple[Floats, Ints]:
    """The entries' evaluations and values by run, and where each run's start."""
    ends, pairs = np.zeros(runs + 2, np.int64), np.empty((len(entries), 2))
    for i in range(len(entries)):
        ends[int(entries[i, 0]) + 2] += 1
    for run in range(runs):
        ends[run + 2] += ends[run + 1]
    for i in range(len(entries)):
        place = ends[int(entries[i, 0]) + 1]
        pairs[place, 0], pairs[place, 1] = entries[i, 1], sign * entries[i, 2]
        ends[int(entries[i, 0]) + 1] += 1
    return pairs, ends[:-1]
