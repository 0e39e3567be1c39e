"""A few small neural networks, trained side by side in NumPy. Their weights are plain arrays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Ints

Singles = NDArray[np.float32]

_RATE, _DECAY, _WARM_UP = 3e-3, 0.5, 20  # of AdamW
_DROPPED, _NOISE = 0.2, 0.3  # of the inputs, so that no single feature is relied on
_DISTURBANCES = 1024  # drawn once, since drawing them costs more than a step


def forward(layers: Sequence[Singles], inputs: Singles) -> list[Singles]:
    """The inputs and each layer's outputs, (networks, rows, width).

    A layer is (networks, inputs + 1, outputs): its last row is the bias.
    """
    outputs = [inputs]
    for number, layer in enumerate(layers, start=1):
        sums = outputs[-1] @ layer[:, :-1]
        sums += layer[:, -1:]
        outputs.append(sums if number == len(layers) else np.maximum(sums, 0, out=sums))
    return outputs


def train(
    inputs: Singles,
    targets: Singles,
    shares: Sequence[Ints],
    width: int,
    steps: int,
    rng: np.random.Generator,
) -> list[Singles]:
    """One network for each of `shares`, fitted to those rows by least squares."""
    sizes = inputs.shape[1], width, width, targets.shape[1]
    layers = []
    for (before, after), gain in zip(pairwise(sizes), (0.7, 1.0, 0.1), strict=True):
        layer = rng.standard_normal((len(shares), before + 1, after), np.float32)
        layer[:, -1] = 0
        layers.append(layer * np.float32(gain / np.sqrt(before)))
    means, squares, slopes = ([np.zeros_like(layer) for layer in layers] for _ in range(3))

    batch = int(np.clip(len(inputs) // 4, 8, 128))
    kept = (rng.random((_DISTURBANCES, sizes[0])) > _DROPPED) / np.float32(1 - _DROPPED)
    kept, noise = kept.astype(np.float32), _NOISE * rng.standard_normal(kept.shape, np.float32)
    rows = np.stack([rng.choice(share, (steps, batch)) for share in shares], axis=1)
    for step in range(steps):
        picks = rng.integers(_DISTURBANCES, size=(2, batch))
        outputs = forward(layers, inputs[rows[step]] * kept[picks[0]] + noise[picks[1]])
        error = (outputs[-1] - targets[rows[step]]) / np.float32(batch)
        for i in reversed(range(len(layers))):
            slopes[i][:, :-1] = outputs[i].swapaxes(1, 2) @ error
            slopes[i][:, -1] = error.sum(axis=1)
            if i:
                error = error @ layers[i][:, :-1].swapaxes(1, 2) * (outputs[i] > 0)
        rate = _RATE * min(1, (step + 1) / _WARM_UP) * (1 - step / steps)
        for layer, mean, square, slope in zip(layers, means, squares, slopes, strict=True):
            slope += 1e-12  # a dead unit's moments would sink to subnormals, which are slow
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer *= 1 - rate * _DECAY
            layer -= rate * (1 - 0.99 ** (step + 1)) ** 0.5 * mean / (np.sqrt(square) + 1e-8)
    return layers
