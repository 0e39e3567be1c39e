"""Telling a changed or inconsistent function from rounding, in any units."""

import itertools

import numpy as np
import pytest

import hpcsel
from hpcsel.study.behaviour import Evaluated, InconsistentError, take_fingerprint
from hpcsel.study.behaviour_checks import CALLS_AT_START, CALLS_PER_RESULT, Guard, Version, examine
from hpcsel.study.tasks import Computed, as_rows

UNITS = [1e-30, 1.0, 1e20]
DIM = 4
A = np.random.default_rng(0).normal(size=(60, DIM))
CENTRE = np.array([0.3, -1.7, 2.2, 0.9])


def problem_of(function, unit=1.0, **more):
    return hpcsel.Problem(
        lambda X: unit * np.asarray(function(X), float), -5, 5, True, dim=DIM, **more
    )


def sphere(X):
    return ((X - CENTRE) ** 2).sum(axis=1)


def ellipsoid(X):
    return (X - CENTRE) ** 2 @ np.logspace(0, 6, DIM)


def cancelling(X, precision=np.float64, order=slice(None)):
    """Least squares, multiplied out, so that near its optimum only rounding is left."""
    fitted, data = (X @ A.T).astype(precision), (A @ CENTRE).astype(precision)
    terms = np.hstack([fitted * fitted, -2 * fitted * data, np.tile(data * data, (len(X), 1))])
    return np.cumsum(terms[:, order], axis=1)[:, -1]


def by_batch(precision):
    """As BLAS does, it sums a single point in another order."""
    return lambda X: cancelling(X, precision, slice(None, None, -1 if len(X) < 10 else 1))


def shuffled(precision):
    rng = np.random.default_rng(0)
    return lambda X: cancelling(X, precision, rng.permutation(3 * len(A)))


def at_a_step(beyond):
    """The optimum lies at an edge, which rounding moves."""
    return lambda X: np.where(X[:, 0] > (1e-9 if len(X) > 9 else -1e-9), beyond, 9 - X[:, 0])


def runs_on(problem, runs=2, budget=6000):
    result = hpcsel.optimize(problem, "DE", budget, runs=runs, pop_size=20, CR=0.9)
    return [Computed(None, as_rows(x=result.x, best=result.best))]


def guarded(problem, **options):
    guard = Guard(problem, examine(problem, []).fingerprint)
    return guard.computed(lambda watched: runs_on(watched, **options))


def agrees(before, now):
    ((_, rows, _),) = runs_on(before)
    stored = Evaluated(rows["x"], rows["best"][:, None])
    return examine(now, [Version(take_fingerprint(before), stored, None, False)]).agrees[0]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    "function",
    [
        by_batch(np.float64),
        by_batch(np.float32),
        shuffled(np.float64),
        lambda X: (1000 + sphere(X) * (1 + 1e-7 * (len(X) < 10))).astype(np.float32),
        lambda X: np.where(X[:, 0] + X[:, 1] < 3, np.nan, sphere(X)),
        lambda X: np.zeros(len(X)),
        at_a_step(np.nan),
        at_a_step(1e9),
    ],
)
def test_rounding_is_no_disagreement(function, unit):
    problem = problem_of(function, unit)
    ((_, rows, _),) = guarded(problem)
    assert np.isfinite(rows["best"]).all() and agrees(problem, problem)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("outer", [np.log, lambda loss: loss**0.2])
def test_rounding_that_a_pole_magnifies_is_no_disagreement(outer, precision):
    def function(X):
        order = slice(None, None, -1 if len(X) < 10 else 1)
        terms = (X[:, None] * A).astype(precision)[..., order]
        residuals = np.cumsum(terms, axis=-1)[..., -1] - (A @ CENTRE).astype(precision)
        return outer((residuals**2).sum(axis=1))

    problem = problem_of(function)
    assert len(guarded(problem, budget=12_000)[0][1]) == 2 and agrees(problem, problem)


def test_sums_in_any_order_and_single_precision_are_no_disagreement():
    problem = problem_of(shuffled(np.float32))
    assert len(guarded(problem)[0][1]) == 2 and agrees(problem, problem)


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_another_cpu_is_no_change(precision, unit):
    here, there = slice(None), slice(None, None, -1)
    assert agrees(
        *(problem_of(lambda X, o=o: cancelling(X, precision, o), unit) for o in (here, there))
    )


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    ("before", "now"),
    [
        (sphere, lambda X: sphere(X) + 1e-6),
        (sphere, lambda X: 1.0001 * sphere(X)),
        (sphere, lambda X: sphere(X + 1e-4)),
        (ellipsoid, lambda X: ellipsoid(X) + 0.01),
        (lambda X: 1e9 + sphere(X), lambda X: 1e9 + 1 + sphere(X)),
        (sphere, lambda X: np.maximum(sphere(X), 0.01)),
        (sphere, lambda X: np.where(sphere(X) < 0.01, np.nan, sphere(X))),
    ],
)
def test_a_small_or_local_change_is_found(before, now, unit):
    assert not agrees(problem_of(before, unit), problem_of(now, unit))


def noisy(function, size):
    rng = np.random.default_rng(0)
    return lambda X: function(X) + size * rng.normal(size=len(X))


def between_calls(first, last, shift):
    calls = itertools.count()
    return lambda X: sphere(X) + [shift * (first <= next(calls) < last) for _ in X]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "make",
    [
        lambda: noisy(sphere, 1e-6),
        lambda: noisy(ellipsoid, 0.1),
        lambda: between_calls(0, 1, 1),
        lambda: between_calls(3000, 3050, -100),
        lambda: between_calls(3000, 7000, 100),
        lambda: between_calls(11_900, 10**9, 1),
    ],
)
def test_noise_state_and_passing_changes_stop_a_unit(make, sign, unit):
    with pytest.raises(InconsistentError, match=r"noise.*hidden state.*scratch file"):
        guarded(problem_of(make(), sign * unit, maximize=sign < 0))


def test_a_passing_change_of_a_constraint_spoils_a_sample():
    calls = itertools.count()
    problem = hpcsel.ConstrainedProblem(
        lambda x: ([x[0], x[1]], [x[0] + (400 < next(calls) < 700)]), 0, 1, dim=2
    )
    points = np.random.default_rng(0).random((1000, 2))
    guard = Guard(problem, examine(problem, []).fingerprint)
    with pytest.raises(InconsistentError):
        guard.computed(lambda watched: [Computed(None, as_rows(values=watched(points)[0]))])


def test_checks_cost_what_the_docs_say_and_change_no_result():
    calls = []
    problem = problem_of(lambda X: calls.append(len(X)) or -sphere(X), maximize=True)
    ((_, rows, _),) = guarded(problem, runs=1, budget=200)
    assert sum(calls) == 9 + 200 + 7 and (CALLS_AT_START, CALLS_PER_RESULT) == (9 + 5, 7)
    assert rows.tobytes() == runs_on(problem, 1, 200)[0][1].tobytes()
