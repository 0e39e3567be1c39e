"""Sorting networks: with no branches, they sort or shuffle a population in every lane at once."""

import functools

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    to_int,
    where,
)

_OFFSET_BITS = 20  # holds the offsets of 131,072 rows


@functools.lru_cache(maxsize=32)
def sorting_network(size: int, keep: int | None = None) -> Ints:
    """Pairs of offsets that, ordered in turn, put the least `keep` of `size` rows first.

    This is Batcher's odd-even merge sort, without the comparisons that cannot reach those rows.
    """
    rows, stages = np.arange(size), []
    for level in range((size - 1).bit_length()):
        run = 1 << level  # sorted runs of this length merge in pairs
        for gap in (run >> i for i in range(level + 1)):
            low = rows[: size - gap]
            paired = ((low & gap) == 0) == (gap == run)
            low = low[paired & (low // (2 * run) == (low + gap) // (2 * run))]
            stages.append(np.column_stack([low, low + gap]))
    needed, kept = rows < (keep or size), [np.empty((0, 2), dtype=np.int64)]
    for stage in reversed(stages):
        kept.append(stage[needed[stage].any(axis=1)])
        needed[kept[-1]] = True
    return np.concatenate(kept[::-1]) * LANES


@helper(inline=False)
def sort_rows(keys: Floats, order: Ints, width: int, network: Ints) -> None:
    """Sort `keys`, which hold no NaN, stably. `order` gets the offset that each came from."""
    for at in range(0, width, LANES):
        store(order, at, lane_numbers() + at)
    for i in range(len(network)):
        low, high = network[i, 0], network[i, 1]
        a, b = load(keys, low), load(keys, high)
        from_a, from_b = load(order, low), load(order, high)
        swap = (b < a) | ((b == a) & (from_b < from_a))
        store(keys, low, minimum(a, b))
        store(keys, high, maximum(a, b))
        store(order, low, where(swap, from_b, from_a))
        store(order, high, where(swap, from_a, from_b))


@helper
def shuffle_rows(order: Ints, start: int, width: int, network: Ints, state: Lanes) -> Lanes:
    """Write a random permutation of the offsets below `width` to `order`, from `start`."""
    for at in range(0, width, LANES):
        state = state + STEP
        store(order, start + at, to_int(scramble(state) << _OFFSET_BITS) | at)
    for i in range(len(network)):
        low, high = start + network[i, 0], start + network[i, 1]
        a, b = load(order, low), load(order, high)
        store(order, low, minimum(a, b))
        store(order, high, maximum(a, b))
    for at in range(start, start + width, LANES):
        store(order, at, (load(order, at) & (2**_OFFSET_BITS - 1)) | lane_numbers())
    return state
