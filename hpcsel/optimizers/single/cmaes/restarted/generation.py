"""From one generation of a search to the next: learn, decide whether to end, and sample."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, across_lanes
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    fma,
    lane,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.operators.variates import draw_normals
from hpcsel.optimizers.single.cmaes.restarted.algebra import (
    add_rows,
    cholesky,
    dot,
    rank,
    set_diagonal,
    solve_transposed,
    vector_of,
)
from hpcsel.optimizers.single.cmaes.restarted.state import (
    GENERATION,
    INCUMBENT,
    INJECTED,
    LEAST_MEDIAN,
    LEAST_MEDIAN_AT,
    MEAN,
    PATH_C,
    PATH_SIGMA,
    PROPOSAL,
    REACH,
    SCRATCH,
    SHIFT,
    SIGMA,
    SIZE,
    WINDOW,
    FactoredDistributions,
)
from hpcsel.optimizers.single.cmaes.sampling import fold, unfold
from hpcsel.optimizers.single.cmaes.state import (
    BEST,
    C_1,
    C_C,
    C_MU,
    C_SIGMA,
    MARGIN,
    MAX_GENERATIONS,
    MAX_STD,
    MU_EFF,
    PATIENCE,
    STALLED,
    TOL_FUN_HISTORY,
)
from hpcsel.optimizers.single.cmaes.stopping import values_settled
from hpcsel.optimizers.single.cmaes.update import adaptation
from hpcsel.optimizers.single.loops import Requests

_LEAST_DEVIATION, _LEAST_AXIS = 1e-12, 1e-16  # in the unit box
_MOST_ORTHOGONAL = 32  # beyond as many variables, random directions nearly are
_ROUNDING = 1e-14  # of a value
_HOPELESS = 1e-3  # recent progress, as a share of what is missing to the incumbent


@helper
def _step(factor: Floats, z: Floats, at: int, dim: int) -> Lanes:
    """One vector of U'z."""
    if len(factor) == 1:
        return load(factor, (0, at)) * load(z, at)
    return add_rows(splat(0.0), z, factor, min(at + LANES, dim), at)


