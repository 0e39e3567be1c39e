"""The rows that a model sees, and the one policy for features that are missing.

An undefined or infinite feature takes its set's conventional value, if there is one. Otherwise it
stays NaN, and a model that cannot take NaN gets the training median.
"""

from collections.abc import Sequence

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet

HUGE = 1e30  # trees work in single precision, which ends at 3e38
_MOST_FAMILIES = 60


class Inputs:
    """Values of shape (problems, samples, features...), and which samples exist."""

    def __init__(self, values: np.ndarray, names: Sequence[str] = ()) -> None:
        self.values, self.names = values, list(names)
        self.raw: np.ndarray | None = None  # (problems, samples) of pairs (X, y), if asked for
        self.present = ~np.isnan(values).all(axis=tuple(range(2, values.ndim)))
        self.blank = ~self.present.any(axis=1)
        self.present[:, 0] |= self.blank  # a problem with no features is still predicted
        counts = self.present.sum(axis=1, keepdims=True)
        order = np.argsort(~self.present, axis=1, kind="stable")
        self._cycled = np.take_along_axis(order, np.arange(counts.max()) % counts, axis=1)

    def for_training(self, problems: Ints, most: Ints) -> tuple[np.ndarray, Ints]:
        """Up to `most` rows per problem, and the places of their problems in `problems`.

        Samples are cycled, so that a problem that lacks some weighs the same as the others.
        """
        places, _ = self._turns(most)
        return np.asarray(self.values[self.training_rows(problems, most)]), places

    def training_rows(self, problems: Ints, most: Ints) -> tuple[Ints, Ints]:
        """The problem and the sample of each of those rows."""
        places, turns = self._turns(most)
        return problems[places], self._cycled[problems[places], turns]

    def _turns(self, most: Ints) -> tuple[Ints, ...]:
        return np.nonzero(np.arange(self._cycled.shape[1]) < most[:, None])

    def for_testing(self, problems: Ints) -> tuple[np.ndarray, Ints, Ints]:
        """Rows, the places of their problems in `problems`, and which sample each is."""
        places, samples = np.nonzero(self.present[problems])
        return np.asarray(self.values[problems[places], samples]), places, samples

    def families(self) -> dict[str, list[int]]:
        """Columns by the part of their name before the first dot; none if there are too many."""
        families: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            families.setdefault(family_of(name), []).append(column)
        return families if len(families) <= _MOST_FAMILIES else {}


def inputs_of(data: Dataset, sets: Sequence[str], columns: Sequence[str] = ()) -> Inputs:
    """These sets of features side by side. `columns` picks among the landscape features."""
    if missing := set(sets) - data.features.keys():
        raise InputError(
            f"the {min(missing)} features are missing; name the model in the study and run it again"
        )
    chosen = [_picked(data.features[name], columns if name == LANDSCAPE else ()) for name in sets]
    parts = [tame(own.values, own.undefined) for own in chosen]
    values = np.concatenate(parts, axis=-1) if parts else np.empty((len(data.problems), 1, 0))
    return Inputs(values, [name for own in chosen for name in own.names])


def family_of(feature: str) -> str:
    return feature.partition(".")[0]


def _picked(features: FeatureSet, wanted: Sequence[str]) -> FeatureSet:
    """The features that are named, or whose family is; all of them if none is."""
    if not wanted:
        return features
    names, families = features.names, [family_of(name) for name in features.names]
    for name in wanted:
        if name not in names and name not in families:
            known = dict.fromkeys(names if "." in name else families)
            raise InputError(unknown("feature", name, known))
    kept = [i for i, name in enumerate(names) if name in wanted or families[i] in wanted]
    return features._replace(values=features.values[..., kept], names=[names[i] for i in kept])


def tame(features: Floats, undefined: float = np.nan) -> Floats:
    """A copy with `undefined` for what is not finite. Huge values are squeezed, in order."""
    tamed = np.where(np.isfinite(features), features, undefined).astype(np.float64, copy=False)
    huge = np.abs(tamed) > HUGE
    tamed[huge] = np.copysign(HUGE * (1 + np.log(np.abs(tamed[huge]) / HUGE)), tamed[huge])
    return tamed


def filled(known: Floats, unseen: Floats) -> tuple[Floats, Floats]:
    """Both with the median of `known` in place of NaN."""
    if not (np.isnan(known).any() or np.isnan(unseen).any()):
        return known, unseen
    medians = np.nanmedian(np.where(np.isnan(known).all(axis=0), 0, known), axis=0)
    return np.where(np.isnan(known), medians, known), np.where(np.isnan(unseen), medians, unseen)
