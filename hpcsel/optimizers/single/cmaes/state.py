"""The constants of CMA-ES, and where its state lies. Symbols follow Hansen's tutorial (2016).

With one run per lane, the state is `scalars` (blocks, row, LANES), `vectors` (blocks, row, dim,
LANES) and `matrices` (blocks, row, dim, dim, LANES). A run samples
mean + sigma * scaling * (B D z), maps that through `FRAME`, and folds it into the unit box.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints

SCALARS, VECTORS, MATRICES, CONSTANTS = 11, 6, 3, 14
(
    SIGMA,
    BEST,  # this generation's best value,
    MEDIAN,  # and its median
    RECORD,  # the best value of all generations,
    RECORD_AT,  # and the generation that found it
    ANCHORED_AT,  # the generation in which the mean last moved noticeably, to ANCHOR
    FLAT,  # 1 if the best three quarters of the last generation had one value
    STALLED,  # 1 if neither the best nor the median values improve any more
    REFRAMED,  # 1 once FRAME is no longer the identity
    STALE,  # 1 if C changed so that B and D must be found at once
    ILL_CONDITIONED,  # 1 if C is due to be moved into SCALING or FRAME
) = range(SCALARS)
MEAN, PATH_C, PATH_SIGMA, SCALING, AXES, ANCHOR = range(VECTORS)  # AXES is D
COVARIANCE, BASIS, FRAME = range(MATRICES)  # BASIS is B, one eigenvector a row
(
    MU_EFF,
    C_C,
    C_1,
    C_MU,
    C_SIGMA,
    D_SIGMA,
    CHI,  # the expected length of a standard normal vector
    WEIGHT_SUM,
    SIGMA_0,
    TOL_FUN,
    TOL_FUN_HISTORY,
    TOL_X,
    MAX_GENERATIONS,
    PATIENCE,  # generations with no new record before STALLED counts
) = range(CONSTANTS)
GENERATION, WAITS_FOR = range(2)
NOTHING, STAGNATION_TEST, RECONDITIONING = range(3)  # the rare steps that Python takes

MAX_STD = 1 / 3  # of the range, in any variable
MARGIN = 0.05  # the map into the box is quadratic within this distance of a bound


class Distributions(NamedTuple):
    scalars: Floats
    vectors: Floats
    matrices: Floats
    samples: Floats  # the generation's points before the frame and the fold
    recent: Floats  # the best values of the last generations
    history: Floats  # (entries, blocks, 2, LANES): BEST and MEDIAN, before Python keeps them
    course: Ints  # the GENERATION, counted from 0, and what it WAITS_FOR
    held: Ints  # `asked`, while it waits
    constants: Floats
    weights: Floats  # by rank
    network: Ints
    order: Ints
    square: Floats  # scratch
    work: Floats  # scratch
    decompose_every: int  # generations


def recent_generations(dim: int, size: int) -> int:
    """How many generations' best values must agree for a search to end."""
    return 10 + 30 * dim // size


@functools.lru_cache(maxsize=256)
def constants_and_weights(
    dim: int,
    size: int,
    sigma: float = 0.0,
    tolfun: float = 0.0,
    tolfunhist: float = 0.0,
    tolx: float = 0.0,
    diagonal: bool = False,
) -> tuple[Floats, Floats]:
    """pycma 4's defaults for a population of `size`. A `diagonal` C is learnt faster."""
    raw = math.log((size + 1) / 2) - np.array([math.log(rank) for rank in range(1, size + 1)])
    positive, negative = raw[: size // 2], raw[size // 2 :]
    mu_eff, negative_mu_eff = (w.sum() ** 2 / np.square(w).sum() for w in (positive, negative))
    c_1 = 2 / ((dim + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, 2 * (mu_eff + 1 / mu_eff - 1.75) / ((dim + 2) ** 2 + mu_eff))
    c_c = (4 + mu_eff / dim) / (dim + 4 + 2 * mu_eff / dim)
    if diagonal:
        root = math.sqrt(dim)
        c_1 = 1 / (dim + 2 * root + mu_eff / dim)
        c_mu = min(1 - c_1, (mu_eff + 1 / mu_eff - 1.75) / (dim + 4 * root + mu_eff / 2))
        c_c = (1 + (1 + mu_eff) / dim) / (root + (1 + 2 * mu_eff) / dim)
    negative_sum = min(  # equations 50 to 53
        1 + c_1 / c_mu, 1 + 2 * negative_mu_eff / (mu_eff + 2), (1 - c_1 - c_mu) / (dim * c_mu)
    )
    weights = np.concatenate([positive / positive.sum(), -negative_sum * negative / negative.sum()])
    c_sigma = min(0.5, (mu_eff + 2) / (dim + mu_eff + 3))
    excess = max(1, 3 * (1 - 0.5 ** (dim / 9))) * math.sqrt((mu_eff - 1) / (dim + 1)) - 1

    constants = np.empty(CONSTANTS)
    constants[[MU_EFF, C_1, C_MU, C_SIGMA, C_C]] = mu_eff, c_1, c_mu, c_sigma, c_c
    constants[D_SIGMA] = 1 + 2 * max(0, excess) + c_sigma
    constants[CHI] = math.sqrt(2) * math.exp(math.lgamma((dim + 1) / 2) - math.lgamma(dim / 2))
    constants[[WEIGHT_SUM, SIGMA_0]] = weights.sum(), sigma
    constants[[TOL_FUN, TOL_FUN_HISTORY, TOL_X]] = tolfun, tolfunhist, tolx
    constants[MAX_GENERATIONS] = 100 + 150 * (dim + 3) ** 2 // math.sqrt(size)
    constants[PATIENCE] = int(100 + 100 * dim**1.5 / size) / 2
    return constants, weights
