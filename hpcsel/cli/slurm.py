"""The commands for a cluster."""

import math
import shlex
from pathlib import Path
from typing import Annotated

import typer

from hpcsel.cli import options
from hpcsel.cli.output import Terminal
from hpcsel.cli.studies import run_flags
from hpcsel.core.errors import HpcselError, InputError


def submit(
    study: options.StudyFile,
    shards: Annotated[
        int, typer.Option(min=1, metavar="N", help="Cut the work into this many array tasks.")
    ],
    sbatch_options: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- SBATCH_OPTIONS]",
            help="Options of sbatch for the array, such as --ntasks=32.",
        ),
    ] = None,
    store: options.StoreFolder = options.DEFAULT_STORE,
    finish_options: Annotated[
        str,
        typer.Option(
            metavar="OPTIONS",
            help="Options of sbatch for the finishing job, all in one pair of quotes.",
        ),
    ] = "",
    throttle: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Let at most this many array tasks run at once."),
    ] = None,
    setup: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LINE",
            help="A shell line that both jobs run first, such as 'module load mpi'; "
            "may be repeated.",
        ),
    ] = None,
    launcher: options.Launcher = None,
    commit_every: options.CommitEvery = 30.0,
    max_time: options.MaxTime = None,
    unit_timeout: options.UnitTimeout = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print the scripts and the estimated cost; submit nothing."),
    ] = False,
) -> None:
    """Run a study on a Slurm cluster.

    It submits a job array that computes the missing results, and a finishing job that then merges
    them and writes the report. The same command resumes.
    """
    from hpcsel.cluster.job_scripts import index_ranges
    from hpcsel.workflow.slurm import submit as submitting

    try:
        for_finish = shlex.split(finish_options)
    except ValueError as error:
        raise InputError(f"--finish-options: {error}") from None
    done = submitting.submit(
        study,
        store,
        shards=shards,
        array_options=sbatch_options or (),
        finish_options=for_finish,
        run_options=run_flags(commit_every, max_time, unit_timeout)
        + ([f"--launcher={launcher}"] if launcher else []),
        set_up=setup or (),
        throttle=throttle,
        dry_run=dry_run,
        observer=Terminal(),
    )
    if done.queued_already:
        print(f"Queued already: {done.queued_already} shards")
    if done.estimate is not None:
        for name, text in done.scripts.items():
            print(f"# ===== {name}\n{text}")
        for command in done.commands:
            print(shlex.join(["sbatch", *command]), end="\n\n")
        if not done.shards:
            print("No shard needs to be submitted")
            return
        slow = done.estimate.lower_bound
        about = "at least" if slow else "about"
        cost, megabytes = done.estimate.core_hours, done.estimate.bytes / 1e6
        hours, minutes = divmod(done.suggested_minutes or 0, 60)
        print(f"Work left: {about} {cost:.3g} core-hours in {len(done.shards)} shards")
        print(f"Disk space: {about} {math.ceil(megabytes):,} MB, and twice that during a merge")
        if slow:
            print("No --time is suggested: a run took too long for the pilot to finish")
        else:
            print(f"Suggested: --time={hours}:{minutes:02}:00")
        return
    if done.array_job:
        print(f"Array job {done.array_job}: shards {index_ranges(done.shards)} of {done.of_shards}")
    else:
        print("No shard needs to be submitted")
    print(f"Job {done.finish_job} merges and evaluates")
    if done.folder:
        print(f"Logs: {done.folder}")
    if done.failed:
        raise HpcselError("a job that sbatch waited for ended badly; its log says why")


def cancel(study: options.Study, store: options.StoreFolder = options.DEFAULT_STORE) -> None:
    """Cancel a study's Slurm jobs. What they have finished is kept."""
    from hpcsel.workflow.slurm import submit as submitting

    jobs = submitting.cancel(study, store)
    print(f"Cancelled {', '.join(jobs)}" if jobs else "This study has no job in the queue")


def doctor(
    study: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="A study file to check as well.")
    ] = None,
    store: options.StoreFolder = options.DEFAULT_STORE,
    jobs: Annotated[
        int | None,
        typer.Option(
            "-j",
            "--jobs",
            min=1,
            metavar="N",
            help="How many processes to start; by default 2, or as many as a job on "
            "several nodes has.",
        ),
    ] = None,
    launcher: options.Launcher = None,
) -> None:
    """Check that MPI, the cache of compiled code and the store work on this machine."""
    from hpcsel.workflow.slurm import doctor as examining

    healthy = True
    for check in examining.doctor(store, study=study, ranks=jobs, launcher=launcher):
        print(f"{'ok' if check.passed else 'FAILED':6}  {check.name:8}  {check.detail}", flush=True)
        healthy &= check.passed
    raise typer.Exit(0 if healthy else 1)
