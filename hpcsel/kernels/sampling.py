"""Latin hypercube sampling."""

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import box, whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import integer, uniform

MAX_NUMBERS = 10**9  # 8 GB


@helper(inline=False)
def fill_lhs(streams: Seeds, run: int, out: Floats) -> None:
    """One Latin hypercube on the unit box in `out`, of shape (n, dim), from one run's stream."""
    n, dim = out.shape
    width = 1.0 / n
    for i in range(n):
        for d in range(dim):
            # Fisher-Yates, inside out: stratum i displaces a random one of the first i + 1 rows.
            row = integer(streams, run, i + 1)
            out[i, d] = out[row, d]
            out[row, d] = (i + uniform(streams, run)) * width


@kernel(allocates=False)
def _fill_box(streams: Seeds, lower: Floats, upper: Floats, out: Floats) -> None:
    fill_lhs(streams, 0, out)
    for i in range(out.shape[0]):
        for d in range(out.shape[1]):
            x = lower[d] * (1.0 - out[i, d]) + upper[d] * out[i, d]  # upper - lower may overflow
            out[i, d] = min(max(x, lower[d]), upper[d])


def lhs(n: int, lower: ArrayLike, upper: ArrayLike, seed: int = 0) -> Floats:
    """`n` points of shape (n, dim), with one in each of the `n` equal slices of every variable."""
    n = whole_number("n", n, 1)
    low, high = box(lower, upper)
    if n * low.size > MAX_NUMBERS:
        raise InputError(f"n times dim must be at most {MAX_NUMBERS:,}, not {n * low.size:,}")
    streams = stream_seeds(["lhs", whole_number("seed", seed, 0, 2**64 - 1)], 0, 1)
    points = np.empty((n, low.size))
    _fill_box(streams, low, high, points)
    return points
