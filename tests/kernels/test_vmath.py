import numpy as np
import pytest

from hpcsel.kernels import vmath
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.simd import LANES, WIDE, load, load_wide, store

FUNCTIONS = ["exp", "log", "sin", "cos"]


@kernel
def apply_all(x):
    out = np.empty((4, x.size))
    for i in range(0, x.size, LANES):
        v = load(x, i)
        store(out, (0, i), vmath.exp(v))
        store(out, (1, i), vmath.log(v))
        store(out, (2, i), vmath.sin(v))
        store(out, (3, i), vmath.cos(v))
    return out


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1, 20, 700, 1e6, 1e12])
def test_agrees_with_libm(name, scale):
    x = np.random.default_rng(0).uniform(-scale, scale, 20_000)
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(apply_all(x)[FUNCTIONS.index(name)], expected, 8e-16, 1e-323)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values(name):
    x = np.array([0.0, -0.0, np.nan, 5e-324, 1.0, -1.0, 709.7, -745.0])
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x)
    np.testing.assert_allclose(apply_all(x)[FUNCTIONS.index(name)], expected, 8e-16)


@kernel
def apply_restricted(x):
    out = np.empty((4, x.size))
    for i in range(0, x.size, WIDE):
        v = load_wide(x, i)
        store(out, (0, i), vmath.exp_near_zero(v))
        store(out, (1, i), vmath.sin_pi(v))
        store(out, (2, i), vmath.sin_pi_squared(v))
        store(out, (3, i), vmath.power(abs(v), 1.7))
    return out


def test_exp_near_zero():
    x = np.linspace(-0.1, 0.1, 3200)
    np.testing.assert_allclose(apply_restricted(x)[0], np.exp(x), 8e-16)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e3, 1e14])
def test_sines_of_half_turns_and_power(scale):
    x = np.random.default_rng(0).uniform(-scale, scale, 3200)
    sines = np.sin(np.pi * (x - np.rint(x))) * (1 - 2 * (np.rint(x) % 2))
    _, sin_pi, squared, power = apply_restricted(x)
    np.testing.assert_allclose(sin_pi, sines, 1e-15)
    np.testing.assert_allclose(squared, sines**2, 2e-15)
    np.testing.assert_allclose(power, abs(x) ** 1.7, 2e-14)


@kernel
def convert(counts, x):
    floats, wholes = np.empty(LANES), np.empty(LANES, np.int64)
    store(floats, 0, vmath.multiple_of(2.0**-32, load(counts, 0)))
    store(wholes, 0, vmath.whole_part(load(x, 0)))
    return floats, wholes


def test_conversions_through_the_mantissa_are_exact():
    counts = np.array([0, 1, 2, 12345, 2**32 - 1, 2**32, 2**51 + 1, 2**52 - 1], np.uint64)
    x = np.array([0, 5e-324, 0.5, 1 - 2**-53, 1, 2.5, 9999.99, 2**52 - 0.5])
    floats, wholes = convert(counts, x)
    np.testing.assert_array_equal(floats, counts * 2.0**-32)
    np.testing.assert_array_equal(wholes, x.astype(np.int64))
