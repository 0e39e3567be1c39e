"""Scatter and gather. Rank 0 deals units out on demand, and every rank, 0 too, computes."""

import sys
import time
import traceback
from collections import deque
from collections.abc import Iterator
from typing import Any

from hpcsel.cluster.schedule import Schedule, Work
from hpcsel.cluster.signals import Stop
from hpcsel.cluster.supervisor import Outcome, Supervisor, Unit, backlog
from hpcsel.cluster.world import POLL_SECONDS, World
from hpcsel.core.errors import HpcselError

SILENCE_SECONDS = 120.0  # after which a rank counts as dead
_ROOT_SILENCE_SECONDS = 1800.0  # rank 0 also reads the store, which can take long
_HEARTBEAT_SECONDS = 2.0
_BACKLOG_SECONDS = 0.5  # work queued at a rank, which hides the time that messages take
_PARTING_SECONDS = 3.0

Finished = list[tuple[Unit, Outcome]]


def serve(world: World, supervisor: Supervisor, stop: Stop) -> None:
    """What every rank but 0 does until it is dismissed."""
    heard = spoke = time.monotonic()
    try:
        while True:
            outcomes = supervisor.collect(POLL_SECONDS)
            now = time.monotonic()
            if stop.reason:
                # The signal may have hit a user's simulator too, so trust nothing after it.
                outcomes = []
                supervisor.close()
            if outcomes or now - spoke > (0.1 if stop.reason else _HEARTBEAT_SECONDS):
                world.send(0, outcomes, stop.reason, False)
                spoke = now
            for _, (units,) in world.receive():
                heard = now
                if units is None:
                    world.send(0, [], None, True)
                    return
                if units and not stop.reason:
                    supervisor.submit(units)
            if now - heard > _ROOT_SILENCE_SECONDS:
                raise HpcselError("rank 0 no longer answers")
    except Exception as error:
        message = error if isinstance(error, HpcselError) else traceback.format_exc()
        print(f"error: rank {world.rank}: {message}", file=sys.stderr, flush=True)
        supervisor.close()
        world.abort()
    finally:
        supervisor.close()


class Pool:
    """Rank 0's side."""

    def __init__(self, world: World, supervisor: Supervisor, stop: Stop) -> None:
        self._world, self._supervisor, self._stop = world, supervisor, stop
        self._queues: list[deque[Unit]] = [deque() for _ in range(world.size)]
        self._serving = set(range(1, world.size))
        self._silence = dict.fromkeys(self._serving, 0.0)
        self._listened = self._spoke = time.monotonic()

    def compute(self, work: Work, unit_seconds: float) -> Iterator[Finished]:
        """Yield what has finished, many times a second, until all is done or a stop is asked."""
        schedule = Schedule(work, unit_seconds)
        while (schedule.items_left or any(self._queues)) and not self._stop.reason:
            self._deal(schedule)
            yield self._settle(self._gather(), schedule)
        if self._stop.reason:
            yield [pair for pair in self.dismiss() if pair[1].error is None]

    def dismiss(self) -> Finished:
        """Let the other ranks go, and give their last results. Later work is rank 0's alone."""
        for rank in self._serving:
            self._world.send(rank, None)
        self._supervisor.close()
        finished: Finished = []
        deadline = time.monotonic() + (_PARTING_SECONDS if self._stop.reason else SILENCE_SECONDS)
        while self._serving and time.monotonic() < deadline:
            finished += self._gather()
        self._serving.clear()
        self._queues = [deque()]
        return finished

    @property
    def lost_ranks(self) -> list[int]:
        return [rank for rank, seconds in self._silence.items() if seconds > SILENCE_SECONDS]

    def _deal(self, schedule: Schedule) -> None:
        parcels: list[list[Unit]] = [[] for _ in self._queues]

        def give(rank: int) -> Unit:
            unit = schedule.next_unit()
            parcels[rank].append(unit)
            self._queues[rank].append(unit)
            return unit

        for rank, queue in enumerate(self._queues):
            if not queue and schedule.items_left:
                give(rank)
        for rank, queue in enumerate(self._queues):
            seconds, items = backlog(queue), sum(unit.size for unit in queue)
            wanted = 2 * _BACKLOG_SECONDS if seconds < _BACKLOG_SECONDS else 0
            # Near the end the queues shrink, so that no rank is left with a long one.
            while seconds < wanted and schedule.items_left > 3 * (len(self._queues) - 1) * items:
                unit = give(rank)
                seconds, items = seconds + unit.seconds, items + unit.size
        if parcels[0]:
            self._supervisor.submit(parcels[0])
        beat = time.monotonic() - self._spoke > _HEARTBEAT_SECONDS
        self._spoke = time.monotonic() if beat else self._spoke
        for rank in self._serving:
            if parcels[rank] or beat:
                self._world.send(rank, parcels[rank])

    def _gather(self) -> Finished:
        own = self._supervisor.collect(POLL_SECONDS, min(map(backlog, self._queues)))
        arrived: list[tuple[int, Any]] = [] if self._stop.reason else [(0, own)]
        # Only time spent listening counts, not a slow commit of our own.
        now = time.monotonic()
        for rank in self._serving:
            self._silence[rank] += min(now - self._listened, 1.0)
        self._listened = now
        for rank, (outcomes, reason, leaving) in self._world.receive():
            self._silence[rank] = 0.0
            if rank in self._serving:
                arrived.append((rank, outcomes))
            if reason:
                self._stop.request(reason)
            if leaving:
                self._serving.discard(rank)
        if lost := self._serving.intersection(self.lost_ranks):
            self._serving -= lost
            self._stop.request(f"the loss of rank {min(lost)}")
        return [(self._queues[r].popleft(), one) for r, outcomes in arrived for one in outcomes]

    @staticmethod
    def _settle(finished: Finished, schedule: Schedule) -> Finished:
        final: Finished = []
        for unit, outcome in finished:
            if outcome.error is None:
                schedule.record(unit, outcome.seconds)
            elif unit.size > 1:
                schedule.retry_singly(unit)
                continue
            final.append((unit, outcome))
        return final
