"""Latin hypercube sampling."""

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import box, whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import STEP, integer, uniform

MAX_NUMBERS = 10**9  # 8 GB


@helper
def _fill_variable(streams: Seeds, run: int, d: int, dim: int, out: Floats) -> None:
    """Variable `d` on [0, 1). The stream, which is left as it was, has two draws per element."""
    seed, width = streams[run], 1.0 / out.size
    for i in range(out.size):
        streams[run] = seed + STEP * np.uint64(2 * (i * dim + d))
        # Fisher-Yates, inside out: stratum i displaces a random one of the first i + 1 rows.
        row = np.uint64(integer(streams, run, i + 1))
        share = (i + uniform(streams, run)) * width
        out[i] = out[row]
        out[row] = share
    streams[run] = seed


@helper(inline=False)
def fill_lhs(streams: Seeds, run: int, out: Floats) -> None:
    """One Latin hypercube on the unit box in `out`, of shape (n, dim), from one run's stream."""
    for d in range(out.shape[1]):
        _fill_variable(streams, run, d, out.shape[1], out[:, d])
    streams[run] += STEP * np.uint64(2 * out.size)


@kernel(allocates=False)
def _fill_box(streams: Seeds, lower: Floats, upper: Floats, shares: Floats, out: Floats) -> None:
    """A variable is shuffled on its own in `shares`, which fits the cache when `out` does not."""
    for d in range(out.shape[1]):
        _fill_variable(streams, 0, d, out.shape[1], shares)
        low, high = lower[d], upper[d]
        for i in range(shares.size):
            x = low * (1.0 - shares[i]) + high * shares[i]  # high - low may overflow
            out[i, d] = min(max(x, low), high)


def lhs(
    n: int, lower: ArrayLike, upper: ArrayLike, seed: int = 0, *, dim: int | None = None
) -> Floats:
    """Draw a Latin hypercube: one point in each of `n` equal slices of every variable's range.

    Args:
        n: the number of points.
        lower: the lower bounds: a list, or one number for all variables.
        upper: the upper bounds, likewise.
        seed: from 0 to 2^64 - 1. The same seed gives the same points.
        dim: the number of variables. It is needed only if both bounds are single numbers.

    Returns:
        The points, as an array of shape (n, dim).

    Example:
        >>> X = hpcsel.lhs(4, [0, 0], [4, 100])
        >>> np.sort(X[:, 0].astype(int))
        array([0, 1, 2, 3])
    """
    n = whole_number("n", n, 1)
    low, high = box(lower, upper, dim)
    if n * low.size > MAX_NUMBERS:
        raise InputError(f"n times dim must be at most {MAX_NUMBERS:,}, not {n * low.size:,}")
    streams = stream_seeds(["lhs", whole_number("seed", seed, 0, 2**64 - 1)], 0, 1)
    points = np.empty((n, low.size))
    _fill_box(streams, low, high, np.empty(n), points)
    return points
