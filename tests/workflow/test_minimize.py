"""`minimize`, on functions as users bring them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import Bounds, OptimizeResult, rosen

import hpcsel
from hpcsel import InputError, minimize

BOX = [(-2, 3)] * 3


def recording(function):
    def call(x):
        call.points.append(x.copy())
        return function(x)

    call.points = []
    return call


def test_solves_a_valley_and_says_how():
    result = minimize(rosen, BOX, 800)
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.nfev, result.fun) == (True, 800, rosen(result.x))
    assert_allclose(result.x, 1, atol=1e-5)
    first, *later = result.phases
    assert [phase.start for phase in later] == [p.start + p.evaluations for p in result.phases[:-1]]
    assert first.best - sum(phase.gain for phase in later) == pytest.approx(result.fun, abs=1e-9)


def test_all_forms_of_a_problem_give_one_run():
    expected = minimize(rosen, BOX, 200).x
    for result in (
        minimize(rosen, Bounds([-2] * 3, [3] * 3), 200),
        minimize(hpcsel.Problem(rosen, -2, 3, dim=3), budget=200),
        minimize(lambda rows: [rosen(x) for x in rows], BOX, 200, vectorized=True),
        minimize(lambda x: -rosen(x), BOX, 200, maximize=True),
    ):
        assert_array_equal(result.x, expected)
    assert minimize(rosen, BOX, 200, seed=1).x.tolist() != expected.tolist()


@pytest.mark.parametrize("sign", [1, -1])
def test_stops_at_the_very_evaluation_that_reaches_the_target(sign):
    f = recording(lambda x: sign * rosen(x))
    result = minimize(f, BOX, 5000, target=sign * 1e-3, maximize=sign < 0)
    assert [rosen(x) <= 1e-3 for x in f.points] == [False] * (result.nfev - 1) + [True]
    assert result.success
    assert not minimize(f, BOX, 50, target=-sign, maximize=sign < 0).success


@pytest.mark.parametrize("budget", [1, 2, 5, 11])
def test_tiny_budgets_start_at_x0(budget):
    f, x0 = recording(rosen), [0.1, 0.7, 2.3]
    assert minimize(f, BOX, budget, x0=x0).nfev == len(f.points) == budget
    assert f.points[0].tolist() == x0


def test_a_callback_sees_the_best_so_far_and_may_stop():
    def stop(result):
        raise StopIteration

    seen = []
    result = minimize(rosen, BOX, 500, callback=lambda r: seen.append(r.fun) or r.nfev >= 100)
    assert seen == sorted(seen, reverse=True)
    assert (result.fun, result.success) == (seen[-1], False)
    assert 100 <= result.nfev < 130
    assert minimize(rosen, BOX, 500, callback=stop).nfev < 30


@pytest.mark.parametrize("error", [KeyError("mine"), StopIteration(), KeyboardInterrupt()])
def test_an_exception_comes_through_unchanged(error):
    def failing(x):
        raise error

    with pytest.raises(type(error)) as caught:
        minimize(failing, BOX, 10)
    assert caught.value is error


def test_finds_the_small_region_where_the_function_works():
    result = minimize(lambda x: rosen(x) if (x > 0.9).all() else math.nan, BOX, 3000)
    assert result.fun < 1e-8
    assert result.invalid > 0
    nothing = minimize(lambda x: math.nan, BOX, 50)
    assert np.isnan([nothing.fun, *nothing.x]).all()
    assert (nothing.success, nothing.invalid) == (False, 50)


def test_fixed_variables_stay():
    result = minimize(rosen, [(-2, 3), (1, 1), (-2, 3)], 400)
    assert result.x[1] == 1
    assert result.fun < 1e-10
    assert minimize(rosen, [(1, 1), (2, 2)], 400).nfev == 1


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_units_do_not_matter(scale):
    units = np.array([1e-9, 1, 1e12])
    result = minimize(lambda x: scale * rosen(x / units), np.outer(units, [-2, 3]), 800)
    assert result.fun < 1e-10 * scale


@pytest.mark.parametrize(("dim", "budget"), [(1, 100), (500, 3000)])
def test_one_variable_and_many(dim, budget):
    centre = np.linspace(0.1, 0.9, dim)
    result = minimize(lambda x: np.sum((x - centre) ** 2), [(0, 1)] * dim, budget, target=1e-10)
    assert result.fun <= 1e-10


def test_progress_goes_to_standard_error(capsys, monkeypatch):
    monkeypatch.setattr("hpcsel.workflow.minimize._FIRST_LINE_SECONDS", 0)
    minimize(rosen, BOX, 5)
    assert capsys.readouterr() == ("", "")
    minimize(rosen, BOX, 5, progress=True)
    assert capsys.readouterr().err.startswith("1 of 5 evaluations, best ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": None}, "needs bounds"),
        ({"bounds": 100}, "budget=100"),
        ({"bounds": [(0, None)]}, "finite pair"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"bounds": [(1, 0)]}, "below upper"),
        ({"budget": 0}, "at least 1"),
        ({"x0": [0, 0]}, "3 finite numbers"),
        ({"x0": [0, 0, 4]}, "variable 3 is 4.0"),
        ({"target": math.nan}, "target must be a number"),
        ({"callback": 3}, "callback must be a function"),
        ({"maxiter": 3}, "maxiter"),
        ({"f": hpcsel.cmop("MW1"), "bounds": None}, "several objectives"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        minimize(**{"f": rosen, "bounds": BOX, "budget": 10} | arguments)
