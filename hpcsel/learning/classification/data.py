"""What the classifiers learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

CLASSES = 5
IMAGE_SHAPE = (32, 32, 3)
# The sets of features. All but the first are computed only if a model asks for them.
FEATURE_SETS = LANDSCAPE, SCALE_FREE, PROBE, ENCODER = "landscape", "scale-free", "probe", "encoder"
UNTESTED = -1  # the prediction for a problem that no fold tests
_LARGEST = 1e30  # scikit-learn's trees sum their input in single precision

Classes = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class ClassificationData:
    """Every array's first axis is the rows of `problems`. A cell is an algorithm at a level."""

    problems: "pd.DataFrame"
    algorithms: Sequence[str]
    levels: Sequence[float]  # shares of the targets, in per cent
    labels: Ints  # (problems, algorithms, levels)
    features: Floats  # (problems, repeats, features)
    feature_names: Sequence[str]
    images: NDArray[np.float32] | None = None  # (problems, repeats, 2, 32, 32, 3), normalised
    further: Mapping[str, Floats] = field(default_factory=dict)  # other feature sets, by name

    def __post_init__(self) -> None:
        count = len(self.problems)
        _check_shape("labels", self.labels, count, len(self.algorithms), len(self.levels))
        _check_shape("features", self.features, count, None, len(self.feature_names))
        for name, values in self.further.items():
            _check_shape(name, values, *self.features.shape[:2], values.shape[-1])
        if self.images is not None:
            _check_shape("images", self.images, count, None, 2, *IMAGE_SHAPE)
        if self.labels.dtype.kind not in "iu" or not np.isin(self.labels, range(CLASSES)).all():
            raise InputError(f"labels must be integers from 0 to {CLASSES - 1}")

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.problems["problem"]]

    @property
    def cells(self) -> list[str]:
        """Names such as NSGA-III@70, in the order of the flattened labels."""
        return [f"{algorithm}@{level:g}" for algorithm in self.algorithms for level in self.levels]

    def finite_features(self, sets: Sequence[str] = (LANDSCAPE,)) -> Floats:
        """The features of these sets side by side, with 0 for what is undefined."""
        known = {LANDSCAPE: self.features, **self.further}
        if missing := set(sets) - known.keys():
            raise InputError(f"the {min(missing)} features are missing; run the study again")
        features = np.concatenate([known[name] for name in sets], axis=-1, dtype=np.float64)
        features = np.nan_to_num(features, posinf=0.0, neginf=0.0)
        return features.clip(-_LARGEST, _LARGEST)


def _check_shape(name: str, array: np.ndarray, *lengths: int | None) -> None:
    """None stands for the number of repeats."""
    fits = array.ndim == len(lengths) and all(
        wanted in (None, found) for wanted, found in zip(lengths, array.shape, strict=True)
    )
    if not fits or not array.size:
        shape = ", ".join(str("repeats" if length is None else length) for length in lengths)
        raise InputError(f"{name} must have shape ({shape}) and not be empty; it has {array.shape}")
