"""`hpcsel.minimize`: the best point of one function, in as few evaluations as possible."""

import functools
import math
import os
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Json
from hpcsel.problems import noise
from hpcsel.problems.base import BoxProblem, SingleObjective
from hpcsel.problems.foreign import as_problem
from hpcsel.problems.user import Problem
from hpcsel.problems.variables import keywords_of
from hpcsel.workflow.minimize_journal import Journal
from hpcsel.workflow.minimize_workers import Workers, started
from hpcsel.workflow.search import Pairs, Search, corners

if TYPE_CHECKING:
    from pymoo.core.problem import Problem as PymooProblem
    from scipy.optimize import Bounds, OptimizeResult

_FIRST_LINE_SECONDS, _LONGEST_GAP_SECONDS = 2.0, 60.0


def minimize(
    f: "Callable[..., ArrayLike] | SingleObjective | PymooProblem",
    bounds: "Pairs | Bounds | None" = None,
    budget: int | None = None,
    *,
    x0: ArrayLike | None = None,
    seed: int | None = 0,
    target: float | None = None,
    callback: Callable[["OptimizeResult"], object] | None = None,
    vectorized: bool = False,
    maximize: bool = False,
    integer: ArrayLike = False,
    log_scale: ArrayLike = False,
    noisy: bool = False,
    workers: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    algorithm: str = "auto",
    **parameters: Any,
) -> "OptimizeResult":
    """Search for the least value of a function. An exception from it reaches you unchanged.

    Args:
        f: a function of one point, which returns a number, or NaN where it fails. It may also be
            a problem of hpcsel, cocoex, ioh or pymoo, which needs no `bounds` or `maximize`.
        bounds: a finite pair (lower, upper) per variable, or SciPy's `Bounds`. Equal bounds fix
            a variable.
        budget: the most evaluations. By default it is 1000 per variable. All of it is spent,
            unless the search is stopped.
        x0: the first point.
        seed: the same seed gives the same run. None draws a new seed.
        target: stop at a value this good.
        callback: gets the result so far after each round of points. It stops the search by
            returning True or raising StopIteration.
        vectorized: whether `f` takes points as rows, and returns a value for each.
        maximize: whether higher values are better.
        integer: which variables are whole numbers: one boolean, or one per variable.
        log_scale: which variables are searched by their logarithms, given likewise.
        noisy: whether one point may give different values. An `f(x, rng)` then gets a seeded
            NumPy generator. See docs/variables.md.
        workers: how many points are evaluated at once, each in a process of its own. The result
            depends on it. By default it is one, or under `mpirun` one per MPI rank. Every rank
            must then make this call, and all but rank 0 get None.
        journal: a file that keeps every evaluation. The same call then resumes, and so does one
            with a larger budget. See docs/simulators.md.
        progress: whether to write lines on standard error. By default it does so on a terminal.
        algorithm: "auto", which switches between algorithms, or any compiled algorithm for one
            objective. See docs/optimizers.md.
        **parameters: those of that algorithm.

    Returns:
        SciPy's `OptimizeResult`, with these fields.

        - `x`, `fun`: the best point and its value. They are NaN if no value was finite.
        - `nfev`, `invalid`: the evaluations, and how many of them were NaN or infinite.
        - `status`, `message`: 0 if the search ran to its end or reached the target, 1 if it was
          stopped early, 2 if no value was finite, and 3 if it missed the target.
        - `success`: whether `status` is 0. That does not prove that `x` is the global optimum.
        - `phases`, `nit`: a `PhaseSummary` for each search that ran, and their number.
        - `fun_error`, `fun_samples`: only if `noisy`. Then `fun` is the mean of fresh values at
          `x`, and these are its standard error and the number of those values.

    Example:
        >>> def f(x):
        ...     return (x[0] - 0.5) ** 2 + (x[1] - 2) ** 2
        >>> result = hpcsel.minimize(f, [(-1, 1), (0, 5)], budget=200)
        >>> result.x.round(3), result.nfev
        (array([0.5, 2. ]), 200)
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {callback!r}")
    kinds = {"integer": integer, "log_scale": log_scale, "noisy": noisy}
    declared = {name: given for name, given in kinds.items() if given is not False}
    problem = _problem(f, bounds, vectorized, maximize, x0, declared)
    search = search_for(problem, budget, algorithm, x0=x0, seed=seed, target=target, **parameters)
    if journal is not None and seed is None:
        raise InputError("a journal resumes the search of one seed, so give a seed")
    if progress is None:
        progress = bool(sys.stderr and sys.stderr.isatty())
    with started(workers) as team:
        if team is None:
            return None
        team.take_on(problem)
        course = {"seed": seed, "algorithm": algorithm, "x0": x0, **parameters}
        solve(problem, search, team, Options(callback, progress, journal, course))
    return search.result


def search_for(problem: BoxProblem, budget: int | None, algorithm: str, **options: Any) -> Search:
    if not isinstance(problem, SingleObjective):
        raise InputError(f"{problem.name} has several objectives; use hpcsel.optimize for it")
    bounds = np.column_stack([problem.lower, problem.upper])
    budget = 1000 * problem.dim if budget is None else budget
    return Search(
        bounds, budget, algorithm, maximize=problem.maximize, **keywords_of(problem), **options
    )


class Options(NamedTuple):
    callback: Callable[[Any], object] | None
    progress: bool
    journal: str | os.PathLike[str] | None
    course: Json  # what decides the search's points, for the journal


def solve(problem: Any, search: Search, workers: Workers, options: Options) -> None:
    """Ask, evaluate and tell until the search is done or the callback stops it."""
    if options.journal is None:
        _search(problem, search, workers, None, options)
        return
    journal = Journal(options.journal, problem, options.course | {"workers": workers.count})
    if journal.has_values:
        workers.note_success()
    journal.check(lambda points: _values(points, workers, None))
    with journal:
        _search(problem, search, workers, journal, options)


def _values(points: Floats, workers: Workers, journal: Journal | None) -> list[Any]:
    points = np.atleast_2d(points)
    values: list[Any] = [journal and journal.take(point) for point in points]
    if missing := [row for row, value in enumerate(values) if value is None]:
        for row, value in workers.evaluate(points, missing):
            values[row] = value
            if journal:
                journal.add(points[row], value)
    if any(map(math.isfinite, values)):
        workers.note_success()
    return values


def _search(
    problem: Any, search: Search, workers: Workers, journal: Journal | None, options: Options
) -> None:
    lines, callback = _ProgressLines(search) if options.progress else None, options.callback
    is_alone = workers.count == 1
    # One point at a time, so that neither the target nor an interruption wastes an evaluation.
    one_by_one = is_alone and isinstance(problem, Problem) and not problem.vectorized
    evaluate: Callable[[Floats], Any] = problem._value_at if one_by_one else problem
    if journal or not is_alone:
        evaluate = functools.partial(_values, workers=workers, journal=journal)
    while not search.done:
        points = search.ask(None if is_alone else workers.count)
        for part in points if one_by_one else [points]:
            # In the order of asking, so that the workers' timing changes nothing.
            with noise.stream((search.seed, search.evaluations)):
                values = evaluate(part)
            search.tell(part, values)
            if lines:
                lines.update()
            if search.done:
                break
        try:
            if callback and callback(search.result) in (True, np.True_):
                return
        except StopIteration:
            return


def _problem(
    f: Any, bounds: Any, vectorized: bool, maximize: bool, x0: Any, declared: Json
) -> BoxProblem:
    if bounds is None:
        try:
            problem = as_problem(f)
        except InputError:
            if type(f).__module__.partition(".")[0] in ("cocoex", "ioh") or not callable(f):
                raise
            raise InputError("a function needs bounds, as in [(0, 5), (-1, 1)]") from None
        if vectorized or (maximize and not getattr(problem, "maximize", False)):
            raise InputError(f"{problem.name} is a problem with its own sense; give it alone")
        if stray := declared.keys() - ({"noisy"} if problem.noisy else set()):
            raise InputError(f"{problem.name} is a problem of its own, so leave out {min(stray)}")
        return problem
    if np.isscalar(bounds):
        raise InputError(f"the second argument is the bounds; did you mean budget={bounds!r}?")
    lower, upper = corners(bounds)
    if np.size(lower) == 1 and x0 is not None and hasattr(bounds, "lb"):  # as in SciPy
        lower, upper = np.repeat(lower, np.size(x0)), np.repeat(upper, np.size(x0))
    if isinstance(f, SingleObjective):
        maximize, vectorized = maximize or f.maximize, vectorized or f.compiled
        declared = keywords_of(f) | declared
    return Problem(f, lower, upper, vectorized, maximize=maximize, **declared)


class _ProgressLines:
    """Lines on standard error, ever rarer."""

    def __init__(self, search: Search) -> None:
        self._search, self._began = search, time.monotonic()
        self._due = self._began + _FIRST_LINE_SECONDS

    def update(self) -> None:
        if (now := time.monotonic()) < self._due:
            return
        search, elapsed = self._search, now - self._began
        self._due = now + min(max(_FIRST_LINE_SECONDS, elapsed / 4), _LONGEST_GAP_SECONDS)
        left = elapsed * (search.budget / search.evaluations - 1)
        best = "none yet" if math.isnan(search.best_value) else f"{search.best_value:.10g}"
        sys.stderr.write(
            f"{search.evaluations:,} of {search.budget:,} evaluations, best {best}, "
            f"ETA {timedelta(seconds=round(min(left, 1e10)))}\n"
        )
