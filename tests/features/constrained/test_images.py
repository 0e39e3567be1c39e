import numpy as np
import pytest

from hpcsel.core.errors import InputError
from hpcsel.features.constrained.images import REVISION, normalised_images, sample_image
from hpcsel.problems.constrained import ConstrainedProblem


def problem(function, dim=2):
    return ConstrainedProblem(function, -16, 16, dim=dim, vectorized=True)


def test_each_pixel_holds_a_random_point_of_its_own_cell():
    image = sample_image(problem(lambda x: (x, x)), 0)
    assert (image.shape, image.dtype) == ((32, 32, 3), np.float32)
    rows, columns = np.indices((32, 32))
    offsets = image[..., :2] + 16 - np.stack([columns, rows], axis=-1)
    assert 0 <= offsets.min() < 0.01 and 0.99 < offsets.max() <= 1
    assert abs(np.corrcoef(offsets.reshape(-1, 2).T)[0, 1]) < 0.1
    np.testing.assert_allclose(image[..., 2], image[..., :2].clip(0).sum(axis=-1), rtol=1e-6)


def test_the_seed_alone_decides():
    first, again, other = (sample_image(problem(lambda x: x), seed) for seed in (5, 5, 6))
    assert (first == again).all() and (first[..., :2] != other[..., :2]).all()
    # If this fails on purpose, raise REVISION.
    assert (REVISION, first.sum(dtype=float)) == (1, pytest.approx(19.5777, abs=1e-4))


def test_further_variables_are_fixed_within_an_image_and_vary_between_them():
    images = np.array([sample_image(problem(lambda x: x[:, 2:], 4), seed) for seed in range(30)])
    assert not np.ptp(images, axis=(1, 2)).any()
    assert (np.ptp(images[:, 0, 0, :2], axis=0) > 20).all()


def test_single_precision_keeps_feasibility_and_finiteness():
    image = sample_image(problem(lambda x: (x * 1e200, x[:, 0] * 1e-200)), 0)
    assert np.isfinite(image).all()
    assert (image[:, 16:, 2] > 0).all() and (image[:, :16, 2] == 0).all()


def test_normalisation_spans_all_repeats_and_gives_both_orders():
    raw = np.random.default_rng(0).normal(size=(3, 32, 32, 3)).astype(np.float32)
    raw[1] *= 10
    raw[..., 2] = raw[..., 2].clip(0)
    before = raw.copy()
    images = normalised_images(raw)
    assert (images.shape, images.dtype) == ((3, 2, 32, 32, 3), np.float32)
    for channel in (0, 1):
        values = raw[..., channel]
        expected = (values - values.min()) / np.ptp(values)
        np.testing.assert_allclose(images[:, 0, ..., channel], expected, atol=1e-6)
    assert (images[:, 0, ..., 2] == (raw[..., 2] > 0)).all()
    assert (images[:, 1] == images[:, 0][..., [1, 0, 2]]).all()
    assert (raw == before).all()


@pytest.mark.filterwarnings("error")
def test_constant_and_undefined_values():
    raw = np.zeros((1, 32, 32, 3))
    raw[0, 0, 0, 0], raw[0, 0, 1, 2], raw[0, 0, 2, 1] = np.nan, np.inf, -np.inf
    images = normalised_images(raw)
    assert (images[0, :, 0, :3] == 1).all() and images.sum() == 2 * 9
    assert (normalised_images(raw * np.nan) == 1).all()


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="two free variables"):
        sample_image(problem(lambda x: np.hstack([x, x]), 1), 0)
    with pytest.raises(InputError, match="shape"):
        normalised_images(np.zeros((32, 32, 3)))
