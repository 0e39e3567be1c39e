"""Running a study on all ranks. Only rank 0 imports what planning and the store need."""

import math
import numbers
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsel.cluster.pool import Pool, serve
from hpcsel.cluster.shards import Shard
from hpcsel.cluster.signals import catching_signals
from hpcsel.cluster.supervisor import Supervisor
from hpcsel.cluster.world import World
from hpcsel.core.errors import InputError
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.provenance import cpu_type

if TYPE_CHECKING:
    from hpcsel.workflow.run.session import RunOutcome

WORKER_ENTRY = "hpcsel.study.units:start"


def run(
    study: Path | str,
    store: Path | str = "store",
    *,
    shard: str | None = None,
    evaluate: bool = True,
    commit_every: float = 30.0,
    max_time: float | None = None,
    unit_timeout: float | None = None,
    observer: Observer | None = None,
    exiting: bool = False,
) -> "RunOutcome | None":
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
                from hpcsel.workflow.run.computing import Pace
                from hpcsel.workflow.run.session import Session

                _check_times(commit_every, max_time, unit_timeout)
                stop.deadline = started + (max_time or math.inf)
                share = None if shard is None else Shard.parse(str(shard))
                session = Session(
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
    if not (isinstance(commit_every, numbers.Real) and commit_every >= 0):
        raise InputError(f"commit_every must be 0 or more seconds, not {commit_every!r}")
    for name, seconds in (("max_time", max_time), ("unit_timeout", unit_timeout)):
        if seconds is not None and not (isinstance(seconds, numbers.Real) and seconds > 0):
            raise InputError(f"{name} must be more than 0 seconds, not {seconds!r}")
