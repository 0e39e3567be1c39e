"""The command that ranks the algorithms for a user's function."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcsel.cli import options
from hpcsel.cli.output import print_table, say
from hpcsel.core.errors import HpcselError, InputError

_Bound = Annotated[
    str | None, typer.Option(metavar="NUMBERS", help="One number, or one a variable: -1,0,2.5")
]


def recommend(
    function: Annotated[
        str, typer.Argument(metavar="FILE.py:FUNCTION", help="The function, or a problem object.")
    ],
    lower: _Bound = None,
    upper: _Bound = None,
    dim: Annotated[int | None, typer.Option(metavar="D", help="The number of variables.")] = None,
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="All the evaluations that you intend to use.")
    ] = None,
    spend: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many this may take: a quarter, and 1000 a variable at most."
        ),
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher is better.")] = False,
    vectorized: Annotated[
        bool, typer.Option("--vectorized", help="The function takes many points, one a row.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The report's folder of your own study.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Of the probes.")] = 0,
    as_json: options.AsJson = False,
) -> None:
    """Probe your function, and rank the algorithms for it."""
    from hpcsel.workflow import recommending

    with redirect_stdout(sys.stderr):  # what the function prints is no part of the result
        problem = _problem(function, lower, upper, dim, maximize, vectorized)
        advice = recommending.recommend(problem, budget, spend=spend, model=model, seed=seed)
    for warning in advice.warnings:
        say(f"warning: {warning}")
    if as_json:
        print(json.dumps(asdict(advice) | {"best_x": advice.best_x.tolist()}))
        return
    ranks = [(name, f"{rank:.2f}") for name, rank in advice.expected_ranks.items()]
    print_table([("algorithm", "expected rank"), *ranks])
    print(
        f"\n{advice.reason}\n"
        f"Confidence: {advice.confidence:.2f} (0.5 is a guess), "
        f"for a run of {advice.budget:,} evaluations\n"
        f"Evaluations spent: {advice.evaluations:,}\n"
        f"Best value seen: {advice.best_value!r}\n"
        f"at: {', '.join(map(repr, advice.best_x.tolist()))}"
    )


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
        return problem
    if not callable(loaded):
        raise InputError(f"{reference} is not a function")

    def reporting(points: Any) -> Any:
        try:
            return loaded(points)
        except HpcselError:
            raise
        except Exception as error:
            where = f"on {len(points)} points" if vectorized else f"at {points.tolist()}"
            raise HpcselError(f"{reference} raised {error!r} {where}") from error

    bounds = _numbers("--lower", lower), _numbers("--upper", upper)
    return Problem(reporting, *bounds, vectorized, dim=dim, maximize=maximize, name=reference)


def _numbers(option: str, text: str) -> float | list[float]:
    try:
        numbers = [float(word) for word in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} takes numbers, as in -5 or -1,0,2.5, not {text!r}") from None
    return numbers[0] if len(numbers) == 1 else numbers
