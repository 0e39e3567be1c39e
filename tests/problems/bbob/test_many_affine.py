import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.problems.bbob.many_affine import MAX_INSTANCE, many_affine


@pytest.fixture
def reference():
    return pytest.importorskip("ioh").problem.ManyAffine


def assert_agree(ours, theirs):
    box = np.random.default_rng(0).uniform(-1, 1, (20, ours.dim))
    points = np.vstack([5 * box, 20 * box, ours.x_opt + 0.5 * box])
    np.testing.assert_allclose(ours(points), theirs(points), rtol=1e-9)
    np.testing.assert_allclose(ours.x_opt, theirs.optimum.x, rtol=1e-14)
    np.testing.assert_allclose(ours.f_opt, theirs.optimum.y, rtol=1e-9)


@pytest.mark.parametrize("dim", [2, 5, 10])
def test_agrees_with_ioh(reference, dim):
    for instance in [*range(25), 999, MAX_INSTANCE]:
        assert_agree(many_affine(instance, dim), reference(instance, dim))


@pytest.mark.parametrize("dim", [3, 45])
def test_chosen_weights_instances_and_optimum(reference, dim):
    weights, instances, x_opt = (
        np.linspace(0, 0.1, 24),
        list(range(1, 25)),
        np.linspace(-2, 4.5, dim),
    )
    ours = many_affine(dim=dim, weights=weights, instances=instances, x_opt=x_opt)
    assert_agree(ours, reference(x_opt, weights.tolist(), instances, dim))


def test_names_tell_problems_apart():
    assert many_affine(7, 2).name == "ma_i7_d2"
    assert len({many_affine(7, 2, x_opt=x).name for x in (None, [0, 0], [0, 1])}) == 3


def test_nan_gives_nan():
    assert np.isnan(many_affine(1, 2)([np.nan, 0]))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("instance", -1),
        ("dim", 1),
        ("weights", [1, 0]),
        ("weights", [0] * 24),
        ("weights", [-1] + [1] * 23),
        ("instances", [1.5] * 24),
        ("x_opt", [0, np.nan, 0, 0, 0]),
    ],
)
def test_bad_arguments_are_named(key, value):
    with pytest.raises(InputError, match=f"{key} must"):
        many_affine(**{key: value})
