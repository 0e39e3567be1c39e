"""Integer variables and log scales: from a user's own terms to the box of a search, and back.

A search sees the logarithm of a variable on a log scale. It sees an integer as a real number
whose range is half a unit wider at each end, so that every whole number has an equal share.
"""

import math
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Json

_LARGEST_INTEGER = 1e15  # floats still hold its halves


class Variables:
    """`least` and `most` are the user's bounds, and `lower` and `upper` those of a search."""

    def __init__(self, least: Floats, most: Floats, integer: Bools, log_scale: Bools) -> None:
        self.least, self.most, self.integer, self.log_scale = least, most, integer, log_scale
        self.dim, self.has_integers, self._has_logs = len(least), integer.any(), log_scale.any()
        margin = 0.5 * (integer & (least < most))
        self.lower, self.upper = self.to_search(least - margin), self.to_search(most + margin)

    def part(self, chosen: Any) -> "Variables":
        columns = self.least, self.most, self.integer, self.log_scale
        return Variables(*(column[chosen] for column in columns))

    @property
    def point_count(self) -> float:
        """How many different points there are."""
        if (~self.integer & (self.least < self.most)).any():
            return math.inf
        return math.prod((self.most - self.least + 1).tolist())

    def to_search(self, points: ArrayLike) -> Floats:
        searched = np.array(points, dtype=np.float64)
        if self._has_logs:
            with np.errstate(invalid="ignore", divide="ignore"):  # callers check the bounds
                searched[..., self.log_scale] = np.log(searched[..., self.log_scale])
        return searched

    def from_search(self, searched: Floats) -> Floats:
        """Points of shape (..., dim) in the user's terms. The ends of a range are exact."""
        points = searched
        if self._has_logs:
            points = searched.clip(self.lower, self.upper)
            points[..., self.log_scale] = np.exp(points[..., self.log_scale])
            points = np.where(searched <= self.lower, self.least, points)
            points = np.where(searched >= self.upper, self.most, points)
        return np.minimum(np.maximum(self.rounded(points), self.least), self.most)

    def rounded(self, points: Floats) -> Floats:
        return np.where(self.integer, np.floor(points + 0.5), points)

    def step_widths(self, point: Floats) -> Floats:
        """From a point's integers to the next ones, as shares of a search's ranges; else 0."""
        return self.integer / np.where(self.log_scale, point, 1.0) / (self.upper - self.lower)


def checked_variables(
    lower: Floats, upper: Floats, integer: ArrayLike, log_scale: ArrayLike
) -> Variables | None:
    """None if all are real numbers on a linear scale."""
    whole, logs = _flags("integer", integer, lower.size), _flags("log_scale", log_scale, lower.size)
    bounds = np.array([lower, upper])
    for is_wrong, need in (
        (whole & (bounds % 1 != 0).any(axis=0), "is an integer, so its bounds must be whole"),
        (
            whole & (abs(bounds) > _LARGEST_INTEGER).any(axis=0),
            f"is an integer, so its bounds must lie within ±{_LARGEST_INTEGER:g}",
        ),
        (logs & (lower <= 0), "is on a log scale, so its bounds must be above 0"),
    ):
        if is_wrong.any():
            d = is_wrong.argmax()
            raise InputError(f"variable {d + 1} {need}, not {lower[d]} and {upper[d]}")
    return Variables(lower, upper, whole, logs) if (whole | logs).any() else None


def _flags(name: str, given: ArrayLike, dim: int) -> Bools:
    flags = np.array(given, dtype=object)
    if flags.shape not in ((), (dim,)) or not all(type(f) in (bool, np.bool_) for f in flags.flat):
        raise InputError(
            f"{name} must be true or false, or a list of {dim:,} of those, one per variable, "
            f"not {reprlib.repr(given)}"
        )
    return np.full(dim, flags, dtype=np.bool_)


def variables_of(problem: Any) -> Variables | None:
    """Only users' functions have any."""
    return getattr(problem, "variables", None)


def keywords_of(problem: Any) -> Json:
    """Those of `integer`, `log_scale` and `noisy` that a problem uses, as plain data."""
    used: Json = {"noisy": True} if problem.noisy else {}
    if variables := variables_of(problem):
        flags = {"integer": variables.integer, "log_scale": variables.log_scale}
        used |= {name: marks.tolist() for name, marks in flags.items() if marks.any()}
    return used
