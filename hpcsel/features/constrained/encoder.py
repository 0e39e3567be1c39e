"""Features of images from a frozen ResNet-18 that was trained on ImageNet, run in NumPy."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from hpcsel.core.errors import HpcselError, require_extra
from hpcsel.features.constrained.images import Images

REVISION = 1
REPOSITORY = "timm/resnet18.a1_in1k"
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # of ImageNet's colours
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
_NORM_EPSILON = 1e-5
_ENLARGEMENT = 2  # the network shrinks 32 by 32 pixels to one
_AT_ONCE = 16

Weights = dict[str, NDArray[np.float32]]
Layer = tuple[NDArray[np.float32], NDArray[np.float32]]  # (rows, columns, in, out), and biases


def require_encoder() -> None:
    for module in ("huggingface_hub", "safetensors"):
        require_extra(module, "encoder", "the pretrained encoder")


@functools.cache
def pretrained() -> "Encoder":
    """With the weights from Hugging Face's cache on this machine, which the first call fills."""
    require_encoder()
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        return Encoder(load_file(hf_hub_download(REPOSITORY, "model.safetensors")))
    except OSError as error:
        raise HpcselError(
            f"cannot fetch {REPOSITORY} ({error}); on a node without a network, run "
            f"`hf download {REPOSITORY}` on one that shares its home folder"
        ) from error


class Encoder:
    """Images (n, rows, columns, 3) within [0, 1], to the last block's mean channels (n, 512)."""

    def __init__(self, weights: Weights) -> None:
        self._stem = _folded(weights, "conv1", "bn1")
        self._blocks = [
            (
                _folded(weights, f"{name}.conv1", f"{name}.bn1"),
                _folded(weights, f"{name}.conv2", f"{name}.bn2"),
                _folded(weights, f"{name}.downsample.0", f"{name}.downsample.1")
                if f"{name}.downsample.0.weight" in weights
                else None,
            )
            for name in (f"layer{stage}.{block}" for stage in (1, 2, 3, 4) for block in (0, 1))
        ]

    def __call__(self, images: Images) -> NDArray[np.float32]:
        batches = np.split(images, range(_AT_ONCE, len(images), _AT_ONCE))
        return np.concatenate([self._encode(batch) for batch in batches])

    def _encode(self, images: Images) -> NDArray[np.float32]:
        x = ((images - _MEAN) / _DEVIATION).repeat(_ENLARGEMENT, 1).repeat(_ENLARGEMENT, 2)
        # After ReLU, padding with zeros changes no maximum.
        x = _windows(_convolved(x, self._stem, 2).clip(0), 3, 2).max(axis=(3, 4))
        for first, second, shortcut in self._blocks:
            inner = _convolved(x, first, 1 if shortcut is None else 2).clip(0)
            passed = x if shortcut is None else _convolved(x, shortcut, 2)
            x = (_convolved(inner, second, 1) + passed).clip(0)
        return x.mean(axis=(1, 2))


def _folded(weights: Weights, convolution: str, norm: str) -> Layer:
    """A convolution and the batch normalisation after it, as one layer."""
    factor = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + _NORM_EPSILON)
    kernel = weights[f"{convolution}.weight"].transpose(2, 3, 1, 0) * factor
    bias = weights[f"{norm}.bias"] - factor * weights[f"{norm}.running_mean"]
    return np.ascontiguousarray(kernel), bias


def _windows(x: Images, size: int, stride: int) -> Images:
    """(n, rows, columns, size, size, channels), around every `stride`-th pixel."""
    margin = (size // 2, size // 2)
    windows = sliding_window_view(np.pad(x, [(0, 0), margin, margin, (0, 0)]), (size, size), (1, 2))
    return windows[:, ::stride, ::stride].transpose(0, 1, 2, 4, 5, 3)


def _convolved(x: Images, layer: Layer, stride: int) -> Images:
    kernel, bias = layer
    return np.tensordot(_windows(x, len(kernel), stride), kernel, 3) + bias
