"""Learning from a generation: the mean, the paths, the covariance and the step size."""

import math

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    fma,
    gather,
    lane_bits,
    load,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.operators.sorting import sort_rows
from hpcsel.optimizers.operators.variates import rough_exp
from hpcsel.optimizers.single.cmaes.jacobi import dot
from hpcsel.optimizers.single.cmaes.sampling import combine_rows
from hpcsel.optimizers.single.cmaes.state import (
    AXES,
    BASIS,
    BEST,
    C_1,
    C_C,
    C_MU,
    C_SIGMA,
    CHI,
    COVARIANCE,
    D_SIGMA,
    MAX_STD,
    MEAN,
    MEDIAN,
    MU_EFF,
    PATH_C,
    PATH_SIGMA,
    SCALING,
    SIGMA,
    WEIGHT_SUM,
    Distributions,
)


@helper
def _inner(first: Floats, second: Floats, width: int) -> Lanes:
    """The sum of products over a population. `width` is in whole pairs."""
    even = odd = splat(0.0)
    for at in range(0, width, 2 * LANES):
        even = fma(load(first, at), load(second, at), even)
        odd = fma(load(first, at + LANES), load(second, at + LANES), odd)
    return even + odd


@helper
def _recombine(
    sampled: Floats,
    order: Ints,
    weights: Floats,
    sigma: Lanes,
    vectors: Floats,
    y: Floats,
    shift: Floats,
) -> None:
    """Move the mean, and write the steps by rank to `y`, and the mean's own to `shift`.

    Steps are differences of rounded points, as in pycma. That rounding decides how long a run
    lasts at a condition beyond 1e12.
    """
    size = len(weights)
    for d in range(len(sampled)):
        old, new = load(vectors, (MEAN, d, 0)), splat(0.0)
        scale = 1.0 / (sigma * load(vectors, (SCALING, d, 0)))
        store(y, (d, y.shape[1] - LANES), splat(0.0))  # an odd population has a spare row
        for rank in range(size):
            x = gather(sampled[d], load(order, rank * LANES))
            store(y, (d, rank * LANES), (x - old) * scale)
            if rank < size // 2:
                new = fma(x, weights[rank], new)
        store(vectors, (MEAN, d, 0), new)
        store(shift, (d, 0), (new - old) * scale)


@helper
def _active_weights(
    y: Floats, basis: Floats, axes: Floats, weights: Floats, active: Floats, scratch: Floats
) -> None:
    """Each rank's weight for C. A negative one shrinks with its step's length (equation 46)."""
    dim, width = y.shape
    start = len(weights) // 4 * 2 * LANES
    for at in range(0, width, LANES):
        store(active, at, splat(1e-18))
    for j in range(dim):
        allow_interrupt(j, y.size // LANES)
        combine_rows(scratch, basis[j], y, start)
        scale = 1.0 / load(axes, (j, 0))
        for at in range(start, width, LANES):
            z = load(scratch, at) * scale
            store(active, at, fma(z, z, load(active, at)))
    for rank in range(len(weights)):
        weight, at = weights[rank], rank * LANES
        store(active, at, weight * dim / load(active, at) if weight < 0.0 else splat(weight))


@helper
def adaptation(
    constants: Floats, dim: int, generation: int, squared_path: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """From the length of sigma's path: the gain of C's path, C's decay, and sigma's growth."""
    c_c, c_1, c_sigma = constants[C_C], constants[C_1], constants[C_SIGMA]
    unbiased = dim * (1.0 - math.pow(1.0 - c_sigma, 2.0 * generation))
    steady = squared_path < unbiased * (2.0 + 4.0 / (dim + 1))  # h_sigma
    gain = where(steady, math.sqrt(c_c * (2.0 - c_c) * constants[MU_EFF]), 0.0)
    kept = 1.0 - constants[C_MU] * constants[WEIGHT_SUM]
    decay = where(steady, kept - c_1, kept - c_1 * (1.0 - c_c * (2.0 - c_c)))
    change = (sqrt(squared_path) / constants[CHI] - 1.0) * (c_sigma / constants[D_SIGMA])
    return gain, decay, rough_exp(minimum(change, 1.0))  # equation 44


@helper
def update(fitness: Floats, asked: Ints, cma: Distributions, generation: int) -> None:
    """Take in generation number `generation`, counted from 1. It leaves `fitness` sorted."""
    constants, weights, order, work = cma.constants, cma.weights, cma.order, cma.work
    (dim, width), square = cma.samples.shape[1:], cma.square
    size, mu_eff = len(weights), constants[MU_EFF]
    c_c, c_1, c_mu, c_sigma = constants[C_C], constants[C_1], constants[C_MU], constants[C_SIGMA]
    y, active, weighted, shift, mean_z = work[:dim], work[dim], work[dim + 1], square[0], square[1]
    for block in range(len(fitness)):
        wanted = load(asked, (block, 0))
        store(asked, (block, 0), where(wanted > 1, wanted, 0))  # the final mean ends a run
        if not lane_bits(wanted > 1):
            continue
        scalars, vectors, matrices = cma.scalars[block], cma.vectors[block], cma.matrices[block]
        values, basis, old_sigma = fitness[block], matrices[BASIS], load(scalars, (SIGMA, 0))
        sort_rows(values, order, size * LANES, cma.network)
        middle = load(values, (size - 1) // 2 * LANES) + load(values, size // 2 * LANES)
        store(scalars, (BEST, 0), load(values, 0))
        store(scalars, (MEDIAN, 0), 0.5 * middle)
        _recombine(cma.samples[block], order, weights, old_sigma, vectors, y, shift)
        _active_weights(y, basis, vectors[AXES], weights, active, weighted)

        for j in range(dim):
            store(mean_z, (j, 0), dot(basis[j], shift) / load(vectors, (AXES, j, 0)))
        for d in range(dim):  # equation 43
            whitened = splat(0.0)
            for j in range(dim):
                whitened = fma(load(basis, (j, d, 0)), load(mean_z, (j, 0)), whitened)
            path = (1.0 - c_sigma) * load(vectors, (PATH_SIGMA, d, 0))
            path = fma(whitened, math.sqrt(c_sigma * (2.0 - c_sigma) * mu_eff), path)
            store(vectors, (PATH_SIGMA, d, 0), path)
        squared_path = dot(vectors[PATH_SIGMA], vectors[PATH_SIGMA])
        gain, decay, growth = adaptation(constants, dim, generation, squared_path)
        sigma = old_sigma * growth
        store(scalars, (SIGMA, 0), sigma)

        for d in range(dim):
            allow_interrupt(d, y.size // LANES)
            path = fma(gain, load(shift, (d, 0)), (1.0 - c_c) * load(vectors, (PATH_C, d, 0)))
            store(vectors, (PATH_C, d, 0), path)
            for at in range(0, width, LANES):
                store(weighted, at, c_mu * load(active, at) * load(y, (d, at)))
            for j in range(d + 1):  # equation 47
                entry = fma(
                    c_1 * path, load(vectors, (PATH_C, j, 0)), _inner(weighted, y[j], width)
                )
                entry = fma(decay, load(matrices, (COVARIANCE, d, j, 0)), entry)
                store(matrices, (COVARIANCE, d, j, 0), entry)
                store(matrices, (COVARIANCE, j, d, 0), entry)
            limit = MAX_STD / (sigma * sqrt(load(matrices, (COVARIANCE, d, d, 0))))
            store(vectors, (SCALING, d, 0), minimum(load(vectors, (SCALING, d, 0)), limit))
