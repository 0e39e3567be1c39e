"""Jacobi's eigensolver, for one symmetric matrix a lane, started from the previous basis."""

from hpcsel.core.types import Floats
from hpcsel.kernels.jit import helper
from hpcsel.kernels.simd import Lanes, copysign, fma, lane_bits, load, splat, sqrt, store, where

# The correlation that may remain between two axes. It does not accumulate, since the
# covariance is never rebuilt from its factors.
_TOLERANCE = 1e-3
_MOST_SWEEPS = 30


@helper
def dot(first: Floats, second: Floats) -> Lanes:
    """Of two arrays (dim, LANES)."""
    total = splat(0.0)
    for d in range(len(first)):
        total = fma(load(first, (d, 0)), load(second, (d, 0)), total)
    return total


@helper
def _rotate(matrix: Floats, basis: Floats, p: int, q: int, lanes: Lanes) -> bool:
    """Turn axes p and q until they are uncorrelated. False if no lane needed it."""
    pp, qq, pq = load(matrix, (p, p, 0)), load(matrix, (q, q, 0)), load(matrix, (p, q, 0))
    turns = lanes & (pq * pq > _TOLERANCE**2 * abs(pp * qq))
    if not lane_bits(turns):
        return False
    half = 0.5 * (qq - pp)
    tangent = where(turns, pq / (half + copysign(sqrt(fma(half, half, pq * pq)), half)), 0.0)
    cosine = 1.0 / sqrt(fma(tangent, tangent, 1.0))
    sine = tangent * cosine
    for k in range(len(matrix)):
        one, other = load(matrix, (p, k, 0)), load(matrix, (q, k, 0))
        one, other = fma(cosine, one, -sine * other), fma(cosine, other, sine * one)
        store(matrix, (p, k, 0), one)
        store(matrix, (q, k, 0), other)
        if k != p and k != q:
            store(matrix, (k, p, 0), one)
            store(matrix, (k, q, 0), other)
        one, other = load(basis, (p, k, 0)), load(basis, (q, k, 0))
        store(basis, (p, k, 0), fma(cosine, one, -sine * other))
        store(basis, (q, k, 0), fma(cosine, other, sine * one))
    store(matrix, (p, p, 0), fma(-tangent, pq, pp))
    store(matrix, (q, q, 0), fma(tangent, pq, qq))
    store(matrix, (p, q, 0), where(turns, 0.0, pq))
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
        for d in range(dim):
            store(image, (d, 0), dot(matrix[d], basis[p]))
        for q in range(p + 1):
            entry = dot(image, basis[q])
            store(turned, (p, q, 0), entry)
            store(turned, (q, p, 0), entry)
    for _ in range(_MOST_SWEEPS):
        moved = False
        # Pairs with the same sum share no axis, so their square roots overlap in time.
        for total in range(1, 2 * dim - 2):
            for p in range(max(0, total - dim + 1), (total + 1) // 2):
                moved |= _rotate(turned, basis, p, total - p, lanes)
        if not moved:
            break
