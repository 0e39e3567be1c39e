import numpy as np
import pytest

import hpcsel


class Counted:
    def __init__(self, centre):
        self.centre, self.points = np.array(centre), []

    def __call__(self, x):
        self.points.append(tuple(x))
        return np.square(x - self.centre).sum()


def stubborn(problem, budget, seed):
    while True:
        problem(problem.lower)


ALGORITHMS = ["auto", "DE", "L-SHADE", "IPOP-CMA-ES", "BFGS", "scipy:Powell", stubborn]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_budget_goes_to_different_whole_points(algorithm):
    f = Counted([3, -7, 11])
    result = hpcsel.optimize(hpcsel.Problem(f, -20, 20, dim=3, integer=True), algorithm, 613, 1)
    assert len(f.points) == len(set(f.points)) == result.evaluations[0] == 613
    assert not (np.array(f.points) % 1).any()
    assert result.x[0].tolist() == list(f.points[result.found_at[0] - 1]) == [3, -7, 11]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_small_space_ends_the_run(algorithm):
    f = Counted([1, 2, 5])
    problem = hpcsel.Problem(f, [0, 0, 5], [3, 4, 5], integer=[True, True, False])
    assert hpcsel.optimize(problem, algorithm, 10**6, 2).evaluations.tolist() == [20, 20]
    assert len(f.points) == 40


@pytest.mark.parametrize("algorithm", ["auto", "Nelder-Mead", "scipy:Powell"])
def test_x0_is_in_the_users_terms(algorithm):
    f = Counted([4, 0.01])
    problem = hpcsel.Problem(f, [1, 1e-6], [99, 1], integer=[True, False], log_scale=True)
    hpcsel.optimize(problem, algorithm, 10, 1, x0=[17, 1e-4])
    assert f.points[0] == pytest.approx((17, 1e-4), rel=1e-12)


@pytest.mark.slow
def test_auto_solves_a_mixed_problem_whose_variables_interact():
    f = hpcsel.bbob(14, instance=20, dim=5)
    shift = np.where([1, 1, 1, 0, 0], f.x_opt - f.x_opt.round(), 0)
    problem = hpcsel.Problem(lambda x: f(x + shift), -5, 5, True, dim=5, integer=shift != 0)
    assert (hpcsel.optimize(problem, "auto", 2000, 2).best - f.f_opt < 1e-8).all()
