"""From each problem's scores to the rows of metrics.csv."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.core.types import Ints
from hpcsel.learning.cross_validate import Scores, Task
from hpcsel.learning.dataset import RankingData, units
from hpcsel.learning.intervals import bootstrap_mean, bootstrap_ratio
from hpcsel.learning.ranking.labels import Labels
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.models.best_constant import BestConstant
from hpcsel.learning.ranking.models.registry import BASELINES
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import fold_numbers
from hpcsel.learning.wording import METRIC_COLUMNS, Verdict, verdict_on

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
        titles = {choice.name: choice.title for choice in reversed(choices)}
        self.baseline, self.control = titles.get("mean"), titles.get("control")
        self.learners = [c.title for c in choices if c.name not in BASELINES]
        self.measure = "performance" if data.is_table else "mean_rank"
        self._sign = -1.0 if data.maximize else 1.0
        self._regrets, self._missed_tie, self._seed = task.regrets, task.missed_tie, seed

        trained = tested = np.flatnonzero(labels.ranked)
        if task.folds:
            trained = np.unique(np.concatenate([fold.train for fold in task.folds]))
            tested = np.flatnonzero(fold_numbers(task.folds, len(labels.ranks)))
        self._best = int(labels.costs[trained].mean(axis=0).argmin())
        self.best_algorithm = labels.algorithms[self._best]
        self.single_best = f"single best ({self.best_algorithm})"
        self.groups = dict(_groups(data.problems, tested))

        first, second = self._units = units(data.problems)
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
        self.metrics = pd.DataFrame(records, columns=METRIC_COLUMNS)
        self._by_name = {record[1:4]: record[4:] for record in records}

    def get(self, model: str, metric: str, group: str = "all") -> tuple[float, float, float]:
        """The value and the ends of its interval."""
        value, low, high = map(float, self._by_name[model, metric, group])
        return value, low, high

    def error(self, model: str) -> float:
        return self.get(model, "pre")[0]

    def against_best_order(self, model: str) -> tuple[float, Verdict]:
        """The error of the best fixed order for the tested problems, and how `model` compares."""
        rows, fixed = self.groups["all"], BestConstant({}, self._seed)
        ranks = self.labels.ranks[rows]
        fixed.fit(ranks, ranks)
        errors = ranking_errors(fixed.predict(ranks), ranks, self._missed_tie)
        first, second = (names[rows] for names in self._units)
        gains = errors - self.scores[model].error[rows]
        _, low, high = map(float, bootstrap_mean(gains, first, self._seed, second))
        return float(errors.mean()), verdict_on(low, high, self.independent_units)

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


def _groups(problems: pd.DataFrame, tested: Ints) -> Iterator[tuple[str, Ints]]:
    alphas = problems["alpha"].to_numpy(dtype=float)[tested].round(10)
    for alpha in np.unique(alphas[~np.isnan(alphas)]):
        yield f"alpha={round(float(alpha), 10)}", tested[alphas == alpha]
    for column in ("suite", "dim"):
        labels = problems[column].to_numpy()[tested]
        if len(distinct := sorted(set(labels))) > 1:
            yield from ((f"{column}={label}", tested[labels == label]) for label in distinct)
    yield "all", tested
