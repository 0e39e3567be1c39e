"""A problem's Pareto front, estimated from the problem alone."""

import warnings
from typing import Protocol, runtime_checkable

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.indicators.dominance import staircase
from hpcsel.indicators.hypervolume import hypervolume
from hpcsel.optimizers.multi.front_search import (
    GAP,
    FrontSearch,
    normalised,
    step_lengths,
    without_tails,
)
from hpcsel.problems.cmop.generated import Pair
from hpcsel.problems.constrained import Constrained, Front
from hpcsel.problems.fixed import free_part

REVISION, MANY_REVISION = 1, 1  # for two objectives, and for more
POINTS = 1000
LEAST_EVALUATIONS, MOST_EVALUATIONS = 1000, 10**8
_POINT_LIKE = 1e-6  # a front this much smaller than the sample's spread is a single point


@runtime_checkable
class Solved(Protocol):
    """A problem whose construction gives its front, which spares the search."""

    def front_candidates(self) -> Floats:
        """Feasible objective vectors (2, n), among which the Pareto front lies densely."""


@runtime_checkable
class Reducible(Protocol):
    """A problem whose construction lets the search take place in fewer variables."""

    def reduced(self) -> Constrained:
        """A problem with the same front."""


def default_evaluations(problem: Constrained) -> int:
    dim = min(problem.dim, 10)
    return 750_000 * dim if problem.compiled else 50_000 * max(dim, 4)


def front_of(problem: Constrained) -> Front:
    """`problem.front`, which is estimated and remembered if it is not set."""
    if problem.front is None:
        problem.front = estimate_front(problem)
    return problem.front


def estimate_front(problem: Constrained, evaluations: int | None = None) -> Front:
    """The front that a repeatable search finds within `evaluations`.

    A front of one point has no extent, so its nadir is set a typical sampled point away, and
    its hypervolume is 1. With no feasible point, there is a warning, the hypervolume is 0, and
    the ideal and nadir are the least and the median sampled objectives.
    """
    if not isinstance(problem, Constrained):
        raise InputError(
            f"a front needs a problem from cmop, ConstrainedProblem or from_pymoo, not {problem!r}"
        )
    if isinstance(problem, Pair) and problem.dim > 2:
        warnings.warn(
            "the front of a generated pair in more than two variables has uncertain ends, so "
            "results on it may be measured against a wrong nadir; "
            'use family = "shaped" where the true front matters',
            stacklevel=1,  # so that it is shown once
        )
    if isinstance(problem, Reducible):
        problem = problem.reduced()
    if evaluations is None:
        is_one_point = (problem.lower == problem.upper).all()
        evaluations = LEAST_EVALUATIONS if is_one_point else default_evaluations(problem)
    evaluations = whole_number("evaluations", evaluations, LEAST_EVALUATIONS, MOST_EVALUATIONS)
    problem = free_part(problem)
    if problem.objectives > 2:
        return _many_front(problem, evaluations)
    search = FrontSearch(problem)
    sample = _valid_objectives(problem, search.sample(evaluations // 20))
    if isinstance(problem, Solved):
        known = problem.front_candidates()
        return _described(known[:, staircase(*known)], sample)
    search.evolve(int(evaluations * min(0.04 * problem.dim, 0.35)))
    share = (evaluations - search.spent) // 20
    for _ in range(3):
        search.advance(share, rounds=5 * min(problem.dim, 20))
        search.sharpen(4 * share)
    # Few gaps leave much unspent, but a front gains nothing from being denser than this.
    dense = min(evaluations - search.spent, 6 * share)
    search.advance(min(evaluations - search.spent - dense, problem.dim * share), rounds=20)
    search.fill(dense, rounds=4)

    if not search.front.size:
        return _without_points(problem, evaluations, sample)
    return _described(search.front[:2], sample)


def _many_front(problem: Constrained, evaluations: int) -> Front:
    from hpcsel.optimizers.multi import many_front_search as many  # pymoo is slow to import

    search = many.ManyFrontSearch(problem)
    slots = search.sample(evaluations // 20)
    sample = _valid_objectives(problem, slots)
    search.evolve_from(slots, evaluations // 4)
    for _ in range(3):
        search.polish((evaluations - search.spent) // 4)
    if not search.front.size:
        return _without_points(problem, evaluations, sample)
    frame, points = search.front[: problem.objectives], search.covering(evaluations - search.spent)
    ideal, nadir = points.min(axis=0), frame.max(axis=1)
    spread = _spread(sample, ideal)
    nadir = np.where(nadir - ideal <= _POINT_LIKE * spread, ideal + spread, nadir)
    points = np.random.default_rng(0).permutation(points[(points <= nadir).all(axis=1)])
    volume = many.whole_volume((points - ideal) / (nadir - ideal))
    return Front(ideal, nadir, volume, volume, points[:POINTS])


def _valid_objectives(problem: Constrained, slots: Floats) -> Floats:
    sample = slots[: problem.objectives, np.isfinite(slots[problem.objectives])]
    if not sample.size:
        raise HpcselError(f"{problem.name} gave NaN or infinite values at every sampled point")
    return sample


def _without_points(problem: Constrained, evaluations: int, sample: Floats) -> Front:
    warnings.warn(
        f"no feasible point of {problem.name} was found in {evaluations:,} evaluations; "
        "check that its constraints are met where they are <= 0",
        stacklevel=3,
    )
    ideal = sample.min(axis=1)
    return Front(ideal, ideal + _spread(sample, ideal), 0.0, 0.0, np.empty((0, len(ideal))))


def _described(points: Floats, sample: Floats) -> Front:
    """From non-dominated points by rising first objective."""
    front = without_tails(points)
    ideal, nadir = front.min(axis=1), front.max(axis=1)
    spread = _spread(sample, ideal)
    if (nadir - ideal <= _POINT_LIKE * spread).all():
        return Front(ideal, ideal + spread, 1.0, 1.0, ideal[None].copy())
    unit, _ = normalised(front)
    chosen = _evenly_spaced(unit)
    return Front(ideal, nadir, hypervolume(unit.T), hypervolume(unit.T[chosen]), front.T[chosen])


def _spread(sample: Floats, ideal: Floats) -> Floats:
    typical = np.median(np.abs(sample - ideal[:, None]), axis=1)
    return np.where(ideal + typical > ideal, typical, np.maximum(1, np.abs(ideal)))


def _evenly_spaced(unit: Floats) -> Ints:
    """Up to POINTS indices at equal steps of arc length, gaps not counted, short pieces kept."""
    if unit.shape[1] <= POINTS:
        return np.arange(unit.shape[1])
    lengths = step_lengths(unit)
    arc = np.cumsum(np.append(0, np.where(lengths > GAP, 0, lengths)))
    starts = np.flatnonzero(np.append(True, lengths > GAP))
    ends = np.append(starts[1:], arc.size) - 1
    short = starts[arc[ends] - arc[starts] <= arc[-1] / POINTS]
    spots = np.linspace(0, arc[-1], POINTS - short.size)
    return np.union1d(np.searchsorted(arc, spots), short)
