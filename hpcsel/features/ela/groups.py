"""The features of a study: the compiled groups, pflacco's, and users' own functions."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.loading import code_revision, load_object
from hpcsel.core.types import Floats, Json
from hpcsel.features import ela
from hpcsel.features.ela.pflacco_groups import NAMES, PREFIX, PflaccoGroup

DEFAULT_GROUPS = tuple(ela.GROUPS)
_RESERVED = ("problem", "repeat")  # the other columns of a feature table

Objective = Callable[[Floats], Floats]


@dataclass(frozen=True)
class _UserGroup:
    reference: str
    base: Path

    @cached_property
    def _function(self) -> Any:
        function = load_object(self.reference, self.base)
        if not callable(function):
            raise InputError(f"{self.reference} must be a function (X, y) -> dict of numbers")
        return function

    @property
    def revision(self) -> str:
        return code_revision(self.reference, self.base)

    def check(self, dim: int, n: int) -> None:
        """Any size will do, but a function that cannot be loaded is refused before work starts."""
        _ = self._function

    def compute(self, X: Floats, y: Floats, *_: object) -> Mapping[str, Any]:
        values = self._function(X.copy(), y.copy())
        if not hasattr(values, "items"):
            raise InputError(
                f"{self.reference} must return a dict of numbers, not {type(values).__name__}"
            )
        return values


@dataclass(frozen=True)
class FeatureGroups:
    """`identity` is plain data that holds all that determines the values, but for the sample."""

    identity: Json
    scale_y: bool
    built_in: tuple[str, ...]
    others: Mapping[str, PflaccoGroup | _UserGroup]

    @property
    def compiled(self) -> bool:
        """Whether all groups are compiled."""
        return not self.others

    def check(self, dim: int, n: int) -> None:
        """Refuse a sample size that is past a group's limit."""
        ela.check_size(self.built_in, dim, n)
        for group in self.others.values():
            group.check(dim, n)

    def compute(
        self, X: Floats, y: Floats, function: Objective, lower: Floats, upper: Floats, seed: int
    ) -> dict[str, float]:
        """The features of the finite rows. Only an error in a user's code is raised.

        The compiled groups give all their names, with NaN for what is undefined. Another group
        gives none if it cannot handle the sample.
        """
        X, raw = ela.finite_rows(np.asarray(X, np.float64), np.asarray(y, np.float64))
        y = ela.scaled(raw, raw) if self.scale_y else raw
        values, _ = ela.features_of(X, y, self.built_in)

        def on_scale_of_y(points: Floats) -> Floats:
            return ela.scaled(function(points), raw) if self.scale_y else function(points)

        for label, group in self.others.items() if y.size else ():
            for name, value in group.compute(X, y, on_scale_of_y, (lower, upper), seed).items():
                if not isinstance(name, str) or not name:
                    raise InputError(f"{label} must name its features with text, not {name!r}")
                if name in values or name in _RESERVED:
                    raise InputError(f"{label} returns {name!r}, a name that is taken; rename it")
                values[name] = _number(label, name, value)
        return values


def _number(label: str, name: str, value: Any) -> float:
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if value is not None and not isinstance(value, numbers.Real):
        raise InputError(f"{label} must return numbers, but {name!r} is {value!r:.60}")
    return float(value) if value is not None and math.isfinite(value) else math.nan


def make_feature_groups(groups: Sequence[str], scale_y: bool, base: Path) -> FeatureGroups:
    """Each group is a compiled one, `pflacco:NAME`, or `FILE.py:NAME` relative to `base`.

    Their order, and a repetition, change nothing.
    """
    if not groups:
        raise InputError(f"groups is empty; choose from {', '.join(DEFAULT_GROUPS)}")
    others: dict[str, PflaccoGroup | _UserGroup] = {}
    for label in sorted(set(groups) - set(DEFAULT_GROUPS)):
        if label.startswith(PREFIX):
            name = label.removeprefix(PREFIX)
            if name in groups and name in DEFAULT_GROUPS:
                raise InputError(f"{name} and {label} give the same features; keep one of them")
            others[label] = PflaccoGroup(name)
        elif ":" in label:
            others[label] = _UserGroup(label, base)
        elif label in NAMES:
            raise InputError(f"unknown feature group {label!r}; did you mean {PREFIX + label!r}?")
        else:
            raise InputError(unknown("feature group", label, [*DEFAULT_GROUPS, "FILE.py:NAME"]))
    built_in = tuple(group for group in DEFAULT_GROUPS if group in groups)
    revisions = {label: group.revision for label, group in others.items()}
    identity = {
        "groups": [*built_in, *others],
        "scale_y": bool(scale_y),
        "revision": ela.REVISION,
        "code": revisions,
    }
    return FeatureGroups(identity, bool(scale_y), built_in, others)
