"""I_HV+ (Brockhoff et al.) and I_CMOP (Vodopija et al.) of a set of points. Smaller is better."""

import functools
import numbers

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.indicators.archive import Archives
from hpcsel.indicators.dominance import objective_columns
from hpcsel.indicators.hypervolume import corner, hypervolume
from hpcsel.indicators.many import ManyArchives


def checked_frame(ideal: ArrayLike, nadir: ArrayLike, objectives: int = 2) -> tuple[Floats, Floats]:
    low, high = corner("ideal", ideal, objectives), corner("nadir", nadir, objectives)
    if not (low < high).all():
        raise InputError(f"the ideal {low} must be below the nadir {high} in every objective")
    return low, high


def archives_for(ideal: Floats, nadir: Floats, scales: Floats) -> Archives | ManyArchives:
    return (Archives if len(ideal) == 2 else ManyArchives)(ideal, nadir, scales)


def violation(constraints: ArrayLike) -> Floats:
    """The sum of the positive parts along the last axis."""
    return np.maximum(np.asarray(constraints, dtype=np.float64), 0).sum(axis=-1)


def distance(objectives: Floats, ideal: Floats, nadir: Floats) -> Floats:
    """How far normalised points (..., objectives) are from the region that dominates the nadir."""
    beyond = np.maximum((objectives - ideal) / (nadir - ideal) - 1, 0)
    return functools.reduce(np.hypot, np.moveaxis(beyond, -1, 0))


def scale(sample: ArrayLike) -> Floats:
    """The power of ten at or above the median along the last axis; 1 where the median is 0.

    Of sampled violations or distances, it is their divisor in I_CMOP. Only finite values count.
    """
    values = np.asarray(sample, dtype=np.float64)
    finite = np.isfinite(values)
    ordered = np.sort(np.where(finite, values, np.inf), axis=-1)
    count = finite.sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], -1), -1)
    median = middle.mean(axis=-1)
    return 10.0 ** np.ceil(np.log10(np.where((median > 0) & (median < np.inf), median, 1)))


def i_hv_plus(objectives: ArrayLike, ideal: ArrayLike, nadir: ArrayLike) -> float:
    """Minus the normalised hypervolume or, if that is 0, the least `distance`."""
    points, (low, high) = objective_columns(objectives).T, checked_frame(ideal, nadir)
    area = hypervolume((points - low) / (high - low))
    return -area if area else float(distance(points, low, high).min(initial=np.inf))


def i_cmop(
    objectives: ArrayLike,
    constraints: ArrayLike,
    ideal: ArrayLike,
    nadir: ArrayLike,
    *,
    violation_scale: float = 1.0,
    distance_scale: float = 1.0,
) -> float:
    """I_HV+ of the feasible points, at most 1; with none, 1 plus the least violation.

    `objectives` is (n, k), for two or more, and `constraints` (n, m). Points that are not finite
    are left out.
    """
    scales = violation_scale, distance_scale
    if not all(isinstance(value, numbers.Real) and 0 < value < np.inf for value in scales):
        raise InputError(f"violation_scale and distance_scale must be positive, not {scales}")
    try:
        values = np.column_stack([objectives, constraints]).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("objectives and constraints must be numbers, one row a point") from None
    count = max(2, np.size(ideal))
    if np.shape(objectives)[1:] != (count,):
        raise InputError(f"objectives must have shape (n, {count}), not {np.shape(objectives)}")
    values = values[np.isfinite(values).all(axis=1)]
    points = np.array([*values[:, :count].T, violation(values[:, count:])])
    archives = archives_for(*checked_frame(ideal, nadir, count), np.array([scales]))
    archives.add(points[None], np.ones((1, len(values)), dtype=np.bool_), 0, len(values))
    return float(archives.indicator[0])
