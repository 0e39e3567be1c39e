"""Operators, variates and sorting networks, against pymoo, SciPy and NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pymoo.operators.crossover.sbx import cross_sbx
from pymoo.operators.mutation.pm import mut_pm
from scipy.stats import chisquare, kstest

from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import STEP, scramble
from hpcsel.kernels.simd import LANES, load, splat, store
from hpcsel.optimizers.operators.sorting import (
    shuffle_rows,
    shuffling_network,
    shuffling_room,
    sort_rows,
    sorting_network,
)
from hpcsel.optimizers.operators.variates import fill_normals
from hpcsel.optimizers.operators.variation import (
    polynomial_mutation,
    polynomial_mutation_by_lane,
    sbx,
)

STREAMS = np.random.SeedSequence(0).generate_state(LANES, np.uint64)


@kernel(allocates=False)
def vary(first, second, uniforms, eta, out):
    for at in range(0, len(first), LANES):
        x, uniform = load(first, at), load(uniforms, at)
        low, high = sbx(x, load(second, at), -2.0, 3.0, uniform, eta)
        store(out, (0, at), low)
        store(out, (1, at), high)
        store(out, (2, at), polynomial_mutation(x, -2.0, 3.0, uniform, eta))
        store(out, (3, at), polynomial_mutation_by_lane(x, -2.0, 3.0, uniform, splat(eta)))


@kernel(allocates=False)
def draw_normals_and_permutations(streams, normals, orders, keys, network):
    state = fill_normals(normals[0], normals[1], normals.shape[1], load(streams, 0))
    for i in range(len(orders)):
        state = shuffle_rows(orders[i], keys, orders.shape[1], network, state)


@kernel(allocates=False)
def sort(keys, order, network):
    sort_rows(keys, order, len(keys), network)


def replaying(*draws):
    queue = list(draws)
    return SimpleNamespace(random=lambda shape: np.broadcast_to(queue.pop(0), shape))


@pytest.mark.parametrize("eta", [0.0, 2.5, 15.0, 20.0])
def test_sbx_and_mutation_are_pymoos(eta):
    generator, n = np.random.default_rng(0), 800
    parents, uniforms = generator.uniform(-2, 3, (2, n)), generator.random(n)
    parents[0, :16], uniforms[12:20] = [-2, 3] * 8, [0, 0.5] * 4
    ours = np.empty((4, n))
    vary(*parents, uniforms, eta, ours)
    bounds, ones = (np.array([-2.0]), np.array([3.0])), np.ones((n, 1))
    draws = replaying(0, uniforms, 0)
    children = cross_sbx(parents[..., None], *bounds, eta * ones, ones, ones, random_state=draws)
    assert_allclose(ours[:2], np.sort(children[..., 0], axis=0), rtol=0, atol=1e-7)
    draws, ones = replaying(0, uniforms), ones[:, 0]
    mutants = mut_pm(parents[0, :, None], *bounds, eta * ones, ones, False, random_state=draws)
    assert_allclose(ours[2:], [mutants[:, 0]] * 2, rtol=0, atol=1e-7)


def test_normals_and_permutations_have_the_right_distribution():
    normals, orders = np.empty((2, 400_000)), np.empty((3000, 4 * LANES), dtype=np.int64)
    keys = np.empty(shuffling_room(4 * LANES))
    draw_normals_and_permutations(STREAMS, normals, orders, keys, shuffling_network(4))
    for sample in (*normals, normals.sum(axis=0) / np.sqrt(2)):
        assert kstest(sample, "norm").pvalue > 0.001
    assert np.count_nonzero(abs(normals) > 3.5) == pytest.approx(372, abs=60)
    assert abs(np.corrcoef(normals[0, LANES:], normals[0, :-LANES])[0, 1]) < 0.005
    permutations = (orders // LANES).reshape(-1, 4, LANES).swapaxes(1, 2).reshape(-1, 4)
    _, counts = np.unique(permutations, axis=0, return_counts=True)
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("size", [*range(1, 14), 20, 67, 10_000])
def test_a_shuffle_orders_rows_by_their_random_bits(size):
    orders, keys = np.empty((1, size * LANES), np.int64), np.empty(shuffling_room(size * LANES))
    draw_normals_and_permutations(STREAMS, np.empty((2, 0)), orders, keys, shuffling_network(size))
    bits = scramble(STREAMS + STEP * np.arange(1, size + 1, dtype=np.uint64)[:, None])
    expected = (bits << np.uint64(20)).view(np.int64).argsort(axis=0, kind="stable")
    assert_array_equal(orders.reshape(size, LANES), expected * LANES + np.arange(LANES))


@pytest.mark.parametrize("size", [*range(1, 42), 140, 200, 1001])
def test_networks_sort_stably(size):
    generator = np.random.default_rng(size)
    for keep in {1, (size + 1) // 2, min(size, 20), size}:
        for levels in (2, 3, 1000) * 3:
            keys = generator.integers(levels, size=(size, LANES)).astype(float)
            expected, order = keys.argsort(axis=0, kind="stable"), np.empty(keys.size, np.int64)
            sort(keys.ravel(), order, sorting_network(size, keep))
            assert_array_equal(order.reshape(-1, LANES)[:keep] // LANES, expected[:keep])
