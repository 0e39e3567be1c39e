"""Users' functions: any units, fixed variables, threads, and libraries that wrap the stop."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hpcsel
from hpcsel.core.errors import HpcselError
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.constrained import ConstrainedProblem, Front
from tests.optimizers.support import MULTI, ROOT, SINGLE, sphere

PYMOO = ["pymoo:GA", "pymoo:CMAES", "pymoo:SimpleCMAES", "pymoo:NelderMead"]


def stretched(unit=1.0, ranges=(1.0, 1.0, 1.0), offset=0.0):
    def loss(x):
        return offset + unit * sphere(x / ranges)

    return hpcsel.Problem(loss, -np.array(ranges), ranges, vectorized=True)


def two_bowls(lower, upper, units=(1.0, 1.0, 1.0), ranges=1.0):
    def bowls(x):
        x = x / ranges
        objectives = [units[0] * sphere(x), units[1] * sphere(x + 0.5)]
        return objectives, [units[2] * (x[:, 0] - 0.2)]

    return ConstrainedProblem(bowls, lower, upper, vectorized=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", SINGLE + PYMOO)
def test_a_run_is_the_same_in_any_units(name):
    """Powers of two change no rounding."""
    budget = 400 if ":" in name else 3000
    plain = hpcsel.optimize(stretched(), name, budget, runs=2)
    for unit, ranges in (2.0**-60, 2.0 ** np.array([-70, -60, -80])), (2.0**50, [2.0**70, 1, 4]):
        result = hpcsel.optimize(stretched(unit, ranges), name, budget, runs=2)
        assert_array_equal(result.evaluations, plain.evaluations)
        assert_array_equal(result.x / ranges, plain.x)
        assert_array_equal(result.trace / unit, plain.trace)


@pytest.mark.parametrize(("unit", "offset"), [(1e-11, 0), (1e-11, 3e-11), (1e9, -1e9)])
def test_cma_es_converges_in_any_units_and_then_stops(unit, offset):
    result = hpcsel.optimize(stretched(unit, offset=offset), "CMA-ES", 10_000, runs=7)
    assert_allclose(result.x, 0.3, atol=1e-6)
    assert (result.evaluations < 5000).all()


@pytest.mark.parametrize("name", ["CMA-ES", "pymoo:CMAES"])
def test_a_tolerance_of_the_users_own_holds(name):
    result = hpcsel.optimize(stretched(), name, 1000, runs=1, tolfun=1e-2)
    assert result.evaluations[0] < 500


@pytest.mark.parametrize("name", [*MULTI, "pymoo:NSGA3", "pymoo:CTAEA"])
def test_a_run_with_two_objectives_is_the_same_in_any_units(name):
    def final(units, ranges):
        problem = two_bowls(-ranges, ranges, units, ranges)
        problem.front = Front(np.zeros(2), 0.75 * units[:2], 0.8, 0.8, np.empty((0, 2)))
        result = hpcsel.optimize(problem, name, 400, runs=1, pop_size=20)
        assert_array_equal(result.objectives[0], problem(result.x[0])[0])
        return result.x / ranges, result.indicator

    plain = final(np.ones(3), np.ones(3))
    other = final(2.0 ** np.array([-40, 20, -30]), 2.0 ** np.array([-60, 0, 30]))
    assert_array_equal(other[0], plain[0])
    assert_array_equal(other[1], plain[1])


def test_only_algorithms_that_mind_the_units_have_a_revision_for_them():
    names = [*SINGLE, *MULTI, "pymoo:GA", "examples/optimizers.py:scipy_restarts"]
    minding = {name for name in names if make_optimizer(name, {}, ROOT).revision_in_own_units}
    assert minding == {"CMA-ES", "NSGA-III", "MOEA/D-IEpsilon", "C-TAEA", "pymoo:GA"}


@pytest.mark.parametrize("name", [*SINGLE, *PYMOO, "examples/optimizers.py:ipop_cmaes"])
def test_equal_bounds_fix_a_variable(name, monkeypatch):
    def loss(x):
        assert (x[:, 1] == 0.5).all()
        return sphere(x)

    monkeypatch.chdir(ROOT)
    problem = hpcsel.Problem(loss, [-1, 0.5, -1], [1, 0.5, 1], vectorized=True)
    result = hpcsel.optimize(problem, name, 600, runs=2)
    assert_array_equal(problem(result.x), result.best)
    assert_allclose(result.best, 0.04, atol=0.01)
    point = hpcsel.optimize(hpcsel.Problem(loss, [1, 0.5], [1, 0.5], True), name, 600, runs=2)
    assert (point.x.tolist(), point.evaluations.tolist()) == ([[1, 0.5]] * 2, [1, 1])
    assert_allclose(point.trace, 0.53)


@pytest.mark.parametrize("name", [*MULTI, "pymoo:NSGA2"])
@pytest.mark.parametrize(("upper", "evaluations"), [([1, 0.5, 1], 600), ([-1, 0.5, -1], 1)])
def test_equal_bounds_fix_a_variable_of_two_objectives(name, upper, evaluations):
    problem = two_bowls([-1, 0.5, -1], upper)
    problem.front = estimate_front(problem, 5000)
    result = hpcsel.optimize(problem, name, 600, runs=2, pop_size=20)
    assert (result.x[..., 1] == 0.5).all()
    assert_array_equal(result.objectives[1, :evaluations], problem(result.x[1, :evaluations])[0])
    assert_array_equal(result.evaluations, evaluations)
    assert_allclose(result.indicator, -problem.front.hypervolume, atol=0.06)


def wrapping(wrap):
    def search(problem, budget, seed):
        try:
            while True:
                problem(problem.lower)
        except BaseException as error:  # as pybind11 does
            raise wrap(error) from None

    return search


@pytest.mark.parametrize("wrap", [RuntimeError, lambda error: BaseExceptionGroup("", [error])])
def test_a_library_may_wrap_the_stop_but_hides_no_error(wrap):
    assert hpcsel.optimize(stretched(), wrapping(wrap), 50, runs=2).evaluations.tolist() == [50, 50]
    for error in ZeroDivisionError, KeyboardInterrupt:

        def failing(x, error=error):
            raise error

        with pytest.raises(error):
            hpcsel.optimize(hpcsel.Problem(failing, 0, 1, dim=2), wrapping(wrap), 1)


def test_an_optimisers_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        hpcsel.optimize(stretched(), lambda f, budget, seed: (f(f.lower), 1 / 0), 50)


def from_globals(problem, budget, seed):
    while True:
        problem(np.random.rand(problem.dim) * random.random())  # noqa: NPY002


@pytest.mark.parametrize("algorithm", ["pymoo:CMAES", from_globals, "CMA-ES"])
def test_threads_change_no_result_and_leave_the_generators_alone(algorithm):
    def best(seed):
        return hpcsel.optimize(hpcsel.bbob(8, 1, 3), algorithm, 300, runs=1, seed=seed).best[0]

    alone = [best(seed) for seed in range(8)]
    before = np.random.default_rng, np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(best, range(8))) == alone
    after = np.random.default_rng, np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
    assert after == before


def test_another_threads_generator_stays_unseeded():
    def loss(x):
        thread = threading.Thread(target=lambda: drawn.append(np.random.default_rng().random()))
        thread.start()
        thread.join()
        return sphere(x)

    drawn = []
    for _ in range(2):
        hpcsel.optimize(hpcsel.Problem(loss, -1, 1, True, dim=2), "pymoo:GA", 10, runs=1)
    assert len(set(drawn)) == 2


def test_an_optimiser_with_threads_keeps_to_the_budget():
    def threaded(problem, budget, seed):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(problem, np.random.default_rng(seed).random((2 * budget, 3))))

    calls = []
    problem = hpcsel.Problem(lambda x: calls.append(x @ x) or x @ x, -1, 1, dim=3)
    result = hpcsel.optimize(problem, threaded, 300, runs=1)
    assert (result.evaluations[0], result.best[0]) == (len(calls), min(calls))
    assert len(calls) == 300


def test_a_lack_of_memory_is_named():
    def greedy(x):
        return np.empty(2**60, dtype=np.uint8)

    with pytest.raises(HpcselError, match="out of memory with 30 runs of DE on greedy"):
        hpcsel.optimize(hpcsel.Problem(greedy, 0, 1, dim=2), "DE", 10)
