"""pycma's rules for ending a run, under its names for them."""

import math

import numpy as np

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    fma,
    lane_bits,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.single.cmaes.state import (
    ANCHOR,
    ANCHORED_AT,
    AXES,
    BASIS,
    BEST,
    COVARIANCE,
    FLAT,
    ILL_CONDITIONED,
    MAX_GENERATIONS,
    MEAN,
    PATH_C,
    PATIENCE,
    RECORD,
    RECORD_AT,
    REFRAMED,
    SCALING,
    SIGMA,
    SIGMA_0,
    STALLED,
    TOL_FUN,
    TOL_FUN_HISTORY,
    TOL_X,
    Distributions,
)

HISTORY_STRIDE = 5  # generations between the entries that `has_stalled` reads
SHORTEST_HISTORY = 100  # entries, within which nothing counts as stalled
MAX_VARIANCE_RATIO = 1e8
_MAX_CONDITION = 1e12


def has_stalled(history: list[Floats], patience: float) -> Bools | bool:
    """tolstagnation: whether the latest best and median values are no lower than those before.

    An entry of `history` is (blocks, 2, LANES).
    """
    span = int(max(patience / 5, min(len(history), 20_000) / 10))
    if len(history) <= max(SHORTEST_HISTORY, 2 * span):
        return False
    ordered = np.sort(np.reshape(history[-2 * span :], (2, span, *history[0].shape)), axis=1)
    earlier, later = 0.5 * ordered[:, (span - 1) // 2] + 0.5 * ordered[:, span // 2]
    return (later >= earlier).all(axis=1)


@helper
def values_settled(
    scalars: Floats, recent: Floats, constants: Floats, poor: Lanes, worst: Lanes, generation: int
) -> Lanes:
    """The rules on values. `poor` is the one that three quarters of the generation beat."""
    best = load(scalars, (BEST, 0))
    store(recent, ((generation - 1) % len(recent), 0), best)
    low = high = best
    for i in range(min(generation, len(recent))):
        low, high = minimum(low, load(recent, (i, 0))), maximum(high, load(recent, (i, 0)))
    spread = worst - best
    stop = (spread < constants[TOL_FUN]) & (high - low < constants[TOL_FUN])  # tolfun
    if generation > 9:
        stop = stop | (high - low < constants[TOL_FUN_HISTORY])  # tolfunhist
    flat = best >= poor
    stop = stop | (flat & (load(scalars, (FLAT, 0)) > 0.0))  # tolflatfitness
    store(scalars, (FLAT, 0), where(flat, 1.0, 0.0))

    record_at = where(best < load(scalars, (RECORD, 0)), generation, load(scalars, (RECORD_AT, 0)))
    store(scalars, (RECORD_AT, 0), record_at)
    store(scalars, (RECORD, 0), minimum(best, load(scalars, (RECORD, 0))))
    waited = generation - record_at + 0.5 > constants[PATIENCE]
    return stop | (waited & (load(scalars, (STALLED, 0)) > 0.0))  # tolstagnation


@helper
def _mean_rests(scalars: Floats, vectors: Floats, generation: int) -> Lanes:
    """tolxstagnation."""
    travelled = splat(0.0)
    for d in range(vectors.shape[1]):
        difference = load(vectors, (MEAN, d, 0)) - load(vectors, (ANCHOR, d, 0))
        travelled = fma(difference, difference, travelled)
    rested = (generation - load(scalars, (ANCHORED_AT, 0))) / (20.0 + 0.1 * generation)
    moved = travelled > 1e-18 * maximum(rested, 1.0)
    store(scalars, (ANCHORED_AT, 0), where(moved, generation, load(scalars, (ANCHORED_AT, 0))))
    for d in range(vectors.shape[1]):
        anchor = where(moved, load(vectors, (MEAN, d, 0)), load(vectors, (ANCHOR, d, 0)))
        store(vectors, (ANCHOR, d, 0), anchor)
    return ~moved & (rested > 1.0)


@helper
def _axis_has_no_effect(sigma: Lanes, vectors: Floats, basis: Floats, rank: int) -> Lanes:
    """noeffectaxis, for the axis of this rank in length."""
    dim, stop = len(basis), splat(0) != 0
    for j in range(dim):
        length, shorter, same = load(vectors, (AXES, j, 0)), splat(0), splat(0) == 0
        for d in range(dim):
            shorter = where(load(vectors, (AXES, d, 0)) < length, shorter + 1, shorter)
            step = 0.1 * sigma * length * load(vectors, (SCALING, d, 0)) * load(basis, (j, d, 0))
            same = same & (load(vectors, (MEAN, d, 0)) + step == load(vectors, (MEAN, d, 0)))
        stop = stop | (same & (shorter == rank))
    return stop


@helper
def stop_runs(fitness: Floats, asked: Ints, cma: Distributions, generation: int) -> bool:
    """Let the runs that stop ask for one last point. True if any other is ILL_CONDITIONED."""
    dim, constants, any_ill = cma.vectors.shape[2], cma.constants, False
    for block in range(len(fitness)):
        wanted = load(asked, (block, 0))
        scalars, vectors, matrices = cma.scalars[block], cma.vectors[block], cma.matrices[block]
        store(scalars, (ILL_CONDITIONED, 0), splat(0.0))
        if not lane_bits(wanted > 0):
            continue
        values, size = fitness[block], len(cma.weights)
        poor, worst = load(values, 3 * size // 4 * LANES), load(values, (size - 1) * LANES)
        stop = values_settled(scalars, cma.recent[block], constants, poor, worst, generation)
        stop = stop | _mean_rests(scalars, vectors, generation)
        sigma = load(scalars, (SIGMA, 0))
        stop = stop | _axis_has_no_effect(sigma, vectors, matrices[BASIS], generation % dim)
        tiny = splat(0) == 0
        shortest = least_variance = splat(math.inf)
        longest = most_variance = splat(0.0)
        for d in range(dim):
            step, mean = sigma * load(vectors, (SCALING, d, 0)), load(vectors, (MEAN, d, 0))
            variance, axis = load(matrices, (COVARIANCE, d, d, 0)), load(vectors, (AXES, d, 0))
            deviation, drift = step * sqrt(variance), step * load(vectors, (PATH_C, d, 0))
            tiny = tiny & (maximum(deviation, drift) < constants[TOL_X])  # tolx
            stop = stop | ~(deviation <= 1e3 * constants[SIGMA_0])  # tolfacupx, or NaN
            if d:  # pycma overlooks the first variable
                stop = stop | (mean + 0.2 * deviation == mean)  # noeffectcoord
            shortest, longest = minimum(shortest, axis), maximum(longest, axis)
            least_variance = minimum(least_variance, variance)
            most_variance = maximum(most_variance, variance)
        stop = stop | tiny | (longest > 1e7 * shortest)  # tolconditioncov
        stop = stop | (sigma > 1e20 * constants[SIGMA_0] * longest)  # tolupsigma
        stop = stop | (splat(constants[MAX_GENERATIONS]) <= generation)  # maxiter
        store(asked, (block, 0), where(stop, minimum(wanted, 1), wanted))

        ill = longest * longest >= _MAX_CONDITION * shortest * shortest
        ill = ill & (load(scalars, (REFRAMED, 0)) == 0.0)
        ill = (ill | (most_variance >= MAX_VARIANCE_RATIO * least_variance)) & ~stop & (wanted > 0)
        store(scalars, (ILL_CONDITIONED, 0), where(ill, 1.0, 0.0))
        any_ill |= lane_bits(ill) != 0
    return any_ill
