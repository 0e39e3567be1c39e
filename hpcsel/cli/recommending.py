"""The command that ranks the algorithms for a user's function."""

import json
from pathlib import Path
from typing import Annotated

import typer

import hpcsel
from hpcsel.cli import functions, options
from hpcsel.cli.output import print_table, say


@functions.taking_function
def recommend(
    given: functions.GivenFunction,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="All the evaluations that you intend to use, probing included."
        ),
    ] = None,
    spend: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="The evaluations for probing; by default a quarter of the budget, and at most "
            "1000 per variable.",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the model in the report folder of your own study."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The probes' random seed.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Predict which algorithm will do best on your function.

    It first probes the function, with a sample and short runs, and then ranks the algorithms.
    """
    from hpcsel.workflow.recommendation_text import recipe_of

    with functions.printing_to_stderr():
        problem = functions.load_problem(given)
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
