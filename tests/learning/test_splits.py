from itertools import product

import numpy as np
import pandas as pd
import pytest

from hpcsel.core.errors import InputError
from hpcsel.learning.splits import fold_numbers, make_folds
from tests.learning.synthetic import mixtures, plain


@pytest.mark.parametrize(
    ("split", "column", "count"),
    [
        ("leave-instance-out", "instance", 3),
        ("leave-function-out", "function", 12),
        ("leave-problem-out", "problem", 36),
        ("leave-suite-out", "suite", 2),
        ("leave-group-out", "group", 4),
        ("10-fold", "problem", 10),
    ],
)
def test_each_problem_is_tested_once_and_away_from_its_kind(split, column, count):
    problems = plain(range(1, 13), [1, 2, 3]).assign(suite=["a", "b"] * 18, group=[*"wxyz"] * 9)
    folds = make_folds(split, problems)
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(36))
    for train, test in folds:
        assert len(train) + len(test) == 36
        assert not set(problems[column][train]) & set(problems[column][test])


@pytest.mark.parametrize(("functions", "count"), [(5, 15), (24, 21)])
def test_no_parent_of_a_tested_mixture_is_trained_on(functions, count):
    numbers = range(1, functions + 1)
    problems = pd.concat([plain(numbers, [1]), mixtures(product(numbers, numbers), [1], [0, 0.5])])
    both = problems[["function", "second"]].to_numpy()
    folds = make_folds("leave-function-out", problems)
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(problems)))
    for train, test in folds:
        assert set(both[train].flat) & set(both[test].flat) <= {""}


def test_dealt_folds_follow_the_seed_and_not_the_order_of_rows():
    names = np.array([f"p{number}" for number in range(200)])

    def numbers(names, seed):
        return list(fold_numbers(make_folds("leave-problem-out", {"problem": names}, seed), 200))

    assert numbers(names, 0) == numbers(names[::-1], 0)[::-1] != numbers(names, 1)
    assert set(numbers(names, 0)) == set(range(1, 11))


@pytest.mark.parametrize(
    ("split", "problems", "message"),
    [
        ("holdot", plain([1], [1]), "did you mean 'holdout'"),
        ("holdout", plain([1, 2], [1]), 'set = "test"'),
        ("holdout", plain([1, 2], [1], "test"), 'set = "train"'),
        ("leave-instance-out", plain([1, 2], [1]), "two instances"),
        ("leave-group-out", plain([1, 2], [1]), "group"),
        ("leave-function-out", mixtures([(1, 2), (3, 2)], [1], [0.5]), "share no function"),
    ],
)
def test_impossible_splits_say_why(split, problems, message):
    with pytest.raises(InputError, match=message):
        make_folds(split, problems)
