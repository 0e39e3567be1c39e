"""Resuming inside a run. The run starts again, and gets the values that it has already paid for.

A run depends only on its seed and on those values, so it asks for the same points as before.
"""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xxhash

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.problems.arrays import real_array

_SLOW_CALL_SECONDS, _SLOW_POINT_SECONDS = 2e-4, 2e-5  # below either, calling again is as cheap
_REPORT_SECONDS = 0.05  # of calls, which travel together
_FAST_CALLS = 2000  # in a row and from the start, after which a function is no longer even timed

Call = tuple[int, Any]  # its key, and the numbers that it gave


def call_key(points: Floats, *generators: np.random.Generator) -> int:
    content = points.tobytes()
    for generator in generators:
        content += repr(generator.bit_generator.state).encode()
    return xxhash.xxh3_64_intdigest(content)


class KnownCalls:
    """Each is given out once, in order, since a noisy function has several values at a point."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self._values: dict[int, deque[Any]] = defaultdict(deque)
        for key, values in calls:
            self._values[key].append(values)

    def __bool__(self) -> bool:
        return bool(self._values)

    def take(self, key: int) -> Any:
        """None if it is not known."""
        if key not in self._values:
            return None
        values = self._values[key].popleft()
        if not self._values[key]:
            del self._values[key]
        return values


@contextmanager
def replaying(
    problem: Any, known: KnownCalls, report: Callable[[list[Call], float], None]
) -> Iterator[None]:
    """Answer calls of a user's function from `known`. Report new slow ones, with their seconds."""
    function = problem.function
    problem.function = _Replayer(problem, known, report)
    try:
        yield
    finally:
        problem.function = function


class _Replayer:
    def __init__(
        self, problem: Any, known: KnownCalls, report: Callable[[list[Call], float], None]
    ) -> None:
        self._problem, self.__wrapped__ = problem, problem.function
        self._known, self._report = known, report
        self._calls: list[Call] = []
        self._seconds, self._fast_calls, self._is_slow = 0.0, 0, bool(known)

    def __call__(self, points: Floats, *generators: Any, **named: Any) -> Any:
        key = call_key(points, *generators, *named.values())  # before the function changes them
        if (values := self._known.take(key)) is not None:
            rows, objectives = np.array(values, float), self._problem.objectives
            return np.split(rows, [objectives], axis=-1) if objectives > 1 else rows
        began = time.perf_counter()
        returned = self.__wrapped__(points, *generators, **named)
        seconds, count = time.perf_counter() - began, len(points) if points.ndim > 1 else 1
        if seconds >= max(_SLOW_CALL_SECONDS, count * _SLOW_POINT_SECONDS):
            self._keep(key, self._as_numbers(returned, points), seconds)
        else:
            self._fast_calls += 1
            if self._fast_calls == _FAST_CALLS and not self._is_slow:
                self._problem.function = self.__wrapped__
        return returned

    def _as_numbers(self, returned: Any, points: Floats) -> Floats | None:
        """None if the problem is about to refuse it."""
        if self._problem.objectives == 1:
            return real_array(returned)
        try:
            return self._problem._rows(returned, points)
        except InputError:
            return None

    def _keep(self, key: int, values: Floats | None, seconds: float) -> None:
        if values is not None:
            self._calls.append((key, values.tolist()))
        self._seconds, self._fast_calls = self._seconds + seconds, 0
        if self._seconds >= _REPORT_SECONDS:
            self._report(self._calls, self._seconds)
            self._calls, self._seconds, self._is_slow = [], 0.0, True
