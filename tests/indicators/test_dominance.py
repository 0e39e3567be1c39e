import moocore
import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.indicators.dominance import dominance_ranks, nondominated, staircase
from hpcsel.indicators.hypervolume import hypervolume


def clouds():
    """Points of many sizes, half of them full of ties."""
    rng = np.random.default_rng(0)
    for size in [*range(1, 40), 200, 401]:
        yield rng.uniform(-0.2, 1.2, (size, 2))
        yield rng.integers(0, 6, (size, 2)) / 4


def naive_ranks(points):
    no_worse = (points[:, None] <= points).all(axis=2)
    dominates = no_worse & ~no_worse.T
    ranks = np.full(len(points), -1)
    while (left := ranks < 0).any():
        ranks[left & ~dominates[left].any(axis=0)] = ranks.max() + 1
    return ranks


def test_ranks_are_those_of_peeling_fronts():
    for points in clouds():
        assert np.array_equal(dominance_ranks(points), naive_ranks(points))


def test_the_staircase_is_the_distinct_first_front():
    for points in clouds():
        expected = np.unique(points[nondominated(points)], axis=0)
        assert np.array_equal(points[staircase(*points.T)], expected)


def test_hypervolume_is_moocores():
    for points in clouds():
        expected = moocore.hypervolume(points, ref=[1, 1.1])
        assert hypervolume(points, (1, 1.1)) == pytest.approx(expected, abs=1e-14)


def test_empty_and_infinite_points():
    assert hypervolume([]) == 0
    assert dominance_ranks([]).size == 0
    assert dominance_ranks([[np.inf, np.inf], [0, np.inf], [1, 1]]).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2, 3]],), r"shape \(n, 2\)"),
        (([[0, np.nan]],), "NaN"),
        (([[0, 0]], 1), "reference must be two finite numbers"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        hypervolume(*arguments)
