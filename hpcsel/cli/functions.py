"""A user's function on the command line: its options, and how it is loaded and called."""

import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from hpcsel.cli import options
from hpcsel.core.errors import HpcselError, InputError


def _bound(side: str) -> typer.models.OptionInfo:
    return typer.Option(
        metavar="NUMBERS",
        help=f"The {side} bound: one number for all variables, or one for each, such as -1,0,2.5.",
    )


def _variables(what: str) -> typer.models.OptionInfo:
    return typer.Option(
        metavar="WHICH",
        help=f"The variables that {what}: all, or their positions from 1, such as 1,3.",
    )


class GivenFunction(NamedTuple):
    """The options that describe a user's function, for every command that takes one."""

    function: Annotated[
        str | None,
        typer.Argument(
            metavar="FILE.py:FUNCTION",
            help="A Python function that takes a point and returns a number, or a problem object.",
        ),
    ] = None
    command: Annotated[
        str | None,
        typer.Option(
            "--command",
            metavar="LINE",
            help="Call a program in place of a function, such as 'python simulate.py --fine'. "
            "It gets the variables as further arguments, and prints the value last.",
        ),
    ] = None
    timeout: Annotated[
        float | None, options.time_option("End a call of the program after this long.")
    ] = None
    lower: Annotated[str | None, _bound("lower")] = None
    upper: Annotated[str | None, _bound("upper")] = None
    dim: Annotated[
        int | None,
        typer.Option(metavar="D", help="The number of variables, if both bounds are one number."),
    ] = None
    maximize: options.Maximize = False
    vectorized: Annotated[
        bool,
        typer.Option("--vectorized", help="The function takes an array of points, one per row."),
    ] = False
    integer: Annotated[str | None, _variables("are whole numbers")] = None
    log_scale: Annotated[str | None, _variables("are searched by their logarithms")] = None
    noisy: Annotated[
        bool, typer.Option("--noisy", help="The same point may give different values.")
    ] = False


def taking_function(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `GivenFunction`, which it gets as its first argument."""
    shared = inspect.signature(GivenFunction).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*shared.values(), *own)]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        command(GivenFunction(**{name: given.pop(name) for name in shared}), **given)

    # These two are what Typer reads.
    vars(gathering)["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {one.name: one.annotation for one in parameters}
    return gathering


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """What the function prints, or a program that it starts, is no part of the result."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def load_problem(given: GivenFunction) -> Any:
    from hpcsel.core.checks import box
    from hpcsel.problems.command import program_of
    from hpcsel.problems.foreign import as_problem
    from hpcsel.problems.user import Problem

    reference, loaded = _loaded(given.function, given.command, given.timeout)
    if given.lower is None or given.upper is None:
        try:
            problem = as_problem(loaded)
        except InputError:
            raise InputError(f"{reference} needs both --lower and --upper") from None
        of_a_function = given.lower, given.upper, given.integer, given.log_scale
        switches = given.maximize, given.vectorized, given.noisy and not problem.noisy
        if any(of_a_function + switches) or given.dim not in (None, problem.dim):
            raise InputError(f"{reference} is a problem with its own box and sense; give it alone")
    elif not callable(loaded):
        raise InputError(f"{reference} is not a function")
    elif getattr(loaded, "maximize", None) is True and not given.maximize:
        raise InputError(f"{reference} is a problem to maximise; add --maximize, or give it alone")
    else:
        low, high = box(numbers("--lower", given.lower), numbers("--upper", given.upper), given.dim)
        kinds: dict[str, Any] = {"maximize": given.maximize, "noisy": given.noisy}
        kinds["integer"] = _marked("--integer", given.integer, low.size)
        kinds["log_scale"] = _marked("--log-scale", given.log_scale, low.size)
        problem = Problem(loaded, low, high, given.vectorized, name=reference, **kinds)
    if isinstance(problem, Problem) and not program_of(problem):
        problem.function = _reporting(problem.function, reference)
    return problem


def _marked(option: str, text: str | None, dim: int) -> bool | list[bool]:
    if text in (None, "all"):
        return text == "all"
    words, names = {*str(text).replace(",", " ").split()}, [str(d + 1) for d in range(dim)]
    if not words or words.difference(names):
        raise InputError(f"{option} takes all, or variables' numbers from 1 to {dim}, not {text!r}")
    return [name in words for name in names]


def _loaded(function: str | None, line: str | None, timeout: float | None) -> tuple[str, Any]:
    from hpcsel.core.loading import load_object
    from hpcsel.problems.command import command

    if (function is None) == (line is None):
        raise InputError("name a function as FILE.py:NAME, or else a program with --command")
    # Several words that name no function can only be a command.
    if function and (" " not in function or re.search(r"\.py:[\w.]+$", function)):
        if timeout is not None:
            raise InputError("--timeout is for a program, which --command names")
        return function, load_object(function, Path.cwd())
    line = line or function or ""
    return line, command(line, timeout)


def _reporting(function: Callable[..., Any], reference: str) -> Callable[..., Any]:
    """`function`, but a failure becomes one message that says where."""

    def call(points: Any, *generator: Any, **named: Any) -> Any:
        try:
            return function(points, *generator, **named)
        except HpcselError:
            raise
        except (Exception, SystemExit) as error:
            where = f"on {len(points)} points" if points.ndim > 1 else f"at {points.tolist()}"
            raise HpcselError(f"{reference} raised {error!r} {where}") from error

    return call


def numbers(option: str, text: str) -> float | list[float]:
    try:
        given = [float(word) for word in text.strip("[] ").replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option} takes numbers, as in -5 or -1,0,2.5, not {text!r}") from None
    return given[0] if len(given) == 1 else given
