"""Random streams (SplitMix64). A stream's whole state is one uint64, which starts as its seed.

Draw k depends only on the seed and k, so the same code serves one stream, a vector of
streams, and a vector of one stream's next draws.
"""

import numpy as np

from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import LANES, Lanes, bits_of, lane, lane_numbers, store, to_float

STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@helper
def scramble(state: Lanes) -> Lanes:
    """64 random bits from a state, or from a vector of states."""
    z = (state ^ (state >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@helper
def uniform_lanes(states: Lanes) -> Lanes:
    """A number in [0, 1) from each state. Add STEP to the states before the next draw."""
    return to_float(scramble(states) >> 11) * 2.0**-53


@helper
def uniform(streams: Seeds, run: int) -> float:
    """The next number in [0, 1) of one run's stream."""
    streams[run] += STEP
    return np.int64(scramble(streams[run]) >> np.uint64(11)) * 2.0**-53


@helper
def integer(streams: Seeds, run: int, below: int) -> int:
    return int(uniform(streams, run) * below)


@helper
def across_lanes(state: np.uint64) -> Lanes:
    """One stream's state after 0, 1, ..., LANES - 1 more draws."""
    return bits_of(lane_numbers()) * STEP + state


@helper
def fill_uniform(streams: Seeds, run: int, out: Floats) -> None:
    """The next `out.size` numbers of one run's stream."""
    states = across_lanes(streams[run] + STEP)
    whole = out.size - out.size % LANES
    for i in range(0, whole, LANES):
        store(out, i, uniform_lanes(states))
        states += STEP * np.uint64(LANES)
    last = uniform_lanes(states)
    for i in range(whole, out.size):
        out[i] = lane(last, i - whole)
    streams[run] += STEP * np.uint64(out.size)
