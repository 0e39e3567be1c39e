"""The constrained paper's convolutional autoencoder with a classifier on its code, in Keras.

Two rearrangements save work and change no value or gradient: ReLU comes after pooling, and the
decoder convolves before it enlarges. Importing this module imports Keras and its backend.
"""

import functools
from typing import Any

import numpy as np

from hpcsel.core.types import Ints
from hpcsel.learning.classification import backend
from hpcsel.learning.measures import CLASSES

backend.prepare()

import keras  # noqa: E402
from keras import layers, ops  # noqa: E402

IMAGE_SHAPE = (32, 32, 3)
FILTERS = (16, 8, 8)
HEAD_WIDTHS = (64, 32)
DROPOUT = 0.2
_PREDICTED_AT_ONCE = 1000

# [p, a, k] is 1 if tap k of a kernel at the enlarged pixel 2 i + p falls on the pixel i + a - 1.
_TAPS = np.array(
    [[[(p + k + 1) // 2 == a for k in range(3)] for a in range(3)] for p in range(2)], np.float32
)
_FOLDING = np.einsum("pak,qbl->abpqkl", _TAPS, _TAPS).reshape(36, 9)


class EnlargedConv(layers.Layer):
    """UpSampling2D(2) and then a 3 by 3 Conv2D, with each 2 by 2 block left in the channels."""

    def __init__(self, filters: int, initializer: Any) -> None:
        super().__init__()
        self.filters, self.initializer = filters, initializer

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((3, 3, shape[-1], self.filters), self.initializer)
        self.bias = self.add_weight((self.filters,), "zeros")

    def call(self, images: Any) -> Any:
        folded = ops.matmul(_FOLDING, ops.reshape(self.kernel, (9, -1)))
        folded = ops.transpose(ops.reshape(folded, (9, 4, -1, self.filters)), (0, 2, 1, 3))
        kernel = ops.reshape(folded, (3, 3, -1, 4 * self.filters))
        convolved = ops.conv(images, kernel, padding="same", data_format="channels_last")
        return ops.add(convolved, ops.tile(self.bias, [4]))


def _unfolded(blocks: Any) -> Any:
    """The reverse of `_folded`."""
    _, rows, columns, depth = blocks.shape
    halves = ops.transpose(ops.reshape(blocks, (-1, columns, 2, depth // 2)), (0, 2, 1, 3))
    return ops.reshape(halves, (-1, 2 * rows, 2 * columns, depth // 4))


def _folded(images: Any) -> Any:
    """Each 2 by 2 block of pixels as one pixel with four times the channels."""
    _, rows, columns, depth = images.shape
    halves = ops.transpose(ops.reshape(images, (-1, 2, columns // 2, 2 * depth)), (0, 2, 1, 3))
    return ops.reshape(halves, (-1, rows // 2, columns // 2, 4 * depth))


class Autoencoder(keras.Model):
    """Images to each one's mean absolute reconstruction error, and logits (heads, classes)."""

    def __init__(self, heads: int, seed: int) -> None:
        super().__init__()
        rng = np.random.default_rng(seed)

        def fresh() -> int:
            return int(rng.integers(2**31 - 1))

        def glorot() -> Any:
            return keras.initializers.GlorotUniform(fresh())

        def convolution(filters: int) -> Any:
            return layers.Conv2D(
                filters, 3, padding="same", data_format="channels_last", kernel_initializer=glorot()
            )

        def head() -> list[Any]:
            parts = []
            for width in HEAD_WIDTHS:
                parts.append(layers.Dense(width, "relu", kernel_initializer=glorot()))
                parts.append(layers.Dropout(DROPOUT, seed=fresh()))
            return [*parts, layers.Dense(CLASSES, kernel_initializer=glorot())]

        self.encoder = [convolution(filters) for filters in FILTERS]
        self.middle = convolution(FILTERS[-1])
        self.decoder = [EnlargedConv(n, glorot()) for n in (*FILTERS[-2::-1], IMAGE_SHAPE[-1])]
        self.heads = [head() for _ in range(heads)]

    def encode(self, images: Any) -> Any:
        for convolution in self.encoder:
            images = ops.relu(ops.max_pool(convolution(images), 2, 2, data_format="channels_last"))
        return images

    def classify(self, code: Any, training: bool = False) -> Any:
        logits = []
        for head in self.heads:
            values = ops.reshape(code, (-1, int(np.prod(code.shape[1:]))))
            for layer in head:
                values = layer(values, training=training)
            logits.append(values)
        return ops.stack(logits, axis=1)

    def call(self, images: Any, training: bool = False) -> tuple[Any, Any]:
        code = self.encode(images)
        decoded = ops.relu(self.middle(code))
        for convolution in self.decoder[:-1]:
            decoded = _unfolded(ops.relu(convolution(decoded)))
        errors = ops.abs(ops.sigmoid(self.decoder[-1](decoded)) - _folded(images))
        return ops.mean(errors, axis=(1, 2, 3)), self.classify(code, training)

    def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool) -> Any:
        errors, logits = y_pred
        entropies = ops.sparse_categorical_crossentropy(y, logits, from_logits=True)
        return ops.mean(errors) + ops.mean(entropies)


class Trainer:
    """One compiled network for any number of fits, each from the same initial state."""

    def __init__(self, heads: int, learning_rate: float, seed: int) -> None:
        self.seed = seed
        self.network = Autoencoder(heads, seed)
        self.network(np.zeros((1, *IMAGE_SHAPE), np.float32))
        self.network.compile(keras.optimizers.Adam(learning_rate))
        self.network.optimizer.build(self.network.trainable_variables)
        # The weights, the dropout's random streams, and Adam's moments and step count.
        state = [*self.network.variables, *self.network.optimizer.variables]
        self.initial = [(variable, variable.numpy()) for variable in state]

    def fit(self, images: np.ndarray, labels: Ints, epochs: int, batch_size: int) -> None:
        """Train afresh on `labels` of shape (images, heads)."""
        for variable, value in self.initial:
            variable.assign(value)
        rng = np.random.default_rng(self.seed)
        starts = range(batch_size, len(images), batch_size)
        batches = [b for _ in range(epochs) for b in np.split(rng.permutation(len(images)), starts)]
        # Copying each batch to a GPU would take longer than its step.
        resident = ops.convert_to_tensor(images)
        feed = ((ops.take(resident, rows, axis=0), labels[rows]) for rows in batches)
        self.network.fit(feed, steps_per_epoch=len(batches), shuffle=False, verbose=0)

    def predict(self, images: np.ndarray) -> np.ndarray:
        """The likeliest classes: (images, heads)."""
        batches = np.split(images, range(_PREDICTED_AT_ONCE, len(images), _PREDICTED_AT_ONCE))
        logits = [self.network.classify(self.network.encode(batch)) for batch in batches]
        return np.concatenate([ops.convert_to_numpy(a) for a in logits]).argmax(-1).astype(np.int8)


@functools.lru_cache(maxsize=2)
def trainer(heads: int, learning_rate: float, seed: int) -> Trainer:
    """This process's trainer for these settings, so that its step is traced only once."""
    return Trainer(heads, learning_rate, seed)
