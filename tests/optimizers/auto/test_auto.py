"""What `auto` gains from each of its parts."""

import numpy as np
import pytest

import hpcsel
from hpcsel.optimizers.auto.course import R_ALGORITHM, Course
from hpcsel.optimizers.auto.pursuits import CMA, Descent, Evolution
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.searches import Start
from tests.optimizers.support import Spy


def course_on(problem, budget):
    driver = Driver(problem, np.array([7], dtype=np.uint64), budget)
    return Course(problem, driver.seeds, driver.left, workers=1)


def follow(course, pursuit):
    for _ in pursuit.go_on():
        course.member.advance(None)
    return pursuit


def penalised(points):
    """Least, 0, at (1, 1, 0, 2), where three constraints and a bound hold."""
    a, b, c, d = points.T
    excess = np.maximum([2 - a - b, a - b + c, b - a + c], 0)
    return a + b - 2 - c - (d - 2) + 100 * excess.sum(axis=0)


def test_the_r_algorithm_goes_down_kinks():
    course = course_on(Spy(penalised, [-1] * 4, [2] * 4), 2000)
    pursuit = follow(course, Descent(course, R_ALGORITHM, Start(step=0.2)))
    while pursuit.waits and course.spent < 1500:
        follow(course, pursuit)
    assert pursuit.value < 1e-8


def test_a_search_that_waited_goes_on_as_if_nothing_had_come_between():
    def points(interrupted):
        course = course_on(problem := Spy(penalised, [-1] * 4, [2] * 4), 5000)
        first = follow(course, Evolution(course, Start(step=0.2), 1))
        assert first.waits
        if interrupted:
            course.begin(CMA, Start(step=0.1), 20)
            course.allow(20)
            course.member.advance(None)
        problem.batches.clear()
        follow(course, first)
        return problem.points

    np.testing.assert_array_equal(points(False), points(True))


@pytest.mark.parametrize(("function", "budget"), [(3, 2500), (8, 1500), (10, 800), (13, 4000)])
def test_solves_functions_that_need_different_algorithms(function, budget):
    problem = hpcsel.bbob(function, 1, 5)
    assert np.median(hpcsel.optimize(problem, "auto", budget, 7).best) < problem.f_opt + 1e-8


@pytest.mark.parametrize("dim", [3, 6])
def test_eight_workers_need_far_fewer_rounds(dim):
    def rounds(function, n):
        problem = hpcsel.bbob(function, 1, dim)
        search = hpcsel.Search([(-5, 5)] * dim, 10_000, target=problem.f_opt + 1e-6)
        while not search.done:
            search.tell(points := search.ask(n), problem(points))
        assert search.result.success
        return search.evaluations / (n or 1)

    alone, together = (sum(rounds(f, n) for f in (2, 6, 10, 14)) for n in (None, 8))
    assert together < alone / 2.5
