"""Where a search's state lies. Symbols follow Hansen's tutorial (2016).

A search samples mean + sigma * U'z and folds that into the unit box. U is triangular, with
C = U'U. All learning is done on the normal vectors z: it gathers in a matrix near the identity,
whose Cholesky factor then multiplies U. C is never formed, so its condition may pass 1e16.
"""

from typing import NamedTuple

from hpcsel.core.types import Floats, Ints

NUMBERS, VECTORS = 9, 6
(
    SIGMA,
    SIZE,  # of the population
    GENERATION,  # how many have been sampled
    WINDOW,  # how many rows of `recent` are in use
    INCUMBENT,  # the best value known before this search
    LEAST_MEDIAN,  # the lowest median value of any generation,
    LEAST_MEDIAN_AT,  # and that generation
    # If above 0, PROPOSAL is the first point of the next generation. It is moved towards the mean
    # until it is at most this many long steps away.
    REACH,
    INJECTED,  # 1 if this generation has such a point, and 2 if it was moved
) = range(NUMBERS)
MEAN, PATH_C, PATH_SIGMA, PROPOSAL, SHIFT, SCRATCH = range(VECTORS)  # the paths are in terms of z


class FactoredDistributions(NamedTuple):
    """The first axis is the run, but for scratch. A diagonal matrix is kept as a single row."""

    numbers: Floats
    constants: Floats
    vectors: Floats
    factor: Floats  # U
    learnt: Floats  # C in terms of z, since U last changed
    records: Floats  # what `values_settled` keeps, in the first lane,
    recent: Floats  # and its latest best values
    weights: Floats  # by rank
    normals: Floats  # the generation's z, and a spare row
    ranks: Ints  # scratch
    weighted: Floats  # scratch
