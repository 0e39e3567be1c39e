import numpy as np
import pytest
from numba.core.errors import TypingError

from hpcsel.kernels import simd
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, WIDE, load, load_wide, store

A = np.array([0.0, -0.0, np.nan, 2.5, -3.5, np.inf, 1.0, 7.25] * 4) * np.repeat([1, 3, 5, 7], 8)
B = np.array([1.0, 2.0, 3.0, np.nan, -3.5, 4.0, -2.0, 0.5] * 4)


@helper
def float_operations(a, b, out, at):
    store(out, (0, at), 2 * a - b / 4.0)
    store(out, (1, at), simd.minimum(a, b))
    store(out, (2, at), simd.maximum(a, b))
    store(out, (3, at), simd.where((a <= b) | (a != a), 1.0, -1.0))
    store(out, (4, at), simd.floor(a) + simd.rint(b))
    store(out, (5, at), simd.copysign(simd.sqrt(abs(a)), -b))
    store(out, (6, at), simd.polynomial(b, (2.0, -1.0, 3.0)))
    store(out, (7, at), simd.to_float(simd.to_int(simd.bits_of(abs(a)) >> 52)))


@kernel
def narrow_and_wide(a, b):
    narrow, wide = np.empty((8, WIDE)), np.empty((8, WIDE))
    for at in range(0, WIDE, LANES):
        float_operations(load(a, at), load(b, at), narrow, at)
    float_operations(load_wide(a, 0), load_wide(b, 0), wide, 0)
    return narrow, wide, simd.lane_bits(load_wide(a, 0) > simd.splat_wide(2.0))


@kernel
def across_lanes(table):
    out = np.empty(LANES)
    picked = simd.gather(table, 3 * simd.lane_numbers() + 1)
    store(out, 0, simd.fma(picked, simd.splat(2.0), 1.0))
    return out, simd.lane(picked, 2)


def test_both_widths_agree_with_numpy():
    expected = [
        2 * A - B / 4,
        np.where(B < A, B, A),
        np.where(B > A, B, A),
        np.where((A <= B) | np.isnan(A), 1, -1),
        np.floor(A) + np.rint(B),
        np.copysign(np.sqrt(abs(A)), -B),
        np.polyval([2, -1, 3], B),
        abs(A).view(np.int64) >> 52,
    ]
    narrow, wide, bits = narrow_and_wide(A, B)
    np.testing.assert_array_equal(narrow, expected)
    np.testing.assert_array_equal(wide, expected)
    assert bits == sum(1 << i for i in np.flatnonzero(A > 2).tolist())


def test_gather_and_lane():
    out, third = across_lanes(np.arange(30.0))
    assert (out.tolist(), third) == ([6 * i + 3 for i in range(LANES)], 7)


def test_widths_do_not_mix():
    @kernel
    def mixed(a):
        store(a, 0, load(a, 0) + load_wide(a, 0))

    with pytest.raises(TypingError):
        mixed(A.copy())


@pytest.mark.parametrize(("count", "width"), [(0, 0), (1, 8), (8, 8), (9, 16)])
def test_padding_and_alignment(count, width):
    zeros = simd.aligned_zeros(3, simd.padded(count))
    assert zeros.shape == (3, width)
    assert count == 0 or zeros.ctypes.data % 64 == 0
