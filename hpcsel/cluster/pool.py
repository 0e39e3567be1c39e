"""Scatter and gather. Rank 0 deals units out on demand, and every rank, 0 too, computes."""

import sys
import time
import traceback
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hpcsel.cluster.packing import Packer, Unpacker
from hpcsel.cluster.schedule import UnitSchedule, Work
from hpcsel.cluster.signals import Stop, catching_signals
from hpcsel.cluster.supervisor import Outcome, Supervisor, Unit, backlog, close_all, wait_for
from hpcsel.cluster.world import POLL_SECONDS, World
from hpcsel.core.errors import HpcselError, InputError

MAX_WORKERS = 1000
SILENCE_SECONDS = 120.0  # after which a rank counts as dead
_ROOT_SILENCE_SECONDS = 1800.0  # rank 0 also reads the store, which can take long
_HEARTBEAT_SECONDS = 2.0
_BACKLOG_SECONDS = 0.5  # work queued at a rank, which hides the time that messages take
_PARTING_SECONDS = 3.0

Finished = list[tuple[Unit, Outcome]]


def serve(world: World, supervisor: Supervisor, stop: Stop) -> None:
    """What every rank but 0 does until it is dismissed."""
    heard = spoke = time.monotonic()
    unpacker = Unpacker()
    try:
        while True:
            wait_for([supervisor], POLL_SECONDS)
            outcomes = supervisor.collect()
            now = time.monotonic()
            if stop.reason:
                # The signal may have hit a user's simulator too, so trust nothing after it.
                outcomes = []
                supervisor.drop_work()
            if outcomes or now - spoke > (0.1 if stop.reason else _HEARTBEAT_SECONDS):
                world.send(0, outcomes, stop.reason, False)
                spoke = now
            for _, (packed,) in world.receive():
                heard = now
                if packed is None:
                    world.send(0, [], None, True)
                    return
                if (units := unpacker.unpack(packed)) and not stop.reason:
                    supervisor.submit(units)
            if now - heard > _ROOT_SILENCE_SECONDS:
                raise HpcselError("rank 0 no longer answers")
    except Exception as error:
        message = error if isinstance(error, HpcselError) else traceback.format_exc()
        print(f"error: rank {world.rank}: {message}", file=sys.stderr, flush=True)
        supervisor.drop_work()
        world.abort()
    finally:
        close_all([supervisor])


