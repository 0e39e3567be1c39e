"""The best front among evaluated points, as a stand-in for the true one, and its measures."""

from collections.abc import Iterator

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.constrained.sample import Sample
from hpcsel.indicators.dominance import staircase
from hpcsel.indicators.hypervolume import hypervolume

Named = Iterator[tuple[str, float]]
SMALLEST = 1e-9
_TRADE_OFF = 0.05  # a trimmed front ends where one objective gains less than this of the other


def log(value: Floats | float) -> float:
    """Of a relative size, with one value for all that is negligible."""
    return float(np.log10(np.clip(value, SMALLEST, 1 / SMALLEST)))


def best_points(objectives: Floats, total: Floats) -> Ints:
    """The non-dominated ones of the least violating points, by rising first objective."""
    least = np.flatnonzero(total == total.min())
    return least[staircase(*objectives[:, least])]


class SampledFront:
    """Objectives are measured in `unit`: 0 at this front's ideal, and 1 at its nadir.

    A sampled front often ends in far points that only luck left undominated. If `trimmed`, those
    are cut off.
    """

    def __init__(self, sample: Sample, members: Ints, trimmed: bool) -> None:
        self.sample, self.members = sample, members
        self._set_frame()
        while trimmed and (kept := self._without_an_end()).size < self.members.size:
            self.members = kept
            self._set_frame()
        self.unit = (sample.objectives - self.ideal) / self.extent
        self.points = self.unit[:, self.members]
        self.volume = hypervolume(self.points.T)

    def _set_frame(self) -> None:
        objectives = self.sample.objectives
        self.ideal = objectives[:, self.members].min(axis=1, keepdims=True)
        self.extent = np.ptp(objectives[:, self.members], axis=1, keepdims=True)
        typical = np.median(abs(objectives - self.ideal), axis=1, keepdims=True)
        self.typical = np.where(typical > 0, typical, 1.0)
        if not self.extent.all():  # a single point
            self.extent = self.typical

    def _without_an_end(self) -> Ints:
        """One end at a time, since a far point makes all the others look like a flat end."""
        first, second = (self.sample.objectives[:, self.members] - self.ideal) / self.extent
        scores = np.array([first + _TRADE_OFF * second, (second + _TRADE_OFF * first)[::-1]])
        scores = scores[:, : (first.size + 1) // 2]
        counts = scores.argmin(axis=1)
        side = np.argmax((scores[:, 0] - scores.min(axis=1)) / counts.clip(1))
        return self.members[: first.size - counts[1]] if side else self.members[counts[0] :]

    def depths(self) -> Floats:
        """How far each point lies behind the front: what both objectives must gain to reach it."""
        first, second = self.points
        after = np.searchsorted(first - second, self.unit[0] - self.unit[1])
        near = np.clip([after - 1, after], 0, first.size - 1)
        behind = np.minimum(self.unit[0] - first[near], self.unit[1] - second[near]).max(axis=0)
        return np.maximum(behind, self.unit.max(axis=0) - 1, where=behind >= 0, out=behind)

    def shortfall(self, chosen: Ints | slice) -> float:
        """How far the feasible ones of the chosen points fall short, as I_HV+ measures that."""
        unit = self.unit[:, chosen][:, self.sample.total[chosen] == 0]
        if not unit.size:
            return 1 / SMALLEST
        outside = np.hypot(*(unit - 1).clip(0)).min()
        return self.volume + outside - hypervolume(unit[:, (unit < 1).all(axis=0)].T)

    def shape(self) -> Named:
        """Of the front in the objectives. Nothing depends on their order."""
        yield "size", log(self.members.size)
        yield "volume", self.volume
        yield "extent_ratio", abs(log(self.extent[0, 0] / self.extent[1, 0]))
        relative = self.extent / self.typical
        yield "extent_min", log(relative.min())
        yield "extent_max", log(relative.max())
        if self.members.size < 2:
            return
        across, down = abs(np.diff(self.points))
        lengths = np.hypot(across, down)
        yield "stair_area", log(across @ down / 2)
        yield "stair_area_of_short", log(np.sort(across * down)[: 3 * across.size // 4 + 1].sum())
        yield "step_median", log(np.median(lengths))
        yield "step_max", log(lengths.max())
        yield "gap_length", lengths[lengths > 4 * np.median(lengths)].sum()
        yield "slant", np.minimum(across, down).sum()
        yield "knee", self.points.sum(axis=0).min()
        yield "bulge", self.points.sum(axis=0).max()

    def layout(self) -> Named:
        """Of the front's points in the variables, which are shares of the box."""
        x = self.sample.variables[:, self.members]
        yield from spread_of(x)
        yield "on_bound", log(np.median(np.minimum(x, 1 - x), axis=1).min())
        if self.members.size > 1:
            moves = abs(np.diff(x))
            lengths = np.linalg.norm(moves, axis=0)
            yield "move_median", log(np.median(lengths))
            yield "move_max", log(lengths.max())
            yield "move_total", log(lengths.sum())
            yield "move_least_axis", log(np.median(moves, axis=1).min())


def spread_of(x: Floats) -> Named:
    """Crossover and mutation act on single variables, so a set along an axis is the easiest."""
    deviations = np.median(abs(x - np.median(x, axis=1, keepdims=True)), axis=1)
    yield "axis_min", log(deviations.min())
    yield "axis_max", log(deviations.max())
    if x.shape[1] > 2:
        widths = np.linalg.svd(x - x.mean(axis=1, keepdims=True), compute_uv=False)
        yield "thickness", log(widths[min(1, widths.size - 1)] / np.sqrt(x.shape[1]))


def prefixed(prefix: str, named: Named) -> Named:
    return ((f"{prefix}_{name}", value) for name, value in named)
