"""Dominance and unbounded archives for three or more objectives, with moocore's hypervolume.

Studies with two objectives import this too, so moocore is imported only when it is needed.
"""

import math

import numpy as np

from hpcsel.core.types import Bools, Floats
from hpcsel.indicators.archive import THRESHOLD
from hpcsel.kernels.jit import kernel


def distinct_nondominated(points: Floats) -> Bools:
    """Which of the finite points (n, objectives) are non-dominated. Of equal ones, one is."""
    import moocore

    return moocore.is_nondominated(points) if len(points) else np.zeros(0, np.bool_)


def volume(points: Floats, reference: Floats | float = 1.0) -> float:
    """The hypervolume of finite points (n, objectives)."""
    import moocore

    points = points[(points < reference).all(axis=1)]
    points = points[distinct_nondominated(points)]
    corner = np.full(points.shape[1], reference)
    return float(moocore.hypervolume(points, ref=corner)) if len(points) else 0.0


@kernel(allocates=False)
def _insert(archive: Floats, size: int, point: Floats, corner: Floats, rivals: Floats) -> tuple:
    """Add `point` to `archive[:size]`. Gives the new size, and how many `rivals` it has, or -1.

    All that the point alone dominates lies between it and `corner`. Its rivals are the other
    points, moved into that box, which dominate a part of it.
    """
    objectives = len(point)
    for j in range(objectives):
        corner[j] = 1.0
    for i in range(size):
        behind = 0
        for j in range(objectives):
            behind += archive[i, j] > point[j]
        if behind == 0:
            return size, -1
        for j in range(objectives if behind == 1 else 0):
            if archive[i, j] > point[j]:
                corner[j] = min(corner[j], archive[i, j])
    kept = count = 0
    for i in range(size):
        inside, dominated = True, True
        for j in range(objectives):
            value = archive[kept, j] = archive[i, j]
            rivals[count, j] = max(value, point[j])
            inside &= value < corner[j]
            dominated &= value >= point[j]
        count += inside
        kept += not dominated
    for j in range(objectives):
        archive[kept, j] = point[j]
    return kept + 1, count


class _Archive:
    """One run's normalised, non-dominated points."""

    def __init__(self, objectives: int) -> None:
        self._points, self._rivals = np.empty((2, 256, objectives))
        self._corner, self._size = np.empty(objectives), 0

    def gain(self, point: Floats) -> float:
        """Add a point that dominates the nadir, and give the hypervolume gained."""
        if self._size == len(self._points):
            self._points = np.vstack([self._points, self._points])
            self._rivals = np.empty_like(self._points)
        self._size, count = _insert(self._points, self._size, point, self._corner, self._rivals)
        if count < 0:
            return 0.0
        box = math.prod((self._corner - point).tolist())
        return max(box - volume(self._rivals[:count], self._corner), 0.0) if count else box


class ManyArchives:
    """As `Archives`. A point's first rows are its objectives and then its violation."""

    def __init__(self, ideal: Floats, nadir: Floats, scales: Floats) -> None:
        self._ideal, self._extent, self._scales = ideal, nadir - ideal, scales
        self._archives = [_Archive(len(ideal)) for _ in scales]
        self.indicator = np.full(len(scales), np.inf)
        self.course = np.empty((len(scales), 0))

    def add(self, points: Floats, admitted: Bools, start: int, stop: int) -> None:
        objectives = len(self._ideal)
        self.course = np.empty((len(points), stop))
        for run, archive in enumerate(self._archives):
            value, (violation_scale, distance_scale) = self.indicator[run], self._scales[run]
            units = np.ascontiguousarray((points[run, :objectives].T - self._ideal) / self._extent)
            violations, worst = points[run, objectives].tolist(), units.max(axis=1).tolist()
            for i in range(start, stop):
                if admitted[run, i] and violations[i] > 0:
                    value = min(value, THRESHOLD + violations[i] / violation_scale)
                elif admitted[run, i] and worst[i] < 1:
                    value = min(value, 0.0) - archive.gain(units[i])
                elif admitted[run, i] and value > 0:
                    distance = math.hypot(*np.maximum(units[i] - 1, 0))
                    value = min(value, distance / distance_scale, THRESHOLD)
                self.course[run, i] = value
            self.indicator[run] = value
