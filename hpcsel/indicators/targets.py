"""From traces of I_CMOP to targets reached, their ECDF, and performance classes.

A `trace` has shape (..., runs, checkpoints). `reference_hypervolume`, that of the problem's
normalised front, is a number or has the shape of the trace's leading axes.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints

PRECISIONS = 10.0 ** (np.arange(-50, 1) / 10)
TARGETS = 2 * PRECISIONS.size
LEVELS = (50, 70, 90)
LIMITS = (200, 2000, 8000)
# They start from I_CMOP's threshold, not from the reference, so that feasible means one half.
_FEASIBILITY_TARGETS = 1.0 + PRECISIONS


def targets(reference_hypervolume: float) -> Floats:
    """The 51 quality targets and the 51 feasibility targets, hardest first."""
    return np.concatenate([PRECISIONS - reference_hypervolume, _FEASIBILITY_TARGETS])


def target_hits(trace: ArrayLike, reference_hypervolume: ArrayLike) -> Ints:
    """How many of the 102 targets each value of `trace`, of any shape, reaches."""
    values = np.asarray(trace, dtype=np.float64)
    reference = np.asarray(reference_hypervolume, dtype=np.float64)
    if reference.shape != values.shape[: reference.ndim] or not np.isfinite(reference).all():
        raise InputError(
            "reference_hypervolume must be one finite number, or one for each index of the "
            f"trace's leading axes; the shapes are {reference.shape} and {values.shape}"
        )
    missed = np.empty(values.shape, dtype=np.int64)
    for index in np.ndindex(reference.shape):
        missed[index] = np.searchsorted(np.sort(targets(reference.item(index))), values[index])
    return TARGETS - missed


def _hits_of_all_runs(trace: ArrayLike, reference: ArrayLike) -> tuple[Ints, int]:
    """The hits summed over the runs, and the most that there could be."""
    hits = target_hits(trace, reference)
    if hits.ndim < 2 or 0 in hits.shape[-2:]:
        raise InputError(f"trace must have shape (..., runs, checkpoints), not {hits.shape}")
    return hits.sum(axis=-2), TARGETS * hits.shape[-2]


def _checked(checkpoints: ArrayLike, count: int) -> Floats:
    marks = np.asarray(checkpoints, dtype=np.float64)
    if marks.shape != (count,) or not (np.diff(marks, prepend=0) > 0).all():
        raise InputError(f"checkpoints must be {count} rising counts, one a column of the trace")
    return marks


def ecdf(trace: ArrayLike, reference_hypervolume: ArrayLike) -> Floats:
    """The mean share of targets reached at each checkpoint: shape (..., checkpoints)."""
    hits, most = _hits_of_all_runs(trace, reference_hypervolume)
    return hits / most


def ecdf_area(
    trace: ArrayLike, checkpoints: ArrayLike, reference_hypervolume: ArrayLike, *, log: bool = True
) -> Floats:
    """The mean height of the ECDF's steps from the first checkpoint to the last, from 0 to 1.

    The axis of evaluations is logarithmic, unless `log` is false.
    """
    shares = ecdf(trace, reference_hypervolume)
    marks = _checked(checkpoints, shares.shape[-1])
    if marks.size == 1:
        return shares[..., 0]
    return np.average(shares[..., :-1], axis=-1, weights=np.diff(np.log(marks) if log else marks))


def performance_classes(
    trace: ArrayLike,
    checkpoints: ArrayLike,
    reference_hypervolume: ArrayLike,
    levels: Sequence[float] = LEVELS,
    limits: Sequence[int] = LIMITS,
) -> Ints:
    """When the ECDF first reaches each level, in per cent: shape (..., levels).

    Class k is within `limits[k]` evaluations, class `len(limits)` within the last checkpoint,
    and the class after that is never.
    """
    hits, most = _hits_of_all_runs(trace, reference_hypervolume)
    marks = _checked(checkpoints, hits.shape[-1])
    if not all(0 < level <= 100 for level in levels):
        raise InputError(f"levels are percentages above 0 and up to 100, not {list(levels)}")
    if not (np.diff(limits, prepend=0) > 0).all():
        raise InputError(f"limits must be rising counts of evaluations, not {list(limits)}")
    if unseen := [limit for limit in limits if limit < marks[-1] and limit not in marks]:
        nearest = marks[np.abs(marks - unseen[0]).argmin()]
        raise InputError(f"the limit {unseen[0]} is not a checkpoint; the nearest is {nearest:.0f}")
    # In whole numbers, so that exactly one half counts as reached.
    reached = 100 * hits[..., None, :] >= np.asarray(levels)[:, None] * most
    classes = np.searchsorted(limits, marks)[reached.argmax(axis=-1)]
    return np.where(reached.any(axis=-1), classes, len(limits) + 1)
