"""Drawing a generation of CMA-ES."""

import math
from typing import Any

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    floor,
    fma,
    lane_bits,
    load,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.operators.variates import fill_normals
from hpcsel.optimizers.single.cmaes.jacobi import diagonalize
from hpcsel.optimizers.single.cmaes.state import (
    AXES,
    BASIS,
    COVARIANCE,
    FRAME,
    MARGIN,
    MEAN,
    REFRAMED,
    SCALING,
    SIGMA,
    STALE,
    Distributions,
)
from hpcsel.optimizers.single.lockstep import Trials

_PERIOD = 2 * (1 + 2 * MARGIN)


@helper
def fold(x: Lanes) -> Lanes:
    """A smooth, periodic map onto [0, 1] that is the identity away from the bounds."""
    x = fma(floor((x + MARGIN) * (1 / _PERIOD)), -_PERIOD, x)
    x = minimum(x, 2 * (1 + MARGIN) - x)
    below, above = x + MARGIN, x - (1 + MARGIN)
    x = where(x > 1 - MARGIN, fma(above * above, -0.25 / MARGIN, 1.0), x)
    return where(below < 2 * MARGIN, below * below * (0.25 / MARGIN), x)


@helper
def unfold(unit: Any) -> Any:
    """The inverse of `fold`, for an array in Python or a number in a kernel."""
    low, high = unit < MARGIN, unit > 1 - MARGIN
    x = (low == high) * unit + low * (2 * np.sqrt(MARGIN * unit) - MARGIN)
    return x + high * (1 + MARGIN - 2 * np.sqrt(MARGIN * (1 - unit)))


@helper
def _decompose(matrices: Floats, axes: Floats, lanes: Lanes, work: Floats) -> None:
    covariance = matrices[COVARIANCE]
    diagonalize(covariance, matrices[BASIS], lanes, work)
    least, shortest = splat(math.inf), splat(math.inf)
    for d in range(len(axes)):
        least = minimum(least, load(work, (d, d, 0)))
        shortest = minimum(shortest, load(axes, (d, 0)))
    shift = where(lanes & (least <= 0.0), shortest * shortest - 2.0 * least, 0.0)  # by rounding
    for d in range(len(axes)):
        store(covariance, (d, d, 0), load(covariance, (d, d, 0)) + shift)
        store(axes, (d, 0), where(lanes, sqrt(load(work, (d, d, 0)) + shift), load(axes, (d, 0))))


@helper
def combine_rows(target: Floats, factors: Floats, rows: Floats, start: int) -> None:
    """The sum of `rows` (dim, width) times `factors` (dim, LANES), in pairs from `start`."""
    for at in range(start, rows.shape[1], 2 * LANES):
        first = second = splat(0.0)
        for j in range(len(rows)):
            first = fma(load(factors, (j, 0)), load(rows, (j, at)), first)
            second = fma(load(factors, (j, 0)), load(rows, (j, at + LANES)), second)
        store(target, at, first)
        store(target, at + LANES, second)


@helper
def _leave_frame(target: Floats, factors: Floats, rows: Floats) -> None:
    """`combine_rows` in four interleaved partial sums, as pycma's BLAS adds them up.

    Terms of 1e5 cancel here, and their rounding is the noise on which a run stalls. With one
    running sum it can be a third as large, and runs then meet tolfun much earlier than pycma's.
    """
    whole = len(rows) // 4 * 4
    for at in range(0, rows.shape[1], LANES):
        a = b = c = d = splat(0.0)
        for j in range(0, whole, 4):
            a = fma(load(factors, (j, 0)), load(rows, (j, at)), a)
            b = fma(load(factors, (j + 1, 0)), load(rows, (j + 1, at)), b)
            c = fma(load(factors, (j + 2, 0)), load(rows, (j + 2, at)), c)
            d = fma(load(factors, (j + 3, 0)), load(rows, (j + 3, at)), d)
        total = (a + c) + (b + d)
        for j in range(whole, len(rows)):
            total = fma(load(factors, (j, 0)), load(rows, (j, at)), total)
        store(target, at, total)


@helper
def sample(trials: Trials, cma: Distributions, decompose: bool) -> None:
    """Write the next points, and the same before the frame and the fold to `samples`.

    A run that asks for a single point has stopped, and gets its mean.
    """
    points, _, asked, streams, box = trials
    (dim, width), square, work = cma.samples.shape[1:], cma.square, cma.work
    for block in range(len(points)):
        wanted = load(asked, (block, 0))
        if not lane_bits(wanted > 0):
            continue
        scalars, vectors, matrices = cma.scalars[block], cma.vectors[block], cma.matrices[block]
        z, sampled, state = work[:dim], cma.samples[block], load(streams, (block, 0))
        due = (wanted > 1) & (load(scalars, (STALE, 0)) + decompose > 0.0)
        store(scalars, (STALE, 0), splat(0.0))
        if lane_bits(due):
            _decompose(matrices, vectors[AXES], due, square)
        for d in range(dim):
            state = fill_normals(z[d], z[d, width // 2 :], width // 2, state)
        store(streams, (block, 0), state)
        for d in range(dim):
            allow_interrupt(d, z.size // LANES)
            for j in range(dim):
                entry = load(matrices, (BASIS, j, d, 0)) * load(vectors, (AXES, j, 0))
                store(square, (0, j, 0), entry)
            combine_rows(sampled[d], square[0], z, 0)
            mean = load(vectors, (MEAN, d, 0))
            step = load(scalars, (SIGMA, 0)) * load(vectors, (SCALING, d, 0))
            for at in range(0, width, LANES):
                x = fma(step, load(sampled, (d, at)), mean)
                store(sampled, (d, at), where(wanted > 1, x, mean))
        reframed = load(scalars, (REFRAMED, 0)) > 0.0
        for d in range(dim):
            if lane_bits(reframed):
                allow_interrupt(d, z.size // LANES)
                _leave_frame(work[dim], matrices[FRAME, d], sampled)
            lower, upper = box[0, d], box[1, d]
            for at in range(0, len(cma.weights) * LANES, LANES):
                unit = fold(where(reframed, load(work, (dim, at)), load(sampled, (d, at))))
                store(points, (block, d, at), minimum(lower + unit * (upper - lower), upper))
