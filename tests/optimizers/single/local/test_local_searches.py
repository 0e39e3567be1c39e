"""What the local searches promise beyond the conformance tests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import hpcsel
from hpcsel.optimizers.base import default_checkpoints
from hpcsel.optimizers.driver import COLD
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.optimizers.searches import Start
from tests.optimizers.support import ROOT, Spy, run, sphere

MODELLING = ["BFGS", "trust-region"]
LOCAL = [*MODELLING, "Nelder-Mead", "Brent-STEP"]
DIM = 5
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(DIM, DIM)))[0]
ROOT_OF_HESSIAN = ROTATION * np.logspace(0, 2, DIM)
HESSIAN = ROOT_OF_HESSIAN @ ROOT_OF_HESSIAN.T
OPTIMUM = np.linspace(0.3, 0.7, DIM)


def ellipsoid(x, optimum=OPTIMUM):
    return np.square((x - optimum) @ ROOT_OF_HESSIAN).sum(axis=-1)


def in_unit_box(function, dim=DIM):
    return Spy(function, [0] * dim, [1] * dim)


def begun(name, problem, budget, start=COLD):
    optimizer = make_optimizer(name, {"restarts": 0}, ROOT)
    driver = optimizer.driver(
        problem, np.array([7], np.uint64), budget, default_checkpoints(budget)
    )
    return driver.begin(optimizer.algorithm, optimizer.checked, start)


def evaluations_to(target, name, start):
    problem = in_unit_box(ellipsoid)
    begun(name, problem, 5000, start).finish()
    return np.flatnonzero(ellipsoid(problem.points) < target)[0]


# Each has its least value, 0, at OPTIMUM.
HARD = {
    "ill-conditioned": ellipsoid,
    "badly scaled": lambda x: np.square((x - OPTIMUM) * np.logspace(0, 5, DIM) @ ROTATION).sum(1),
    "many decades": lambda x: (np.cosh(30 * (x - OPTIMUM) @ ROTATION) - 1).sum(axis=1),
    "kinks": lambda x: abs((x - OPTIMUM) @ ROTATION).sum(axis=1),
    "single precision": lambda x: (1e-4 + ellipsoid(x)).astype(np.float32).astype(float) - 1e-4,
}


@pytest.mark.parametrize("name", MODELLING)
@pytest.mark.parametrize("kind", HARD)
def test_one_search_solves_what_users_bring_and_then_ends(name, kind):
    result = run(name, in_unit_box(HARD[kind]), 5000, seeds=range(9), restarts=0)
    assert np.median(result.best) < 1e-6
    assert result.evaluations.max() < 5000


@pytest.mark.parametrize("name", [*MODELLING, "Nelder-Mead"])
def test_finds_an_optimum_on_some_of_the_bounds(name):
    optimum, slopes = np.array([0, 0.4, 1, 0.6, 0]), np.array([3, 0, -50, 0, 0.1])
    problem = in_unit_box(lambda x: ellipsoid(x, optimum) + (x - optimum) @ slopes)
    result = run(name, problem, 20_000, seeds=range(9), restarts=0)
    assert np.median(abs(result.x - optimum).max(axis=1)) < 1e-6


@pytest.mark.parametrize("name", LOCAL)
def test_a_start_among_invalid_values_finds_its_way(name):
    problem = in_unit_box(lambda x: np.where(x[:, 0] > 0.5, np.nan, sphere(x)), dim=3)
    result = run(name, problem, 3000, seeds=range(9), restarts=0, x0=[0.9, 0.9, 0.9])
    assert np.median(result.best) < 1e-12


@pytest.mark.parametrize("name", LOCAL)
def test_a_box_far_from_zero_is_searched_to_its_resolution(name):
    problem = Spy(lambda x: sphere(x - 1e9), [1e9] * 3, [1e9 + 1] * 3)
    assert run(name, problem, 1000, seeds=range(5), restarts=0).best.max() < 1e-10


@pytest.mark.parametrize("name", [*MODELLING, "Nelder-Mead"])
def test_a_search_on_a_plateau_ends_at_once(name):
    problem = in_unit_box(lambda x: np.ones(len(x)))
    assert run(name, problem, 1000, restarts=0).evaluations[0] <= 6 * DIM


@pytest.mark.parametrize("name", LOCAL)
def test_an_evaluated_start_is_not_evaluated_again(name):
    points, problem = np.random.default_rng(1).random((4, DIM)), in_unit_box(ellipsoid)
    values = ellipsoid(points)
    best = points[values.argmin()]
    values[values.argmax()] = np.nan
    begun(name, problem, 1, Start(step=0.01, points=points, values=values)).finish()
    assert 0 < abs(problem.points[0] - best).max() < 0.021


@pytest.mark.parametrize("name", [*MODELLING, "Nelder-Mead"])
def test_the_right_covariance_saves_evaluations(name):
    x = OPTIMUM + 0.1 * np.linalg.solve(ROOT_OF_HESSIAN.T, np.ones(DIM))
    warm = evaluations_to(1e-5, name, Start(x, 0.1, np.linalg.inv(HESSIAN)))
    assert warm < 0.7 * evaluations_to(1e-5, name, Start(x, 0.1))


def test_the_trust_region_builds_its_model_from_evaluated_points():
    points = OPTIMUM + np.random.default_rng(2).uniform(-0.1, 0.1, (30, DIM))
    assert evaluations_to(1e-9, "trust-region", Start(points=points, values=ellipsoid(points))) < 9


@pytest.mark.parametrize("name", LOCAL)
def test_what_a_search_has_learnt_can_start_cma_es(name):
    driver = begun(name, in_unit_box(ellipsoid), 5000).finish()
    learnt, result = driver.searches.learnt(0), driver.recorder.result()
    assert_allclose(ellipsoid(learnt.x), learnt.values[0], atol=1e-20)
    assert_allclose(learnt.values, result.best, rtol=0.01)
    assert_allclose(learnt.covariance.trace(), DIM)
    problem = in_unit_box(ellipsoid)
    begun("IPOP-CMA-ES", problem, 20, learnt).finish()
    assert abs(problem.points - learnt.x).max() < 20 * learnt.step


@pytest.mark.parametrize(("name", "budget"), [("BFGS", 90), ("trust-region", 150)])
def test_the_learnt_covariance_undoes_most_of_the_condition(name, budget):
    covariance = begun(name, in_unit_box(ellipsoid), budget).finish().searches.learnt(0).covariance
    assert np.linalg.cond(ROOT_OF_HESSIAN.T @ covariance @ ROOT_OF_HESSIAN) < 1e3  # from 1e4


def test_the_trust_regions_model_interpolates_and_its_inverse_is_right():
    driver = begun("trust-region", in_unit_box(HARD["kinks"]), 80)
    while batch := driver.ask():
        batch.evaluate(driver.problem)
        driver.tell()
        model, count = driver.searches.state.model, driver.searches.status["count"][0]
        if not count:
            continue
        z, values = model.z[0, :count], model.values[0, :count]
        linear, size = np.c_[np.ones(count), z], DIM + 1 + count
        system = np.block([[np.zeros((DIM + 1, DIM + 1)), linear.T], [linear, (z @ z.T) ** 2 / 2]])
        assert_allclose(model.inverse[0, :size, :size] @ system, np.eye(size), atol=1e-3)
        hessian = model.hessian[0] + z.T * model.weights[0, :count] @ z
        errors = values - z @ model.gradient[0] - (z @ hessian * z).sum(axis=1) / 2
        assert np.ptp(errors[values < np.inf]) < 1e-6


def test_nelder_mead_visits_the_points_of_scipys():
    def rugged(x):
        return ellipsoid(x) + np.sin(300 * x).sum(axis=-1)

    ours, theirs, x0 = in_unit_box(rugged), [], np.full(DIM, 0.45)
    run("Nelder-Mead", ours, 300, x0=x0)
    simplex = [x0, *(x0 + 0.2 * np.eye(DIM))]
    options = {"adaptive": True, "initial_simplex": simplex, "maxfev": 300, "xatol": 0}
    minimize(
        lambda x: theirs.append(x.copy()) or rugged(x),
        x0,
        method="Nelder-Mead",
        bounds=[(0, 1)] * DIM,
        options=options,
    )
    assert_allclose(ours.points, theirs, atol=1e-9)


@pytest.mark.parametrize("function", [3, 4])
def test_brent_step_finds_the_global_optimum_of_separable_rastrigin(function):
    problem = hpcsel.bbob(function, 1, 10)
    result = hpcsel.optimize(problem, "Brent-STEP", 3000, runs=9)
    assert np.median(result.best) - problem.f_opt < 1e-8


def test_brent_step_forgets_lines_that_other_variables_have_changed():
    problem = in_unit_box(lambda x: sphere(x) + np.square((x - 0.3).sum(axis=1)))
    assert run("Brent-STEP", problem, 3000, seeds=range(5), restarts=0).best.max() < 1e-10


@pytest.mark.slow
@pytest.mark.parametrize(("name", "budget"), [("BFGS", 3000), ("trust-region", 1020)])
def test_five_hundred_variables(name, budget):
    result = run(name, in_unit_box(sphere, dim=500), budget, restarts=0)
    assert_array_equal(result.x.round(6), 0.3)
