"""CMA-ES beside pycma, which is told the very same samples."""

import cma
import numpy as np
import pytest
from numpy.testing import assert_allclose

from hpcsel.optimizers.batch import Batch
from hpcsel.optimizers.cmaes import state
from hpcsel.optimizers.cmaes.sampling import unfold
from hpcsel.optimizers.cmaes.strategy import CMAESSettings, Strategies
from tests.optimizers.support import Spy, run, sphere


@pytest.mark.parametrize(("dim", "size"), [(2, 20), (5, 20), (5, 7), (12, 50)])
def test_learns_as_pycma(dim, size):
    skew = np.random.default_rng(0).normal(size=(dim, dim))
    problem = Spy(lambda x: sphere(x @ skew), [0] * dim, [1] * dim)
    batch = Batch(problem, np.array([7], np.uint64), max(size, 20), 10**6, np.array([1]))
    batch.sample(20, "lhs")
    batch.evaluate()
    ours = Strategies(batch, CMAESSettings(pop_size=size, sigma=0.02))
    mean, scalars = ours.vectors[0, state.MEAN, :, 0], ours.scalars[0, :, 0]
    options = {"popsize": size, "verbose": -9, "maxstd": 1 / 3, "seed": np.nan}
    theirs = cma.CMAEvolutionStrategy(mean.copy(), 0.02, options)
    bounds = cma.BoundTransform([0, 1])
    ours.step()
    for _ in range(10):
        genotypes = ours.samples[0, :, ::8][:, :size].T.copy()
        batch.evaluate()
        assert_allclose(problem.batches[-1], [bounds.repair(x) for x in genotypes], atol=1e-14)
        theirs.ask()
        theirs.tell(genotypes, problem.function(problem.batches[-1]).tolist(), check_points=False)
        ours.step()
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
