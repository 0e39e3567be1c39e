import numpy as np
import pytest

import hpcsel
from hpcsel.features.constrained import probe, scale_free
from hpcsel.features.constrained.landscape import spread_sample
from hpcsel.features.constrained.sample import Sample
from hpcsel.features.constrained.sampled_front import SampledFront, best_points
from hpcsel.features.constrained.scale_free import in_unit_box, scale_free_features
from hpcsel.problems.cmop.generated import generated_cmop
from hpcsel.problems.constrained import ConstrainedProblem
from hpcsel.study.kinds.constrained_probing import probing_runs


def front_of(points, trimmed=False):
    objectives = np.array(points, float).T
    met = np.zeros(len(points))
    sample = Sample(objectives, objectives, met, met)
    return SampledFront(sample, best_points(objectives, met), trimmed)


def probed(problem, budget=400):
    (run,) = probing_runs(problem, np.array([1], np.uint64), budget)
    spread = spread_sample(problem, 0, 200)
    return probe.probe_features(in_unit_box(run, problem), in_unit_box(spread, problem))


def test_a_sampled_front_by_hand():
    front = front_of([(0, 4), (1, 1), (2, 0), (2, 2), (6, 0)])
    assert front.members.tolist() == [0, 1, 2] and front.volume == 0.375
    np.testing.assert_allclose(front.depths(), [0, 0, 0, 0.25, 2])
    assert front.shortfall(np.array([1])) == 0
    assert front.shortfall(np.array([4])) == 0.375 + 2
    assert dict(front.shape())["stair_area"] == pytest.approx(np.log10(0.25))


def test_trimming_drops_a_far_end_that_gains_almost_nothing():
    line = [(x, 1 - x) for x in np.linspace(0, 1, 6)]
    assert front_of([(-0.001, 50), *line], trimmed=True).members.tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("problem", [hpcsel.cmop("TNK"), generated_cmop(3), generated_cmop(5, 3)])
def test_scaling_shifting_and_swapping_change_nothing(problem):
    def changed(x):
        objectives, constraints = problem(x / 8)
        return 32 * objectives[:, ::-1] + [3, -5], constraints * 1024

    other = ConstrainedProblem(changed, 8 * problem.lower, 8 * problem.upper, vectorized=True)
    expected = scale_free_features(problem, samples_per_dim=300)
    found = scale_free_features(other, samples_per_dim=300)
    assert found == pytest.approx(expected, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (np.zeros((len(x), 2)), np.ones(len(x))),
        lambda x: np.full((len(x), 2), np.nan),
        lambda x: np.where(x[:, :1] > 0.5, np.inf, 1e200 * x[:, [0, -1]]),
    ],
)
@pytest.mark.parametrize(("dim", "samples"), [(1, 1), (2, 3), (2, 100)])
def test_awkward_problems_give_every_name(function, dim, samples):
    problem = ConstrainedProblem(function, 0, 1, dim=dim, vectorized=True)
    found = scale_free_features(problem, samples_per_dim=samples)
    assert tuple(found) == scale_free.feature_names()
    assert probed(problem, 1 + samples).keys() == probed(hpcsel.cmop("BNH"), 50).keys()


def test_a_probe_spends_its_budget_and_needs_no_front():
    tnk, spent = hpcsel.cmop("TNK"), []

    def counted(x):
        spent.append(len(x))
        return tnk(x)

    problem = ConstrainedProblem(counted, tnk.lower, tnk.upper, vectorized=True)
    problem.n_constraints = 2
    features = probed(problem, 430)
    assert sum(spent) == 430 + 400 and problem.front is None
    losses = [features[f"probe_whole_loss_at_{stage}"] for stage in (10, 25, 50, 75)]
    assert losses == sorted(losses, reverse=True) and losses[0] > losses[-1]
