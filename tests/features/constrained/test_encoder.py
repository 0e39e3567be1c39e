import numpy as np
import pytest

from hpcsel.core.errors import HpcselError
from hpcsel.features.constrained import encoder


def test_a_convolution_is_the_plain_sum():
    rng = np.random.default_rng(0)
    x, kernel, bias = rng.random((1, 6, 6, 2)), rng.random((3, 3, 2, 4)), rng.random(4)
    found = encoder._convolved(x, (kernel, bias), 2)
    assert found.shape == (1, 3, 3, 4)
    np.testing.assert_allclose(found[0, 1, 2], bias + np.tensordot(x[0, 1:4, 3:6], kernel, 3))
    corner = np.tensordot(x[0, :2, :2], kernel[1:, 1:], 3)
    np.testing.assert_allclose(found[0, 0, 0], bias + corner)


def test_the_codes_are_timms():
    for module in ("huggingface_hub", "safetensors"):
        pytest.importorskip(module, reason="the encoder needs the extra: pip install '.[encoder]'")
    try:
        encode = encoder.pretrained()
    except HpcselError as error:
        pytest.skip(str(error))
    images = np.sin(np.arange(2 * 32 * 32 * 3) ** 1.3 / 40).reshape(2, 32, 32, 3) / 2 + 0.5
    codes = encode(images.astype(np.float32))
    # From timm 1.0.32 on PyTorch 2.13, for the same images at 64 by 64 pixels.
    np.testing.assert_allclose(codes.sum(axis=1), [117.81879, 91.01621], atol=1e-3)
    np.testing.assert_allclose(codes @ np.cos(np.arange(512)), [7.41438, 13.60574], atol=1e-3)
