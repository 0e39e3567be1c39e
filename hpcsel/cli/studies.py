"""The commands that start, run and watch a study."""

import json
import textwrap
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hpcsel
from hpcsel.cli import options
from hpcsel.cli.output import Terminal, print_evaluation, print_table
from hpcsel.cluster.signals import catching_signals
from hpcsel.core.errors import InputError
from hpcsel.workflow import presets

if TYPE_CHECKING:
    from hpcsel.workflow.status import FailedRun

# \b stops the help from breaking a name at its hyphen.
_PRESETS = "\b\n" + textwrap.fill(
    "One of " + ", ".join(presets.PRESETS), 56, break_on_hyphens=False
)


def init(
    preset: Annotated[str, typer.Argument(metavar="PRESET", help=_PRESETS)],
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="The file to write; by default PRESET.toml."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite the file if it exists.")
    ] = False,
) -> None:
    """Write an example of a study file, to run or to edit."""
    print(presets.init(preset, file, force=force))


def run(
    study: options.StudyFile,
    store: options.StoreFolder = options.DEFAULT_STORE,
    jobs: Annotated[
        int, typer.Option("-j", "--jobs", min=1, metavar="N", help="Compute on this many cores.")
    ] = 1,
    launcher: options.Launcher = None,
    shard: Annotated[
        str | None,
        typer.Option(
            metavar="I/N", help="Cut the work into N shards, compute number I (from 0), and stop."
        ),
    ] = None,
    no_evaluate: Annotated[
        bool,
        typer.Option("--no-evaluate", help="Only compute and store the results; write no report."),
    ] = False,
    commit_every: options.CommitEvery = 30.0,
    max_time: options.MaxTime = None,
    unit_timeout: options.UnitTimeout = None,
) -> None:
    """Run a study: compute its results, train and test its models, and write a report.

    Results that are stored already are not computed again, so the same command resumes after a
    stop, and an edit of the study costs only what has changed.
    """
    from hpcsel.cluster import world
    from hpcsel.workflow.slurm.launched_run import needs_launcher, run_on_ranks

    if needs_launcher(jobs, launcher):
        flags = run_flags(commit_every, max_time, unit_timeout) + ["--no-evaluate"] * no_evaluate
        raise typer.Exit(run_on_ranks(study, store, shard, flags, jobs, launcher, Terminal()))
    with catching_signals():  # a signal during the imports must reach all ranks alike
        from hpcsel.workflow.run import ranks

        try:
            outcome = ranks.run(
                study,
                store,
                workers=jobs,
                shard=shard,
                evaluate=not no_evaluate,
                commit_every=commit_every,
                max_time=max_time,
                unit_timeout=unit_timeout,
                observer=Terminal(),
                exiting=True,
            )
        except InputError:
            if world.launched_rank() == 0:
                raise
            raise typer.Exit from None  # a wrong launcher, which rank 0 reports
    if outcome is None:
        return
    if outcome.evaluation:
        print_evaluation(outcome.evaluation)
    else:
        print(outcome)


def run_flags(commit_every: float, max_time: float | None, unit_timeout: float | None) -> list[str]:
    times = {"commit-every": commit_every, "max-time": max_time, "unit-timeout": unit_timeout}
    return [
        f"--{name}={value:f}".rstrip("0").rstrip(".")
        for name, value in times.items()
        if value is not None
    ]


def status(
    study: options.Study,
    store: options.StoreFolder = options.DEFAULT_STORE,
    as_json: options.AsJson = False,
    failed: Annotated[
        bool, typer.Option("--failed", help="Show each failure's traceback.")
    ] = False,
) -> None:
    """Show a study's progress, its failures, and the core-hours that are left."""
    found = hpcsel.status(study, store)
    if as_json:
        failures = [failure._asdict() for failure in found.failures]
        fields = {name: value for name, value in vars(found).items() if name != "failures"}
        print(json.dumps(fields | ({"failures": failures} if failed else {})))
        return
    print(f"{found.name}: {found.done:,} of {found.total:,} done, {found.failed:,} failed")
    print_table(
        [
            (f"  {label}", f"{done:,}", f"of {total:,}")
            for label, (done, total) in found.by_task.items()
        ]
    )
    if not found.done and not found.failed and study.suffix != ".h5":
        print(f"Nothing of it is in {store.absolute()}; --store names another folder")
    if found.done < found.total:
        print("Core-hours left:", _hours(found.core_hours_left))
    for path in found.damaged_files:
        print(f"Damaged: {path}; `hpcsel run` computes what it has lost")
    if not found.values_checked:
        print("The values were not checked, as the store is large; `hpcsel verify` checks them")
    if failed:
        _print_failures(found.failures)
    elif found.failures:
        print("`hpcsel status --failed` shows the failures")


def _hours(hours: float | None) -> str:
    if hours is None:
        return "see `hpcsel submit --dry-run`"
    return "under 0.01" if hours < 0.01 else f"{hours:,.2f}"


def _print_failures(failures: "list[FailedRun]") -> None:
    """A traceback that was shown before is cut to its last line."""
    shown = set()
    for (problem, task, error), alike in groupby(failures, lambda f: (f.problem, f.task, f.error)):
        print(f"\n{task} on {problem}, number {', '.join(str(f.number) for f in alike)}:")
        print(error.strip().splitlines()[-1] if error in shown else error.strip())
        shown.add(error)
