"""ela_distr: the shape of the distribution of y (Mersmann and others, 2011)."""

import math

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, lane_numbers, load, store, to_float
from hpcsel.kernels.vmath import exp

NAMES = ("skewness", "kurtosis", "number_of_peaks")
_GRID = 512
_REACH = 33.0  # bandwidths; a Gaussian is below 1e-236 from there on
_FAINT = 1e-200  # a smaller sum may lack terms that matter
_UNDERFLOW = 39.0  # bandwidths


@kernel(allocates=False)
def _add_gaussians(centres: Floats, step: float, sums: Floats) -> None:
    """Add a unit Gaussian at each centre to the grid 0, step, 2 step..., at `sums[LANES:]`.

    Going outward from a centre, each vector of values follows from the last by two products.
    """
    stride = LANES * step
    decay = math.exp(-stride * stride)
    most = int(_REACH / stride) + 1
    for i, centre in enumerate(centres):
        allow_interrupt(i, _GRID)
        above = int(centre / step) + 1
        for side in range(2):
            first, direction = above - side * LANES, 1 - 2 * side
            gaps = abs(to_float(lane_numbers() + first) * step - centre)
            values, factors = exp(-0.5 * gaps * gaps), exp(-stride * (gaps + 0.5 * stride))
            room = above if side else _GRID - above
            for k in range(min(most, (room + LANES - 1) // LANES)):
                at = LANES + first + direction * k * LANES
                store(sums, at, load(sums, at) + values)
                values *= factors
                factors *= decay


def _number_of_peaks(scores: Floats, deviation: float) -> int:
    """pflacco's count, which adds a stretch's width to its density. `scores` are ascending."""
    bandwidth = scores.size**-0.2
    centres = (scores - scores[0]) / bandwidth + 3
    step = (centres[-1] + 3) / (_GRID - 1)
    padded_sums = np.zeros(_GRID + 2 * LANES)
    _add_gaussians(centres, step, padded_sums)
    sums, unit = padded_sums[LANES:-LANES], np.float64(bandwidth * deviation)
    height = 1 / (math.sqrt(2 * math.pi) * unit)
    density = sums * (height / scores.size)

    # A gap has a strict minimum only if its density stays above zero: underflow as SciPy does.
    faint = np.flatnonzero(sums < _FAINT)
    density[faint] = 0.0
    starts, stops = centres.searchsorted([faint * step - _UNDERFLOW, faint * step + _UNDERFLOW])
    for i in np.flatnonzero(starts < stops):
        gaps = centres[starts[i] : stops[i]] - faint[i] * step
        density[faint[i]] = (np.exp(-0.5 * gaps * gaps) * height / scores.size).sum()

    inner = density[1:-2]
    dips = np.flatnonzero((inner < density[:-3]) & (inner < density[2:-1])) + 1
    cuts = np.concatenate([[0], dips, [_GRID]])
    lengths = np.diff(cuts) - 1
    density[cuts[1:] - 1] = 0.0  # a stretch ends one point short of the next cut
    weights = np.add.reduceat(density, cuts[:-1]) / lengths + lengths * step * unit
    return int(np.count_nonzero(weights > 0.1))


def compute(sample: ElaSample) -> list[Value] | str:
    if sample.n < 4:
        return "there are fewer than four rows"
    if sample.constant:
        return CONSTANT_Y
    scores = sample.standardized.scores[-1][sample.order]
    squares = scores * scores
    peaks = _number_of_peaks(scores, sample.standardized.deviations[-1])
    return [(squares * scores).sum() / sample.n, (squares * squares).sum() / sample.n - 3, peaks]
