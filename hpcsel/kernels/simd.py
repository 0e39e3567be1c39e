"""Explicit SIMD for kernels: values that hold `LANES` numbers, one per point or run.

They are LLVM vectors, which each CPU splits into the registers it has. Nothing depends on the
auto-vectoriser and there is no remainder loop, so a lane's result never depends on its place.
Python's operators work lane by lane, and a scalar operand stands for every lane.

`load_wide` gives a vector of `WIDE` lanes, on which the same operations work. It fills several
registers, whose instructions interleave, and so hides the latency of a long dependent chain.

Each operation is written here in NumPy. That says what it means, and lets a debugger step through
kernels with the JIT off. Compiled kernels use its LLVM code in `intrinsics.py`.
"""

import ctypes
import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np

from hpcsel.core.types import Floats

LANES = 8
WIDE = 4 * LANES
Lanes = Any  # the annotation for a vector inside a kernel


def padded(count: int) -> int:
    """`count` rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    # Quicker than `memory.ctypes.data`, which would be most of this call.
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) // 8 % LANES
    return memory[start : start + size].reshape(shape)


class _Vector(np.ndarray):
    """A value, as in LLVM: `a += b` makes a new vector, and leaves other names of `a` alone."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **_: Any) -> Any:
        if self.dtype == np.uint64:  # NumPy would turn a signed scalar and bits into floats
            operands = tuple(np.asarray(operand).astype(np.uint64) for operand in operands)
        return _vector(getattr(ufunc, method)(*map(np.asarray, operands)))


def _vector(lanes: Any) -> Any:
    return np.array(lanes).view(_Vector)


def _fma(a: float, b: float, c: float) -> float:
    rounded_twice = a * b + c
    if not (math.isfinite(rounded_twice) and a and b):
        return rounded_twice
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a * b + c, rounded once."""
    return _vector(np.vectorize(_fma, [float])(*map(np.asarray, (a, b, c))))


def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """The polynomial with a tuple of `coefficients`, highest power first, by Horner's rule."""
    return functools.reduce(lambda value, c: fma(value, x, c), coefficients)


def where(mask: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """`yes` in the lanes of `mask`, and `no` in the others."""
    return _vector(np.where(mask, yes, no))


def minimum(x: Lanes, y: Lanes) -> Lanes:
    """Where either operand is NaN, the first."""
    return where(y < x, y, x)


def maximum(x: Lanes, y: Lanes) -> Lanes:
    """Where either operand is NaN, the first."""
    return where(y > x, y, x)


def sqrt(x: Lanes) -> Lanes:
    return np.sqrt(x)


def floor(x: Lanes) -> Lanes:
    return np.floor(x)


def rint(x: Lanes) -> Lanes:
    return np.rint(x)


def copysign(size: Lanes, sign: Lanes) -> Lanes:
    return np.copysign(size, sign)


def to_float(x: Lanes) -> Lanes:
    return x.astype(np.float64)


def to_int(x: Lanes) -> Lanes:
    return x.astype(np.int64)


def bits_of(x: Lanes) -> Lanes:
    return x.view(np.uint64)


def from_bits(x: Lanes) -> Lanes:
    return x.view(np.float64)


def lane_bits(mask: Lanes) -> int:
    """Bit i of the result is lane i, so `if lane_bits(mask):` asks whether any lane is set."""
    return sum(1 << i for i in np.flatnonzero(mask).tolist())


def count_bits(bits: int) -> int:
    return bits.bit_count()


def trailing_zeros(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return int(bits & -bits).bit_length() - 1


def splat(value: Any) -> Lanes:
    """A scalar in every lane."""
    return _vector([value] * LANES)


def splat_wide(value: Any) -> Lanes:
    """A scalar in each of WIDE lanes."""
    return _vector([value] * WIDE)


def lane_numbers() -> Lanes:
    """0, 1, ..., LANES - 1."""
    return _vector(range(LANES))


def lane(vector: Lanes, index: int) -> Any:
    """One lane, as a scalar."""
    return vector[index]


def _lanes_at(array: Any, index: Any, lanes: int) -> Any:
    """A view. It may pass the end of a row, but unlike compiled code not that of the array."""
    start = int(np.dot(index, array.strides).sum()) // array.itemsize
    if not 0 <= start <= array.size - lanes:
        raise IndexError(f"{lanes} lanes from {index} lie outside an array of {array.shape}")
    return array.reshape(-1)[start : start + lanes]


def load(array: Any, index: Any) -> Lanes:
    """The LANES elements from `array[index]` along the last axis. Kernels check no bounds."""
    return _vector(_lanes_at(array, index, LANES))


def load_wide(array: Any, index: Any) -> Lanes:
    """As `load`, for WIDE elements."""
    return _vector(_lanes_at(array, index, WIDE))


def store(array: Any, index: Any, value: Lanes) -> None:
    """The reverse of `load` and `load_wide`."""
    np.copyto(_lanes_at(array, index, len(value)), value)


def gather(array: Any, offsets: Lanes) -> Lanes:
    """`array.flat[offset]` for each lane's offset."""
    return _vector(np.take(array, np.asarray(offsets)))


def scatter(array: Any, offsets: Lanes, value: Lanes) -> None:
    """The reverse of `gather`."""
    np.put(array, offsets, value)
