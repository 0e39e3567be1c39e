import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import fill_uniform, integer, uniform


@kernel(allocates=False)
def draw_three_ways(streams, out):
    fill_uniform(streams, 0, out[0])
    for i in range(out.shape[1]):
        out[1, i] = uniform(streams, 1)
        out[2, i] = integer(streams, 2, 10)


@pytest.mark.parametrize("count", [0, 5, 8, 21])
def test_vector_and_scalar_draws_are_one_stream(count):
    streams, out = np.full(3, 2**64 - 5, dtype=np.uint64), np.empty((3, count))
    draw_three_ways(streams, out)
    assert_array_equal(out[0], out[1])
    assert_array_equal(np.floor(10 * out[0]), out[2])
    assert len(set(streams)) == 1


def test_the_stream_is_splitmix64():
    out = np.empty((3, 3))
    draw_three_ways(np.zeros(3, dtype=np.uint64), out)
    from_seed_zero = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert out[0].tolist() == [(bits >> 11) / 2**53 for bits in from_seed_zero]
