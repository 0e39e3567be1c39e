"""Learning from a generation: the mean, the paths, the covariance and the step size."""

import math

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    fma,
    lane_bits,
    load,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from hpcsel.optimizers.cmaes.jacobi import dot
from hpcsel.optimizers.cmaes.state import (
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
)
from hpcsel.optimizers.lanes import scatter
from hpcsel.optimizers.sorting import sort_rows
from hpcsel.optimizers.variates import rough_exp


@helper
def _inner(first: Floats, second: Floats, width: int) -> Lanes:
    """The sum of products over a population. `width` is in whole pairs."""
    even = odd = splat(0.0)
    for at in range(0, width, 2 * LANES):
        even = fma(load(first, at), load(second, at), even)
        odd = fma(load(first, at + LANES), load(second, at + LANES), odd)
    return even + odd


@helper
def _split_weights(z: Floats, positive: Floats, active: Floats, c_mu: float) -> None:
    """Turn each point's weight in `active` into its weights for the mean and for C."""
    dim, width = z.shape
    for at in range(0, width, LANES):
        weight, length = load(active, at), splat(1e-18)
        for d in range(dim):
            length = fma(load(z, (d, at)), load(z, (d, at)), length)
        store(positive, at, where(weight > 0.0, weight, 0.0))
        store(active, at, c_mu * where(weight < 0.0, weight * dim / length, weight))  # equation 46


@kernel(allocates=False)
def update(
    fitness: Floats,
    asked: Ints,
    all_scalars: Floats,
    all_vectors: Floats,
    all_matrices: Floats,
    samples: Floats,
    constants: Floats,
    weights: Floats,
    network: Ints,
    order: Ints,
    square: Floats,
    work: Floats,
    generation: int,
) -> None:
    """Take in generation number `generation`, counted from 1. It leaves `fitness` sorted."""
    dim, width = samples.shape[2:]
    size, mu_eff = len(weights), constants[MU_EFF]
    c_c, c_1, c_mu, c_sigma = constants[C_C], constants[C_1], constants[C_MU], constants[C_SIGMA]
    unbiased = dim * (1.0 - math.pow(1.0 - c_sigma, 2.0 * generation))
    positive, active, weighted, mean_z = work[0], work[1], work[2], square[0]
    for block in range(len(fitness)):
        wanted = load(asked, (block, 0))
        store(asked, (block, 0), where(wanted > 1, wanted, 0))  # the final mean ends a run
        if not lane_bits(wanted > 1):
            continue
        scalars, vectors, matrices = all_scalars[block], all_vectors[block], all_matrices[block]
        values, z, y = fitness[block], samples[block, 0], samples[block, 1]
        sort_rows(values, order, size * LANES, network)
        middle = load(values, (size - 1) // 2 * LANES) + load(values, size // 2 * LANES)
        store(scalars, (BEST, 0), load(values, 0))
        store(scalars, (MEDIAN, 0), 0.5 * middle)
        store(active, width - LANES, splat(0.0))  # an odd population has a spare row
        for rank in range(size):
            scatter(active, load(order, rank * LANES), splat(weights[rank]))
        _split_weights(z, positive, active, c_mu)

        for d in range(dim):
            store(mean_z, (d, 0), _inner(positive, z[d], width))
        for d in range(dim):  # equation 43, where C^-1/2 y = B z
            shift = splat(0.0)
            for j in range(dim):
                shift = fma(load(matrices, (BASIS, j, d, 0)), load(mean_z, (j, 0)), shift)
            path = (1.0 - c_sigma) * load(vectors, (PATH_SIGMA, d, 0))
            path = fma(shift, math.sqrt(c_sigma * (2.0 - c_sigma) * mu_eff), path)
            store(vectors, (PATH_SIGMA, d, 0), path)
        squared_path = dot(vectors[PATH_SIGMA], vectors[PATH_SIGMA])
        steady = squared_path < unbiased * (2.0 + 4.0 / (dim + 1))  # h_sigma
        gain = where(steady, math.sqrt(c_c * (2.0 - c_c) * mu_eff), 0.0)
        kept = 1.0 - c_mu * constants[WEIGHT_SUM]
        decay = where(steady, kept - c_1, kept - c_1 * (1.0 - c_c * (2.0 - c_c)))
        old_sigma = load(scalars, (SIGMA, 0))
        change = (sqrt(squared_path) / constants[CHI] - 1.0) * (c_sigma / constants[D_SIGMA])
        sigma = old_sigma * rough_exp(minimum(change, 1.0))  # equation 44
        store(scalars, (SIGMA, 0), sigma)

        for d in range(dim):
            shift, scaling = _inner(positive, y[d], width), load(vectors, (SCALING, d, 0))
            mean = fma(old_sigma * scaling, shift, load(vectors, (MEAN, d, 0)))
            path = fma(gain, shift, (1.0 - c_c) * load(vectors, (PATH_C, d, 0)))
            store(vectors, (MEAN, d, 0), mean)
            store(vectors, (PATH_C, d, 0), path)
            for at in range(0, width, LANES):
                store(weighted, at, load(active, at) * load(y, (d, at)))
            for j in range(d + 1):  # equation 47
                entry = fma(
                    c_1 * path, load(vectors, (PATH_C, j, 0)), _inner(weighted, y[j], width)
                )
                entry = fma(decay, load(matrices, (COVARIANCE, d, j, 0)), entry)
                store(matrices, (COVARIANCE, d, j, 0), entry)
                store(matrices, (COVARIANCE, j, d, 0), entry)
            limit = MAX_STD / (sigma * sqrt(load(matrices, (COVARIANCE, d, d, 0))))
            store(vectors, (SCALING, d, 0), minimum(scaling, limit))
