"""The command that ranks the algorithms for a user's function."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

import hpcsel
from hpcsel.cli import options
from hpcsel.cli.output import print_table, say
from hpcsel.core.errors import HpcselError, InputError


def _bound(side: str) -> typer.models.OptionInfo:
    return typer.Option(
        metavar="NUMBERS", help=f"The {side} bound of all variables, or of each, as -1,0,2.5."
    )


def recommend(
    function: Annotated[
        str, typer.Argument(metavar="FILE.py:FUNCTION", help="The function, or a problem object.")
    ],
    lower: Annotated[str | None, _bound("lower")] = None,
    upper: Annotated[str | None, _bound("upper")] = None,
    dim: Annotated[
        int | None,
        typer.Option(metavar="D", help="The number of variables, if no bound lists them."),
    ] = None,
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
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
    vectorized: Annotated[
        bool, typer.Option("--vectorized", help="The function takes many points, one a row.")
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Use the model in the report folder of your own study."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The probes' random seed.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Probe your function, and rank the algorithms for it."""
    from hpcsel.workflow.recommendation_text import recipe_of

    with _printing_to_stderr():
        problem = _problem(function, lower, upper, dim, maximize, vectorized)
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


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """What the function prints, or a program that it starts, is no part of the result."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _problem(
    reference: str,
    lower: str | None,
    upper: str | None,
    dim: int | None,
    maximize: bool,
    vectorized: bool,
) -> Any:
    from hpcsel.core.loading import load_object
    from hpcsel.problems.foreign import as_problem
    from hpcsel.problems.user import Problem

    loaded = load_object(reference, Path.cwd())
    if lower is None or upper is None:
        try:
            problem = as_problem(loaded)
        except InputError:
            raise InputError(f"{reference} needs both --lower and --upper") from None
        if lower or upper or maximize or vectorized or dim not in (None, problem.dim):
            raise InputError(f"{reference} is a problem with its own box and sense; give it alone")
    elif not callable(loaded):
        raise InputError(f"{reference} is not a function")
    elif getattr(loaded, "maximize", None) is True and not maximize:
        raise InputError(f"{reference} is a problem to maximise; add --maximize, or give it alone")
    else:
        bounds = _numbers("--lower", lower), _numbers("--upper", upper)
        problem = Problem(loaded, *bounds, vectorized, dim=dim, maximize=maximize, name=reference)
    if isinstance(problem, Problem):
        problem.function = _reporting(problem.function, reference)
    return problem


def _reporting(function: Callable[[Any], Any], reference: str) -> Callable[[Any], Any]:
    """`function`, but a failure becomes one message that says where."""

    def call(points: Any) -> Any:
        try:
            return function(points)
        except HpcselError:
            raise
        except (Exception, SystemExit) as error:
            where = f"on {len(points)} points" if points.ndim > 1 else f"at {points.tolist()}"
            raise HpcselError(f"{reference} raised {error!r} {where}") from error

    return call


def _numbers(option: str, text: str) -> float | list[float]:
    try:
        numbers = [float(word) for word in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} takes numbers, as in -5 or -1,0,2.5, not {text!r}") from None
    return numbers[0] if len(numbers) == 1 else numbers
