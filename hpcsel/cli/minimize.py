"""The command that finds the best point of a user's function."""

import json
import math
from dataclasses import asdict
from typing import Annotated, Any

import typer

from hpcsel.cli import functions, options
from hpcsel.cli.output import print_table
from hpcsel.cluster.signals import Interrupted
from hpcsel.core.errors import HpcselError, StoppedError


def minimize(
    function: functions.Function,
    lower: functions.Lower = None,
    upper: functions.Upper = None,
    dim: functions.Dim = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="N", help="The most evaluations; by default 1000 per variable."),
    ] = None,
    x0: Annotated[
        str | None, typer.Option(metavar="NUMBERS", help="The first point, as 1,0,2.5.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="VALUE", help="Stop at a value this good.")
    ] = None,
    maximize: functions.Maximize = False,
    vectorized: functions.Vectorized = False,
    algorithm: Annotated[
        str, typer.Option(metavar="NAME", help="Any compiled algorithm.")
    ] = "auto",
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Find the best point of your function."""
    from hpcsel.workflow.minimize import search_for, solve

    stop: HpcselError | None = None
    with functions.printing_to_stderr():
        problem = functions.load_problem(function, lower, upper, dim, maximize, vectorized)
        first = None if x0 is None else functions.numbers("--x0", x0)
        search = search_for(problem, budget, algorithm, x0=first, seed=seed, target=target)
        try:
            solve(problem, search, None, progress=True)
        except Interrupted as reason:
            stop = StoppedError(f"stopped by {reason}")
        except HpcselError as error:  # the evaluations before a failure may have taken days
            stop = error
    result = search.summary()
    if not math.isnan(result["fun"]):
        (_print_json if as_json else _print_text)(result)
    elif not stop:
        stop = HpcselError(f"{function} gave no finite value in {result['nfev']:,} evaluations")
    if stop:
        raise stop


def _print_json(result: dict[str, Any]) -> None:
    phases = [asdict(phase) for phase in result["phases"]]
    for phase in phases:  # JSON has only finite numbers
        phase |= {key: None for key in ("best", "gain") if not math.isfinite(phase[key])}
    print(json.dumps(result | {"x": result["x"].tolist(), "phases": phases}))


def _print_text(result: dict[str, Any]) -> None:
    first, *later = result["phases"]
    rows = [
        (phase.algorithm, f"{phase.start:,}", f"{phase.evaluations:,}", f"{phase.best:.10g}")
        for phase in [first, *(phase for phase in later if phase.gain)]
    ]
    print_table([("phases that gained", "from", "evaluations", "best"), *rows])
    failed = f", of which {result['invalid']:,} gave no finite value" if result["invalid"] else ""
    print(f"\n{result['nfev']:,} evaluations{failed}; {result['message']}")
    print(f"fun = {result['fun']!r}\nx = {result['x'].tolist()}")
