import numpy as np
import pytest

from hpcsel.problems.generated.applied import applied
from hpcsel.problems.generated.applied_program import Family


@pytest.mark.parametrize("dim", [1, 2, 7])
def test_nothing_lies_below_the_known_optimum(dim):
    generator = np.random.default_rng(dim)
    for function in range(1, 60):
        problem = applied(function, 2, dim)
        assert problem(problem.x_opt) == problem.f_opt
        assert (abs(problem.x_opt) <= 5).all()
        steps = generator.normal(size=(200, dim)) * np.logspace(-6, 1, 200)[:, None]
        values = problem((problem.x_opt + steps).clip(-5, 5))
        assert np.nanmin(values) >= problem.f_opt
        assert not np.isnan(values).any() or "failing region" in problem.traits


def test_a_design_has_no_flat_floor_beside_its_optimum():
    """Its value is cut off at 0 against rounding, which would hide a wrong construction."""
    designs = [applied(function, 1, 5) for function in range(1, 60)]
    for problem in [p for p in designs if p.family == "design" and "plateaus" not in p.traits]:
        points = problem.x_opt + np.random.default_rng(0).normal(0, 0.01, (500, 5))
        assert np.nanmin(problem(points.clip(-5, 5))) > problem.f_opt


def test_all_families_and_traits_occur():
    problems = [applied(function, 1, 3) for function in range(1, 100)]
    assert len({problem.family for problem in problems}) == len(Family)
    assert len(frozenset().union(*(problem.traits for problem in problems))) == 8
    assert applied(5, 1, 3).traits == applied(5, 9, 12).traits
