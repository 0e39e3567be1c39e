"""Moving numbers between lanes and memory, for kernels that hold one run per lane.

A population is stored as `(dim, rows * LANES)`: the vector at offset `row * LANES` holds one
variable of one individual of each run. An *offset* names one run's individual, and a *width* is
a number of rows times LANES. Nothing here checks bounds.

Work that only some lanes need is done on a list of their offsets, which fills all lanes again.
"""

from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    count_bits,
    lane,
    lane_bits,
    load,
    splat,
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
def upto(count: Any) -> Any:
    """`range`, but unsigned, which spares each index the test for a sign."""
    return range(np.uint64(count))


@helper
def list_lanes(target: Ints, at: int, mask: Lanes, first: int) -> int:
    """List and count the lanes of `mask`, numbered from `first`. It writes a whole vector."""
    store(target, at, load(_SET_LANES, (lane_bits(mask), 0)) + first)
    return count_bits(lane_bits(mask))


@helper
def largest_lane(integers: Lanes) -> int:
    largest = lane(integers, 0)
    for i in range(1, LANES):
        largest = max(largest, lane(integers, i))
    return largest


@helper
def list_offsets(target: Ints, start: int, widths: Lanes) -> int:
    """List and count the offsets from `start` up to each lane's width, in rising order."""
    count = 0
    for at in range(start, largest_lane(widths), LANES):
        count += list_lanes(target, count, widths > at, at)
    return count


@helper
def pad_list(entries: Any, count: int) -> None:
    """Fill the list's last vector with its last entry, so that the spare lanes do no harm."""
    store(entries, count, splat(entries[max(count - 1, 0)]))


@helper(inline=False)
def copy_individuals(target: Floats, to: Ints, source: Floats, origins: Ints, count: int) -> None:
    """Copy the individuals at the first `count` of `origins` to the offsets in `to`."""
    for d in range(len(source)):
        for i in upto(count):
            target[d, np.uint64(to[i])] = source[d, np.uint64(origins[i])]


@helper
def copy_rows(target: Floats, start: int, source: Floats, width: int) -> None:
    for d in range(len(source)):
        for at in range(0, width, LANES):
            store(target, (d, start + at), load(source, (d, at)))
