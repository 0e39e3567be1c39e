"""The command that ranks the algorithms for a user's function."""

import json
from pathlib import Path
from typing import Annotated

import typer

import hpcsel
from hpcsel.cli import functions, options
from hpcsel.cli.output import print_table, say


def recommend(
    function: functions.Function = None,
    command: functions.Command = None,
    timeout: functions.Timeout = None,
    lower: functions.Lower = None,
    upper: functions.Upper = None,
    dim: functions.Dim = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="All the evaluations that you intend to use.")
    ] = None,
    spend: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The part of the budget for probing; by default a quarter, up to 1000 a variable.",
        ),
    ] = None,
    maximize: functions.Maximize = False,
    vectorized: functions.Vectorized = False,
    integer: functions.Integer = None,
    log_scale: functions.LogScale = None,
    noisy: functions.Noisy = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the model in the report folder of your own study."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The probes' random seed.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Probe your function, and rank the algorithms for it."""
    from hpcsel.workflow.recommendation_text import recipe_of

    with functions.printing_to_stderr():
        given = function, command, timeout, lower, upper, dim, maximize, vectorized
        problem = functions.load_problem(*given, integer, log_scale, noisy)
        advice = hpcsel.recommend(problem, budget, spend=spend, model=model, seed=seed)
    for warning in advice.warnings:
        say(f"warning: {warning}")
    if as_json:
        recipes = {algorithm: recipe_of(algorithm) for algorithm in advice.ranking}
        print(json.dumps(vars(advice) | {"best_x": advice.best_x.tolist(), "algorithms": recipes}))
        return
    ranks = [(name, f"{rank:.2f}") for name, rank in advice.expected_ranks.items()]
    print_table([("algorithm", "expected rank"), *ranks])
    print("", *advice.summary(), sep="\n")