@helper
def _learn(cma: FactoredDistributions, run: int, dim: int) -> None:
    """Update the mean, the paths, sigma and `learnt` from the generation's `ranks`."""
    numbers, constants, vectors = cma.numbers[run], cma.constants[run], cma.vectors[run]
    z, learnt, weights, weighted = cma.normals[run], cma.learnt[run], cma.weights[run], cma.weighted
    size, shift, c_sigma = int(numbers[SIZE]), vectors[SHIFT], constants[C_SIGMA]
    unused = 0.0
    for k in range(size):  # equation 46
        weight = constants[C_MU] * weights[cma.ranks[k]]
        if k == 0 and numbers[INJECTED] and weight < 0.0:  # it says nothing about C
            unused, weight = weight, 0.0
        weight *= dim / (dot(z[k], z[k], 0, dim) + 1e-18) if weight < 0.0 else 1.0
        for at in range(0, dim, LANES):
            store(weighted, (k, at), weight * load(z, (k, at)))
    path_gain = math.sqrt(c_sigma * (2.0 - c_sigma) * constants[MU_EFF])
    for at in range(0, dim, LANES):  # equations 42 and 43
        total = splat(0.0)
        for k in range(size):
            total = fma(max(weights[cma.ranks[k]], 0.0), load(z, (k, at)), total)
        store(shift, at, total)
        path = fma(path_gain, total, (1.0 - c_sigma) * load(vectors, (PATH_SIGMA, at)))
        store(vectors, (PATH_SIGMA, at), path)
    squared_path = splat(dot(vectors[PATH_SIGMA], vectors[PATH_SIGMA], 0, dim))
    gain, decay, growth = adaptation(constants, dim, int(numbers[GENERATION]), squared_path)
    for at in range(0, dim, LANES):
        step = _step(cma.factor[run], shift, at, dim)
        store(vectors, (MEAN, at), fma(numbers[SIGMA], step, load(vectors, (MEAN, at))))
        path = fma(gain, load(shift, at), (1.0 - constants[C_C]) * load(vectors, (PATH_C, at)))
        store(vectors, (PATH_C, at), path)
        store(z, (size, at), path)  # the rank-one update is one more row
        store(weighted, (size, at), constants[C_1] * path)
    numbers[SIGMA] *= lane(growth, 0)
    for i in range(len(learnt)):  # equation 47
        allow_interrupt(i, size * dim // LANES)
        for at in range(vector_of(i), dim, LANES):
            total = (decay + unused) * load(learnt, (i, at))
            if len(learnt) == 1:
                for k in range(size + 1):
                    total = fma(load(weighted, (k, at)), load(z, (k, at)), total)
            else:
                total = add_rows(total, weighted[:, i], z, size + 1, at)
            store(learnt, (i, at), total)


@helper
def _refactor(factor: Floats, learnt: Floats, path: Floats, dim: int) -> None:
    """Move what was learnt into U."""
    if len(factor) == 1:
        for at in range(0, dim, LANES):
            root = where(load(learnt, (0, at)) > 0.0, sqrt(load(learnt, (0, at))), 1.0)
            store(factor, (0, at), load(factor, (0, at)) * root)
            store(path, at, load(path, at) / root)
            store(learnt, (0, at), splat(1.0))
        return
    cholesky(learnt)
    solve_transposed(learnt, path)
    for i in range(dim):
        allow_interrupt(i, factor.size // LANES)
        for at in range(vector_of(i), dim, LANES):
            count = min(at + LANES, dim) - i
            store(factor, (i, at), add_rows(splat(0.0), learnt[i, i:], factor[i:], count, at))
    set_diagonal(learnt, 1.0)


@helper
def _confine(factor: Floats, mean: Floats, sigma: float, dim: int) -> bool:
    """Limit each deviation, and mirror a search that has passed a bound, which changes no point.

    False if the steps have become too small to matter.
    """
    wide = False
    for at in range(0, dim, LANES):
        variance, rows = splat(0.0), min(at + LANES, len(factor))
        for i in range(rows):
            variance = fma(load(factor, (i, at)), load(factor, (i, at)), variance)
        deviation, x = sigma * sqrt(variance), load(mean, at)
        wide |= lane_bits(deviation > _LEAST_DEVIATION) != 0
        outside = (x < -MARGIN) | (x > 1 + MARGIN)
        if lane_bits(outside | (deviation > MAX_STD)):
            store(mean, at, where(outside, where(x < 0.0, -2 * MARGIN, 2 + 2 * MARGIN) - x, x))
            scale = minimum(splat(1.0), MAX_STD / deviation) * where(outside, -1.0, 1.0)
            for i in range(rows):
                store(factor, (i, at), load(factor, (i, at)) * scale)
    for d in range(dim):
        wide &= sigma * abs(factor[min(d, len(factor) - 1), d]) > _LEAST_AXIS
    return wide


@helper
def _has_settled(cma: FactoredDistributions, run: int, values: Floats) -> bool:
    """The rules on values, with tolerances that have no unit."""
    numbers, constants, records = cma.numbers[run], cma.constants[run], cma.records[run]
    size, generation, ordered = int(numbers[SIZE]), int(numbers[GENERATION]), cma.weighted[:, 0]
    for k in range(size):
        ordered[cma.ranks[k]] = values[k]
    best, median = ordered[0], ordered[size // 2]
    if median < numbers[LEAST_MEDIAN]:
        numbers[LEAST_MEDIAN], numbers[LEAST_MEDIAN_AT] = median, generation
    store(records, (BEST, 0), splat(best))
    stalled = generation - numbers[LEAST_MEDIAN_AT] > 2 * constants[PATIENCE]
    store(records, (STALLED, 0), splat(1.0 if stalled else 0.0))
    missing = best - numbers[INCUMBENT] if best > numbers[INCUMBENT] else 0.0
    constants[TOL_FUN_HISTORY] = max(_ROUNDING * abs(best), _HOPELESS * missing, 1e-323)
    recent = cma.recent[run, : int(numbers[WINDOW])]
    poor, worst = splat(ordered[3 * size // 4]), splat(ordered[size - 1])
    settled = lane_bits(values_settled(records, recent, constants, poor, worst, generation)) & 1
    return settled != 0 or generation >= constants[MAX_GENERATIONS]


@helper
def _draw(z: Floats, size: int, dim: int, streams: Seeds, run: int) -> None:
    """Standard normal rows, in pairs."""
    for k in range(0, size, 2):
        for at in range(0, dim, LANES):
            one, other, _ = draw_normals(across_lanes(streams[run]))
            streams[run] += STEP * np.uint64(LANES)
            store(z, (k, at), where(lane_numbers() + at < dim, one, 0.0))
            store(z, (k + 1, at), where(lane_numbers() + at < dim, other, 0.0))


@helper
def _orthogonalise(z: Floats, size: int, dim: int, lengths: Floats) -> None:
    """Put groups of rows at right angles, keeping their lengths. Each is still standard normal."""
    group = min(dim, _MOST_ORTHOGONAL)
    for first in range(0, size, group):
        last = min(first + group, size)
        for k in range(first, last):
            lengths[k] = dot(z[k], z[k], 0, dim)
        for k in range(first, last):
            squares = dot(z[k], z[k], 0, dim) + 1e-300
            for j in range(k + 1, last):
                overlap = dot(z[j], z[k], 0, dim) / squares
                for at in range(0, dim, LANES):
                    store(z, (j, at), fma(-overlap, load(z, (k, at)), load(z, (j, at))))
            scale = math.sqrt(lengths[k] / squares)
            for at in range(0, dim, LANES):
                store(z, (k, at), scale * load(z, (k, at)))


@helper
def _aim(factor: Floats, vectors: Floats, sigma: float, z: Floats, dim: int) -> float:
    """Write the z of PROPOSAL. Returns its length in long steps, as in Hansen (2011)."""
    for d in range(dim):
        z[d] = (unfold(vectors[PROPOSAL, d]) - vectors[MEAN, d]) / sigma
        z[d] /= factor[0, d] if len(factor) == 1 else 1.0
    if len(factor) > 1:
        solve_transposed(factor, z)
    return math.sqrt(dot(z, z, 0, dim)) / (math.sqrt(dim) + 2 * dim / (dim + 2))


@helper
def _sample(cma: FactoredDistributions, run: int, points: Floats, streams: Seeds) -> None:
    numbers, vectors, factor = cma.numbers[run], cma.vectors[run], cma.factor[run]
    size, dim, sigma, z = int(numbers[SIZE]), points.shape[1], numbers[SIGMA], cma.normals[run]
    _draw(z, size, dim, streams, run)
    _orthogonalise(z, size, dim, cma.weighted[:, 0])
    reach, length = numbers[REACH], 0.0
    if reach:
        length = _aim(factor, vectors, sigma, z[0], dim)
    for k in range(size):
        allow_interrupt(k, factor.size // LANES)
        scale = sigma * reach / length if k == 0 and length > reach else sigma
        for at in range(0, dim, LANES):
            x = fold(fma(scale, _step(factor, z[k], at, dim), load(vectors, (MEAN, at))))
            if k == 0 and reach and length <= reach:
                x = load(vectors, (PROPOSAL, at))  # without the rounding of the way there and back
            if k * dim + at + LANES <= points.size:  # the next row overwrites what is too much
                store(points, (k, at), x)
            else:
                store(vectors, (SCRATCH, 0), x)
                for d in range(at, min(at + LANES, dim)):
                    points[k, d] = vectors[SCRATCH, d - at]
    if length > 1.0:  # the search learns from one long step at most
        for at in range(0, dim, LANES):
            store(z, (0, at), load(z, (0, at)) / length)
    numbers[INJECTED], numbers[REACH] = (reach > 0.0) + (length > reach), 0.0
    numbers[GENERATION] += 1


@kernel(allocates=False)
def advance(generations: Requests, cma: FactoredDistributions, runs: Ints) -> None:
    """Replace the generation of each of `runs` that has `asked` for one by its next."""
    points, fitness, asked, streams = generations
    dim = points.shape[2]
    for i in range(len(runs)):
        run = runs[i]
        if not asked[run]:
            continue
        numbers, constants, vectors = cma.numbers[run], cma.constants[run], cma.vectors[run]
        size, generation, settled = int(numbers[SIZE]), int(numbers[GENERATION]), False
        if generation:
            rank(fitness[run], size, cma.ranks)
            settled = _has_settled(cma, run, fitness[run])
            _learn(cma, run, dim)
            if generation % max(1, int(0.5 / (dim * (constants[C_1] + constants[C_MU])))) == 0:
                _refactor(cma.factor[run], cma.learnt[run], vectors[PATH_C], dim)
        wide = _confine(cma.factor[run], vectors[MEAN], numbers[SIGMA], dim)
        if generation and (settled or not wide or numbers[SIGMA] > 1e50):
            asked[run] = 0
        else:
            _sample(cma, run, points[run], streams)
            asked[run] = size
