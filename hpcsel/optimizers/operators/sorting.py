"""Sorting networks: with no branches, they sort or shuffle a population in every lane at once."""

import functools
import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import (
    LANES,
    Lanes,
    bits_of,
    from_bits,
    lane_numbers,
    load,
    maximum,
    minimum,
    splat,
    store,
    to_int,
    where,
)

# A shuffle sorts keys of 44 random bits and an offset. As floats they compare in one instruction.
_OFFSET_BITS = 17  # enough for 16,384 rows
_RANDOM_BITS, _POSITIVE_FLOAT = np.uint64(2**44 - 1), np.uint64(2**61)
_GROUP = 4  # rows that a shuffle keeps in order among themselves, and moves together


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


@functools.lru_cache(maxsize=32)
def shuffling_network(size: int) -> Ints:
    """Pairs of groups of rows. A network still sorts if each comparison merges two groups."""
    return sorting_network(-(-size // _GROUP)) * _GROUP


def shuffling_room(width: int) -> int:
    """The width of the `keys` of `shuffle_rows`."""
    return width + (_GROUP - 1) * LANES


@helper
def _in_order(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(a, b), maximum(b, a)


@helper
def _key(state: Lanes, at: int, width: int) -> Lanes:
    """The key of the row at `at`. Rows past the width sort last."""
    bits = scramble(state + STEP * np.uint64(at // LANES + 1))
    bits = ((bits & _RANDOM_BITS) ^ 2**43) << _OFFSET_BITS  # the highest bit counts as a sign
    return from_bits(bits | (_POSITIVE_FLOAT + np.uint64(at))) if at < width else splat(math.inf)


@helper
def _load_group(keys: Floats, at: int) -> tuple[Lanes, ...]:
    a, b = load(keys, at), load(keys, at + LANES)
    return a, b, load(keys, at + 2 * LANES), load(keys, at + 3 * LANES)


@helper
def _store_group(keys: Floats, at: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(keys, at, a)
    store(keys, at + LANES, b)
    store(keys, at + 2 * LANES, c)
    store(keys, at + 3 * LANES, d)


@helper
def _merge_groups(keys: Floats, low: int, high: int) -> None:
    """Batcher's merge of two sorted groups, in registers."""
    (a, b, c, d), (e, f, g, h) = _load_group(keys, low), _load_group(keys, high)
    (a, e), (b, f), (c, g), (d, h) = (
        _in_order(a, e),
        _in_order(b, f),
        _in_order(c, g),
        _in_order(d, h),
    )
    (c, e), (d, f) = _in_order(c, e), _in_order(d, f)
    (b, c), (d, e), (f, g) = _in_order(b, c), _in_order(d, e), _in_order(f, g)
    _store_group(keys, low, a, b, c, d)
    _store_group(keys, high, e, f, g, h)


@helper
def shuffle_rows(order: Ints, keys: Floats, width: int, network: Ints, state: Lanes) -> Lanes:
    """Write a random permutation of the offsets below `width` to `order`. `keys` is scratch."""
    for at in range(0, width, _GROUP * LANES):
        a, b = _in_order(_key(state, at, width), _key(state, at + LANES, width))
        c, d = _in_order(_key(state, at + 2 * LANES, width), _key(state, at + 3 * LANES, width))
        (a, c), (b, d) = _in_order(a, c), _in_order(b, d)
        b, c = _in_order(b, c)
        _store_group(keys, at, a, b, c, d)
    for i in range(len(network)):
        _merge_groups(keys, network[i, 0], network[i, 1])
    for at in range(0, width, LANES):
        offsets = to_int(bits_of(load(keys, at))) & (2**_OFFSET_BITS - 1)
        store(order, at, offsets | lane_numbers())
    return state + STEP * np.uint64(width // LANES)
