"""`scipy:NAME`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

from hpcsel.core.errors import InputError
from hpcsel.optimizers.adapters.scipy_methods import NAMES
from hpcsel.optimizers.registry import make_optimizer
from tests.optimizers.support import ROOT, Spy, run, sphere

METHODS = [name for name in NAMES if name != "COBYQA" or hasattr(optimize, "_cobyqa_py")]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_spends_the_budget_in_the_box_and_repeats(method):
    first, second = (Spy(lower=(-1, 0.3, -2), upper=(2, 0.3, 1)) for _ in range(2))
    result = run(f"scipy:{method}", first, 150)
    run(f"scipy:{method}", second, 150)
    assert result.evaluations[0] == len(first.points) == 150
    assert result.best[0] < 0.02
    assert ((first.lower <= first.points) & (first.points <= first.upper)).all()
    assert_array_equal(first.points, second.points)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("edge", [0.2, 3])
@pytest.mark.filterwarnings("error")
def test_goes_on_after_invalid_values(method, edge):
    problem = Spy(lambda x: np.where(x[:, 0] < edge, np.nan, sphere(x)), [-1], [2])
    assert run(f"scipy:{method}", problem, 80).evaluations[0] == 80
    assert np.isfinite(problem.points).all()


def test_one_search_is_scipys_own():
    problem, expected = Spy(lower=[0] * 3, upper=[1] * 3), []
    options, x0 = {"adaptive": True, "xatol": 1e-2}, [0.5, 0.75, 0.25]
    run("scipy:nelder-mead", problem, 1000, x0=x0, restarts=0, **options)
    watched = lambda x: expected.append(x.copy()) or sphere(x)  # noqa: E731
    optimize.minimize(watched, x0, method="Nelder-Mead", bounds=[(0, 1)] * 3, options=options)
    assert_array_equal(problem.points, expected)


@pytest.mark.parametrize(("method", "options"), [("SLSQP", {}), ("direct", {"len_tol": 0.1})])
def test_a_restart_looks_elsewhere(method, options):
    once, twice = Spy(), Spy()
    for restarts, problem in enumerate([once, twice]):
        run(f"scipy:{method}", problem, 5000, restarts=restarts, **options)
    assert_array_equal(twice.points[: len(once.points)], once.points)
    assert (twice.points[len(once.points)] != once.points[0]).all()


def test_x0_has_all_variables():
    problem = Spy(lower=(-1, 5, -1), upper=(2, 5, 2))
    run("scipy:differential_evolution", problem, 10, x0=[1, 5, 0])
    assert_allclose(problem.points[0], [1, 5, 0], atol=1e-15)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("scipy:SLSPQ", {}, "did you mean 'SLSQP'"),
        ("SLSQP", {}, "did you mean 'scipy:SLSQP'"),
        ("scipy:trust-exact", {}, "needs derivatives"),
        ("scipy:SLSQP", {"fotl": 1e-3}, "Unknown solver options: fotl"),
        ("scipy:Powell", {"maxiter": "many"}, "maxiter cannot be text"),
        ("scipy:SLSQP", {"restarts": -1}, "restarts must be"),
        ("scipy:SLSQP", {"x0": [0]}, "x0 must be 30 numbers"),
        ("scipy:direct", {"x0": [0]}, "takes no x0"),
        ("scipy:differential_evolution", {"pop_size": 5}, "did you mean 'popsize'"),
        ("scipy:differential_evolution", {"strategy": "best"}, "valid mutation strategy"),
        ("scipy:differential_evolution", {"workers": 2}, "hpcsel decides workers"),
        ("scipy:dual_annealing", {"visit": np.nan}, "must be a finite number"),
        ("scipy:brute", {}, "too many points"),
        ("scipy:shgo", {}, "too many points"),
    ],
)
def test_refuses_before_a_run(name, parameters, message):
    with pytest.raises(InputError, match=message):
        make_optimizer(name, parameters, ROOT).check(30, 1000)
