"""From each problem's scores to the rows of metrics.csv."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.cross_validate import Predictions
from hpcsel.learning.dataset import units
from hpcsel.learning.intervals import bootstrap_mean, bootstrap_ratio
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.metrics import first_places, ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant, Control, MeanRanks
from hpcsel.learning.splits import Fold, fold_numbers
from hpcsel.learning.wording import METRIC_COLUMNS, Verdict, verdict_on

VIRTUAL_BEST = "virtual best"


class Scoreboard:
    """The metrics of the models and of the two reference solvers, on the tested problems."""

    def __init__(
        self,
        data: Measured,
        split: str,
        folds: Sequence[Fold],
        models: Sequence[Model],
        predictions: Mapping[str, Predictions],
        missed_tie: float,
        seed: int,
    ) -> None:
        self.data, self.split, self.missed_tie, self._seed = data, split, missed_tie, seed
        titles = {type(model): model.title for model in reversed(models)}
        self.baseline, self.control = titles.get(MeanRanks), titles.get(Control)
        self.learners = {model.title: model for model in models if not model.baseline}
        self.measure = "performance" if data.is_table else "mean_rank"
        self._sign = -1.0 if data.maximize else 1.0
        # An infinite cost outweighs any finite one, so the two are summed apart.
        lowest = data.costs.min(axis=1, keepdims=True)
        self._solvable, self._lowest = (
            np.isfinite(lowest[:, 0]),
            np.nan_to_num(lowest[:, 0], posinf=0),
        )
        self._failures = np.isinf(data.costs) & self._solvable[:, None]
        self._regrets = np.where(np.isinf(data.costs), 0, data.costs - self._lowest[:, None])
        # By model, each problem's mean over its samples; NaN if it was not tested.
        self.errors: dict[str, Floats] = {}
        self.confidences: dict[str, Floats] = {}
        self._choices: dict[str, Floats] = {}  # the share of first places of each algorithm
        for title, found in predictions.items():
            self._score(title, found)

        trained = tested = np.flatnonzero(data.known)
        if folds:
            trained = np.unique(np.concatenate([fold.train for fold in folds]))
            tested = np.flatnonzero(fold_numbers(folds, len(data.labels)))
        finite_costs = np.nan_to_num(data.costs[trained], posinf=0).mean(axis=0)
        self._best = int(np.lexsort([finite_costs, self._failures[trained].sum(axis=0)])[0])
        self.best_algorithm = data.algorithms[self._best]
        self.single_best = f"single best ({self.best_algorithm})"
        self.groups = dict(_groups(data, tested))

        first, second = self._units = units(data.problems)
        self.independent_units = len({*first[tested], *second[tested]})
        records = []
        for group, rows in self.groups.items():
            names, above, below = zip(*self._terms(rows), strict=True)
            terms = np.column_stack(above)
            infinite = np.where(np.isinf(terms), terms, 0).sum(axis=0)
            terms[:, infinite != 0] = np.nan  # which has no interval
            means, *ends = bootstrap_ratio(
                terms, np.column_stack(below), first[rows], seed, second[rows]
            )
            listed = zip(names, np.where(infinite, infinite, means), *ends, strict=True)
            records += [(split, *name, group, *numbers) for name, *numbers in listed]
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
        ranks = self.data.labels[rows]
        fixed.fit(ranks, ranks)
        errors = ranking_errors(fixed.predict(ranks), ranks, self.missed_tie)
        first, second = (names[rows] for names in self._units)
        gains = errors - self.errors[model][rows]
        _, low, high = map(float, bootstrap_mean(gains, first, self._seed, second))
        return float(errors.mean()), verdict_on(low, high, self.independent_units)

    def _score(self, title: str, found: Predictions) -> None:
        problems, samples = np.nonzero(~np.isnan(found.values[:, 0]))
        predicted = found.values[problems, :, samples]
        errors = ranking_errors(predicted, self.data.labels[problems], self.missed_tie)
        by_row = [errors, found.confidence[problems, samples], *first_places(predicted).T]
        counts = np.bincount(problems, minlength=len(found.values))
        means = [np.bincount(problems, row, len(counts)) for row in by_row]
        self.errors[title], self.confidences[title], *shares = (
            total / np.where(counts, counts, np.nan) for total in means
        )
        self._choices[title] = np.column_stack(shares)

    def _terms(self, rows: Ints) -> Iterator[tuple[tuple[str, str], np.ndarray, np.ndarray]]:
        """Each metric is a ratio of two sums over problems."""
        ones, solvable = np.ones(len(rows)), self._solvable[rows].astype(float)
        always = np.eye(len(self.data.algorithms))[self._best]
        gap, unsolved = self._regrets[rows, self._best], self._failures[rows, self._best]
        solvers = {title: choices[rows] for title, choices in self._choices.items()}
        for model, choices in [*solvers.items(), (self.single_best, always)]:
            failures = (choices * self._failures[rows]).sum(axis=1)
            regret = np.where(failures, np.inf, (choices * self._regrets[rows]).sum(axis=1))
            if model in solvers:
                yield (model, "pre"), self.errors[model][rows], ones
                if unsolved.any():  # beside that gap, no finite one counts
                    yield (model, "gap_closed"), unsolved - failures, unsolved
                else:
                    yield (model, "gap_closed"), gap - regret, gap
            yield (model, self.measure), self._sign * (self._lowest[rows] + regret), solvable
            if self._failures.any():
                yield (model, "failures"), failures, solvable
            if model in solvers and not np.isnan(confidence := self.confidences[model][rows]).any():
                yield (model, "confidence"), confidence, ones
            if model in solvers and self.baseline and self.baseline != model:
                difference = self.errors[model][rows] - self.errors[self.baseline][rows]
                yield (model, "error_minus_mean"), difference, ones
        yield (VIRTUAL_BEST, self.measure), self._sign * self._lowest[rows], solvable


def _groups(data: Measured, tested: Ints) -> Iterator[tuple[str, Ints]]:
    alphas = data.column("alpha", np.nan)[tested].round(10)
    for alpha in np.unique(alphas[~np.isnan(alphas)]):
        yield f"alpha={round(float(alpha), 10)}", tested[alphas == alpha]
    for column in ("suite", "dim"):
        labels = data.column(column, 0)[tested]
        if len(distinct := sorted(set(labels))) > 1:
            yield from ((f"{column}={label}", tested[labels == label]) for label in distinct)
    yield "all", tested
