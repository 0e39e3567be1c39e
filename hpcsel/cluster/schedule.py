"""Cutting spans of work into units, sized by what such work has cost so far."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hpcsel.cluster.supervisor import Unit
from hpcsel.core.types import Floats, Ints


@dataclass(frozen=True)
class Work:
    """Spans of consecutive items, such as the missing runs of one algorithm on one problem."""

    first: Ints
    size: Ints
    kind: Ints  # items of one kind are expected to cost about the same
    guesses: Floats  # seconds per item, by kind; infinite if nothing is known
    granules: Ints  # by kind: how many items cost little more than one
    job: Callable[[int], Any]  # what a worker needs to know of a span

    @classmethod
    def of_jobs(cls, count: int, job: Callable[[int], Any]) -> Self:
        """Spans of one item each, of unknown cost."""
        zeros = np.zeros(count, np.int64)
        return cls(zeros, zeros + 1, zeros, np.array([np.inf]), np.ones(1, np.int64), job)


class UnitSchedule:
    def __init__(self, work: Work, unit_seconds: float) -> None:
        self._work, self._unit_seconds = work, unit_seconds
        self._costs: list[float] = work.guesses.tolist()
        self._spans: Iterator[int] = iter(range(len(work.size)))
        self._pending: deque[tuple[int, int, int, bool]] = deque()  # span, first, size, singly
        self.items_left = int(np.sum(work.size))

    def next_unit(self) -> Unit:
        """Call it only while `items_left` is positive."""
        if not self._pending:
            span = next(self._spans)
            self._pending.append(
                (span, int(self._work.first[span]), int(self._work.size[span]), False)
            )
        span, first, left, singly = self._pending.popleft()
        kind = self._work.kind[span]
        cost, granule = self._costs[kind], int(self._work.granules[kind])
        granules = math.ceil(left / granule)
        pieces = math.ceil(granules / max(1, int(self._unit_seconds / cost / granule)))
        size = 1 if singly else min(left, granule * math.ceil(granules / pieces))
        if size < left:
            self._pending.appendleft((span, first + size, left - size, singly))
        self.items_left -= size
        return Unit(span, first, size, self._work.job(span), size * cost)

    def record(self, unit: Unit, seconds: float) -> None:
        kind, cost = self._work.kind[unit.span], max(seconds / unit.size, 1e-7)
        # Quick to believe that work is costly, so that no unit grows far too long.
        known = self._costs[kind]
        self._costs[kind] = cost if math.isinf(known) or cost > known else math.sqrt(cost * known)

    def retry_singly(self, unit: Unit) -> None:
        """So that which items fail does not depend on how they were grouped."""
        self._pending.append((unit.span, unit.first, unit.size, True))
        self.items_left += unit.size
