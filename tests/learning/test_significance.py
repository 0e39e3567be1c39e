from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from hpcsel.learning.significance import Comparison, case_means, compare, contributions, holm
from tests.learning.synthetic import mixtures, plain


def test_one_order_in_every_case_gives_the_textbook_values():
    found = compare(np.tile([1.0, 2, 3], (8, 1)))
    assert (found.statistic, found.p) == pytest.approx((16, np.exp(-8)))
    assert found.uncorrected[0, 1] == 2 / 2**8 and found.corrected[2, 0] == 6 / 2**8
    assert found.ranks.tolist() == [1, 2, 3] and found.groups() == []


@pytest.mark.parametrize("count", [2, 4])
def test_equal_algorithms_form_one_group(count):
    found = compare(np.ones((6, count)))
    assert found.p == 1 and found.groups() == [(0, count - 1)]


def test_holm_steps_down_and_never_falls():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005])) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_no_group_holds_a_pair_that_differs():
    corrected = np.ones((5, 5))
    for a, b in (0, 2), (2, 4):
        corrected[a, b] = corrected[b, a] = 0.01
    found = Comparison(np.arange(5.0), 9, 0.01, corrected, corrected)
    assert found.groups() == [(0, 1), (1, 3), (3, 4)]
    assert found._replace(p=0.2).groups() == [(0, 4)]


def test_no_function_is_in_two_cases():
    pairs = mixtures([(1, 3), (3, 4), (4, 3), (4, 5)], [1], [0.5])
    problems = pd.concat([plain([1, 2], [1, 2]), pairs])
    assert case_means(problems, np.arange(8.0)[:, None]).ravel().tolist() == [0.5, 2.5, 5.5]


def test_shapley_values_equal_the_mean_over_all_orders():
    costs = np.random.default_rng(0).integers(0, 6, (20, 4)).astype(float)
    wanted = np.zeros(costs.shape)
    for order in map(list, permutations(range(4))):
        best = np.minimum.accumulate(costs[:, order], axis=1)
        wanted[:, order] -= np.diff(best, prepend=costs.max(axis=1, keepdims=True)) / 24
    marginal, shapley = contributions(costs)
    assert shapley == pytest.approx(wanted)
    assert marginal[:, 0].tolist() == (costs[:, 1:].min(axis=1) - costs.min(axis=1)).tolist()
