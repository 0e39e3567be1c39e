"""Seeded constrained bi-objective problems to train on, in two families."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from hpcsel.core.checks import box, whole_number
from hpcsel.core.errors import InputError, unknown
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Bools, Floats
from hpcsel.kernels.simd import padded
from hpcsel.problems import bbob
from hpcsel.problems.cmop import generated_kernels as k
from hpcsel.problems.constrained import Constrained

REVISION = 1  # raise it when any value changes
MIN_DIM, MAX_DIM = 2, 10
MAX_INSTANCE = 2**31 - 1
FAMILIES = ("shaped", "pair")
_PAIR_EVERY = 5
_SMOOTH_FUNCTIONS = (1, 2, 5, 10, 14)  # of BBOB: sphere, ellipsoids, slope, different powers
_FIRST_GRID, _FRONT_POINTS, _REFINEMENTS = 2**13, 2**16, 4

T = TypeVar("T")


class _Dice:
    """Draws from a hash, which no version of NumPy can change."""

    def __init__(self, name: str) -> None:
        bits = stream_seeds(["cmop-generated", name], 0, 512) >> np.uint64(12)
        self._shares = iter(((bits + 0.5) * 2.0**-52).tolist())

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * next(self._shares)

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.uniform()

    def chance(self, probability: float) -> bool:
        return self.uniform() < probability

    def choice(self, options: Sequence[T]) -> T:
        return options[int(self.uniform(0, len(options)))]

    def mostly(self, usual: float, probability: float, low: float, high: float) -> float:
        """`usual` with that probability, and else a log-uniform number."""
        return usual if self.chance(probability) else self.log_uniform(low, high)

    def direction(self, dim: int) -> Floats:
        vector = [NormalDist().inv_cdf(self.uniform()) for _ in range(dim)]
        return np.array(vector) / math.hypot(*vector)


class Shaped(Constrained):
    """The first variable sets a position t along the front, and the others a distance g from it.

    Objectives and constraints depend on t and g alone, and both objectives rise with g. The least
    feasible g is a formula of t, so the front is a search in one dimension.
    """

    compiled = True

    def __init__(self, name: str, dim: int) -> None:
        self.name, dice = name, _Dice(name)
        self._recipe = recipe = np.zeros(k.SIZE)
        recipe[k.WIDTH] = dice.mostly(1.0, 0.7, 0.5, 50)
        self.lower, self.upper = box(0.0, recipe[k.WIDTH], dim)
        self._axes = _draw_distance(dice, recipe, dim - 1)
        _draw_objectives(dice, recipe)
        self.n_constraints = _draw_constraints(dice, recipe)

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        k.coordinates(self._recipe, self._axes, columns, count, values)
        k.outcomes(self._recipe, count, values)

    def front_candidates(self) -> Floats:
        """Feasible objective vectors (2, n), among which the Pareto front lies densely."""
        recipe, step = self._recipe, 1 / _FIRST_GRID
        t = np.linspace(0, 1, _FIRST_GRID + 1)
        if recipe[k.FLOOR]:  # the floor's lowest points may be cusps
            cusps = (np.arange(recipe[k.BUMPS] + 1) - recipe[k.BUMP_PHASE]) / recipe[k.BUMPS]
            t = np.append(t, cusps.clip(0, 1))
        for _ in range(_REFINEMENTS):
            t, _ = self._best(t)
            parts = max(2, _FRONT_POINTS // t.size)
            step /= parts
            # Inside a piece of the front, each point fills the way to the next one.
            ends = np.flatnonzero(np.diff(np.sort(t), prepend=-1) > 1.5 * step * parts)
            after, before = (side * step * np.arange(parts) for side in (1, -1))
            t = np.append(t[:, None] + after, np.sort(t)[ends, None] + before).clip(0, 1)
            if t.size > _FRONT_POINTS:
                break
        return self._best(t)[1]

    def _best(self, t: Floats) -> tuple[Floats, Floats]:
        """The positions and objectives of the non-dominated points at the least feasible g."""
        recipe = self._recipe
        values = self._outcomes(t, 0.0)
        if recipe[k.FLOOR]:
            values = self._outcomes(t, (values[2] / recipe[k.FLOOR]).clip(0))
        feasible = (values[2 + bool(recipe[k.FLOOR]) :] <= 0).all(axis=0)
        order = np.flatnonzero(feasible)[np.argsort(values[0, feasible], kind="stable")]
        order = order[values[1, order] <= np.minimum.accumulate(values[1, order])]
        return t[order], values[:2, order]

    def _outcomes(self, t: Floats, g: Floats | float) -> Floats:
        values = np.zeros((2 + self.n_constraints, padded(t.size)))
        values[0, : t.size], values[1, : t.size] = t, g
        k.outcomes(self._recipe, t.size, values)
        return values[:, : t.size]


def _draw_distance(dice: _Dice, recipe: Floats, count: int) -> Floats:
    """At every position, g takes all values from 0 to HEIGHT, or beyond."""
    recipe[k.BIAS], recipe[k.TURNS] = dice.mostly(1, 0.7, 0.4, 2.5), dice.log_uniform(0.3, 3)
    recipe[k.POWER] = dice.mostly(1, 0.8, 0.5, 1.5)
    recipe[k.HEIGHT] = dice.log_uniform(0.1, 100)
    recipe[k.RIPPLE], recipe[k.RIPPLES] = dice.mostly(0, 0.5, 0.02, 20), dice.log_uniform(1.5, 20)
    axes = np.zeros((5, count))
    bent, on_bound = dice.chance(0.35), dice.chance(0.15)
    for axis in axes.T:
        axis[k.BEND], axis[k.PHASE] = bent * dice.uniform(0.05, 0.5), dice.uniform(0, 2)
        place = dice.choice((0, 1)) if on_bound else dice.uniform()
        axis[k.CENTRE] = axis[k.BEND] + place * (1 - 2 * axis[k.BEND])
    if count > 1 and dice.chance(0.5):
        axes[k.MIRROR] = dice.direction(count)
    axes[k.WEIGHT] = dice.mostly(1, 0.5, 1, 1000) ** np.linspace(0, 1, count) / count
    return axes


def _draw_objectives(dice: _Dice, recipe: Floats) -> None:
    recipe[k.ARC] = dice.chance(0.4)
    # An arc is a circle at 1 and a line at 2; a graph is a line at 1.
    recipe[k.CURVE] = dice.mostly(1, 0.4, *((0.7, 5) if recipe[k.ARC] else (0.3, 3.5)))
    recipe[k.WAVE], recipe[k.WAVES] = dice.mostly(0, 0.75, 0.03, 0.6), dice.uniform(1, 8)
    # g moves a point away from the origin, along the diagonal, or along one objective.
    moves = dice.choice(((0, 0, 1, 1), (0, 0, 1, 1), (1, 1, 0, 0), (0, 1, 0, 0)))
    recipe[k.SHIFT : k.SHIFT + 4] = moves
    recipe[k.SCALE : k.SCALE + 2] = dice.mostly(1, 0.6, 0.1, 100)
    recipe[k.SCALE + dice.choice((0, 1))] *= dice.mostly(1, 0.7, 1, 10)
    if dice.chance(0.25):
        recipe[k.OFFSET : k.OFFSET + 2] = recipe[k.SCALE] * dice.uniform(-2, 2)


def _draw_constraints(dice: _Dice, recipe: Floats) -> int:
    kinds = {k.FLOOR: 0.45, k.GAP: 0.3, k.CEILING: 0.35, k.BARRIER: 0.25}
    chosen = [kind for kind, share in kinds.items() if dice.chance(share)]
    for kind in chosen or [dice.choice(list(kinds))]:
        recipe[kind] = dice.mostly(1, 0.6, 0.1, 100)
    most = min(2.0, recipe[k.HEIGHT]) / 2  # of the lift and of a bump, so that g can pass both
    recipe[k.BUMP] = most * dice.log_uniform(0.03, 1)
    lifts = (0.0, most * dice.uniform(), -recipe[k.BUMP] * dice.uniform())
    recipe[k.LIFT] = dice.choice(lifts)
    recipe[k.BUMPS], recipe[k.BUMP_PHASE] = dice.log_uniform(0.5, 16), dice.uniform()
    recipe[k.SHARPNESS] = dice.log_uniform(0.5, 10)
    recipe[k.GAPS], recipe[k.GAP_PHASE] = dice.log_uniform(1, 16), dice.uniform()
    recipe[k.GAP_LEVEL] = _level(dice.uniform(0.1, 0.9))
    recipe[k.ROOM] = recipe[k.HEIGHT] * dice.log_uniform(1e-4, 1)
    recipe[k.PERIOD] = recipe[k.HEIGHT] * dice.log_uniform(0.01, 1)
    recipe[k.BARRIER_LEVEL] = _level(dice.uniform(0.05, 0.8))
    recipe[k.WALLS] = dice.choice((1, 2, 10**6))
    return max(1, len(chosen))


def _level(share: float) -> float:
    """The value that a squared sine stays below for this share of its period."""
    return math.sin(math.pi * share / 2) ** 2


class Pair(Constrained):
    """Two BBOB functions as the objectives, each with one to three constraints of its own.

    A function's first constraint lies between its optimum and a point that meets all constraints,
    or just past the optimum. A boundary is flat, convex or concave, and may have waves.
    """

    compiled = True

    def __init__(self, name: str, dim: int) -> None:
        self.name, dice = name, _Dice(name)
        pool = _SMOOTH_FUNCTIONS if dice.chance(0.5) else range(1, 25)
        first = dice.choice(range(1, 100_000))
        self.functions = one, other = [bbob.bbob(dice.choice(pool), first + i, dim) for i in (0, 1)]
        self.lower, self.upper = one.lower, one.upper
        self._anchor = np.array([dice.uniform(-3, 3) for _ in range(dim)])
        self._cuts = np.array(
            [
                _draw_cut(dice, function.x_opt - self._anchor, leading=not number)
                for function in self.functions
                for number in range(dice.choice((1, 1, 2, 3)))
            ]
        )
        self.n_constraints = len(self._cuts)
        self._scaling = np.array([[one.f_opt, other.f_opt], [1.0, 1.0]])
        if dice.chance(0.7):  # else their ranges may differ by many orders of magnitude
            places = np.array([one.x_opt, other.x_opt, self._anchor])
            self._scaling[1] = [1 / (f(places).max() - f.f_opt) for f in self.functions]

    def evaluate(self, columns: Floats, count: int, wanted: Bools, values: Floats) -> None:
        self.functions[0].evaluate(columns, count, wanted, values[0])
        self.functions[1].evaluate(columns, count, wanted, values[1])
        k.finish_pair(self._scaling, self._anchor, self._cuts, columns, count, values)


def _draw_cut(dice: _Dice, to_optimum: Floats, leading: bool) -> Floats:
    """A constraint that the anchor meets with room to spare."""
    dim, reach = to_optimum.size, math.hypot(*to_optimum)
    normal = to_optimum / reach if leading else dice.direction(dim)
    margin = reach * dice.uniform(0.2, 1.3) if leading else dice.log_uniform(0.1, 5)
    curvature = dice.choice((0, 0, 1, -1)) * dice.log_uniform(0.03, 0.5) / math.sqrt(dim / 2)
    swell = min(margin, 1.0) * dice.mostly(0, 0.6, 0.05, 0.8)
    waves = dice.direction(dim) * dice.log_uniform(0.3, 3)
    factor = dice.mostly(1, 0.5, 0.1, 100)
    return np.array([margin, curvature, swell, dice.uniform(0, 2), factor, *normal, *waves])


def family_of(instance: int, family: str | None = None) -> str:
    """`family`, checked; without one, every fifth instance is a pair."""
    if family is None:
        return FAMILIES[instance % _PAIR_EVERY == 0]
    if family not in FAMILIES:
        raise InputError(unknown("family", family, FAMILIES))
    return family


def generated_name(instance: int, dim: int, family: str) -> str:
    return f"{family}_i{instance}_d{dim}"


def generated_cmop(instance: int, dim: int = 2, family: str | None = None) -> Shaped | Pair:
    """Generate a constrained problem with two objectives. See docs/prediction.md for its parts.

    Args:
        instance: a number from 1, which decides the problem.
        dim: the number of variables, from 2 to 10.
        family: "shaped", whose front is known exactly, or "pair", whose objectives are two BBOB
            functions. By default every fifth instance is a pair.

    Returns:
        A compiled problem that has feasible points.

    Example:
        >>> problem = hpcsel.generated_cmop(7, dim=3)
        >>> objectives, constraints = problem(hpcsel.lhs(10, problem.lower, problem.upper))
        >>> objectives.shape
        (10, 2)
    """
    instance = whole_number("instance", instance, 1, MAX_INSTANCE)
    dim = whole_number("dim", dim, MIN_DIM, MAX_DIM)
    family = family_of(instance, family)
    return (Pair if family == "pair" else Shaped)(generated_name(instance, dim, family), dim)
