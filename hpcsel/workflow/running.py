"""Running a study: compute what the store lacks, merge, evaluate."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

from hpcsel.archive.store import Store
from hpcsel.cluster.pool import Pool, serve
from hpcsel.cluster.shards import Shard
from hpcsel.cluster.signals import Stop, catching_signals
from hpcsel.cluster.supervisor import Supervisor
from hpcsel.cluster.world import World
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.workflow.computing import WORKER_ENTRY, Pace, compute
from hpcsel.workflow.evaluating import Evaluation, evaluate_stored
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.maintaining import merge_opened
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.opening import Opened, PathLike
from hpcsel.workflow.provenance import cpu_type, provenance


@dataclass(frozen=True)
class RunOutcome:
    computed: int  # runs and feature vectors, by this call
    archive: Path | None = None  # None for a shard
    evaluation: Evaluation | None = None


def run(
    study: PathLike,
    store: PathLike = "store",
    *,
    shard: str | None = None,
    evaluate: bool = True,
    commit_every: float = 30.0,
    max_time: float | None = None,
    unit_timeout: float | None = None,
    observer: Observer | None = None,
    exiting: bool = False,
) -> RunOutcome | None:
    """Run a study file. Times are in seconds, and `shard` is "I/N".

    Under `mpirun` every rank must call it, and all but rank 0 get None. `exiting` promises that
    the program ends after this call, so that MPI can end as soon as the computing does.
    """
    started = time.monotonic()
    with catching_signals() as stop:
        world = World()
        cpus = tuple(sorted(set(world.gather(cpu_type()))))
        supervisor = Supervisor(WORKER_ENTRY, unit_timeout)
        supervisor.start()  # it imports while rank 0 plans
        if world.rank > 0:
            serve(world, supervisor, stop)
            world.finalize() if exiting else world.barrier()
            return None
        observer = observer or Observer()
        pool = Pool(world, supervisor, stop)
        try:
            try:
                _check_times(commit_every, max_time, unit_timeout)
                stop.deadline = started + (max_time or math.inf)
                share = None if shard is None else Shard.parse(shard)
                session = _Session(
                    study, store, share, Pace(commit_every, unit_timeout), stop, observer
                )
                session.compute(pool, cpus)
            finally:
                pool.dismiss()
                if pool.lost_ranks:
                    observer.note(
                        f"rank {pool.lost_ranks[0]} is dead; run the same command to resume"
                    )
                    world.abort()
                if exiting:
                    world.finalize()
            return session.finish(pool, cpus, evaluate, exiting)
        finally:
            stop.deadline = math.inf
            supervisor.close()
            world.barrier()


def _check_times(commit_every: float, max_time: float | None, unit_timeout: float | None) -> None:
    if not commit_every >= 0:
        raise InputError(f"commit_every must be 0 or more seconds, not {commit_every}")
    for name, seconds in (("max_time", max_time), ("unit_timeout", unit_timeout)):
        if seconds is not None and not seconds > 0:
            raise InputError(f"{name} must be more than 0 seconds, not {seconds}")


class _Session:
    """Rank 0's part of one call of `run`."""

    def __init__(
        self,
        study: PathLike,
        store: PathLike,
        shard: Shard | None,
        pace: Pace,
        stop: Stop,
        observer: Observer,
    ) -> None:
        from hpcsel.study.plan import read_plan

        self._shard, self._pace, self._stop, self._observer = shard, pace, stop, observer
        self._plan = plan = read_plan(study)
        self._opened = Opened(plan.manifest, Store(store, plan.manifest.name), plan.study.base)
        self._earlier_failures = self._opened.store.failure_files()
        self._computed = 0

    def compute(self, pool: Pool, cpus: tuple[str, ...]) -> None:
        self._stop.check()
        plan, store = self._plan, self._opened.store
        self._ledger = Ledger.of(plan.manifest, store, self._shard)
        self._tally = compute(
            plan,
            store,
            self._ledger,
            self._shard,
            pool,
            self._pace,
            lambda: provenance(cpus),
            self._observer,
        )
        self._computed += self._tally.computed
        if self._tally.invalid_runs:
            self._observer.note(
                f"{self._tally.invalid_runs:,} runs met NaN or infinity, which count as worst"
            )

    def finish(
        self, pool: Pool, cpus: tuple[str, ...], evaluate: bool, exiting: bool
    ) -> RunOutcome:
        stop, store = self._stop, self._opened.store
        if self._tally.unfinished:
            stop.check()
        if self._shard is None:
            if merge_opened(self._opened, self._observer, stop).damage and not self._tally.failures:
                self.compute(pool, cpus)  # in case the damage came after the store was first read
                merge_opened(self._opened, self._observer, stop)
            for path in self._earlier_failures:  # all of those were tried again
                path.unlink(missing_ok=True)
        if failures := self._tally.failures:
            raise HpcselError(
                f"{len(failures):,} runs or feature vectors failed, the first with: "
                f"{failures[0].error.strip().splitlines()[-1]}\n`hpcsel status --failed` shows "
                "them all. The same command retries them; `hpcsel evaluate --partial` does without"
            )
        if self._shard is not None:
            return RunOutcome(self._computed)
        if not evaluate:
            return RunOutcome(self._computed, store.archive)
        with stop.at_once():
            if exiting and self._plan.manifest.objectives == 1:
                from hpcsel.learning.models.table import import_quickly

                import_quickly(self._plan.study.evaluation)
            evaluation = evaluate_stored(self._opened, self._ledger, self._observer)
        return RunOutcome(self._computed, store.archive, evaluation)
