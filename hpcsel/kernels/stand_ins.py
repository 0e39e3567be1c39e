"""The vector operations in NumPy, so that a debugger can step through kernels with the JIT off."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

_LANES, _WIDE = 8, 32  # as in `simd`, which imports this


class _Vector(np.ndarray):
    """A value, as in LLVM: `a += b` makes a new vector, and leaves other names of `a` alone."""

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **_: Any) -> Any:
        if self.dtype == np.uint64:  # NumPy would turn a signed scalar and bits into floats
            operands = tuple(np.asarray(operand).astype(np.uint64) for operand in operands)
        return _vector(getattr(ufunc, method)(*map(np.asarray, operands)))


def _vector(lanes: Any) -> Any:
    return np.array(lanes).view(_Vector)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled code is silent about overflow, on which the random streams rely."""
    return np.errstate(all="ignore")(function)


def _fma(a: float, b: float, c: float) -> float:
    rounded_twice = a * b + c
    if not (math.isfinite(rounded_twice) and a and b):
        return rounded_twice
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def fma(*operands: Any) -> Any:
    return _vector(np.vectorize(_fma, [float])(*map(np.asarray, operands)))


def where(mask: Any, yes: Any, no: Any) -> Any:
    return _vector(np.where(mask, yes, no))


def _lanes_at(array: Any, index: Any, lanes: int) -> Any:
    """A view. It may pass the end of a row, but unlike compiled code not that of the array."""
    start = int(np.dot(index, array.strides).sum()) // array.itemsize
    if not 0 <= start <= array.size - lanes:
        raise IndexError(f"{lanes} lanes from {index} lie outside an array of {array.shape}")
    return array.reshape(-1)[start : start + lanes]


def compress(row: Any, offset: int, mask: Any, value: Any) -> None:
    row[offset : offset + np.count_nonzero(mask)] = value[mask]


def expand(row: Any, offset: int, mask: Any, otherwise: Any) -> Any:
    lanes = otherwise.copy()
    lanes[mask] = row[offset : offset + np.count_nonzero(mask)]
    return lanes


BY_NAME: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (fma, where, compress, expand)},
    **{function.__name__: function for function in (np.sqrt, np.floor, np.rint, np.copysign)},
    "minimum": lambda x, y: where(y < x, y, x),
    "maximum": lambda x, y: where(y > x, y, x),
    "to_float": lambda x: x.astype(np.float64),
    "to_int": lambda x: x.astype(np.int64),
    "bits_of": lambda x: x.view(np.uint64),
    "from_bits": lambda x: x.view(np.float64),
    "lane_bits": lambda mask: sum(1 << i for i in np.flatnonzero(mask).tolist()),
    "_count_bits": int.bit_count,
    "trailing_zeros": lambda bits: int(bits & -bits).bit_length() - 1,
    "splat": lambda value: _vector([value] * _LANES),
    "splat_wide": lambda value: _vector([value] * _WIDE),
    "polynomial": lambda x, terms: functools.reduce(lambda value, c: fma(value, x, c), terms),
    "lane_numbers": lambda: _vector(range(_LANES)),
    "lane": lambda vector, index: vector[index],
    "load": lambda array, index: _vector(_lanes_at(array, index, _LANES)),
    "load_wide": lambda array, index: _vector(_lanes_at(array, index, _WIDE)),
    "store": lambda array, index, value: np.copyto(_lanes_at(array, index, len(value)), value),
    "gather": lambda array, offsets: _vector(np.take(array, np.asarray(offsets))),
    "scatter": np.put,
}
