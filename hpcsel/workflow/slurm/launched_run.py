"""`-j N` on several nodes: launch the ranks, and say how the run or the search ended."""

from pathlib import Path

from hpcsel.cluster import allocation, launcher, slurm, world
from hpcsel.cluster.shards import Shard
from hpcsel.cluster.signals import catching_signals
from hpcsel.core.errors import HpcselError, InputError, StoppedError
from hpcsel.workflow.observer import Observer

_FREE_RESTARTS = 3  # after which ranks that die must at least have stored something


def needs_launcher(jobs: int, chosen: str | None) -> bool:
    """Cores of this machine alone need neither a launcher nor MPI."""
    if jobs > 1 and world.is_launched():
        raise InputError(
            "-j starts processes itself, so leave out the srun or mpirun before `hpcsel ... -j N`"
        )
    return jobs > 1 and (chosen is not None or allocation.reaches_other_nodes())


def run_on_ranks(
    study: Path,
    store: Path,
    shard: str | None,
    flags: list[str],
    ranks: int,
    chosen: str | None,
    observer: Observer,
) -> int:
    """The run's exit status. It is rank 0's, or else follows from the store; never the launcher's.

    A launcher may exit with 0 or 1 alike when a node is preempted or dies.
    """
    share = None if shard is None else Shard.parse(shard)
    flags = [*flags, f"--store={store}"] + [f"--shard={shard}"] * (shard is not None)
    with catching_signals():
        before = _state(study, store, share) if slurm.restarts() >= _FREE_RESTARTS else None
        program = ["hpcsel", "run", *flags, "--", str(study)]
        if (status := _status_of(program, ranks, chosen, observer)) is not None:
            return status
        lacking, journals = _state(study, store, share)
    if share is not None and not lacking:
        return 0
    if before and lacking == before[0] and journals <= before[1]:
        raise HpcselError(
            "the ranks of this requeued task died before they stored anything, so it is not "
            "requeued again; its log may say why"
        )
    raise StoppedError(
        f"the ranks ended early, with {lacking:,} results left; the same command resumes"
    )


def search_on_ranks(
    arguments: list[str], ranks: int, chosen: str | None, observer: Observer
) -> int:
    """The exit status of `hpcsel minimize`."""
    status = _status_of(["hpcsel", "minimize", *arguments], ranks, chosen, observer)
    if status is None:
        raise StoppedError("the ranks ended early; with --journal, the same command resumes")
    return status


def _status_of(
    program: list[str], ranks: int, chosen: str | None, observer: Observer
) -> int | None:
    """None if rank 0 did not live to report it."""
    with catching_signals() as stop, launcher.started(program, ranks, chosen, stop) as started:
        observer.note(str(started))
        return started.launch.follow(stop)


def _state(study: Path, store: Path, shard: Shard | None) -> tuple[int, set[Path]]:
    """How many results are lacking, and the files with the calls of unfinished runs."""
    # Imported here, since the ranks should not wait for it.
    from hpcsel.workflow.ledger import Ledger, count
    from hpcsel.workflow.run.checking import as_last_checked
    from hpcsel.workflow.stored_study import open_study

    opened = open_study(study, store, as_last_checked)
    lacking = count(Ledger.of(opened.manifest, opened.store, shard).wanted())
    return lacking, set(opened.store.journal_files())
