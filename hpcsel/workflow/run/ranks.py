"""Running a study on all ranks. Only rank 0 imports what planning and the store need."""

import math
import numbers
import time
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsel.cluster.pool import MAX_WORKERS, pool_of_job
from hpcsel.cluster.shards import Shard
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.study.manifest import WORKER_ENTRY
from hpcsel.workflow.observer import Observer

if TYPE_CHECKING:
    from hpcsel.study.spec import StudyLike
    from hpcsel.workflow.run.session import RunOutcome


def run(
    study: "StudyLike",
    store: Path | str = "store",
    *,
    workers: int = 1,
    shard: str | None = None,
    evaluate: bool = True,
    commit_every: float = 30.0,
    max_time: float | None = None,
    unit_timeout: float | None = None,
    observer: Observer | None = None,
    exiting: bool = False,
) -> "RunOutcome | None":
    """Compute what the store lacks of a study, then merge, train, evaluate and report.

    If it is interrupted, the same call resumes. Under `mpirun` every MPI rank must call it.

    Args:
        study: a `Study`, or the path of a study file.
        store: the folder where results are kept.
        workers: how many cores of this machine compute. It needs no MPI, and changes no result.
        shard: "I/N" computes share I (from 0) of N, and neither merges nor evaluates.
        evaluate: whether to train the models and write the report after the merge.
        commit_every: the seconds between writes to the store, which a crash can cost.
        max_time: the seconds after which it stores its work and raises `StoppedError`.
        unit_timeout: the seconds after which one run or feature vector counts as failed.
        observer: an `Observer`, which is told what is happening. By default that is logged.
        exiting: promises that the program ends after this call, so that MPI can end as soon as
            the computing does.

    Returns:
        A `RunOutcome`. Under `mpirun`, all but rank 0 get None.

    Example:
        >>> study = hpcsel.Study(
        ...     name="mine",
        ...     runs=3,
        ...     budget=500,
        ...     algorithms=["DE", "PSO"],
        ...     problems=[{"suite": "bbob", "dim": 2, "functions": "1-6"}],
        ...     features={"samples_per_dim": 50},
        ...     evaluation={"models": ["xgboost", "mean"]},
        ... )
        >>> outcome = hpcsel.run(study)
        >>> print(outcome)
        Computed 42 runs and feature vectors; the archive is store/mine.h5
        >>> print(outcome.evaluation.report)
        store/mine.report/index.html
    """
    started = time.monotonic()
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    with pool_of_job(WORKER_ENTRY, workers, unit_timeout, exiting=exiting) as pool:
        if pool is None:
            return None
        from hpcsel.workflow.run.computing import Pace
        from hpcsel.workflow.run.session import Session

        _check_times(commit_every, max_time, unit_timeout)
        share = None if shard is None else Shard.parse(str(shard))
        pace = Pace(commit_every, unit_timeout)
        pool.stop.deadline = started + (max_time or math.inf)
        try:
            try:
                session = Session(study, store, share, pace, pool.stop, observer or Observer())
                if evaluate:
                    session.check_report_folder()
                session.compute(pool)
            finally:
                pool.dismiss(exiting=exiting)
            return session.finish(pool, evaluate)
        finally:
            pool.stop.deadline = math.inf


def _check_times(commit_every: float, max_time: float | None, unit_timeout: float | None) -> None:
    if not (isinstance(commit_every, numbers.Real) and commit_every >= 0):
        raise InputError(f"commit_every must be 0 or more seconds, not {commit_every!r}")
    for name, seconds in (("max_time", max_time), ("unit_timeout", unit_timeout)):
        if seconds is not None and not (isinstance(seconds, numbers.Real) and seconds > 0):
            raise InputError(f"{name} must be more than 0 seconds, not {seconds!r}")
