from itertools import permutations

import numpy as np
import pytest
from scipy.stats import rankdata

from hpcsel.core.errors import InputError
from hpcsel.learning.intervals import bootstrap_mean, bootstrap_ratio
from hpcsel.learning.ranking.metrics import pairwise_ranking_error
from hpcsel.learning.ranks import mean_ranks


def test_the_papers_worked_example():
    assert pairwise_ranking_error([4.8, 2.63, 2.37, 1.1, 4.1], [5, 2.33, 2.67, 1, 4]) == 0.1
    assert pairwise_ranking_error([1, 2, 3], [3, 2, 1]) == 1


@pytest.mark.parametrize("missed_tie", [0, 0.5, 1])
@pytest.mark.parametrize("at_once", [1, 600, 10**6])
def test_error_agrees_with_a_loop_over_ordered_pairs(missed_tie, at_once, monkeypatch):
    monkeypatch.setattr("hpcsel.learning.ranking.metrics._PAIRS_AT_ONCE", at_once)
    predicted, true = np.random.default_rng(0).integers(0, 4, (2, 50, 6))
    cost = {0: 0, 1: missed_tie, 2: 1}
    expected = [
        np.mean(
            [
                cost[abs(np.sign(p[i] - p[j]) - np.sign(t[i] - t[j]))]
                for i, j in permutations(range(6), 2)
            ]
        )
        for p, t in zip(predicted, true, strict=True)
    ]
    assert pairwise_ranking_error(predicted, true, missed_tie) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1, 2, 3]), "shape"),
        (([1], [1]), "two algorithms"),
        (([1, np.nan], [1, 2]), "NaN"),
        ((["a", "b"], [1, 2]), "numbers"),
        (([1, 2], [1, 2], 2), "missed_tie"),
    ],
)
def test_bad_rankings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        pairwise_ranking_error(*arguments)


def test_mean_ranks_agree_with_scipy_to_the_bit():
    values = np.random.default_rng(0).choice([0, 1, 2, np.inf], (200, 5, 30))
    np.testing.assert_array_equal(mean_ranks(values), rankdata(values, axis=1).mean(axis=2))


def test_only_runs_that_every_algorithm_has_are_ranked():
    values = np.array([[[1, 9, 9], [2, np.nan, np.nan]], [[1, np.nan, 1], [np.nan, 1, np.nan]]])
    np.testing.assert_array_equal(mean_ranks(values), [[1, 2], [np.nan, np.nan]])


def test_interval_reflects_the_groups_and_not_the_rows():
    effects = np.random.default_rng(0).normal(size=100)
    value, low, high = bootstrap_mean(effects.repeat(50), np.arange(100).repeat(50), seed=0)
    assert value == pytest.approx(effects.mean())
    assert high - low == pytest.approx(2 * 1.96 * effects.std() / 10, rel=0.1)


def test_interval_of_pairs_sees_both_parents():
    effects = np.random.default_rng(0).normal(size=40)
    first, second = np.array(list(permutations(range(40), 2))).T
    _, low, high = bootstrap_mean(effects[second], first, 0, partners=second)
    assert high - low == pytest.approx(2 * 1.96 * effects.std() / 40**0.5, rel=0.15)


def test_undefined_intervals_are_nan():
    value, low, high = bootstrap_mean([1.0, 3.0], ["a", "a"], seed=0)
    assert value == 2 and np.isnan([low, high]).all()
    assert np.isnan(bootstrap_ratio([1.0, 1.0], [0.0, 0.0], ["a", "b"], seed=0)).all()
