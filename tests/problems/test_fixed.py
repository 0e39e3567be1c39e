import numpy as np
import pytest

import hpcsel
from hpcsel.features.constrained.images import sample_image
from hpcsel.features.constrained.scale_free import scale_free_features
from hpcsel.problems.fixed import free_part

LOWER, UPPER = [-1, 0.5, -2], [1, 0.5, 2]


def test_the_free_part_is_the_function_at_the_fixed_values():
    whole = hpcsel.Problem(lambda x: x @ [1, 10, 100], LOWER, UPPER, maximize=True)
    part = free_part(whole)
    assert part.upper.tolist() == [1, 2] and part([1, 2]) == 206
    restored = part.restore(np.array([[1, 2], [np.nan, np.nan]]))
    np.testing.assert_array_equal(restored, [[1, 0.5, 2], [np.nan] * 3])
    assert free_part(part) is part


def test_every_variable_may_be_fixed():
    part = free_part(hpcsel.Problem(np.sum, [1, 2], [1, 2]))
    assert part([0.3]) == 3 and part.restore(np.array([0.3])).tolist() == [1, 2]


def test_a_fixed_variable_changes_no_feature():
    X = hpcsel.lhs(100, LOWER, UPPER)
    y = np.sin(3 * X).sum(axis=1)
    assert (X[:, 1] == 0.5).all()
    np.testing.assert_equal(hpcsel.ela(X, y), hpcsel.ela(X[:, ::2], y))


@pytest.mark.parametrize(
    "features", [hpcsel.constrained_features, scale_free_features, sample_image]
)
def test_a_fixed_variable_changes_no_constrained_feature(features):
    def function(x):
        return [x[0], x[-1] ** 2 - x[0]], [x[0] + x[-1]]

    whole = hpcsel.ConstrainedProblem(function, LOWER, UPPER)
    free = hpcsel.ConstrainedProblem(function, LOWER[::2], UPPER[::2])
    np.testing.assert_equal(features(whole), features(free))
