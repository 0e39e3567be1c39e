from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.problems.user import Problem

POINTS = np.arange(30.0).reshape(10, 3)
both_kinds = pytest.mark.parametrize("vectorized", [False, True])


def problem(function, vectorized=False, **options):
    return Problem(function, 0, 30, vectorized, dim=3, **options)


@both_kinds
@pytest.mark.parametrize("maximize", [False, True])
def test_sees_copies_of_the_wanted_points_only(vectorized, maximize):
    seen = []

    def vandal(x):
        assert x.flags.c_contiguous
        assert x.ndim == 1 + vectorized
        seen.append(x.copy())
        x[...] = 0
        return seen[-1].sum(axis=-1)

    given = problem(vandal, vectorized, maximize=maximize)
    columns, _, wanted = given.to_columns(POINTS)
    before, values, chosen = columns.copy(), np.zeros(wanted.size), [0, 2, 4, 6, 8]
    wanted[1::2] = False
    given.evaluate(columns, 9, wanted, values)
    given.evaluate(columns, 9, np.zeros_like(wanted), values.copy())
    np.testing.assert_array_equal(np.vstack(seen), POINTS[chosen])
    np.testing.assert_array_equal(columns, before)
    np.testing.assert_array_equal(values[chosen], (1 - 2 * maximize) * POINTS[chosen].sum(axis=1))
    np.testing.assert_array_equal(given(POINTS), POINTS.sum(axis=1))


@pytest.mark.parametrize(
    "kind", [float, int, np.float32, np.int8, Fraction, Decimal, np.array, lambda y: [y]]
)
def test_any_kind_of_number_may_be_returned(kind):
    np.testing.assert_array_equal(problem(lambda x: kind(x[0]))(POINTS), POINTS[:, 0])


@pytest.mark.parametrize("kind", [list, tuple, np.int32, lambda y: y[:, None]])
def test_any_kind_of_vector_may_be_returned(kind):
    np.testing.assert_array_equal(problem(lambda x: kind(x[:, 0]), True)(POINTS), POINTS[:, 0])


def test_a_function_may_reuse_its_result_array():
    result = np.zeros(1)
    reusing = problem(lambda x: np.add(x[:1], 0, out=result))
    np.testing.assert_array_equal(reusing(POINTS), POINTS[:, 0])


@both_kinds
def test_nan_and_infinity_pass_through(vectorized):
    points = [[np.nan, 0, 0], [np.inf, 0, 0], [-np.inf, 0, 0]]
    values = problem(lambda x: x[..., 0], vectorized)(points)
    np.testing.assert_array_equal(values, [np.nan, np.inf, -np.inf])


@both_kinds
@pytest.mark.parametrize(
    "returned", [None, "1.5", 1j, [1, 2], [], {"y": 1}, [[1], [2, 3]], [None] * 10, ["1"] * 10]
)
def test_a_wrong_result_is_refused(vectorized, returned):
    with pytest.raises(InputError, match=r"loss .*must return"):
        problem(lambda x: returned, vectorized, name="loss")(POINTS)


@pytest.mark.parametrize("function", [np.sum, np.square, lambda x: x.sum(axis=0)])
def test_a_function_that_is_not_vectorized_gets_a_hint(function):
    with pytest.raises(InputError, match="axis=1"):
        problem(function, True)(POINTS)


@both_kinds
@pytest.mark.parametrize("error", [ZeroDivisionError, TypeError, ValueError, StopIteration])
def test_the_functions_own_errors_propagate(vectorized, error):
    def failing(x):
        raise error("mine")

    with pytest.raises(error, match=r"^mine$"):
        problem(failing, vectorized)(POINTS)


def test_attributes():
    given = Problem(sum, [0, 1], 2, f_opt=1, x_opt=(0, 1))
    assert (given.name, given.dim, given.f_opt, given.x_opt.tolist()) == ("sum", 2, 1.0, [0, 1])
    assert (problem(sum).f_opt, problem(sum).x_opt) == (None, None)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("function", "loss"),
        ("vectorized", "no"),
        ("maximize", "false"),
        ("name", ""),
        ("f_opt", np.nan),
        ("x_opt", [0]),
        ("lower", [2, 0]),
        ("dim", 3),
    ],
)
def test_bad_arguments_are_named(key, value):
    with pytest.raises(InputError, match=key):
        Problem(**{"function": sum, "lower": [0, 0], "upper": [1, 1], key: value})


def test_a_square_batch_does_not_hide_the_wrong_axis():
    square = POINTS[:3]
    with pytest.raises(InputError, match="axis=1"):
        problem(lambda x: x.sum(axis=0), True)(square)
    seen = []
    counting = problem(lambda x: seen.extend(x.tolist()) or x.sum(axis=1), True)
    assert (counting(square).tolist(), seen) == ([3, 12, 21], square.tolist())


def test_a_vectorized_function_gets_a_large_batch_whole():
    sizes = problem(lambda x: np.full(len(x), len(x)), True)(np.zeros((50_000, 3)))
    assert set(sizes) == {50_000}


@pytest.mark.parametrize("points", [POINTS + 1j, [[1, 2, None]], ["1", "2", "3"], [[1], [2, 3]]])
def test_points_that_are_not_real_numbers_are_refused(points):
    with pytest.raises(InputError, match="takes an array of real numbers"):
        problem(sum)(points)


def test_one_number_is_a_point_in_one_dimension():
    assert Problem(sum, [0], [1])(0.25).tolist() == 0.25


@both_kinds
def test_a_masked_result_is_nan(vectorized):
    values = problem(lambda x: np.ma.masked_less(x, 3).sum(axis=-1), vectorized)(POINTS[:2])
    np.testing.assert_array_equal(values, [np.nan, 12])