class Pool:
    """Rank 0's side. It has a queue for each worker: its own first, then one per other rank."""

    def __init__(self, world: World, supervisors: Sequence[Supervisor], stop: Stop) -> None:
        self._world, self._supervisors, self.stop = world, supervisors, stop
        self._queues: list[deque[Unit]] = [
            deque() for _ in range(len(supervisors) + world.size - 1)
        ]
        self._serving = set(range(1, world.size))
        self._packers = {rank: Packer() for rank in self._serving}
        self._silence = dict.fromkeys(self._serving, 0.0)
        self._listened = self._spoke = time.monotonic()

    def compute(self, work: Work, unit_seconds: float) -> Iterator[Finished]:
        """Yield what has finished, many times a second, until all is done or a stop is asked.

        A unit's reports come too, as outcomes that are not final.
        After a stop it waits for nobody: some launchers kill within a second of their TERM.
        """
        schedule = UnitSchedule(work, unit_seconds)
        while (schedule.items_left or any(self._queues)) and not self.stop.reason:
            self._deal(schedule)
            finished = self._gather()
            if self.stop.reason:  # the signal may be what made a unit fail
                finished = [pair for pair in finished if pair[1].error is None]
            yield self._settle(finished, schedule)

    def dismiss(self, *, exiting: bool = False) -> None:
        """End the workers and let the other ranks go. Later work is rank 0's alone.

        With `exiting`, MPI ends too. If a rank is dead, the whole job ends.
        """
        for rank in self._serving:
            self._world.send(rank, None)
        close_all(self._supervisors)
        deadline = time.monotonic() + (_PARTING_SECONDS if self.stop.reason else SILENCE_SECONDS)
        while self._serving and time.monotonic() < deadline:
            self._gather()
        self._serving.clear()
        self._queues = [deque() for _ in self._supervisors]
        if lost := self._lost_ranks():
            message = f"rank {lost[0]} is dead; run the same command to resume"
            print(message, file=sys.stderr, flush=True)
            self._world.abort()
        if exiting:
            self._world.finalize()

    def check_stop(self) -> None:
        self.stop.check()

    @property
    def size(self) -> int:
        return len(self._queues)

    def _lost_ranks(self) -> list[int]:
        return [rank for rank, seconds in self._silence.items() if seconds > SILENCE_SECONDS]

    def _place_of(self, rank: int) -> int:
        return len(self._supervisors) + rank - 1

    def _deal(self, schedule: UnitSchedule) -> None:
        parcels: list[list[Unit]] = [[] for _ in self._queues]

        def give(place: int) -> Unit:
            unit = schedule.next_unit()
            parcels[place].append(unit)
            self._queues[place].append(unit)
            return unit

        for place, queue in enumerate(self._queues):
            if not queue and schedule.items_left:
                give(place)
        for place, queue in enumerate(self._queues):
            seconds, items = backlog(queue), sum(unit.size for unit in queue)
            wanted = 2 * _BACKLOG_SECONDS if seconds < _BACKLOG_SECONDS else 0
            # Near the end the queues shrink, so that no worker is left with a long one.
            while seconds < wanted and schedule.items_left > 3 * (len(self._queues) - 1) * items:
                unit = give(place)
                seconds, items = seconds + unit.seconds, items + unit.size
        for supervisor, parcel in zip(self._supervisors, parcels, strict=False):
            if parcel:
                supervisor.submit(parcel)
        beat = time.monotonic() - self._spoke > _HEARTBEAT_SECONDS
        self._spoke = time.monotonic() if beat else self._spoke
        for rank in self._serving:
            if (parcel := parcels[self._place_of(rank)]) or beat:
                self._world.send(rank, self._packers[rank].pack(parcel))

    def _gather(self) -> Finished:
        wait_for(self._supervisors, POLL_SECONDS, min(map(backlog, self._queues)))
        own = [supervisor.collect() for supervisor in self._supervisors]
        arrived = [] if self.stop.reason else list(enumerate(own))
        # Only time spent listening counts, not a slow commit of our own.
        now = time.monotonic()
        for rank in self._serving:
            self._silence[rank] += min(now - self._listened, 1.0)
        self._listened = now
        for rank, (outcomes, reason, leaving) in self._world.receive():
            self._silence[rank] = 0.0
            if rank in self._serving:
                arrived.append((self._place_of(rank), outcomes))
            if reason:
                self.stop.request(reason)
            if leaving:
                self._serving.discard(rank)
        if lost := self._serving.intersection(self._lost_ranks()):
            self._serving -= lost
            self.stop.request(f"the loss of rank {min(lost)}")
        return [
            (self._queues[at].popleft() if one.is_final else self._queues[at][0], one)
            for at, outcomes in arrived
            for one in outcomes
        ]

    @staticmethod
    def _settle(finished: Finished, schedule: UnitSchedule) -> Finished:
        final: Finished = []
        for unit, outcome in finished:
            if outcome.error is None and outcome.is_final:
                schedule.record(unit, outcome.seconds)
            elif outcome.error is not None and unit.size > 1:
                schedule.retry_singly(unit)
                continue
            final.append((unit, outcome))
        return final


@contextmanager
def local_pool(entry: str, workers: int = 1, unit_timeout: float | None = None) -> Iterator[Pool]:
    """Workers on this machine, even inside an MPI job. A stop signal ends it with StoppedError."""
    with catching_signals() as stop:
        supervisors = [Supervisor(entry, unit_timeout) for _ in range(workers)]
        pool = Pool(World(alone=True), supervisors, stop)
        try:
            yield pool
        finally:
            pool.dismiss()
        stop.check()


@contextmanager
def pool_of_job(
    entry: str, workers: int, unit_timeout: float | None = None, *, exiting: bool = False
) -> Iterator[Pool | None]:
    """A worker per rank if a launcher started several, and else `workers` on this machine.

    The other ranks serve, and get None when rank 0 lets them go. They leave the block together
    with rank 0 or, with `exiting`, as soon as MPI has ended.
    """
    with catching_signals() as stop:
        world = World()
        if world.size > 1 and workers not in (1, world.size):
            raise InputError("a launcher has started one process per core; leave out workers")
        count = 1 if world.size > 1 else workers
        supervisors = [Supervisor(entry, unit_timeout) for _ in range(count)]
        pool = Pool(world, supervisors, stop)
        try:
            for supervisor in supervisors:
                supervisor.start()  # it imports while rank 0 prepares
            if world.rank > 0:
                serve(world, supervisors[0], stop)
            yield None if world.rank > 0 else pool
        finally:
            if world.rank == 0:
                pool.dismiss()
            world.finalize() if exiting else world.barrier()
