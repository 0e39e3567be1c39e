"""Rising functions of the values. The surrogate uses the one that it fits best.

A cone becomes a bowl when squared, and a quartic bowl under a root. Each lane holds one warp,
so all are fitted at the cost of one more vector of right-hand sides.
"""

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, Lanes, copysign, fma, load, sqrt, store, where
from hpcsel.optimizers.operators.variates import rough_log

# A warp is (value + offset) ** power. The offsets are guesses at how far the optimum lies below.
_POWERS = np.array([1, 2, 2, 2, 0.5, 0.5, 0.25, 0.25])
_OFFSETS = np.array([0, 0.03, 0.2, 1, 0.003, 0.05, 0.003, 0.05])
_HANDICAP = 3.0  # of a warp against the plain values, in twice the log-likelihood

EVIDENCE = 3
SQUARES, LOG_SLOPES, POINTS = range(EVIDENCE)  # sums over the fitted points


@helper
def warp(value: float, evidence: Floats) -> Lanes:
    """Each warp of one more fitted value. Values are about 0 for the best, and 1 for the worst."""
    power, base = load(_POWERS, 0), value + load(_OFFSETS, 0)
    size = abs(base) + 1e-300
    root = where(power == 0.5, sqrt(size), sqrt(sqrt(size)))
    log_slope = fma(power - 1.0, rough_log(size), rough_log(power))
    store(evidence, (LOG_SLOPES, 0), load(evidence, (LOG_SLOPES, 0)) + log_slope)
    evidence[POINTS, 0] += 1
    return where(power == 1.0, base, copysign(where(power == 2.0, size * size, root), base))


@helper
def add_residual(residual: Lanes, evidence: Floats) -> None:
    store(evidence, (SQUARES, 0), fma(residual, residual, load(evidence, (SQUARES, 0))))


@helper
def likeliest(evidence: Floats, terms: int, scratch: Floats) -> int:
    """The lane of the warp with the highest likelihood (Box and Cox, 1964)."""
    count, best = evidence[POINTS, 0], 0
    misfit = rough_log(load(evidence, (SQUARES, 0))) - 2.0 * load(evidence, (LOG_SLOPES, 0)) / count
    store(scratch, 0, misfit + where(load(_POWERS, 0) == 1.0, 0.0, _HANDICAP / (count - terms)))
    for i in range(LANES if count > terms else 0):
        best = i if scratch[i] < scratch[best] else best
    return best
