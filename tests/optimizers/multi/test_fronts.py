import itertools

import numpy as np
import pytest
from pymoo.problems import get_problem

import hpcsel
from hpcsel.core.errors import HpcselError, InputError
from hpcsel.indicators.dominance import nondominated
from hpcsel.indicators.hypervolume import hypervolume
from hpcsel.optimizers.multi.fronts import REVISION, estimate_front, front_of
from hpcsel.problems.cmop import NAMES, SCALABLE
from hpcsel.problems.constrained import ConstrainedProblem, from_pymoo
from tests.problems.cmop_reference import KNOWN


def square(function, dim=2):
    return ConstrainedProblem(function, 0, 1, dim=dim, vectorized=True)


# A front that the box does not cut short is the same in any dimension.
SCALED = list(zip([name for name in NAMES if name in SCALABLE], itertools.cycle([5, 10, 30])))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "dim"), [(name, 2) for name in NAMES] + SCALED)
def test_the_benchmarks_fronts(name, dim):
    _, ideal, nadir, volume = KNOWN[name]
    front, span = estimate_front(hpcsel.cmop(name, dim)), np.subtract(nadir, ideal)
    assert np.abs([front.ideal - ideal, front.nadir - nadir] / span).max() < 1e-4
    # The known figures that have no closed form may be low by about 1e-4.
    assert -1e-4 < front.hypervolume - volume < 2e-4
    assert -1e-13 < front.hypervolume - front.paper_hypervolume < 6e-4
    assert 13 <= len(front.points) <= 1000
    assert nondominated(front.points).all()


def analytic_front(name):
    t = np.linspace(0, 1, 100_001)
    if name == "MW5":  # with the angles of its cusps
        cusps = (np.arange(8) / 6 * np.pi) ** (1 / 3) / np.pi
        t = np.concatenate([t, cusps, 1 - cusps])
    circle = np.column_stack([np.cos(np.pi / 2 * t), np.sin(np.pi / 2 * t)])
    if name == "MW5":
        wave = np.sin(6 * (np.pi / 2 - np.pi * abs(t - 0.5)) ** 3)
        return circle * np.maximum(1 + 0.5 * wave, 1 - 0.45 * wave)[:, None]
    if name == "C3-DTLZ4":
        return circle / np.sqrt(1 - 0.75 * circle.max(axis=1, keepdims=True) ** 2)
    if name == "MW9":
        return np.column_stack([t, np.minimum(1 - 0.64 * t**2, 1.15**2 - (t + 0.15) ** 2)])
    if name == "DTLZ7":
        return np.column_stack([t, 4 - t * (1 + np.sin(3 * np.pi * t))])
    theirs = get_problem(name, **({"n_obj": 2} if "DTLZ" in name or name == "MW4" else {}))
    takes_count = name.startswith("ZDT") or name in ("DTLZ5", "DTLZ6")
    return theirs._calc_pareto_front(t.size if takes_count else np.column_stack([t, 1 - t]))


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted({*SCALABLE} - {*NAMES, "MW12"}))
def test_the_other_benchmarks_have_their_analytic_fronts(name):
    front, known = estimate_front(hpcsel.cmop(name, 10)), analytic_front(name)
    known = known[nondominated(known)]
    ideal, nadir = known.min(axis=0), known.max(axis=0)
    np.testing.assert_allclose([front.ideal, front.nadir], [ideal, nadir], atol=1e-4)
    volume = hypervolume((known - ideal) / (nadir - ideal))
    assert front.hypervolume == pytest.approx(volume, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "difficulty"),
    [
        ("MW12", None),
        ("C3-DTLZ4", None),
        ("DC3-DTLZ1", None),
        ("DAS-CMOP1", (0.5, 0.5, 0.5)),
        ("DAS-CMOP6", (0, 0.25, 0.75)),
    ],
)
def test_a_search_of_all_variables_finds_the_same_front(name, difficulty):
    problem = hpcsel.cmop(name, 3, difficulty=difficulty)
    black_box = square(problem, 3)
    front, found = estimate_front(problem), estimate_front(black_box, 2_000_000)
    np.testing.assert_allclose([front.ideal, front.nadir], [found.ideal, found.nadir], atol=1e-4)
    assert -2e-5 < front.hypervolume - found.hypervolume < 5e-4


