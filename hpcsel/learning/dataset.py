"""What every evaluation starts from: problems, runs with their progress, and sets of features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Bools, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd

    from hpcsel.learning.progress import Progress

# The sets of features: of any study, of one with one objective, and of one with two.
LANDSCAPE, PROBES = "landscape", "probes"
SCALE_FREE, PROBE, ENCODER, IMAGES = "scale-free", "probe", "encoder", "images"

Columns = Mapping[str, Any]  # arrays by column name; a DataFrame will do


class FeatureSet(NamedTuple):
    values: np.ndarray  # (problems, repeats, features...); a repeat that is all NaN is missing
    names: Sequence[str] = ()
    cost: Floats | None = None  # for each problem, the evaluations that one repeat took
    undefined: float = np.nan  # what an undefined feature counts as, if the set has a convention


class NoProgressError(InputError):
    """A measure needs to know when the runs improved, and their source does not say."""


class Traces(NamedTuple):
    """The best value so far: `values` is (problems, algorithms, runs, checkpoints)."""

    checkpoints: Ints
    values: Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every array's first axis is the rows of `problems`.

    `problems` has the column `problem`, its name, and whichever of these the source knows: `set`,
    `suite`, `dim`, `function`, `instance`, `group`, `budget` (the evaluations per run), `optimum`
    (NaN if unknown), `standard_units`, and for mixtures `second` (the other parent, else "") and
    `alpha` (the weight of `function`, else NaN).

    `values` is (problems, algorithms, runs): each run's result. There, in `optimum` and in the
    progress, lower is better. +inf is a run that found nothing, and NaN a missing run.
    """

    problems: "pd.DataFrame"
    algorithms: Sequence[str]
    values: Floats
    features: Mapping[str, FeatureSet]
    progress: "Callable[[], Progress] | None" = None  # read on demand, since it can be large
    is_table: bool = False  # `values` is a user's measure, which may be averaged over problems
    maximize: bool = False  # `values` is that measure negated
    traces: Callable[[], Traces] | None = None  # of a store, which may be older than progress

    def __post_init__(self) -> None:
        count = len(self.problems)
        if not count or not len(self.algorithms):
            raise InputError("there is nothing to evaluate: no problems, or no algorithms")
        if self.values.shape[:-1] != (count, len(self.algorithms)):
            raise InputError(f"values must be (problems, algorithms, runs): {self.values.shape}")
        for name, (values, *_) in self.features.items():
            if values.ndim < 3 or len(values) != count or not values.shape[1]:
                raise InputError(f"{name} must be (problems, repeats, features): {values.shape}")

    @property
    def names(self) -> np.ndarray:
        return self.problems["problem"].to_numpy(str)

    @property
    def unit(self) -> str:
        """What counts as one independent case in intervals and figures."""
        return _unit_column(self.problems)

    def column(self, name: str, default: Any) -> np.ndarray:
        """A column of `problems`, or `default` for each of them if the source does not know it."""
        return np.asarray(self.problems.get(name, np.full(len(self.problems), default)))

    def only(self, rows: Bools) -> Self:
        """The dataset of some of the problems."""
        features = {
            name: own._replace(
                values=own.values[rows], cost=None if own.cost is None else own.cost[rows]
            )
            for name, own in self.features.items()
        }
        progress, traces = self.progress, self.traces
        return replace(
            self,
            problems=self.problems[rows].reset_index(drop=True),
            values=self.values[rows],
            features=features,
            progress=progress and (lambda: progress().only(rows)),
            traces=traces and (lambda: traces()._replace(values=traces().values[rows])),
        )

    def with_algorithms(self, columns: Bools) -> Self:
        """The dataset of some of the algorithms."""
        progress, traces = self.progress, self.traces
        return replace(
            self,
            algorithms=[name for name, kept in zip(self.algorithms, columns, strict=True) if kept],
            values=self.values[:, columns],
            progress=progress and (lambda: progress().only(slice(None), columns)),
            traces=traces and (lambda: traces()._replace(values=traces().values[:, columns])),
        )


def _unit_column(problems: Columns) -> str:
    return next(name for name in ("group", "function", "problem") if name in problems)


def units(problems: Columns) -> tuple[np.ndarray, np.ndarray]:
    """The independent cases that each problem belongs to: two for a mixture, else one twice."""
    column = _unit_column(problems)
    first = np.asarray(problems[column]).astype(str)
    if column != "function" or "alpha" not in problems:
        return first, first
    second, alpha = np.asarray(problems["second"]).astype(str), np.asarray(problems["alpha"], float)
    return np.where(alpha == 0, second, first), np.where(alpha < 1, second, first)
