"""Moving numbers between lanes and memory, for kernels that hold one run a lane.

A population is stored as `(dim, rows * LANES)`: the vector at offset `row * LANES` holds one
variable of one individual of each run. Nothing here checks bounds.
"""

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    count_bits,
    gather,
    lane,
    lane_bits,
    load,
    store,
)

# For each mask of lanes: the lanes that are set, then the others.
_SET_LANES = np.argsort(-(np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1), kind="stable")


def aligned_ints(*shape: int) -> Ints:
    return aligned_zeros(*shape).view(np.int64)


def aligned_copy(array: Floats) -> Floats:
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


@helper
def count_lanes(mask: Lanes) -> int:
    return count_bits(lane_bits(mask))


@helper
def list_lanes(target: Ints, at: int, mask: Lanes, first: int) -> int:
    """List and count the lanes of `mask`, numbered from `first`. It writes a whole vector."""
    store(target, at, load(_SET_LANES, (lane_bits(mask), 0)) + first)
    return count_lanes(mask)


@helper
def largest_lane(integers: Lanes) -> int:
    largest = lane(integers, 0)
    for i in range(1, LANES):
        largest = max(largest, lane(integers, i))
    return largest


@helper
def copy_individual(target: Floats, at: int, source: Floats, offsets: Lanes) -> None:
    """Copy to `target`, at `at`, the individual that each lane's offset names in `source`."""
    for d in range(len(source)):
        store(target, (d, at), gather(source[d], offsets))


@helper
def copy_rows(target: Floats, start: int, source: Floats, width: int) -> None:
    for d in range(len(source)):
        for at in range(0, width, LANES):
            store(target, (d, start + at), load(source, (d, at)))
