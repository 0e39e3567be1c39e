"""`Search`: points go out, and values come back in any order."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hpcsel
from hpcsel import InputError, Search
from tests.optimizers.support import SINGLE

BOX = [(-1, 2), (0, 5), (-3, 1)]


def valley(x):
    return (x[0] - 0.3) ** 2 + 30 * (x[1] - x[0] ** 2 - 1) ** 2 + abs(x[2]) ** 3


def finish(search, n=None, function=valley, order=lambda points: [points]):
    asked = []
    while not search.done:
        asked.append(search.ask(n))
        for part in order(asked[-1]):
            search.tell(part, [function(x) for x in part])
    return np.concatenate(asked)


@pytest.mark.parametrize("n", [None, 7])
@pytest.mark.parametrize("algorithm", SINGLE)
def test_every_algorithm_spends_the_budget_and_keeps_the_best(algorithm, n):
    points = finish(search := Search(BOX, 150, algorithm), n)
    values, result = [valley(x) for x in points], search.result
    assert len(points) == result.nfev == sum(phase.evaluations for phase in result.phases) == 150
    assert result.fun == min(values) == result.phases[-1].best
    assert_array_equal(result.x, points[np.argmin(values)])


@pytest.mark.parametrize("algorithm", ["auto", "DE"])
def test_is_the_run_that_optimize_makes(algorithm):
    finish(search := Search(BOX, 900, algorithm, seed=4))
    problem = hpcsel.Problem(valley, *np.transpose(BOX), name="f")
    assert_array_equal(search.result.x, hpcsel.optimize(problem, algorithm, 900, 1, seed=4).x[0])


@pytest.mark.parametrize("n", [None, 5])
def test_the_order_of_the_values_changes_nothing(n):
    def shuffled(points):
        return np.random.default_rng(0).permutation(points)[:, None]

    one, other = Search(BOX, 600), Search(BOX, 600)
    assert_array_equal(finish(one, n), finish(other, n, order=shuffled))
    assert one.result.phases == other.result.phases


@pytest.mark.parametrize("n", [None, 8])
def test_a_larger_budget_goes_on_with_the_same_points(n):
    assert_array_equal(finish(Search(BOX, 333), n), finish(Search(BOX, 900), n)[:333])


def test_ask_fills_the_workers_with_distinct_points():
    search, sizes = Search(BOX, 100), []
    while not search.done:
        points = search.ask(8)
        sizes.append(len(np.unique(points, axis=0)))
        search.tell(points, [valley(x) for x in points])
    assert sizes == [8] * 12 + [4]
    assert search.ask(8).shape == (0, 3)


def test_workers_may_come_back_one_by_one():
    search = Search(BOX, 1500)
    busy = list(search.ask(4))
    while busy:
        search.tell(x := busy.pop(0), valley(x))
        busy += list(search.ask(1))
    assert search.done
    assert search.result.fun < 1e-8


def test_a_lost_point_is_asked_for_again_at_the_end():
    search = Search(BOX, 60)
    lost = search.ask(1)
    assert_array_equal(finish(search)[-1:], lost)


@pytest.mark.parametrize("asks_before", [0, 3])
def test_a_point_told_unasked_leads_the_search(asks_before):
    def needle(x):
        return min(1 + valley(x), 1e5 * np.sum((x - [1.5, 4, -2]) ** 2))

    search = Search(BOX, 600)
    for _ in range(asks_before):
        search.tell(points := search.ask(), [needle(x) for x in points])
    search.tell(hint := np.array([1.501, 4.001, -2.001]), needle(hint))
    assert search.result.fun == needle(hint)
    finish(search, function=needle)
    assert search.result.fun < 1e-8
    assert search.result.nfev == 600
    assert [phase.evaluations for phase in search.result.phases if phase.algorithm == "told"] == [1]


def test_rounded_points_count_as_those_that_were_asked_for():
    finish(search := Search(BOX, 600), order=lambda points: [points.astype(np.float32)])
    assert "told" not in {phase.algorithm for phase in search.result.phases}
    assert search.result.fun < 1e-6


@pytest.mark.parametrize("kinds", [{}, {"integer": [True, False, False], "log_scale": True}])
def test_each_of_many_rounded_points_finds_its_original(kinds):
    bounds = [(1, 9), (1e-6, 1e3), (2.1, 2.1)]
    exact, rounded = (Search(bounds, 2000, "DE", pop_size=500, **kinds) for _ in range(2))
    points = exact.ask()
    assert_array_equal(rounded.ask(), points)
    values = np.cos(points).sum(axis=1)
    exact.tell(points, values)
    for x, value in zip(points[::-1], values[::-1].tolist(), strict=True):
        rounded.tell(x.astype(np.float32), value)
    assert_array_equal(rounded.ask(), exact.ask())


def test_an_algorithm_without_restarts_ends_the_search():
    finish(search := Search(BOX, 10**6, "IPOP-CMA-ES", restarts=0))
    assert search.result.nfev < 10_000
    assert search.result.message == "the algorithm has ended"


@pytest.mark.parametrize(
    ("points", "values", "message"),
    [
        ([[0, 1, 0]], [1, 2], "one value per point"),
        ([[0, 1]], [1], "rows of 3 numbers"),
        ([[0, 1, 0]], [None], "NaN for a failure"),
        ([[0, 1, 0], [0, 6, 0]], [1, 2], "variable 2 is 6.0"),
        ([[np.nan, 1, 0]], [1], "variable 1 is nan"),
    ],
)
def test_a_bad_tell_changes_nothing(points, values, message):
    search = Search(BOX, 10)
    with pytest.raises(InputError, match=message):
        search.tell(points, values)
    assert search.result.nfev == 0


@pytest.mark.parametrize("algorithm", ["scipy:Powell", "NSGA-II", "sphere", print])
def test_refuses_algorithms_that_it_cannot_ask(algorithm):
    with pytest.raises(InputError):
        Search(BOX, 10, algorithm)
