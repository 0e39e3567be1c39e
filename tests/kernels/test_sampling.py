import numpy as np
import pytest
from scipy import stats

from hpcsel.core.errors import InputError
from hpcsel.kernels.sampling import lhs


@pytest.mark.parametrize("n", [1, 2, 7, 1000])
def test_every_slice_of_every_variable_holds_one_point(n):
    lower, upper = np.array([-5.0, 0.0, 10.0]), np.array([5.0, 1e-3, 110.0])
    strata = np.floor((lhs(n, lower, upper, seed=3) - lower) / (upper - lower) * n)
    assert (np.sort(strata, axis=0) == np.arange(n)[:, None]).all()


def test_orders_are_equally_likely_and_points_uniform_in_their_slices():
    columns = lhs(3, np.zeros(6000), 3.0).T
    _, counts = np.unique(np.floor(columns), axis=0, return_counts=True)
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 1e-3
    assert stats.kstest(columns.ravel() % 1, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("seed", [0, 1, 2**63, 2**64 - 2])
def test_a_seed_repeats_and_its_neighbour_is_unrelated(seed):
    sample = lhs(2000, [0, 0], 1, seed)
    assert (sample == lhs(2000, [0, 0], 1, np.uint64(seed))).all()
    neighbour = lhs(2000, [0, 0], 1, seed + 1)
    assert np.abs(np.corrcoef(sample.T, neighbour.T) - np.eye(4)).max() < 0.1
    assert not np.isin(neighbour, sample).any()


def test_two_numbers_and_dim_are_a_box():
    assert (lhs(3, 0, 1, dim=2) == lhs(3, [0, 0], 1)).all()


def test_the_widest_box_does_not_overflow():
    assert np.unique(lhs(10, [-1.7e308], [1.7e308])).size == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, [0], [1]), "n must be at least 1"),
        ((2.5, [0], [1]), "whole number"),
        ((5, [1], [0]), "lower must be below upper"),
        ((5, [0], [1], -1), "seed must be at least 0"),
        ((5, [0], [1], 2**64), "seed must be at most"),
        ((10**12, [0], [1]), "n times dim"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        lhs(*arguments)
