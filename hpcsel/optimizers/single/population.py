"""Steps that several algorithms share, on a population with one run a lane."""

import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import STEP
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    bits_of,
    compress,
    expand,
    fma,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    splat,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.operators.lanes import count_lanes
from hpcsel.optimizers.operators.variation import polynomial_mutation


@helper
def fingerprint(points: Floats, at: int) -> Lanes:
    """A 64-bit hash of one individual, for finding duplicates."""
    digest, factor = splat(np.uint64(0)), STEP
    for d in range(len(points)):
        bits = bits_of(load(points, (d, at)))
        digest += (bits ^ (bits >> 32)) * factor  # a product alone would cancel two signs
        factor *= STEP
    return to_int(digest)


@helper
def is_among(digest: Lanes, known: Ints, width: int) -> Lanes:
    least = splat(np.uint64(2**64 - 1))
    for at in range(0, width, LANES):
        difference = bits_of(load(known, at) ^ digest)
        least = where(difference < least, difference, least)
    return least == 0


@helper
def best_offsets(fitness: Floats, width: int) -> Lanes:
    """The offset of each lane's first best individual."""
    best, offsets = splat(math.inf), lane_numbers()
    for at in range(0, width, LANES):
        offsets = where(load(fitness, at) < best, lane_numbers() + at, offsets)
        best = minimum(best, load(fitness, at))
    return offsets


@helper
def squared_distance(points: Floats, first: int, second: int) -> Lanes:
    total = splat(0.0)
    for d in range(len(points)):
        difference = load(points, (d, first)) - load(points, (d, second))
        total = fma(difference, difference, total)
    return total


@helper
def back_inside(x: Lanes, base: Lanes, lower: float, upper: float, uniform: Lanes) -> Lanes:
    """`x`, or where it is outside the box, a random point between that bound and `base`."""
    bound = where(x < lower, lower, upper)
    return where((x >= lower) & (x <= upper), x, fma(uniform, base - bound, bound))


@helper(inline=False)
def keep_improved(
    members: Floats, member_fitness: Floats, trials: Floats, trial_fitness: Floats, known: Ints
) -> None:
    """Replace each member by its trial, if that is strictly better and no duplicate.

    `known` is scratch for the hashes of both.
    """
    width = len(member_fitness)
    for at in range(0, width, LANES):
        store(known, at, fingerprint(members, at))
        store(known, width + at, fingerprint(trials, at))
    for at in range(0, width, LANES):
        old, new = load(member_fitness, at), load(trial_fitness, at)
        better = new < old
        if lane_bits(better):
            better = better & ~is_among(load(known, width + at), known, width + at)
            store(member_fitness, at, where(better, new, old))
            for d in range(len(members)):
                store(
                    members, (d, at), where(better, load(trials, (d, at)), load(members, (d, at)))
                )


@helper(inline=False)
def mutate(points: Floats, width: int, box: Floats, eta: float, work: Floats, counts: Ints) -> None:
    """Polynomial mutation of each variable whose number in `work[0]` is below 1.

    That number is also its uniform variate. Few variables mutate, so they are first packed
    side by side in `work[1]` and `work[2]`, and counted in `counts`.
    """
    for d in range(len(points)):
        count = 0
        for at in range(0, width, LANES):
            uniform = load(work, (0, d, at))
            compress(work[1, d], count, uniform < 1.0, load(points, (d, at)))
            compress(work[2, d], count, uniform < 1.0, uniform)
            count += count_lanes(uniform < 1.0)
        counts[d] = count
    for d in range(len(points)):
        for at in range(0, counts[d], LANES):
            x, uniform = load(work, (1, d, at)), load(work, (2, d, at))
            store(work, (1, d, at), polynomial_mutation(x, box[0, d], box[1, d], uniform, eta))
    for d in range(len(points)):
        count = 0
        for at in range(0, width, LANES):
            chosen = load(work, (0, d, at)) < 1.0
            store(points, (d, at), expand(work[1, d], count, chosen, load(points, (d, at))))
            count += count_lanes(chosen)
