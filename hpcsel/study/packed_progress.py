"""Runs' improvements as the few bytes that the store keeps. store/README.md gives the format.

On benchmarks, only the first hit of each level is kept, without its value. Elsewhere nobody knows
which targets will matter, so the values are kept, to the last bit.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.records import Bytes
from hpcsel.core.types import Floats, Ints
from hpcsel.kernels.jit import helper, kernel
from hpcsel.optimizers.improvements import LEVELS, RunLogs, level_of

_LARGEST_OPTIMUM = 1e5  # beside a larger one, rounding blurs the levels near 1e-8
_MOST_BYTES = 20  # of an entry
_SIGN, _ONE, _SEVEN = np.uint64(1 << 63), np.uint64(1), np.uint64(7)


def pack(logs: RunLogs, maximize: bool, optimum: float) -> tuple[Bytes, Ints]:
    """The runs' records one after another, and their sizes. NaN as `optimum` keeps the values."""
    sign = -1.0 if maximize else 1.0
    pairs = np.frombuffer(b"".join(logs)).reshape(-1, 2) * (1, sign)
    counts = np.array([len(logged) // 16 for logged in logs], np.int64)
    by_levels = bool(abs(optimum) <= _LARGEST_OPTIMUM)
    return _pack(pairs, pairs.view(np.uint64), counts, sign * optimum, by_levels)


def unpack(
    records: Bytes, starts: Ints, sizes: Ints, bests: Floats, optima: Floats, longest: float
) -> tuple[Ints, NDArray[np.signedinteger], Floats]:
    """How many improvements each run has, and all their times and values.

    `bests` and `optima` are per run and, like the values, negated for a maximised function.
    """
    counts = _counts(records, starts, sizes)
    times = np.ones(counts.sum(), np.int32 if longest < 2**31 else np.int64)
    values = np.empty(len(times))
    _unpack(records, starts, sizes, counts, bests, optima, times, values, values.view(np.uint64))
    return counts, times, values


@helper
def _put(records: Bytes, place: int, number: np.uint64) -> int:
    """Write seven bits per byte, the lowest first. Gives the next place."""
    while number >> _SEVEN:
        records[place] = (number & np.uint64(127)) | np.uint64(128)
        number, place = number >> _SEVEN, place + 1
    records[place] = number
    return place + 1


@helper
def _get(records: Bytes, place: int, end: int) -> tuple[np.uint64, int]:
    number, shift = np.uint64(0), np.uint64(0)
    while place < end:
        number |= np.uint64(records[place] & 127) << shift
        shift, place = shift + _SEVEN, place + 1
        if records[place - 1] < 128:
            break
    return number, place


@kernel
def _pack(
    pairs: Floats, bits: NDArray[np.uint64], counts: Ints, optimum: float, by_levels: bool
) -> tuple[Bytes, Ints]:
    records = np.empty(_MOST_BYTES * (len(pairs) + len(counts)), np.uint8)
    sizes, codes = np.empty(len(counts), np.int64), np.empty(len(pairs), np.uint64)
    times = np.empty(len(pairs), np.uint64)
    place = first = 0
    for run in range(len(counts)):
        kept, start, stop = 0, place, first + int(counts[run])
        for i in range(first, stop):
            if by_levels:
                codes[kept] = len(LEVELS) - level_of(pairs[i, 1] - optimum)
            else:  # a code that rises as the value falls
                codes[kept] = bits[i, 1] if bits[i, 1] & _SIGN else ~bits[i, 1] ^ _SIGN
            if not kept or codes[kept] != codes[kept - 1] or i == stop - 1:
                times[kept] = pairs[i, 0]
                kept += 1
        place = _put(records, place, np.uint64(2 * kept + by_levels))
        time = code = np.uint64(0)
        for k in range(kept):
            rise = codes[k] - code
            place = _put(records, place, (times[k] - time) << np.uint64(3) | min(rise, _SEVEN))
            if rise >= _SEVEN:
                place = _put(records, place, rise - _SEVEN)
            time, code = times[k], codes[k]
        sizes[run], first = place - start, stop
    return records[:place].copy(), sizes


@kernel
def _counts(records: Bytes, starts: Ints, sizes: Ints) -> Ints:
    counts = np.empty(len(starts), np.int64)
    for run in range(len(starts)):
        head, _ = _get(records, starts[run], starts[run] + sizes[run])
        counts[run] = min(head >> _ONE, np.uint64(sizes[run]))
    return counts


@helper
def _value_in(level: int, optimum: float) -> float:
    """The middle of the precisions that have this level, on a logarithmic scale."""
    level = min(max(level, 1), len(LEVELS) - 1)
    above, upper = LEVELS[level - 1], min(LEVELS[level], 1e300)
    value = optimum + math.sqrt(max(above, upper / 10)) * math.sqrt(upper)
    return value if value - optimum > above else np.nextafter(value, math.inf)


@kernel(allocates=False)
def _unpack(
    records: Bytes,
    starts: Ints,
    sizes: Ints,
    counts: Ints,
    bests: Floats,
    optima: Floats,
    times: Ints,
    values: Floats,
    bits: NDArray[np.uint64],
) -> None:
    first = 0
    for run in range(len(starts)):
        end, stop = starts[run] + sizes[run], first + int(counts[run])
        head, place = _get(records, starts[run], end)
        time = code = np.uint64(0)
        for i in range(first, stop):
            step, place = _get(records, place, end)
            time, code = time + (step >> np.uint64(3)), code + (step & _SEVEN)
            if step & _SEVEN == _SEVEN:
                further, place = _get(records, place, end)
                code += further
            times[i] = time
            if not head & _ONE:
                bits[i] = code if code & _SIGN else ~(code ^ _SIGN)
            elif i < stop - 1:
                values[i] = max(
                    _value_in(len(LEVELS) - int(np.int64(code)), optima[run]), bests[run]
                )
            else:
                values[i] = bests[run]
        first = stop
