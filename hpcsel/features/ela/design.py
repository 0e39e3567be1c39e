"""Design matrices whose columns are products of two base rows, and their Gram matrices."""

from contextlib import AbstractContextManager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from hpcsel.core.types import Floats, Ints
from hpcsel.features.ela.algebra import add_products, tiled
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, aligned_zeros, load, padded, store

_BLOCK = 504  # rows at a time; not a power of two, whose columns would evict each other


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")  # the search takes milliseconds


def one_blas_thread() -> AbstractContextManager[object]:
    """For calls of LAPACK, whose last bits depend on how threads share the work."""
    return _blas().limit(limits=1)


@kernel(allocates=False)
def _accumulate(base: Floats, terms: Ints, block: Floats, gram: Floats) -> None:
    for first in range(0, base.shape[1], block.shape[1]):
        allow_interrupt(first // block.shape[1], block.size * len(block) // LANES)
        width = min(block.shape[1], base.shape[1] - first)
        for t in range(terms.shape[0]):
            a, b = terms[t, 0], terms[t, 1]
            for i in range(0, width, LANES):
                store(block, (t, i), load(base, (a, first + i)) * load(base, (b, first + i)))
        add_products(block, np.int64(0), width, gram)


def gram_matrix(base: Floats, terms: Ints) -> Floats:
    """The lower triangle for the columns `base[a] * base[b]`, one for each (a, b) in `terms`.

    `base` comes in whole vectors, padded with zeros, and so does the result.
    """
    block = aligned_zeros(tiled(len(terms)), min(_BLOCK, base.shape[1]))
    gram = aligned_zeros(len(block), padded(len(block)))
    _accumulate(base, terms, block, gram)
    return gram


def triangular_factor(base: Floats, terms: Ints) -> Floats:
    """R of the design's QR decomposition: slower than the Gram matrix, with twice the digits."""
    factor, rows = np.empty((0, len(terms))), max(2048, len(terms))
    for first in range(0, base.shape[1], rows):
        part = base[:, first : first + rows]
        stacked = np.vstack([factor, (part[terms[:, 0]] * part[terms[:, 1]]).T])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
    return factor
