import numpy as np
import pytest

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.kernels.sampling import lhs
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.problems.fixed import free_part
from hpcsel.problems.variables import keywords_of


def sampled(problem, count):
    free = free_part(problem)
    return free.restore(lhs(count, free.lower, free.upper, 0))


def test_every_whole_number_has_an_equal_share():
    points = sampled(hpcsel.Problem(np.sum, [-1], [2], integer=True), 400)
    assert [found.tolist() for found in np.unique(points, return_counts=True)] == [
        [-1, 0, 1, 2],
        [100] * 4,
    ]


def test_every_decade_has_an_equal_share_and_the_ends_are_exact():
    problem = hpcsel.Problem(np.sum, [1e-6, 7, 1], [1e-2, 7, 1000], log_scale=True)
    assert (
        np.histogram(sampled(problem, 400)[:, 0], np.logspace(-6, -2, 5))[0].tolist() == [100] * 4
    )
    free = free_part(problem)
    ends = free.restore(np.array([free.lower, free.upper]))
    assert ends.tolist() == [[1e-6, 7, 1], [1e-2, 7, 1000]]


def test_a_sample_calls_the_function_once_per_point():
    calls = []
    problem = hpcsel.Problem(lambda x: calls.append(x) or x @ x, 0, 2, dim=2, integer=True)
    free = free_part(problem)
    points = lhs(200, free.lower, free.upper, 0)
    assert np.array_equal(free(points), np.square(free.restore(points)).sum(axis=1))
    assert len(calls) == 9


def test_two_objectives_get_whole_numbers():
    calls = []

    def both(x):
        calls.append(x)
        return x[0] + x[1], 9 - x[0] + x[1]

    kinds = {"integer": [True, False], "log_scale": [False, True]}
    problem = hpcsel.ConstrainedProblem(both, [0, 1e-3], [9, 1], **kinds)
    problem.front = estimate_front(problem, 2000)
    result = hpcsel.optimize(problem, "NSGA-II", 1000, runs=2)
    assert {x[0] for x in calls} == set(result.x[..., 0].flat) == set(range(10))
    assert 1e-3 <= np.median(result.x[..., 1]) < 2e-3


def test_a_plain_problem_is_untouched():
    problem = hpcsel.Problem(np.sum, 0, 1, dim=2, integer=[False, False])
    assert free_part(problem, 1) is problem
    assert keywords_of(problem) == {}


@pytest.mark.parametrize(
    ("lower", "keywords", "message"),
    [
        ([0, 0.5], {"integer": True}, "variable 2 is an integer, so its bounds must be whole"),
        ([0, -1e17], {"integer": True}, "variable 2 is an integer, so its bounds must lie within"),
        ([1, 0], {"log_scale": True}, "variable 2 is on a log scale"),
        ([0, 0], {"integer": [True]}, "a list of 2 of those"),
        ([0, 0], {"integer": [0, 1]}, "integer must be true or false"),
        ([0, 0], {"noisy": "yes"}, "noisy must be True or False"),
    ],
)
def test_bad_declarations(lower, keywords, message):
    with pytest.raises(InputError, match=message):
        hpcsel.Problem(np.sum, lower, 5, **keywords)
