"""The network's input: the search space as an image of two objectives and the violation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Seeds
from hpcsel.features.constrained.sample import evaluated, landscape_of
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import fill_uniform
from hpcsel.problems.constrained import Constrained

REVISION = 1
SIDE = 32
SHAPE = (SIDE, SIDE, 3)

Images = NDArray[np.float32]


@kernel(allocates=False)
def _draw(streams: Seeds, out: Floats) -> None:
    fill_uniform(streams, 0, out)


def sample_image(problem: Constrained, seed: int = 0) -> Images:
    """The objectives and the summed violation of one random point in each of 32 by 32 pixels.

    The first variable grows along a row, and the second from row to row. Any further variables
    are held at one random point, so that each seed shows another plane through the box.
    """
    problem = landscape_of(problem)
    if problem.dim < 2:
        raise InputError(f"an image needs two free variables or more, and {problem.name} has one")
    draws = np.empty(2 * SIDE**2 + problem.dim - 2)
    _draw(stream_seeds(["image", whole_number("seed", seed, 0, 2**64 - 1)], 0, 1), draws)
    shares = np.empty((problem.dim, SIDE**2))
    pixels = np.indices((SIDE, SIDE))[::-1].reshape(2, -1)
    shares[:2] = (pixels + draws[: pixels.size].reshape(2, -1)) / SIDE
    shares[2:] = draws[pixels.size :, None]
    lower, upper = problem.lower[:, None], problem.upper[:, None]
    sample = evaluated(problem, (lower * (1 - shares) + upper * shares).clip(lower, upper))

    limits = np.finfo(np.float32)
    # In single precision a tiny violation must stay positive, and a huge value finite.
    violation = np.where(sample.total > 0, np.maximum(sample.total, limits.tiny), sample.total)
    values = np.stack([*sample.objectives, violation], axis=-1).reshape(SHAPE)
    values = np.where(np.isinf(values), values, values.clip(limits.min, limits.max))
    return values.astype(np.float32)


def normalised_images(raw: ArrayLike) -> Images:
    """One problem's images (repeats, 32, 32, 3) as (repeats, 2, 32, 32, 3), within [0, 1].

    Each objective is scaled by its range over all repeats, and the violation becomes 0 or 1.
    The new axis holds both orders of the objectives. A pixel with a non-finite value is all 1.
    """
    images = np.asarray(raw, dtype=np.float64)
    if images.shape[1:] != SHAPE:
        raise InputError(f"images must have shape (repeats, 32, 32, 3), not {images.shape}")
    channels = np.moveaxis(images, -1, 0).copy()
    finite = np.isfinite(channels).all(axis=0)
    if finite.any():
        for objective in channels[:2]:
            low, high = objective[finite].min(), objective[finite].max()
            objective[...] = (objective - low) / (high - low or 1.0)
    channels[2] = channels[2] > 0
    channels[:, ~finite] = 1.0
    both = np.empty((len(images), 2, *SHAPE), dtype=np.float32)
    for order, sources in enumerate(((0, 1, 2), (1, 0, 2))):
        for colour, source in enumerate(sources):
            both[:, order, ..., colour] = channels[source]
    return both
