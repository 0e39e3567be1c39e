import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.problems import get_problem

from hpcsel.core.errors import InputError
from hpcsel.problems.constrained import ConstrainedProblem, from_pymoo

POINTS = np.random.default_rng(0).random((5, 3))


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(
    ("form", "constraints"),
    [
        (lambda x: x[..., :2], lambda a, b, c: []),
        (lambda x: (x.T[0], x.T[1]), lambda a, b, c: []),
        (lambda x: (x[..., :2], []), lambda a, b, c: []),
        (lambda x: (x[..., :2], x[..., 1:]), lambda a, b, c: [b, c]),
        (lambda x: (x[..., :2], x.T[2]), lambda a, b, c: [c]),
        (lambda x: ([x.T[0], x.T[1]], [x.T[2], -x.T[0]]), lambda a, b, c: [c, -a]),
        (lambda x: (x[..., :2], None, -x.T[2]), lambda a, b, c: [c - 0.01]),
        (lambda x: (x[..., :2], x[..., 1:], -x[..., :1]), lambda a, b, c: [b, c, a - 0.01]),
    ],
)
def test_every_form_of_result(form, constraints, count, vectorized):
    problem = ConstrainedProblem(form, 0, 1, dim=3, vectorized=vectorized, tolerance=0.01)
    points = POINTS[:count]
    expected = np.column_stack([points[:, :2], *constraints(*points.T)])
    assert problem.n_constraints == expected.shape[1] - 2
    assert np.array_equal(np.hstack(problem(points)), expected)


@pytest.mark.parametrize("vectorized", [False, True])
def test_the_function_sees_copies_of_wanted_points_only(vectorized):
    seen = []

    def careless(x):
        seen.extend(np.atleast_2d(x.copy()))
        x += 1
        return x[..., :2]

    problem = ConstrainedProblem(careless, 0, 1, dim=3, vectorized=vectorized)
    columns, count, wanted = problem.to_columns(POINTS)
    values, wanted[1] = np.zeros((2 + problem.n_constraints, columns.shape[1])), False
    seen.clear()
    problem.evaluate(columns, count, wanted, values)
    assert np.array_equal(seen, POINTS[[0, 2, 3, 4]])
    assert np.array_equal(columns.T[:count], POINTS)


def test_a_function_may_reuse_its_arrays():
    objectives, constraints = np.empty(2), np.empty(1)

    def thrifty(x):
        objectives[:], constraints[:] = x[:2], x[2]
        return objectives, constraints

    assert np.array_equal(np.hstack(ConstrainedProblem(thrifty, 0, 1, dim=3)(POINTS)), POINTS)


class WithEquality(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"], out["G"], out["H"] = x[:2], x[2], -x[0]


def test_pymoo_problems():
    mixed = WithEquality(n_var=3, n_obj=2, n_ieq_constr=1, n_eq_constr=1, xl=0, xu=1)
    expected = np.column_stack([POINTS, POINTS[:, 0] - 1e-3])
    assert np.array_equal(np.hstack(from_pymoo(mixed, tolerance=1e-3)(POINTS)), expected)
    free = get_problem("zdt1", n_var=3)
    assert np.array_equal(np.hstack(from_pymoo(free)(POINTS)), free.evaluate(POINTS))


@pytest.mark.parametrize(
    ("function", "vectorized", "message"),
    [
        (lambda x: x.sum(), False, "1 values as objectives"),
        (lambda x: tuple(x), False, "3 values as objectives"),
        (lambda x: None, False, "must return real numbers, not None"),
        (lambda x: ("a", "b"), False, "must return real numbers"),
        (lambda x: ([x[0], None], [x[2]]), False, "must return real numbers"),
        (lambda x: (x[:2], [1j]), False, "must return real numbers"),
        (lambda x: (x[:2], x[x > 0.5]), False, "the same number everywhere"),
        (lambda x: x.T[:2], True, r"objectives of shape \(2, 1\)"),
    ],
)
def test_bad_results(function, vectorized, message):
    with pytest.raises(InputError, match=message):
        ConstrainedProblem(function, 0, 1, dim=3, vectorized=vectorized)(POINTS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ConstrainedProblem(abs, 0, 1, dim=2, tolerance=-1), "tolerance"),
        (lambda: ConstrainedProblem(abs, [0, 2], [1, 1]), "lower must be below upper"),
        (lambda: from_pymoo(get_problem("dtlz2", n_obj=7)), "limit is 6"),
        (lambda: from_pymoo(WithEquality(n_var=3, n_obj=2)), "bounds"),
        (lambda: from_pymoo(WithEquality(n_var=3, n_obj=2, xl=0, xu=5, vtype=int)), "real"),
        (lambda: from_pymoo("zdt1"), "expected a pymoo problem"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
