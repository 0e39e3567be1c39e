"""Affine mixtures of two problems: a weighted geometric mean of their distances from optimal."""

import numbers

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats
from hpcsel.problems.base import SingleObjective
from hpcsel.problems.bbob import Bbob
from hpcsel.problems.bbob.program import ProgramProblem, Step
from hpcsel.problems.interpreter import step

REVISION = 1  # raise it when any value changes
DEFAULT_CLIP = (1e-20, 1e12)

# A component, its weight, and what is added to a point in turn before the component sees it.
_Part = tuple[SingleObjective, float, tuple[Floats, Floats] | None]


class _Mixture(SingleObjective):
    """A mixture of problems that are not both BBOB functions."""

    def __init__(
        self, name: str, first: SingleObjective, parts: list[_Part], clip: tuple[float, float]
    ) -> None:
        self.name, self._parts, self._clip = name, parts, clip
        self.lower, self.upper = first.lower.copy(), first.upper.copy()
        self.x_opt, self.f_opt = np.array(first.x_opt), 0.0
        self.standard_units = all(problem.standard_units for problem, _, _ in parts)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        chosen = np.flatnonzero(wanted[:count])
        product = np.ones(chosen.size)
        for problem, weight, moves in self._parts:
            moved = columns if moves is None else columns + moves[0][:, None] + moves[1][:, None]
            problem.evaluate(moved, count, wanted, values)
            gaps = values[chosen] - (-1 if problem.maximize else 1) * _optimum(problem)[1]
            product *= gaps.clip(*self._clip) ** weight
        values[chosen] = product


def affine(
    first: SingleObjective,
    second: SingleObjective,
    alpha: float,
    clip: tuple[float, float] = DEFAULT_CLIP,
) -> SingleObjective:
    """Mix two problems, as a weighted geometric mean of their distances from their best values.

    The second problem's optimum is moved onto the first's. See docs/problems.md for the formula.

    Args:
        first: a problem with a known `x_opt` and `f_opt`.
        second: another, with as many variables.
        alpha: the weight of `first`, from 0 to 1.
        clip: the least and the largest distance from the best value that a part may have.

    Returns:
        A problem with the box and the `x_opt` of `first`. Its `f_opt` is 0.

    Example:
        >>> mixture = hpcsel.affine(hpcsel.bbob(22), hpcsel.bbob(1), alpha=0.5)
        >>> print(mixture.name, mixture(mixture.x_opt) < 1e-8)
        f22_f1_i1_d5_a0.5 True
    """
    (x_first, _), (x_second, _) = _optimum(first), _optimum(second)
    if first.dim != second.dim:
        raise InputError(
            f"cannot mix {first.name} and {second.name}: they have {first.dim} and {second.dim} "
            "variables; give both the same dim"
        )
    if isinstance(alpha, bool) or not isinstance(alpha, numbers.Real) or not 0 <= float(alpha) <= 1:
        raise InputError(f"alpha must be a number from 0 to 1, not {alpha!r}")
    alpha, clip = abs(float(alpha)), checked_clip(clip)
    name = _name(first, second, alpha, clip)
    both: list[_Part] = [(first, alpha, None), (second, 1 - alpha, (-x_first, x_second))]
    parts = [part for part in both if part[1] > 0]
    steps = []
    for problem, weight, moves in parts:
        if not (isinstance(problem, Bbob) and isinstance(first, Bbob)):
            return _Mixture(name, first, parts, clip)
        steps += [*problem.steps(moves), step(Step.CLIP, (problem.f_opt, *clip))]
        if len(parts) > 1:
            steps.append(step(Step.ADD_LOGARITHM, weight))
    if len(parts) > 1:
        steps.append(step(Step.EXPONENTIAL, 0.0))
    return ProgramProblem(name, steps, x_first, 0.0)


def _optimum(problem: object) -> tuple[Floats, float]:
    if not isinstance(problem, SingleObjective):
        raise InputError(
            f"affine mixes single-objective problems such as hpcsel.bbob(1, dim=5), not {problem!r}"
        )
    if problem.x_opt is None or problem.f_opt is None:
        raise InputError(
            f"cannot mix {problem.name}, whose optimum is unknown; give x_opt and f_opt"
        )
    return problem.x_opt, problem.f_opt


def checked_clip(clip: tuple[float, float]) -> tuple[float, float]:
    try:
        low, high = np.asarray(clip, dtype=np.float64).reshape(2).tolist()
    except (TypeError, ValueError):
        raise InputError(f"clip must be two numbers such as {DEFAULT_CLIP}, not {clip!r}") from None
    if not 0 <= low < high:
        raise InputError(f"clip must have 0 <= low < high, not {clip!r}")
    return abs(low), high


def _name(
    first: SingleObjective, second: SingleObjective, alpha: float, clip: tuple[float, float]
) -> str:
    pair = f"({first.name})_({second.name})"
    if isinstance(first, Bbob) and isinstance(second, Bbob):
        other = "" if first.instance == second.instance else f"_i{second.instance}"
        pair = f"f{first.function}_f{second.function}_i{first.instance}{other}_d{first.dim}"
    return mixture_name(pair, alpha, clip)


def mixture_name(pair: str, alpha: float, clip: tuple[float, float]) -> str:
    clipped = "" if clip == DEFAULT_CLIP else f"_clip{clip[0]!r}_{clip[1]!r}"
    return f"{pair}_a{repr(alpha).removesuffix('.0')}{clipped}"
