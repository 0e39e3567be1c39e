"""The benchmarks in more than two variables, and those beyond the paper's 36."""

import numpy as np
import pytest
from pymoo.problems import get_problem
from pymoo.problems.multi.ctp import g_multimodal

from hpcsel.core.errors import InputError
from hpcsel.problems.cmop import NAMES, SCALABLE, SUITES, cmop, names_in, suite_of

DIMS = range(2, 31)
# The radii that make pymoo's problems ours.
RADII = {"C1-DTLZ3": {"r": 6}, "C2-DTLZ2": {"r": 0.1}}
SAME = [
    name
    for name in SCALABLE
    if suite_of(name) in ("MW", "C-DTLZ", "ZDT", "DTLZ") and not name.startswith("Convex")
]


def sample(problem):
    shares = np.random.default_rng(problem.dim).random((60, problem.dim))
    shares[:20] **= 0.02  # where high powers of a variable matter
    return problem.lower + shares * (problem.upper - problem.lower)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", SAME)
def test_the_values_are_pymoos(name):
    given = {"n_obj": 2} if "DTLZ" in name or name in ("MW4", "MW8", "MW14") else {}
    for dim in DIMS:
        problem = cmop(name, dim)
        theirs = get_problem(name.replace("-", ""), n_var=dim, **given, **RADII.get(name, {}))
        assert_close([problem.lower, problem.upper], theirs.bounds())
        points = sample(problem)
        expected = theirs.evaluate(points, return_values_of=["F", "G"])
        assert_close(np.hstack(problem(points)), np.hstack(expected))


@pytest.mark.parametrize("number", range(1, 7))
def test_das_cmop_is_pymoos(number):
    theirs = get_problem(f"dascmop{number}", (0.5, 0.5, 0.5))
    for dim in DIMS:
        problem, theirs.n_var = cmop(f"DAS-CMOP{number}", dim, difficulty=(0.5, 0.5, 0.5)), dim
        points = sample(problem)
        assert_close(np.hstack(problem(points)), np.hstack(theirs.evaluate(points)))


@pytest.mark.parametrize("dim", [3, 5, 30])
def test_the_others_scale_by_pymoos_distances(dim):
    x = sample(cmop("DTLZ1", dim))
    g = get_problem("dtlz1", n_var=dim, n_obj=2).g1(x[:, 1:])
    for base in "DTLZ1", "DTLZ3":
        objectives, constraints = cmop(f"DC3-{base}", dim)(x)
        assert_close(objectives, cmop(base, dim)(x)[0])
        assert_close(constraints, 0.5 - np.cos(3 * np.pi * np.column_stack([x[:, :2], g])))
        assert_close(cmop(f"DC1-{base}", dim)(x)[1], constraints[:, :1])
        assert_close(cmop(f"DC2-{base}", dim)(x)[1].T, [constraints[:, 2], 0.5 - np.exp(-g)])
    assert_close(cmop("Convex-C2-DTLZ2", dim)(x)[0], cmop("DTLZ2", dim)(x)[0] ** [4, 2])
    x = sample(cmop("CTP1", dim))
    g = g_multimodal(x[:, 1:])
    assert_close(cmop("CTP1", dim)(x)[0][:, 1], g * np.exp(-x[:, 0] / g))
    assert_close(cmop("CTP8", dim)(x)[0][:, 1], g - x[:, 0])


@pytest.mark.parametrize("dim", [2, 3, 1000])
def test_corners_are_finite(dim):
    for name in SCALABLE:
        problem = cmop(name, dim)
        assert np.isfinite(np.hstack(problem([problem.lower, problem.upper]))).all(), name


def test_groups():
    sizes = {"MW": 14, "C-DTLZ": 6, "CTP": 8, "DAS-CMOP": 6, "DC-DTLZ": 6, "ZDT": 5, "DTLZ": 7}
    assert {suite: len(names_in(suite, 3)) for suite in SUITES} == sizes
    assert [len(names_in("scalable", dim)) for dim in (2, 3)] == [46, 52]
    assert names_in("all", 5) == list(NAMES)
    assert names_in("MW1") == ["MW1"]
    assert [cmop("MW3", dim).name for dim in (2, 5)] == ["MW3", "MW3_d5"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cmop("TNK", 5), "TNK has two variables and does not scale"),
        (lambda: cmop("MW3", 1), "dim must be at least 2"),
        (lambda: cmop("MW3", 10**9), "dim must be at most 1,000"),
        (lambda: cmop("MW3", 2.5), "dim must be a whole number"),
        (lambda: cmop("ZDT5"), "binary variables"),
        (lambda: cmop("DAS-CMOP7"), "three objectives"),
        (lambda: cmop(["MW3"]), "unknown constrained problem"),
        (lambda: names_in("scaleable"), "did you mean 'scalable'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
