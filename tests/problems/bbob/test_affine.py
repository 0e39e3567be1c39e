import pickle

import cocoex
import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.problems.bbob import bbob
from hpcsel.problems.bbob.affine import affine
from hpcsel.problems.user import Problem

POINTS = np.random.default_rng(0).uniform(-5, 5, (70, 5))


def equation_one(first, second, alpha, points, clip=(1e-20, 1e12)):
    one, two = (cocoex.BareProblem("bbob", function, 5, 6) for function in (first, second))
    moved = points - one.best_parameter() + two.best_parameter()
    logs = [
        np.log(np.clip(np.array(f(x)) - f.best_value(), *clip))
        for f, x in ((one, points), (two, moved))
    ]
    return np.exp(alpha * logs[0] + (1 - alpha) * logs[1])


def mixture(first, second, alpha, **options):
    return affine(bbob(first, 6, 5), bbob(second, 6, 5), alpha, **options)


@pytest.mark.parametrize("first", range(1, 25))
def test_every_pair_follows_the_equation(first):
    for second in range(1, 25):
        alpha = (first + second) % 11 / 10
        expected = equation_one(first, second, alpha, POINTS)
        np.testing.assert_allclose(mixture(first, second, alpha)(POINTS), expected, rtol=1e-9)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("clip", [(20, 90), (0, np.inf)])
def test_the_clip_is_a_setting(alpha, clip):
    expected = equation_one(1, 13, alpha, POINTS, clip)
    np.testing.assert_allclose(mixture(1, 13, alpha, clip=clip)(POINTS), expected, rtol=1e-12)


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_the_optimum_is_the_first_functions(alpha):
    problem = mixture(22, 1, alpha)
    np.testing.assert_array_equal(problem.x_opt, bbob(22, 6, 5).x_opt)
    assert problem.f_opt == 0
    # The offset rounds away what is left this near to the optimum.
    assert problem(problem.x_opt + 1e-10) == pytest.approx(1e-20, rel=1e-12, abs=0)
    assert np.isnan(problem([0, 0, np.nan, 0, 0]))
    assert mixture(22, 1, alpha, clip=(0, 1))(problem.x_opt) == 0


def wrapped(inner, sign=1):
    optimum = {"f_opt": sign * inner.f_opt, "x_opt": inner.x_opt}
    return Problem(lambda x: sign * inner(x), -5, 5, True, dim=5, maximize=sign < 0, **optimum)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("sign", [1, -1])
def test_any_problems_with_known_optima_mix(alpha, sign):
    first, second, expected = bbob(3, 6, 5), bbob(8, 6, 5), equation_one(3, 8, alpha, POINTS)
    for pair in ((wrapped(first, sign), second), (first, wrapped(second, sign))):
        np.testing.assert_allclose(affine(*pair, alpha)(POINTS), expected, rtol=1e-9)


def test_mixtures_nest():
    inner, other = mixture(3, 8, 0.5), bbob(1, 6, 5)
    expected = np.sqrt(inner(POINTS) * ((POINTS - inner.x_opt) ** 2).sum(axis=1))
    np.testing.assert_allclose(affine(inner, other, 0.5)(POINTS), expected, rtol=1e-9)


def test_a_function_without_weight_is_not_called():
    unused = Problem(pytest.fail, -5, 5, dim=5, f_opt=0, x_opt=np.zeros(5))
    assert (affine(bbob(1, 1, 5), unused, 1)(POINTS) > 0).all()
    assert (affine(unused, bbob(1, 1, 5), 0)(POINTS) > 0).all()


def test_names_tell_mixtures_apart():
    assert mixture(22, 1, np.float64(0.5)).name == "f22_f1_i6_d5_a0.5"
    assert mixture(22, 1, 1).name == mixture(22, 1, 1.0, clip=[1e-20, 1e12]).name
    different = [
        mixture(22, 1, 0.3),
        mixture(22, 1, 0.1 + 0.2),
        mixture(1, 22, 0.3),
        mixture(22, 1, 0.3, clip=(1e-8, 1e12)),
        affine(bbob(22, 6, 5), bbob(1, 7, 5), 0.3),
    ]
    assert len({problem.name for problem in different}) == len(different)


def test_pickling():
    problem = mixture(21, 16, 0.4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(problem))(POINTS), problem(POINTS))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *[({"alpha": alpha}, "alpha must be") for alpha in (-0.1, 1.1, np.nan, "0.5", None)],
        *[({"clip": clip}, "clip must") for clip in ((1, 1), (-1, 1), (np.nan, 1), 3, "ab", None)],
        ({"second": bbob(1, 1, 3)}, "same dim"),
        ({"second": 1}, "such as hpcsel.bbob"),
        ({"first": Problem(sum, -5, 5, dim=5)}, "optimum is unknown"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        affine(**{"first": bbob(1, 1, 5), "second": bbob(2, 1, 5), "alpha": 0.5, **change})
