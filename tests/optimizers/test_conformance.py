"""What every single-objective optimiser and adapter promises."""

import dataclasses
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hpcsel
from hpcsel.core.errors import InputError
from tests.optimizers.support import PRESET, RESTARTING, SINGLE, Spy, run, sphere

VARIANTS = [
    ("GA", {"pop_size": 7, "n_offsprings": 13, "mutation": {"eta": 7.5}}),
    ("GA", {"pop_size": 9, "n_offsprings": 1, "eliminate_duplicates": False}),
    ("DE", {"pop_size": 7, "variant": "DE/rand/2/exp", "CR": 0.9}),
    ("DE", {"variant": "DE/target-to-best/1/bin"}),
    ("PSO", {"pop_size": 5, "adaptive": False, "pertube_best": False, "max_velocity_rate": 1}),
    ("ES", {"pop_size": 3, "n_offsprings": 11, "gamma": None}),
    ("CMA-ES", {"pop_size": 7, "sigma": 2}),
    ("CMA-ES", {"pop_size": 33}),
    ("BIPOP-CMA-ES", {"pop_size": 5, "diagonal": True}),
    ("lq-CMA-ES", {"sigma": 3, "diagonal": True}),
    ("L-SHADE", {"pop_size": 9, "min_pop_size": 9, "memory_size": 1, "archive_rate": 0, "p": 1}),
    ("random-search", {"sampling": "sobol"}),
]
COMPILED = [*((name, PRESET.get(name, {})) for name in SINGLE), *VARIANTS]
RESTARTED = [case for case in COMPILED if case[0] in RESTARTING]
ADAPTED = [
    ("pymoo:ES", {"pop_size": 10}),
    ("pymoo:CMAES", {}),
    ("scipy:L-BFGS-B", {}),
    ("examples/optimizers.py:scipy_restarts", {}),
    ("examples/optimizers.py:ipop_cmaes", {}),
]


# What an algorithm cannot promise, as {name: {promise}}. "extends" is for those whose course does
# not depend on the budget, and "spends" for those that do not stop within a few hundred points.
# "converges" is for those that close in on an optimum, and then end their search.
EXEMPT = {
    "L-SHADE": {"extends"},
    "jSO": {"extends"},
    "random-search": {"converges"},
}


def over(cases, promise=None):
    cases = [case for case in cases if promise not in EXEMPT.get(case[0], ())]
    ids = [f"{name}{list(parameters.values())}" for name, parameters in cases]
    return pytest.mark.parametrize(("name", "parameters"), cases, ids=ids)


def assert_tells_the_truth(result, problem, budget):
    """The one run in `result` against all that the problem saw."""
    points, sign = problem.points, -1 if problem.maximize else 1
    values = sign * problem.function(points)
    finite = np.isfinite(values)
    values = np.where(finite, values, np.inf)
    assert result.evaluations[0] == len(points) <= budget
    assert ((problem.lower <= points) & (points <= problem.upper)).all()
    assert result.invalid[0] == np.count_nonzero(~finite)
    assert result.found_at[0] == values.argmin() + 1
    assert result.best[0] == sign * values.min()
    assert_array_equal(result.x[0], points[values.argmin()])
    trace = np.array([values[:count].min() for count in result.checkpoints])
    assert_array_equal(result.trace[0], np.where(trace < np.inf, sign * trace, np.nan))


@over(COMPILED + ADAPTED, "spends")
@pytest.mark.parametrize("budget", [1, 7, 20, 21, 233])
def test_spends_exactly_the_budget_and_records_it(name, parameters, budget):
    problem = Spy()
    result = run(name, problem, budget, checkpoints=range(1, budget + 1), **parameters)
    assert result.evaluations[0] == budget
    assert_tells_the_truth(result, problem, budget)


@over(COMPILED + ADAPTED)
def test_maximises(name, parameters):
    problem = Spy(lambda x: 5 - sphere(x), maximize=True)
    result = run(name, problem, 400, **parameters)
    assert result.best[0] > 4.7
    assert_tells_the_truth(result, problem, 400)


@over(COMPILED + ADAPTED)
@pytest.mark.filterwarnings("ignore")  # SciPy's and pycma's, about infinite values
def test_invalid_values_are_counted_and_never_the_best(name, parameters):
    def holed(points):
        kind = (abs(points.sum(axis=1)) * 1e6).astype(int) % 8
        return np.select(
            [kind == 0, kind == 1, kind == 2], [np.nan, -np.inf, np.inf], sphere(points)
        )

    problem = Spy(holed)
    result = run(name, problem, 300, **parameters)
    assert result.invalid[0] > 0
    assert_tells_the_truth(result, problem, 300)


@over(COMPILED + ADAPTED)
@pytest.mark.filterwarnings("ignore")
def test_with_no_finite_value_there_is_no_best(name, parameters):
    problem = Spy(lambda x: np.full(len(x), np.nan))
    result = run(name, problem, 100, **parameters)
    assert np.isnan([*result.best, *result.x[0], *result.trace[0]]).all()
    assert result.invalid[0] == result.evaluations[0] == len(problem.points)
    assert result.found_at[0] == 0
    assert np.isfinite(problem.points).all()


