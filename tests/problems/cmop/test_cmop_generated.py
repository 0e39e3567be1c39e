import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.indicators.hypervolume import hypervolume
from hpcsel.kernels.sampling import lhs
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.problems.cmop import generated as cmop_generated
from hpcsel.problems.cmop.generated import FAMILIES, generated_cmop
from hpcsel.problems.constrained import ConstrainedProblem


def sampled(problem, count):
    return problem(lhs(count, problem.lower, problem.upper, 0))


def hidden(problem):
    """The same function, whose front has to be searched for."""
    return ConstrainedProblem(problem, problem.lower, problem.upper, vectorized=True)


def test_values_change_only_with_the_revision():
    problems = [generated_cmop(instance, 2 + instance % 9) for instance in range(1, 41)]
    total = sum(np.arcsinh(np.hstack(sampled(problem, 9))).sum() for problem in problems)
    assert (cmop_generated.REVISION, total) == (1, pytest.approx(2270.8390907, abs=1e-6))


@pytest.mark.parametrize("family", FAMILIES)
def test_values_are_finite_and_independent_of_the_batch(family):
    for instance in range(1, 46):
        problem = generated_cmop(instance, 2 + instance % 9, family)
        inner = lhs(37, problem.lower, problem.upper, 0)
        points = np.vstack([problem.lower, problem.upper, inner])
        values = np.hstack(problem(points))
        assert values.shape == (39, 2 + problem.n_constraints) and np.isfinite(values).all()
        np.testing.assert_array_equal(np.hstack(problem(points[21])), values[21])


@pytest.mark.slow
@pytest.mark.parametrize(("instance", "dim"), [*((i, 2) for i in (1, 2, 3, 6, 9, 12)), (4, 3)])
def test_a_shaped_front_is_the_one_that_a_search_finds(instance, dim):
    problem = generated_cmop(instance, dim, "shaped")
    known, found = estimate_front(problem), estimate_front(hidden(problem), 200_000 * dim)
    extent = known.nadir - known.ideal
    np.testing.assert_allclose((found.nadir - known.nadir) / extent, 0, atol=1e-4)
    np.testing.assert_allclose((found.ideal - known.ideal) / extent, 0, atol=1e-4)
    assert found.hypervolume == pytest.approx(known.hypervolume, abs=1e-4)


def test_no_feasible_point_improves_a_shaped_front():
    for instance in range(1, 41):
        problem = generated_cmop(instance, 2, "shaped")
        front = problem.front_candidates().T
        objectives, constraints = sampled(problem, 5000)
        both = np.vstack([front, objectives[(constraints <= 0).all(axis=1)]])
        corner = front.max(axis=0)
        gain = hypervolume(both, corner) - hypervolume(front, corner)
        assert gain <= 1e-6 * np.ptp(front, axis=0).prod()


def test_a_pair_is_two_bbob_functions_with_a_feasible_point():
    for instance in range(1, 31):
        problem = generated_cmop(instance, 2 + instance % 9, "pair")
        assert (problem(problem._anchor)[1] < 0).all()
        points = lhs(20, problem.lower, problem.upper, 0)
        for objective, function in zip(problem(points)[0].T, problem.functions, strict=True):
            ratios = objective / (function(points) - function.f_opt)
            assert ratios[0] > 0 and ratios == pytest.approx(ratios[0])


def test_the_feasible_share_varies_widely():
    shares = [(sampled(generated_cmop(i), 2000)[1] <= 0).all(axis=1).mean() for i in range(1, 101)]
    assert (np.histogram(shares, [0, 0.005, 0.05, 0.3, 0.9, 1])[0] >= 2).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "at least 1"),
        ((1, 1), "at least 2"),
        ((1, 11), "at most 10"),
        ((1, 2, "pairs"), "pair"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        generated_cmop(*arguments)
