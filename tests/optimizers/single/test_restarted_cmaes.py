"""IPOP-, BIPOP- and lq-CMA-ES: their equations, their restarts, warm starts and the surrogate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.optimizers.driver import COLD, Driver
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.cmaes import state as shared
from hpcsel.optimizers.single.cmaes.restarted import surrogate
from hpcsel.optimizers.single.cmaes.restarted.lq import LQ
from hpcsel.optimizers.single.cmaes.restarted.strategies import BIPOP, IPOP
from tests.optimizers.support import Spy, run, sphere

NAMES = ["IPOP-CMA-ES", "BIPOP-CMA-ES", "lq-CMA-ES"]


def in_unit_box(function, dim):
    return Spy(function, [0] * dim, [1] * dim)


def begun(algorithm, problem, budget, start=COLD, **parameters):
    driver = Driver(problem, np.array([7], np.uint64), budget)
    return driver.begin(algorithm, algorithm.model(**parameters), start)


def one_round(driver):
    if batch := driver.ask():
        batch.evaluate(driver.problem)
        driver.tell()
    return batch


def ellipsoid(dim, condition, centre=0.4):
    """A rotated one, and its Hessian."""
    rotation = np.linalg.qr(np.random.default_rng(dim).normal(size=(dim, dim)))[0]
    root = rotation * condition ** np.linspace(0, 0.5, dim)
    return lambda x: np.square((x - centre) @ root).sum(axis=1), root @ root.T


@pytest.mark.parametrize(
    ("dim", "size", "diagonal"), [(3, 7, False), (11, 90, False), (9, 10, True)]
)
def test_learns_by_the_equations_of_the_tutorial(dim, size, diagonal):
    problem, mean, sigma = in_unit_box(ellipsoid(dim, 100, 0.5)[0], dim), np.full(dim, 0.51), 0.01
    start = Start(points=mean[None], values=np.ones(1), step=sigma)
    driver = begun(IPOP, problem, 10**5, start, pop_size=size, diagonal=diagonal)
    constants, weights = shared.constants_and_weights(dim, size, diagonal=diagonal)
    mu_eff, c_c, c_1, c_mu, c_sigma, d_sigma, chi = constants[:7]
    covariance, path_c, path_sigma = np.eye(dim), np.zeros(dim), np.zeros(dim)
    for generation in range(1, 16):
        one_round(driver)
        points = problem.batches[-1]
        y = (points[problem.function(points).argsort()] - mean) / sigma
        z = np.linalg.solve(np.linalg.cholesky(covariance), y.T).T
        mean = mean + sigma * weights.clip(0) @ y
        gain = np.sqrt(c_sigma * (2 - c_sigma) * mu_eff)
        path_sigma = (1 - c_sigma) * path_sigma + gain * weights.clip(0) @ z
        unbiased = path_sigma @ path_sigma / (1 - (1 - c_sigma) ** (2 * generation))
        steady = unbiased / dim < 2 + 4 / (dim + 1)
        path_c = (1 - c_c) * path_c + steady * np.sqrt(c_c * (2 - c_c) * mu_eff) * weights.clip(
            0
        ) @ y
        active = weights * np.where(weights < 0, dim / np.square(z).sum(axis=1), 1)
        covariance *= 1 + c_1 * (1 - steady) * c_c * (2 - c_c) - c_1 - c_mu * weights.sum()
        covariance += c_1 * np.outer(path_c, path_c) + c_mu * (y.T * active) @ y
        covariance *= np.eye(dim) if diagonal else 1
        sigma *= np.exp(c_sigma / d_sigma * (np.linalg.norm(path_sigma) / chi - 1))
        ours = driver.searches.snapshot()
        assert_allclose(ours.mean, mean, rtol=1e-9)
        assert_allclose(ours.step**2 * ours.covariance / sigma**2, covariance, atol=1e-6)
        assert ours.condition == pytest.approx(np.linalg.cond(covariance), rel=1e-5)


def test_samples_have_the_covariance_of_the_start():
    problem, covariance = in_unit_box(sphere, 3), np.array([[4, 1.9, 0], [1.9, 1, 0], [0, 0, 0.25]])
    one_round(begun(IPOP, problem, 9000, Start(np.full(3, 0.5), 0.01, covariance), pop_size=9000))
    steps = (problem.points - 0.5) / 0.01
    assert_allclose(steps.mean(axis=0), 0, atol=0.06)
    assert_allclose(np.cov(steps.T), covariance, rtol=0.05, atol=0.03)


def searches_of(algorithm, budget):
    """The population size and first step of each search on a plateau."""
    driver, found = begun(algorithm, in_unit_box(lambda x: np.ones(len(x)), 5), budget), []
    while batch := driver.ask():
        if (now := driver.searches.snapshot()).generations == 1:
            found.append((now.pop_size, now.step))
        batch.evaluate(driver.problem)
        driver.tell()
    return np.array(found).T


def test_ipop_doubles_the_population_nine_times():
    assert searches_of(IPOP, 20_000)[0].tolist() == [8 << min(k, 9) for k in range(11)]


def test_bipop_shares_the_budget_between_large_and_small_populations():
    sizes, steps = searches_of(BIPOP, 4000)[:, 1:]
    large = np.isclose(steps, 0.2)
    assert sizes[large].tolist() == [16 << k for k in range(large.sum())]
    assert (sizes >= 8).all() and (steps >= 0.002).all() and steps.min() < 0.01
    last = np.flatnonzero(large)[-1]
    assert sizes[:last][~large[:last]].sum() == pytest.approx(sizes[large][:-1].sum(), rel=0.2)


@pytest.mark.parametrize("name", NAMES)
def test_a_condition_beyond_that_of_a_stored_covariance_is_solved(name):
    problem = in_unit_box(ellipsoid(3, 1e18)[0], 3)
    assert run(name, problem, 8000, restarts=0).best[0] < 1e-8


@pytest.mark.parametrize("name", NAMES[:2])
def test_the_diagonal_option_learns_the_scales_of_many_variables_sooner(name):
    scales = np.logspace(0, 4, 100)
    problem = hpcsel.Problem(lambda x: np.square(x - 0.4) @ scales, 0, 1, True, dim=100)
    full, diagonal = (run(name, problem, 25_000, diagonal=d).best[0] for d in (False, True))
    assert diagonal < 1e-6 < 1e-2 < full


@pytest.mark.parametrize("algorithm", [IPOP, LQ])
def test_a_known_covariance_saves_evaluations(algorithm):
    function, hessian = ellipsoid(8, 1e6)
    problems = [in_unit_box(function, 8) for _ in range(2)]
    for problem, covariance in zip(problems, (None, np.linalg.inv(hessian)), strict=True):
        x = 0.4 + 0.01 * np.linalg.cholesky(np.linalg.inv(hessian)) @ np.ones(8)
        begun(algorithm, problem, 50, Start(x, 0.005, covariance)).finish()
    cold, warm = (np.median(function(problem.points)) for problem in problems)
    assert warm < 1e-2 * cold


@pytest.mark.parametrize("entry", [np.nan, 0, -1])
def test_a_covariance_without_positive_variances_is_refused(entry):
    with pytest.raises(InputError, match="covariance"):
        begun(IPOP, Spy(), 10, Start(covariance=np.diag([1, entry, 1])))


def test_a_caller_replaces_a_search():
    for algorithm in IPOP, LQ:
        driver = begun(algorithm, in_unit_box(sphere, 3), 1000)
        one_round(driver)
        driver.searches.start_search(0, Start(np.array([0.0, 0.5, 0.99]), 0.03), pop_size=50)
        now = driver.searches.snapshot()
        assert_allclose([*now.mean, now.step, now.condition], [0, 0.5, 0.99, 0.03, 1], atol=1e-15)
        assert now.pop_size == 50
        one_round(driver)
        assert driver.problem.batches[-1][0].tolist() == [0, 0.5, 0.99]


@pytest.mark.parametrize("centre", [0.4, np.where(np.arange(10) == 3, 1.05, 0.4)])
def test_the_surrogate_finds_a_quadratics_optimum_from_known_points(centre):
    function, hessian = ellipsoid(10, 100, centre)
    least = np.minimum(np.full(10, centre), 1)
    free = least < 1
    least[free] -= np.linalg.solve(hessian[free][:, free], hessian[free] @ (least - centre))
    problem, points = in_unit_box(function, 10), np.random.default_rng(0).random((150, 10))
    values = function(points)
    values[::9] = np.nan
    begun(LQ, problem, 4, Start(points=points, values=values, step=0.3)).finish()
    assert abs(problem.points - least).max(axis=1).min() < 1e-6


@pytest.mark.parametrize("power", [0.5, 2])
def test_the_surrogate_warps_cones_and_quartic_bowls(power):
    quadratic = ellipsoid(5, 100)[0]
    problem = in_unit_box(lambda x: quadratic(x) ** power, 5)
    assert np.median(run("lq-CMA-ES", problem, 250, range(5)).best) ** (1 / power) < 1e-8


def test_the_fit_is_exact_between_renewals():
    function = ellipsoid(9, 1e4)[0]
    driver, checked = begun(LQ, in_unit_box(function, 9), 100, sigma=0.05), 0
    models = driver.searches.models
    while one_round(driver):
        counts = models.counts[0]
        if counts[surrogate.TERMS] == 55 and counts[surrogate.FITTED] > counts[surrogate.RENEWED]:
            gradient = np.linalg.solve(models.frame[0, :, :9], models.coefficients[0, 1:10])
            around = models.centre[0, :9] + 0.1 * np.array([np.eye(9), -np.eye(9)])
            expected = (function(around[0]) - function(around[1])) / 0.2
            assert_allclose(gradient * models.units[0, 1], expected, atol=1e-6)
            checked += 1
    assert checked > 3


@pytest.mark.parametrize("name", NAMES)
def test_an_offset_changes_neither_the_course_nor_the_end(name):
    function = ellipsoid(4, 1e3)[0]
    plain, shifted = (in_unit_box(lambda x, c=c: c + function(x) ** 1.2, 4) for c in (0, -1e4))
    run(name, plain, 30)
    assert run(name, shifted, 3000, restarts=0).best[0] < -1e4 + 1e-9
    assert_allclose(shifted.points[:30], plain.points, atol=1e-6)