@over(COMPILED + ADAPTED)
def test_repeats_and_leaves_the_global_generators_alone(name, parameters):
    before = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    result = run(name, Spy(), 100, seeds=[0, 1, 0], **parameters)
    assert_array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert random.getstate() == before[1]
    assert result.trace[0].tolist() == result.trace[2].tolist() != result.trace[1].tolist()


@over(COMPILED + ADAPTED)
def test_an_error_in_the_function_comes_through(name, parameters):
    def failing(points):
        if len(problem.batches) > 2:
            raise ZeroDivisionError("the user's")
        return sphere(points)

    problem = Spy(failing)
    with pytest.raises(ZeroDivisionError, match="the user's"):
        run(name, problem, 1000, **parameters)


@pytest.mark.slow
@over(COMPILED, "converges")
@pytest.mark.parametrize(
    ("lower", "upper"),
    [([-3], [4]), ([0, 1e9], [1e-20, 1e9 + 1]), ([-1e200] * 2, [1e200] * 2), ([1] * 40, [2] * 40)],
    ids=["1-D", "uneven", "huge", "40-D"],
)
def test_any_box(name, parameters, lower, upper):
    def slope(points):  # least in a corner
        return sum(((points - problem.lower) / (problem.upper - problem.lower)).T)

    problem = Spy(slope, lower, upper)
    result = run(name, problem, 3000, checkpoints=[20, 3000], **parameters)
    assert result.trace[0, 1] <= 0.7 * result.trace[0, 0]
    assert_tells_the_truth(result, problem, 3000)


@pytest.mark.slow
@over(COMPILED)
def test_a_run_does_not_depend_on_its_batch(name, parameters):
    def ridge(points):  # on the bounds and ill-conditioned, so that runs take different branches
        x, y, z = points.T
        return (x + y - 4) ** 2 + 1e3 * abs(x - y) + (z + 1) ** 2

    together = Spy(ridge)
    whole = run(name, together, 2500, seeds=range(70), **parameters)
    assert len(together.points) == whole.evaluations.sum()
    for seeds in ([69], [64, 3, 12]):
        part = run(name, Spy(ridge), 2500, seeds=seeds, **parameters)
        for field in dataclasses.fields(whole)[:-1]:
            assert_array_equal(getattr(part, field.name), getattr(whole, field.name)[seeds])


@over(COMPILED, "extends")
def test_a_larger_budget_extends_the_same_run(name, parameters):
    short, long = (run(name, Spy(), b, range(9), [333], **parameters) for b in (333, 1000))
    assert_array_equal(short.best, long.trace[:, 0])


HARD_TO_FOLLOW = {
    "smooth": sphere,
    "flat": lambda x: np.ones(len(x)),
    "steps": lambda x: np.floor(3 * sphere(x)),
    "no value": lambda x: np.full(len(x), np.nan),
    "a cliff of NaN": lambda x: np.where(x[:, 0] < 0.5, np.nan, sphere(x)),
    "overflowing differences": lambda x: 1.7e308 * np.sin(3 * sum(x.T)),
    "subnormal": lambda x: 1e-320 * sphere(x),
    "noise": lambda x: abs(sum(x.T)) * 1e15 % 1,
}


@pytest.mark.slow
@over(RESTARTED)
@pytest.mark.parametrize("dim", [1, 3])
@pytest.mark.parametrize("shape", HARD_TO_FOLLOW)
def test_restarts_spend_the_budget_on_any_function(name, parameters, dim, shape):
    problem = Spy(HARD_TO_FOLLOW[shape], [-1] * dim, [2] * dim)
    result = run(name, problem, 1500, **parameters)
    assert result.evaluations[0] == 1500
    assert len(np.unique(problem.points, axis=0)) > 150  # restarts do not repeat each other
    if shape != "no value":
        assert_tells_the_truth(result, problem, 1500)


@over(RESTARTED, "converges")
@pytest.mark.parametrize("shape", ["smooth", "flat", "no value"])
def test_restarts_can_be_limited(name, parameters, shape):
    def spent(restarts):
        problem = Spy(HARD_TO_FOLLOW[shape], [-1] * 2, [2] * 2)
        result = run(name, problem, 50_000, restarts=restarts, **parameters)
        assert shape != "smooth" or result.best[0] < 1e-10
        return result.evaluations[0]

    assert spent(0) < spent(1) < 50_000


@over(RESTARTED)
def test_x0_is_the_first_point(name, parameters):
    problem = Spy(lower=(-1, 5, -1, 0), upper=(3, 5, 3, 1))
    run(name, problem, 30, x0=np.array([0.5, 5, 3, 0]), **parameters)
    assert problem.points[0].tolist() == [0.5, 5, 3, 0]
    for x0 in [0.5, 5, 3], [0.5, 5, 3.5, 0]:
        with pytest.raises(InputError, match="4 numbers"):
            run(name, problem, 30, x0=x0, **parameters)


@over(COMPILED)
def test_compiled_rounds_are_those_of_python(name, parameters):
    compiled = hpcsel.bbob(21, 1, 2)
    both = compiled, Spy(compiled, compiled.lower, compiled.upper)
    both[1].f_opt = compiled.f_opt  # it decides which improvements are logged
    inside, outside = (run(name, problem, 2000, range(3), **parameters) for problem in both)
    for field, value in vars(outside).items():
        assert_array_equal(getattr(inside, field), value)
