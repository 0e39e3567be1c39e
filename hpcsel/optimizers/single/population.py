"""Steps that several algorithms share, on a population with one run per lane."""

import math
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import STEP
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    bits_of,
    fma,
    from_bits,
    gather,
    lane_bits,
    lane_numbers,
    load,
    minimum,
    scatter,
    splat,
    store,
    to_int,
    where,
)
from hpcsel.optimizers.operators.lanes import aligned_ints, list_lanes, pad_list
from hpcsel.optimizers.operators.variation import polynomial_mutation

_SAME = np.uint64(2**61)  # as a float, it is positive and normal whatever the lower bits


class Marked(NamedTuple):
    """A list of single variables of individuals, with their bounds."""

    places: Ints  # in the flattened population
    lower: Floats
    upper: Floats

    @classmethod
    def room_for(cls, size: int) -> "Marked":
        return cls(aligned_ints(size + LANES), *aligned_zeros(2, size + LANES))


@helper
def fingerprint(points: Floats, at: int) -> Lanes:
    """A 61-bit hash of one individual, for finding duplicates."""
    digest, factor = splat(np.uint64(0)), STEP
    for d in range(len(points)):
        bits = bits_of(load(points, (d, at)))
        digest += (bits ^ (bits >> 32)) * factor  # a product alone would cancel two signs
        factor *= STEP
    return to_int(digest >> 3)


@helper
def _difference(bits: Lanes, known: Ints, at: int) -> Lanes:
    return from_bits(bits ^ bits_of(load(known, at)))


@helper
def is_among(digest: Lanes, known: Ints, width: int) -> Lanes:
    """Differences are read as floats from _SAME upwards, of which any CPU finds the least fast."""
    least, other, last = splat(math.inf), bits_of(digest) ^ _SAME, width - LANES
    for start in range(0, width, 4 * LANES):
        a, b = _difference(other, known, start), _difference(other, known, min(start + LANES, last))
        c = _difference(other, known, min(start + 2 * LANES, last))
        d = _difference(other, known, min(start + 3 * LANES, last))
        least = minimum(least, minimum(minimum(a, b), minimum(c, d)))
    return bits_of(least) == _SAME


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
            allow_interrupt(at // LANES, width // LANES)
            better = better & ~is_among(load(known, width + at), known, width + at)
            store(member_fitness, at, where(better, new, old))
            for d in range(len(members)):
                store(
                    members, (d, at), where(better, load(trials, (d, at)), load(members, (d, at)))
                )


@helper(inline=False)
def list_marked(marks: Floats, width: int, stride: int, box: Floats, marked: Marked) -> int:
    """List and count the variables whose mark is below 1, in rows that are `stride` apart."""
    count = 0
    for d in range(len(marks)):
        start, first = count, d * marks.shape[1]
        for at in range(0, width, stride):
            count += list_lanes(marked.places, count, load(marks, (d, at)) < 1.0, first + at)
        for i in range(start, count + 1, LANES):
            store(marked.lower, i, splat(box[0, d]))
            store(marked.upper, i, splat(box[1, d]))
    pad_list(marked.places, count)
    pad_list(marked.lower, count)
    pad_list(marked.upper, count)
    return count


@helper(inline=False)
def mutate(
    points: Floats, marks: Floats, width: int, box: Floats, eta: float, marked: Marked
) -> None:
    """Polynomial mutation of each variable whose mark is below 1. The mark is also its variate."""
    for i in range(0, list_marked(marks, width, np.int64(LANES), box, marked), LANES):
        places, lower, upper = load(marked.places, i), load(marked.lower, i), load(marked.upper, i)
        x, uniform = gather(points, places), gather(marks, places)
        scatter(points, places, polynomial_mutation(x, lower, upper, uniform, eta))