def test_a_straight_front_has_a_thousand_evenly_spaced_points():
    front = estimate_front(hpcsel.cmop("C1-DTLZ1"))
    np.testing.assert_allclose(front.points[:, 0], np.linspace(0, 0.5, 1000), atol=5e-5)
    assert front.paper_hypervolume == pytest.approx(0.5 - 0.5 / 999, abs=1e-6)
    assert REVISION == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments", "volume"),
    [("zdt4", {}, 2 / 3), ("c1dtlz3", {"n_var": 5, "n_obj": 2}, 1 - np.pi / 4)],
)
def test_local_fronts_and_barriers_are_passed(name, arguments, volume):
    front = estimate_front(from_pymoo(get_problem(name, **arguments)))
    np.testing.assert_allclose([front.ideal, front.nadir], [[0, 0], [1, 1]], atol=1e-4)
    assert front.hypervolume == pytest.approx(volume, abs=1e-4)


def test_an_equality_holds_to_its_tolerance():
    circle = square(lambda x: (x[:, :2], None, np.square(x).sum(axis=1) - 1))
    front = estimate_front(circle)
    np.testing.assert_allclose(np.square(front.points).sum(axis=1), 1, atol=1.0001e-4)
    feasible_area = np.pi / 2 * 1e-4
    assert front.hypervolume == pytest.approx(1 - np.pi / 4, abs=feasible_area)


def test_an_equality_in_eight_variables():
    def on_simplex(x):
        return [np.square(x - corner).sum(axis=1) for corner in np.eye(8)[:2]], None, x.sum(1) - 1

    assert estimate_front(square(on_simplex, 8)).hypervolume == pytest.approx(5 / 6, abs=2e-4)


@pytest.mark.parametrize(("dim", "evaluations"), [(1, 1000), (3, 5000), (40, 1000)])
def test_the_search_repeats_and_keeps_to_its_evaluations(dim, evaluations):
    sizes = []

    def function(x):
        sizes.append(len(x))
        return np.column_stack([x[:, 0], 1 - x.mean(axis=1)]), np.sin(20 * x[:, 0])

    problem = square(function, dim)
    problem.n_constraints = 1
    first = estimate_front(problem, evaluations)
    assert evaluations / 2 < sum(sizes) <= evaluations
    assert np.array_equal(first.points, estimate_front(problem, evaluations).points)


def test_a_front_of_one_point():
    problem = square(lambda x: np.square(x - 0.3).sum(axis=1, keepdims=True) * [1, 5] + 2)
    front = problem.front = estimate_front(problem, 20_000)
    np.testing.assert_allclose(front.points, [[2, 2]], atol=1e-9)
    assert front.hypervolume == 1
    assert (hpcsel.optimize(problem, "NSGA-III", 4000, 2).indicator < -0.999).all()


def test_a_pair_with_uncertain_ends_says_so(recwarn):
    for instance, dim in (5, 2), (4, 3):  # by default, only every fifth instance is a pair
        estimate_front(hpcsel.generated_cmop(instance, dim), 2000)
    assert not recwarn
    with pytest.warns(UserWarning, match='uncertain ends.*family = "shaped"'):
        estimate_front(hpcsel.generated_cmop(5, 3), 2000)


def test_no_feasible_point():
    problem = square(lambda x: (x, x[:, 0] + 0.5))
    with pytest.warns(UserWarning, match="no feasible point"):
        front = problem.front = estimate_front(problem, 2000)
    assert (front.hypervolume, len(front.points)) == (0, 0)
    np.testing.assert_allclose(hpcsel.optimize(problem, "C-TAEA", 4000, 2).indicator, 1.5, atol=0.5)


def test_a_front_is_estimated_once():
    problem = hpcsel.cmop("BNH")
    assert front_of(problem) is front_of(problem) is problem.front
    assert hpcsel.cmop("BNH").front is None


def test_bad_input():
    with pytest.raises(HpcselError, match="NaN or infinite values at every"):
        estimate_front(square(lambda x: x * np.nan))
    with pytest.raises(InputError, match="evaluations must be at least 1,000"):
        estimate_front(hpcsel.cmop("BNH"), 10)
    with pytest.raises(InputError, match="from_pymoo"):
        estimate_front(get_problem("zdt1"))
