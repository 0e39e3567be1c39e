import math

import numpy as np
import pytest
from pymoo.problems import get_problem

import hpcsel
from hpcsel.core.errors import InputError
from hpcsel.indicators.quality import i_cmop
from hpcsel.optimizers.adapters.pymoo_base import reference_directions
from hpcsel.optimizers.multi.fronts import estimate_front
from hpcsel.problems.constrained import Front, from_pymoo


def cut_cube(units=(1, 1, 1), lower=0, upper=1, seen=None):
    """Its front is the simplex, which leaves a sixth of the cube undominated."""

    def function(x):
        values = x[:, :3] * units, 1 - x[:, :3].sum(axis=1)
        if seen is not None:
            seen.append(values)
        return values

    dim = max(3, np.size(lower))
    problem = hpcsel.ConstrainedProblem(
        function, lower, upper, dim=dim, vectorized=True, objectives=3
    )
    problem.front = Front(np.zeros(3), np.array(units, float), 5 / 6, 5 / 6, np.empty((0, 3)))
    return problem


def test_the_trace_is_i_cmop_of_all_points_so_far():
    seen = []
    problem = cut_cube(seen=seen)
    result = hpcsel.optimize(
        problem, "pymoo:NSGA3", 250, 1, checkpoints=[7, 100, 250], pop_size=30, archive="evaluated"
    )
    objectives, constraints = (np.concatenate(part)[-250:] for part in zip(*seen, strict=True))
    assert sum(len(values[0]) for values in seen) == 1 + 100 + 250  # its shape, and the scales
    expected = [i_cmop(objectives[:n], constraints[:n], [0] * 3, [1] * 3) for n in (7, 100, 250)]
    assert result.trace[0] == pytest.approx(expected, abs=1e-12)
    assert result.objectives.shape == (1, 28, 3)
    assert np.array_equal(result.x, result.objectives)
    assert result.front(0).shape[1] == 3
    assert (result.front(0).sum(axis=1) >= 1).all()


@pytest.mark.parametrize("name", ["NSGA2", "NSGA3", "UNSGA3", "RVEA", "CTAEA", "SMSEMOA"])
def test_runs_repeat_in_any_units(name):
    first, second = (
        hpcsel.optimize(cut_cube(units), f"pymoo:{name}", 100, 1, pop_size=15)
        for units in ((1, 1, 1), (2**30, 1, 2**-30))
    )
    assert np.array_equal(first.x, second.x)
    assert first.evaluations[0] == (90 if name == "RVEA" else 100)  # it plans whole generations
    assert -5 / 6 < first.indicator[0] == second.indicator[0] < -0.3


def test_reference_points_have_a_value_per_objective():
    options = {"ref_points": [[0.3, 0.3, 0.3]], "pop_size": 20}
    assert hpcsel.optimize(cut_cube(), "pymoo:RNSGA2", 100, 1, **options).indicator[0] < 0


def test_fixed_variables_and_invalid_points():
    problem = cut_cube(lower=[0, 0, 0, 7], upper=[1, 1, 1, 7])
    whole = problem.function
    problem.function = lambda x: whole(np.where(x[:, :1] > 0.8, np.nan, x))
    result = hpcsel.optimize(problem, "pymoo:NSGA3", 200, 2, pop_size=21)
    assert (result.x[..., 3] == 7).all()
    assert result.invalid.min() > 0
    assert result.indicator.max() < -0.3


@pytest.mark.parametrize("name", ["NSGA-II", "NSGA-III", "MOEA/D-IEpsilon", "C-TAEA", "GDE3", "DE"])
def test_compiled_algorithms_refuse(name):
    with pytest.raises(InputError, match=r"with 3 objectives; .* pymoo:NSGA3"):
        hpcsel.optimize(get_problem("dtlz2"), name, 100)


@pytest.mark.parametrize(
    ("function", "objectives", "message"),
    [
        (lambda x: [*x], 2, "3 values as objectives.*or set objectives = 3"),
        (lambda x: ([x[0], x[1]], [x[2]]), 3, "2 values as objectives; return 3"),
        (abs, 7, "the limit is 6"),
        (abs, 1, "objectives must be"),
    ],
)
def test_the_number_of_objectives_is_checked(function, objectives, message):
    with pytest.raises(InputError, match=message):
        hpcsel.ConstrainedProblem(function, 0, 1, dim=3, objectives=objectives)(np.ones(3))


@pytest.mark.parametrize(
    ("objectives", "most", "count"), [(3, 200, 190), (3, 91, 91), (3, 3, 3), (6, 200, 182)]
)
def test_reference_directions(objectives, most, count):
    directions = reference_directions(objectives, most)
    assert np.unique(directions.round(9), axis=0).shape == (count, objectives)
    assert directions.sum(axis=1) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "nadir", "volume"), [("dtlz1", 0.5, 5 / 6), ("dtlz2", 1, 1 - math.pi / 6)]
)
def test_known_fronts(name, nadir, volume):
    front = estimate_front(from_pymoo(get_problem(name, n_var=4)), 60_000)
    assert front.ideal == pytest.approx(0, abs=1e-3)
    assert front.nadir == pytest.approx(nadir, rel=2e-3)
    assert front.hypervolume == pytest.approx(volume, abs=3e-3)


@pytest.mark.slow
def test_a_front_on_an_equality_in_its_own_units():
    units = np.array([1e6, 1, 1e-6])

    def plane(x):
        return x * units, None, x.sum(axis=1) - 1

    problem = hpcsel.ConstrainedProblem(plane, 0, 1, dim=3, vectorized=True, objectives=3)
    front = estimate_front(problem)
    assert front.nadir == pytest.approx(units, rel=1e-2)
    assert front.hypervolume == pytest.approx(5 / 6, abs=2e-2)


def test_fronts_of_one_point_and_of_none():
    def problem(function):
        return hpcsel.ConstrainedProblem(function, 0, 1, dim=1, vectorized=True, objectives=3)

    agreeing = estimate_front(problem(lambda x: x * [1, 2, 3]), 1000)
    assert agreeing.hypervolume == 1
    assert (agreeing.ideal == 0).all()
    with pytest.warns(UserWarning, match="no feasible point"):
        empty = estimate_front(problem(lambda x: (x * [1, -2, 3], 1 + x)), 1000)
    assert (empty.hypervolume, empty.points.shape) == (0, (0, 3))
