"""From each problem's scores to the rows of metrics.csv."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.core.types import Ints
from hpcsel.learning.data import RankingData, parents
from hpcsel.learning.intervals import bootstrap_ratio
from hpcsel.learning.labels import Labels
from hpcsel.learning.models.table import BASELINES
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import fold_numbers
from hpcsel.learning.validation import Scores, Task

COLUMNS = ["split", "model", "metric", "group", "value", "low", "high"]
VIRTUAL_BEST = "virtual best"


class Scoreboard:
    """The metrics of the models and of the two reference solvers, on the tested problems."""

    def __init__(
        self,
        data: RankingData,
        labels: Labels,
        split: str,
        task: Task,
        choices: Sequence[ModelChoice],
        scores: Mapping[str, Scores],
        seed: int,
    ) -> None:
        self.labels, self.split, self.scores = labels, split, scores
        self.baseline = next((choice.title for choice in choices if choice.name == "mean"), None)
        self.learners = [c.title for c in choices if c.name not in BASELINES]
        self.measure = "performance" if data.is_table else "mean_rank"
        self._sign = -1.0 if data.maximize else 1.0
        self._regrets = task.regrets

        trained = tested = np.flatnonzero(labels.ranked)
        if task.folds:
            trained = np.unique(np.concatenate([fold.train for fold in task.folds]))
            tested = np.flatnonzero(fold_numbers(task.folds, len(labels.ranks)))
        self._best = int(labels.costs[trained].mean(axis=0).argmin())
        self.best_algorithm = labels.algorithms[self._best]
        self.single_best = f"single best ({self.best_algorithm})"
        self.groups = dict(_groups(data.problems, tested))

        first, second = parents(data.problems)
        if "group" in data.problems:
            first = second = data.problems["group"].to_numpy(dtype=str)
        self.independent_units = len({*first[tested], *second[tested]})
        self.unit = data.unit
        records = []
        for group, rows in self.groups.items():
            names, above, below = zip(*self._terms(rows), strict=True)
            interval = bootstrap_ratio(
                np.column_stack(above), np.column_stack(below), first[rows], seed, second[rows]
            )
            records += [
                (split, *name, group, *ends) for name, *ends in zip(names, *interval, strict=True)
            ]
        self.metrics = pd.DataFrame(records, columns=COLUMNS)
        self._by_name = {record[1:4]: record[4:] for record in records}

    def get(self, model: str, metric: str, group: str = "all") -> tuple[float, float, float]:
        """The value and the ends of its interval."""
        value, low, high = map(float, self._by_name[model, metric, group])
        return value, low, high

    def _terms(self, rows: Ints) -> Iterator[tuple[tuple[str, str], np.ndarray, np.ndarray]]:
        """Each metric is a ratio of two sums over problems."""
        ones = np.ones(len(rows))
        lowest = self.labels.costs[rows].min(axis=1)
        gap = self._regrets[rows, self._best]
        for model, scores in self.scores.items():
            error, regret = scores.error[rows], scores.regret[rows]
            yield (model, "pre"), error, ones
            yield (model, "gap_closed"), gap - regret, gap
            yield (model, self.measure), self._sign * (lowest + regret), ones
            if not np.isnan(scores.confidence[rows]).any():
                yield (model, "confidence"), scores.confidence[rows], ones
            if self.baseline not in (None, model):
                baseline = self.scores[self.baseline].error[rows]
                yield (model, "error_minus_mean"), error - baseline, ones
        yield (self.single_best, self.measure), self._sign * (lowest + gap), ones
        yield (VIRTUAL_BEST, self.measure), self._sign * lowest, ones


def alpha_group(alpha: float) -> str:
    return f"alpha={round(float(alpha), 10)}"


def _groups(problems: pd.DataFrame, tested: Ints) -> Iterator[tuple[str, Ints]]:
    alphas = problems["alpha"].to_numpy(dtype=float)[tested].round(10)
    for alpha in np.unique(alphas[~np.isnan(alphas)]):
        yield alpha_group(alpha), tested[alphas == alpha]
    for column in ("suite", "dim"):
        labels = problems[column].to_numpy()[tested]
        if len(distinct := sorted(set(labels))) > 1:
            yield from ((f"{column}={label}", tested[labels == label]) for label in distinct)
    yield "all", tested
