import pickle

import cocoex
import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.problems.bbob import MAX_INSTANCE, bbob

every_function = pytest.mark.parametrize("function", range(1, 25))
DIMS_AND_INSTANCES = [
    (2, 1),
    (3, 71),
    (5, 6),
    (7, MAX_INSTANCE),
    (10, 1000),
    (20, 2),
    (40, 3),
    (44, 5),
]


def uniform(reach, dim, count=100):
    return np.random.default_rng(dim).uniform(-reach, reach, (count, dim))


@every_function
@pytest.mark.parametrize(("dim", "instance"), DIMS_AND_INSTANCES)
def test_agrees_with_cocoex(function, dim, instance):
    ours = bbob(function, instance, dim)
    theirs = cocoex.BareProblem("bbob", function, dim, instance)
    assert ours.f_opt == theirs.best_value()
    np.testing.assert_allclose(ours.x_opt, theirs.best_parameter(), rtol=1e-13)
    assert ours(ours.x_opt) == theirs(theirs.best_parameter())
    wide = [uniform(reach, dim) for reach in (5, 15, 100, 1e3, 1e6)]
    near = [ours.x_opt + uniform(reach, dim, 30) for reach in (1e-1, 1e-4, 1e-8, 1e-12)]
    grid = uniform(5.5, dim).round()  # holds zeros and the bounds
    points = np.vstack([*wide, *near, grid])
    np.testing.assert_allclose(ours(points), theirs(points), rtol=1e-9, equal_nan=False)


@every_function
def test_ties_at_the_optimum_are_those_of_cocoex(function):
    ours, theirs = bbob(function, 4, 5), cocoex.BareProblem("bbob", function, 5, 4)
    points = ours.x_opt + uniform(1, 5, 1000) * np.logspace(-17, -5, 1000)[:, None]
    expected = np.equal(theirs(points), ours.f_opt)
    assert expected.any()
    assert np.mean((ours(points) == ours.f_opt) != expected) <= 0.005


@every_function
def test_one_hundred_dimensions(function):
    ioh = pytest.importorskip("ioh")
    ours, points = bbob(function, 2, 100), uniform(5, 100, 20)
    if function != 13:  # above 40 dimensions ioh widens the ridge, and cocoex does not
        expected = ioh.get_problem(function, 2, 100)(points)
        np.testing.assert_allclose(ours(points), expected, rtol=1e-9)
    assert ours(ours.x_opt) == pytest.approx(ours.f_opt, abs=1e-10)


@pytest.mark.slow
def test_katsuura_does_not_overflow_in_many_dimensions():
    assert np.isfinite(bbob(23, 1, 300)(uniform(5, 300, 8))).all()


@every_function
def test_nan_in_any_variable_gives_nan_for_that_point_alone(function):
    problem, points = bbob(function, 1, 5), uniform(5, 5, 12)
    expected = problem(points)
    points[range(5), range(5)], expected[:5] = np.nan, np.nan
    np.testing.assert_array_equal(problem(points), expected)


@every_function
def test_a_value_does_not_depend_on_its_batch(function):
    problem = bbob(function, 3, 4)
    points = np.vstack(
        [uniform(5, 4, 40), uniform(300, 4, 15), problem.x_opt + uniform(0.1, 4, 20)]
    )
    alone = np.array([problem(point) for point in points])
    order = np.random.default_rng(0).permutation(len(points))
    np.testing.assert_array_equal(problem(points), alone)
    np.testing.assert_array_equal(problem(points[order]), alone[order])


@pytest.mark.parametrize("count", [0, 1, 8, 9, 31, 33])
def test_nothing_is_written_past_the_batch(count):
    problem = bbob(15, 1, 3)
    columns, _, wanted = problem.to_columns(uniform(5, 3, count))
    before, values = columns.copy(), np.full(80, -1e9)
    problem.evaluate(columns, count, wanted, values[: columns.shape[1]])
    assert (values[:count] > -1e9).all()
    assert (values[columns.shape[1] :] == -1e9).all()
    np.testing.assert_array_equal(columns, before)


def test_any_layout_and_precision_of_a_batch():
    problem, points = bbob(10, 1, 5), uniform(5, 5).astype(np.float32)
    expected = problem(points.astype(np.float64))
    for batch in (points, np.asfortranarray(points), points.tolist()):
        np.testing.assert_array_equal(problem(batch), expected)


@pytest.mark.parametrize("shape", [(3, 4), (5, 3), (4,), (2, 2, 5)])
def test_a_batch_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(InputError, match=r"takes shape \(n, 5\)"):
        bbob(1, 1, 5)(np.zeros(shape))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *[("function", value) for value in (0, 25, "1", True)],
        *[("instance", value) for value in (0, 1.5, 2**31)],
        *[("dim", value) for value in (1, 1001, None)],
    ],
)
def test_bad_arguments_are_named(key, value):
    with pytest.raises(InputError, match=f"{key} must be"):
        bbob(**{"function": 1, key: value})


def test_name_box_and_pickling():
    problem = pickle.loads(pickle.dumps(bbob(np.int64(22), instance=1, dim=5)))
    assert (problem.name, problem.dim) == ("f22_i1_d5", 5)
    assert (problem.lower.tolist(), problem.upper.tolist()) == ([-5] * 5, [5] * 5)
    np.testing.assert_array_equal(problem(uniform(5, 5)), bbob(22, 1, 5)(uniform(5, 5)))


def test_changing_one_problem_leaves_the_next_alone():
    bbob(1, 9, 2).x_opt[:] = 0
    problem = bbob(1, 9, 2)
    assert problem(problem.x_opt) == problem.f_opt
    assert problem.x_opt.all()
