"""The features' hypervolume: a share of a box that reaches 10 % beyond the nadir."""

from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.indicators.hypervolume import area_of_sorted
from hpcsel.kernels.jit import helper, kernel

MARGIN = 1.1


class Frame(NamedTuple):
    """The corners that objectives are scaled between."""

    low: Floats
    high: Floats
    stretches: bool  # whether `low` moves down to the lowest point of the set that is measured


def frame_of(objectives: Floats, nadir: Floats | None) -> Frame:
    """From the origin to the nadir; without one, around `objectives`, of shape (2, n)."""
    if nadir is not None:
        return Frame(np.zeros(2), nadir, True)
    if not objectives.size:
        return Frame(np.zeros(2), np.zeros(2), False)
    return Frame(objectives.min(axis=1), objectives.max(axis=1), False)


@helper(inline=False)
def volume_of_sorted(first: Floats, second: Floats, order: Ints, count: int, frame: Frame) -> float:
    """The hypervolume of the points `order[:count]`, which go by rising `first`."""
    left, bottom = frame.low[0], frame.low[1]
    if frame.stretches:
        for k in range(count):
            left, bottom = min(left, first[order[k]]), min(bottom, second[order[k]])
    width, height = MARGIN * (frame.high[0] - left), MARGIN * (frame.high[1] - bottom)
    if width <= 0.0 or height <= 0.0:
        return 0.0
    return (
        area_of_sorted(first, second, order, count, left + width, bottom + height) / width / height
    )


@kernel(allocates=False)
def _volume(objectives: Floats, order: Ints, frame: Frame) -> float:
    return volume_of_sorted(objectives[0], objectives[1], order, order.size, frame)


def volume(objectives: Floats, members: Ints, frame: Frame) -> float:
    """The hypervolume of the columns `members` of `objectives`."""
    return _volume(objectives, members[np.argsort(objectives[0, members])], frame)
