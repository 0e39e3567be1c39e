import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.indicators.targets import ecdf, ecdf_area, performance_classes, target_hits, targets

MARKS = [200, 400, 2000, 2200, 8000, 8200, 24_000]


def test_the_levels_mean_feasible_then_two_and_four_digits():
    values = [np.inf, np.nan, 2.1, 2, 1.0001, 1, -0.489, -0.4901, -0.49989, -0.49991, -0.5]
    assert target_hits(values, 0.5).tolist() == [0, 0, 0, 1, 41, 51, 71, 72, 91, 92, 102]


def test_a_target_is_reached_at_its_own_value():
    assert target_hits(targets(0.45496), 0.45496).tolist() == list(range(102, 0, -1))


@pytest.mark.parametrize(("first", "expected"), list(enumerate([0, 1, 1, 2, 2, 3, 3, 4])))
def test_classes_include_their_limits(first, expected):
    trace = np.where(np.arange(7) >= first, 1.0, 1.5)
    assert performance_classes([trace] * 31, MARKS, 0.5).tolist() == [expected, 4, 4]


def test_classes_follow_the_mean_over_runs():
    trace = [[-0.5] * 7, [3, 3, 1, 1, -0.5, -0.5, -0.5]]
    np.testing.assert_allclose(ecdf(trace, 0.5), [0.5, 0.5, 0.75, 0.75, 1, 1, 1])
    assert performance_classes(trace, MARKS, 0.5).tolist() == [0, 1, 2]
    assert performance_classes(trace, MARKS, 0.5, levels=[100], limits=[400]).tolist() == [1]


def test_a_short_budget_keeps_the_numbers_of_the_classes():
    assert performance_classes([[2, 1]], [200, 1000], 0.5).tolist() == [1, 4, 4]


def test_area():
    trace = [[1, -0.5, -0.5]]
    assert ecdf_area(trace, [10, 100, 1000], 0.5) == pytest.approx(0.75)
    assert ecdf_area(trace, [10, 100, 1000], 0.5, log=False) == pytest.approx(945 / 990)
    assert ecdf_area([[1]], [200], 0.5) == 0.5


def test_leading_axes_each_have_their_reference():
    rng = np.random.default_rng(0)
    references = rng.random(4)
    gaps = -np.sort(-(10 ** rng.uniform(-6, 0.5, (4, 3, 5, 7))))
    trace = gaps - references[:, None, None, None]
    for function in performance_classes, ecdf_area:
        singly = [[function(t, MARKS, references[p]) for t in trace[p]] for p in range(4)]
        np.testing.assert_allclose(function(trace, MARKS, references), singly)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ecdf([1, 1], 0.5), "runs, checkpoints"),
        (lambda: ecdf(np.ones((2, 3, 4)), [0.5] * 3), "leading axes"),
        (lambda: ecdf_area([[1, 1]], [400, 200], 0.5), "2 rising counts"),
        (lambda: performance_classes([[1] * 7], MARKS, 0.5, limits=[500]), "nearest is 400"),
        (lambda: performance_classes([[1] * 7], MARKS, 0.5, levels=[150]), "percentages"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
