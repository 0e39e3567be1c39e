"""Jacobi's eigensolver, for one symmetric matrix per lane, started from the previous basis."""

from hpcsel.core.types import Floats
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import Lanes, copysign, fma, lane_bits, load, splat, sqrt, store, where

# The correlation that may remain between two axes. It does not accumulate, since the
# covariance is never rebuilt from its factors.
_TOLERANCE = 1e-3
_MOST_SWEEPS = 30

Place = tuple[int, int, int]


@helper
def dot(first: Floats, second: Floats) -> Lanes:
    """Of two arrays (dim, LANES)."""
    total = splat(0.0)
    for d in range(len(first)):
        total = fma(load(first, (d, 0)), load(second, (d, 0)), total)
    return total


@helper
def _turn(array: Floats, first: Place, second: Place, cosine: Lanes, sine: Lanes) -> None:
    one, other = load(array, first), load(array, second)
    store(array, first, fma(cosine, one, -sine * other))
    store(array, second, fma(cosine, other, sine * one))


@helper
def _rotate(matrix: Floats, basis: Floats, p: int, q: int, lanes: Lanes) -> bool:
    """Turn axes p < q until they are uncorrelated. False if no lane needed it.

    Only the lower triangle of `matrix` is kept.
    """
    pp, qq, pq = load(matrix, (p, p, 0)), load(matrix, (q, q, 0)), load(matrix, (q, p, 0))
    turns = lanes & (pq * pq > _TOLERANCE**2 * abs(pp * qq))
    if not lane_bits(turns):
        return False
    half = 0.5 * (qq - pp)
    tangent = where(turns, pq / (half + copysign(sqrt(fma(half, half, pq * pq)), half)), 0.0)
    cosine = 1.0 / sqrt(fma(tangent, tangent, 1.0))
    sine = tangent * cosine
    for k in range(p):
        _turn(matrix, (p, k, 0), (q, k, 0), cosine, sine)
    for k in range(p + 1, q):
        _turn(matrix, (k, p, 0), (q, k, 0), cosine, sine)
    for k in range(q + 1, len(matrix)):
        _turn(matrix, (k, p, 0), (k, q, 0), cosine, sine)
    for k in range(len(basis)):
        _turn(basis, (p, k, 0), (q, k, 0), cosine, sine)
    store(matrix, (p, p, 0), fma(-tangent, pq, pp))
    store(matrix, (q, q, 0), fma(tangent, pq, qq))
    store(matrix, (q, p, 0), where(turns, 0.0, pq))
    return True


@helper
def diagonalize(matrix: Floats, basis: Floats, lanes: Lanes, work: Floats) -> None:
    """In `lanes`, turn the rows of `basis` into eigenvectors.

    `work` is (dim + 1, dim, LANES), and gets the eigenvalues on its diagonal.
    """
    dim = len(matrix)
    turned, image = work[:dim], work[dim]
    for p in range(dim):
        allow_interrupt(p, 4 * dim * dim)
        for d in range(dim):
            store(image, (d, 0), dot(matrix[d], basis[p]))
        for q in range(p + 1):
            store(turned, (p, q, 0), dot(image, basis[q]))
    for _ in range(_MOST_SWEEPS):
        moved = False
        # Pairs with the same sum share no axis, so their square roots overlap in time.
        for total in range(1, 2 * dim - 2):
            allow_interrupt(total, 4 * dim * dim)
            for p in range(max(0, total - dim + 1), (total + 1) // 2):
                moved |= _rotate(turned, basis, p, total - p, lanes)
        if not moved:
            break
