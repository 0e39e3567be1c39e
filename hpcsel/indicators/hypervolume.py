"""The hypervolume of two minimised objectives."""

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.indicators.dominance import objective_columns, staircase
from hpcsel.kernels.jit import helper, kernel


@helper
def area_of_sorted(
    first: Floats, second: Floats, order: Ints, count: int, right: float, top: float
) -> float:
    """The area that the points `order[:count]`, by rising `first`, dominate up to (right, top).

    Dominated points and points beyond the reference may be among them.
    """
    area = 0.0
    for k in range(count):
        i = order[k]
        if first[i] < right and second[i] < top:
            area += (right - first[i]) * (top - second[i])
            top = second[i]
    return area


@kernel(allocates=False)
def _area(first: Floats, second: Floats, order: Ints, right: float, top: float) -> float:
    return area_of_sorted(first, second, order, order.size, right, top)


def corner(name: str, point: ArrayLike, objectives: int = 2) -> Floats:
    """Check one finite point of the objective space."""
    try:
        given = np.array(point, dtype=np.float64)
    except (TypeError, ValueError):
        given = np.empty(0)
    if given.shape != (objectives,) or not np.isfinite(given).all():
        count = "two" if objectives == 2 else objectives
        raise InputError(f"{name} must be {count} finite numbers, not {point!r}")
    return given


def hypervolume(objectives: ArrayLike, reference: ArrayLike = (1.0, 1.0)) -> float:
    """The area that the points (n, 2) dominate, up to the `reference` point."""
    first, second = objective_columns(objectives)
    return _area(first, second, staircase(first, second), *corner("reference", reference))
