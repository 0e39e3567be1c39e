"""The command that finds the best point of a user's function."""

import functools
import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcsel.cli import functions, options
from hpcsel.cli.output import Terminal, print_table
from hpcsel.cluster.signals import Interrupted
from hpcsel.core.errors import HpcselError, StoppedError
from hpcsel.core.wording import counted


@functions.taking_function
def minimize(
    given: functions.GivenFunction,
    context: typer.Context,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many evaluations it may use; by default 1000 per variable."
        ),
    ] = None,
    x0: Annotated[
        str | None, typer.Option(metavar="NUMBERS", help="The first point to try, such as 1,0,2.5.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Stop once a value is at least this good.")
    ] = None,
    algorithm: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="One of hpcsel's own algorithms, such as CMA-ES. auto switches between several.",
        ),
    ] = "auto",
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed.")] = 0,
    jobs: Annotated[
        int | None,
        typer.Option("-j", "--jobs", min=1, metavar="N", help="Evaluate this many points at once."),
    ] = None,
    launcher: options.Launcher = None,
    journal: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Keep every evaluation in this file, and resume from it."
        ),
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the best point of your function.

    \b
    For example: hpcsel minimize design.py:cost --lower -5 --upper 5 --dim 3 --budget 500
    """
    from hpcsel.workflow.slurm.launched_run import needs_launcher, search_on_ranks

    if jobs and needs_launcher(jobs, launcher):
        raise typer.Exit(search_on_ranks(_arguments(context), jobs, launcher, Terminal()))
    with functions.printing_to_stderr():
        from hpcsel.workflow.minimize_workers import started

        stop: HpcselError | None = None
        with started(jobs, exiting=True) as workers:
            if workers is None:
                return
            from hpcsel.workflow.minimize import Options, search_for, solve

            loader = functools.partial(functions.load_problem, given)
            workers.take_on(problem := loader(), loader)
            first = None if x0 is None else functions.numbers("--x0", x0)
            search = search_for(problem, budget, algorithm, x0=first, seed=seed, target=target)
            course = {"seed": seed, "algorithm": algorithm, "x0": first}
            try:
                solve(problem, search, workers, Options(None, True, journal, course))
            except (Interrupted, StoppedError) as reason:
                resumes = "the same command resumes" if journal else "only a --journal can resume"
                cause = str(reason).removeprefix("stopped by ").partition(";")[0]
                stop = StoppedError(f"stopped by {cause}; {resumes}")
            except HpcselError as error:  # the evaluations before a failure may have taken days
                stop = error
    result = search.summary()
    if not math.isnan(result["fun"]):
        (_print_json if as_json else _print_text)(result)
    elif not stop:
        stop = HpcselError(
            f"{given.function or given.command} gave no finite value "
            f"in {result['nfev']:,} evaluations"
        )
    if stop:
        raise stop


def _arguments(context: typer.Context) -> list[str]:
    """Those of this command, for its ranks."""
    words = []
    for option in context.command.params:
        value = context.params[option.name or ""]
        if option.name in ("function", "jobs", "launcher") or value is None or value is False:
            continue
        words.append(option.opts[-1] if value is True else f"{option.opts[-1]}={value}")
    return [*words, "--", named] if (named := context.params["function"]) else words


def _print_json(result: dict[str, Any]) -> None:
    phases = [asdict(phase) for phase in result["phases"]]
    for phase in phases:  # JSON has only finite numbers
        phase |= {key: None for key in ("best", "gain") if not math.isfinite(phase[key])}
    if math.isnan(result.get("fun_error", 0)):
        result = result | {"fun_error": None}
    print(json.dumps(result | {"x": result["x"].tolist(), "phases": phases}))


def _print_text(result: dict[str, Any]) -> None:
    first, *later = result["phases"]
    rows = [
        (phase.algorithm, f"{phase.start:,}", f"{phase.evaluations:,}", f"{phase.best:.10g}")
        for phase in [first, *(phase for phase in later if phase.gain)]
    ]
    accuracy = ""
    if "fun_error" in result:
        accuracy = (
            f" (standard error {result['fun_error']:.2g}, {result['fun_samples']} values at x)"
        )
    else:
        print_table([("phases that gained", "from", "evaluations", "best"), *rows])
    failed = f", of which {result['invalid']:,} gave no finite value" if result["invalid"] else ""
    print(f"\n{counted(result['nfev'], 'evaluation')}{failed}; {result['message']}")
    print(f"fun = {result['fun']!r}{accuracy}\nx = {result['x'].tolist()}")
