"""CMA-ES beside pycma, which is told the very same samples."""

import cma
import numpy as np
import pytest
from numpy.testing import assert_allclose

import hpcsel
from hpcsel.kernels.simd import LANES
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.single.cmaes import state
from hpcsel.optimizers.single.cmaes.sampling import unfold
from hpcsel.optimizers.single.cmaes.strategy import CMAES
from tests.optimizers.support import Spy, run, sphere


def twins(problem, size, sigma, seed):
    """The driver of one run, its distribution, and pycma's from the same start."""
    driver = Driver(problem, np.array([seed], np.uint64), 10**6)
    driver.begin(CMAES, CMAES.model(pop_size=size, sigma=sigma)).ask().evaluate(problem)
    driver.tell()
    ours = driver.searches.cma
    options = {"popsize": size, "verbose": -9, "maxstd": 1 / 3, "seed": np.nan}
    theirs = cma.CMAEvolutionStrategy(ours.vectors[0, state.MEAN, :, 0].copy(), sigma, options)
    return driver, ours, theirs


def advance(driver, ours, theirs):
    """Tell both our generation, and return it."""
    batch = driver.ask()
    samples = ours.samples[0, :, ::LANES][:, : batch.count].T.copy()
    batch.evaluate(driver.problem)
    theirs.ask()
    theirs.tell(samples, batch.values[: batch.count].tolist(), check_points=False)
    driver.tell()
    return samples


@pytest.mark.parametrize(("dim", "size"), [(2, 20), (5, 20), (5, 7), (12, 50)])
def test_learns_as_pycma(dim, size):
    skew = np.random.default_rng(0).normal(size=(dim, dim))
    problem = Spy(lambda x: sphere(x @ skew), [0] * dim, [1] * dim)
    driver, ours, theirs = twins(problem, size, 0.02, seed=7)
    mean, scalars = ours.vectors[0, state.MEAN, :, 0], ours.scalars[0, :, 0]
    bounds = cma.BoundTransform([0, 1])
    for _ in range(10):
        samples = advance(driver, ours, theirs)
        assert_allclose(problem.batches[-1], [bounds.repair(x) for x in samples], atol=1e-14)
        assert_allclose(mean, theirs.mean, atol=1e-12)
        # Our eigenvectors are good to 1e-3, and a different sigma shows twice in pycma's C.
        assert scalars[state.SIGMA] == pytest.approx(theirs.sigma, rel=2e-3)
        covariance = ours.matrices[0, state.COVARIANCE, ..., 0]
        assert_allclose(covariance, theirs.sm.C, atol=3e-3 * covariance.max())


def test_unfold_inverts_pycmas_map_into_the_box():
    unit = np.linspace(0, 1, 101)
    assert_allclose(cma.BoundTransform([0, 1]).repair(unfold(unit)), unit, atol=1e-15)


@pytest.mark.parametrize("rotated", [False, True])
def test_gets_past_a_condition_of_1e14(rotated):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] if rotated else np.eye(3)
    problem = Spy(lambda x: np.square((x - 0.3) @ basis) @ [1, 1e8, 1e15])
    assert np.median(run("CMA-ES", problem, 20_000, range(16)).best) < 1e-3


@pytest.mark.parametrize(
    ("function", "dim", "seed", "rule"),
    [
        (3, 5, 0, "tolfun"),
        (5, 2, 1, "tolfunhist"),
        (7, 5, 0, "tolfun"),
        (16, 2, 0, "tolflatfitness"),
        (23, 3, 0, "tolx"),
    ],
)
def test_stops_in_the_same_generation_as_pycma(function, dim, seed, rule):
    driver, ours, theirs = twins(hpcsel.bbob(function, instance=1, dim=dim), 20, 0.1, seed)
    while driver.searches.trials.asked[0, 0] > 1:
        assert not theirs.stop()
        advance(driver, ours, theirs)
        # pycma breaks ties in another order, and learns from samples that are not its own.
        vectors = ours.vectors[0, ..., 0].copy()
        theirs.mean, theirs.pc = vectors[state.MEAN], vectors[state.PATH_C]
        theirs.sigma, theirs.adapt_sigma.ps = (
            ours.scalars[0, state.SIGMA, 0],
            vectors[state.PATH_SIGMA],
        )
        theirs.sm.C = ours.matrices[0, state.COVARIANCE, ..., 0].copy()
    assert rule in theirs.stop()


@pytest.mark.parametrize(("function", "dim"), [(19, 3), (12, 5)])
def test_compiled_rounds_wait_for_the_steps_that_python_takes(function, dim):
    compiled, given = hpcsel.bbob(function, 1, dim), {"pop_size": 6, "tolfun": 0.0, "tolx": 0.0}
    both = compiled, Spy(compiled, compiled.lower, compiled.upper)
    inside, outside = (run("CMA-ES", problem, 9000, range(9), **given) for problem in both)
    assert inside.evaluations.max() > 6 * 505  # long enough for the test of stagnation
    assert inside.evaluations.tolist() == outside.evaluations.tolist()
    assert inside.x.tolist() == outside.x.tolist()
