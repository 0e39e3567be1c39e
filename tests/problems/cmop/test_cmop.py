import numpy as np
import pytest
from pymoo.problems import get_problem

from hpcsel.core.errors import InputError
from hpcsel.problems.cmop import NAMES, cmop, suite_of
from tests.problems import cmop_reference as reference


def sample(problem, count):
    return np.random.default_rng(0).uniform(problem.lower, problem.upper, (count, 2))


def test_the_suites_have_the_papers_sizes():
    suites = [suite_of(name) for name in NAMES]
    sizes = {"MW": 8, "C-DTLZ": 5, "CTP": 8, "DAS-CMOP": 6, "DC-DTLZ": 6}
    assert {s: suites.count(s) for s in suites} == sizes | {"BNH": 1, "SRN": 1, "TNK": 1}
    assert set(NAMES) == set(reference.KNOWN)


@pytest.mark.parametrize("name", NAMES)
def test_feasible_share(name):
    problem, known, count = cmop(name), reference.KNOWN[name][0], 200_000
    share = (problem(sample(problem, count))[1] <= 0).all(axis=1).mean()
    rounding = 5e-4 if known > 0.01 else 5e-5
    assert abs(share - known) < rounding + 4 * np.sqrt(known * (1 - known) / count)


@pytest.mark.parametrize("name", [name for name in NAMES if suite_of(name) == "MW"])
def test_mw_is_pymoos(name):
    problem = cmop(name)
    theirs = get_problem(name, n_var=2, **({"n_obj": 2} if name in ("MW8", "MW14") else {}))
    points = sample(problem, 500)
    np.testing.assert_allclose(problem.upper, theirs.xu)
    np.testing.assert_allclose(
        np.hstack(problem(points)), np.hstack(theirs.evaluate(points)), rtol=1e-10, atol=1e-11
    )


@pytest.mark.parametrize("number", range(1, 7))
@pytest.mark.parametrize("difficulty", [(0.25, 0, 0), (0.5, 0.5, 0.5), (0.0, 1.0, 0.5)])
def test_das_cmop_is_pymoos_in_two_variables(number, difficulty):
    problem = cmop(f"DAS-CMOP{number}", difficulty=difficulty)
    theirs = get_problem(f"dascmop{number}", tuple(map(float, difficulty)))
    theirs.n_var = 2
    points = sample(problem, 300)
    (objectives, constraints), (f, g) = problem(points), theirs.evaluate(points)
    if difficulty[1] == 0:  # pymoo's inactive band is -1e30 or so
        assert (g[:, 1] <= 0).all()
        g[:, 1] = 0
    np.testing.assert_allclose(objectives, f, atol=1e-12)
    np.testing.assert_allclose(constraints, g, atol=1e-11)


@pytest.mark.parametrize("name", [n for n in NAMES if suite_of(n) not in ("MW", "DAS-CMOP")])
def test_the_others_follow_their_formulas(name):
    problem = cmop(name)
    points = sample(problem, 500)
    formula = reference.dtlz if "DTLZ" in name else reference.classic
    objectives, constraints = (reference.ctp if "CTP" in name else formula)(name, *points.T)
    expected = np.transpose(objectives + constraints)
    np.testing.assert_allclose(np.hstack(problem(points)), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_corners_are_finite_and_a_batch_changes_no_bit(name):
    problem = cmop(name)
    (a, b), (c, d) = problem.lower, problem.upper
    points = np.vstack([sample(problem, 7), [[a, b], [a, d], [c, b], [c, d]]])
    together = np.hstack(problem(points))
    assert np.isfinite(together).all()
    assert np.array_equal(together, [np.hstack(problem(point)) for point in points])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cmop("mw3"), "did you mean 'MW3'"),
        (lambda: cmop("TNK", difficulty=(0, 0, 0)), "TNK has no difficulty"),
        (lambda: cmop("DAS-CMOP1", difficulty=7), "three numbers from 0 to 1"),
        (lambda: cmop("DAS-CMOP1", difficulty=(0, 2, 0)), "three numbers from 0 to 1"),
        (lambda: cmop("MW3")(np.zeros((4, 3))), r"shape \(n, 2\)"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
