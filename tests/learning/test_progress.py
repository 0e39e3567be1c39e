import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hpcsel.core.errors import InputError
from hpcsel.learning.dataset import Dataset
from hpcsel.learning.performance import cut_at, performance, performance_table
from hpcsel.learning.progress import (
    Progress,
    aocc,
    best_values,
    ert,
    hitting_times,
    relative_ert,
)
from tests.learning.brute_force import area, expected_time, first_hits

SHAPE, BUDGET = (4, 3, 5), 60
OPTIMA, SPENT = np.array([0, 5, -7, 100.0]), np.array([0, 10, 25, 70])
PRECISIONS = 10 ** np.random.default_rng(1).normal(1, 2, (*SHAPE, BUDGET))
PRECISIONS[0, 0, 0, :3] = PRECISIONS[1, 1, 1] = np.nan


def logged(optima=OPTIMA):
    values, counts = PRECISIONS + OPTIMA[:, None, None, None], np.full(SHAPE, BUDGET)
    times = np.tile(np.arange(1, BUDGET + 1), counts.size)
    return Progress.from_log(counts, times, values.ravel(), counts, optima=optima)


def dataset(optima=OPTIMA):
    problems = pd.DataFrame(
        {"problem": [*"abcd"], "function": ["f10", "f2"] * 2, "dim": 3, "optimum": optima}
    )
    return Dataset(problems, [*"XYZ"], best_values(logged()), {}, lambda: logged(optima))


def test_the_measures_equal_their_definitions():
    progress, targets = logged(), [10, 1e-2, 1e-4, 1e-9]
    times, hits = ert(progress, [targets], SPENT), hitting_times(progress, [targets], SPENT)
    areas, bests = aocc(progress, spent=SPENT), best_values(progress, spent=SPENT)
    for p, a in np.ndindex(SHAPE[:2]):
        own, spent = PRECISIONS[p, a], SPENT[p]
        late = np.pad(own, ((0, 0), (spent, 0)), constant_values=np.nan)[:, :BUDGET]
        assert_array_equal(hits[p, a], first_hits(own, targets) + spent)
        assert_allclose(times[p, a], [expected_time(own, target) + spent for target in targets])
        assert_allclose(areas[p, a], area(late))
        assert_array_equal(bests[p, a], np.fmin.reduce(late, axis=1, initial=np.inf) + OPTIMA[p])


def test_pooled_instances_weigh_the_same_and_missing_runs_nothing():
    lengths = [[[50, 30], [np.nan] * 2], [[80, np.nan], [np.nan] * 2]]
    counts = [[[1, 1], [0, 0]], [[1, 0], [0, 0]]]
    progress = Progress.from_log(counts, [10, 1, 20], [0, 9, 0], lengths, optima=0)
    assert_array_equal(ert(progress, 1), [[40, np.nan], [20, np.nan]])
    pooled = (10 + 30 + 2 * 20) / 3 + 5
    assert_allclose(ert(progress, 1, [4, 6], np.array([0, 0])), [[pooled, np.nan]])


def test_relative_ert_penalises_failures_and_charges_all_but_the_divisor():
    times = np.array([[10, 40, np.inf], [np.inf, 100, np.nan], [np.inf] * 3])
    assert_array_equal(relative_ert(times), [[1, 4, 40], [40, 1, np.nan], [np.nan] * 3])
    assert_array_equal(relative_ert(times, 50)[:2], [[6, 9, 45], [40.5, 1.5, np.nan]])


def test_an_unknown_optimum_is_the_best_value_found_within_the_budget():
    data = cut_at(dataset(np.full(4, np.nan)), np.full(4, 20.0))
    early = PRECISIONS[..., :20] - np.nanmin(PRECISIONS[..., :20], axis=(1, 2, 3), keepdims=True)
    expected = [[expected_time(own, 0.05) for own in problem] for problem in early]
    assert_allclose(performance(data, "ert", target=0.05), expected)
    expected = np.fmin.reduce(early, axis=3, initial=np.inf).mean(axis=2)
    assert_allclose(performance(data, "precision"), expected, atol=1e-12)


def test_a_pooled_table_goes_by_function_and_dimension():
    table = performance_table(dataset(), "ert", target=1e-2, pool=True)
    assert table.index.tolist() == [(2, 3), (10, 3)] and table.index.names == ["function", "dim"]
    expected = expected_time(PRECISIONS[1::2, 1].reshape(-1, BUDGET), 1e-2)
    assert table.loc[(2, 3), "Y"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        ("aoc", {}, "aocc"),
        ("ert", {"target": -1}, "target must be"),
        ("ert", {"target": "1e-2"}, "target must be"),
        ("aocc", {"target": 1}, 'for the measure "ert"'),
        ("aocc", {"bounds": (1, 0.1)}, "lower < upper"),
        ("aocc", {"bounds": 3}, "two precisions"),
    ],
)
def test_bad_arguments_are_named(measure, arguments, message):
    with pytest.raises(InputError, match=message):
        performance_table(dataset(), measure, **arguments)


def test_a_disordered_log_is_refused():
    with pytest.raises(InputError, match="must not fall"):
        Progress.from_log([[[2]]], [5, 4], [2, 1], [[[9]]])
