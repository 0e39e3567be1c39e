"""From each problem's scores to the rows of metrics.csv."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpcsel.core.types import Bools, Floats, Ints
from hpcsel.learning.cross_validate import Predictions
from hpcsel.learning.dataset import units
from hpcsel.learning.intervals import bootstrap_mean, bootstrap_ratio
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.models.baselines import BestConstant, Control, MeanRanks
from hpcsel.learning.ranks import first_places
from hpcsel.learning.splits import Fold, fold_numbers
from hpcsel.learning.wording import METRIC_COLUMNS, Verdict, verdict_on

VIRTUAL_BEST = "virtual best"
UNCHARGED = "_uncharged"  # ends the name of a metric that takes the features to be free

_Terms = Iterator[tuple[tuple[str, str], np.ndarray, np.ndarray]]


class _Outcome(NamedTuple):
    """What a solver's choices come to on each problem. A failure outweighs any finite cost."""

    failures: Floats  # the share of its choices that have an infinite cost
    regrets: Floats  # what the others cost above the problem's best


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
        self.measure = "performance" if data.is_table or data.has_size else "mean_rank"
        self._sign = -1.0 if data.size.negated else 1.0
        lowest = data.costs.min(axis=1, keepdims=True)
        self._solvable, self._lowest = (
            np.isfinite(lowest[:, 0]),
            np.nan_to_num(lowest[:, 0], posinf=0),
        )
        # By model, each problem's mean over its samples; NaN if it was not tested.
        self.errors: dict[str, Floats] = {}
        self.confidences: dict[str, Floats] = {}
        self.charged: list[str] = []  # the models whose features have a cost that counts
        self._outcomes: dict[str, _Outcome] = {}
        self._if_free: dict[str, _Outcome] = {}
        self._featureless: dict[str, Bools] = {}  # where a model went without its features
        for model in models:
            self._score(model, predictions[model.title])

        trained = tested = np.flatnonzero(data.known)
        if folds:
            trained = np.unique(np.concatenate([fold.train for fold in folds]))
            tested = np.flatnonzero(fold_numbers(folds, len(data.labels)))
        self._best = self._single_best(trained)
        self.best_algorithm = data.algorithms[self._best]
        self.single_best = f"single best ({self.best_algorithm})"
        self._outcomes[self.single_best] = self._always(self._best)
        self._any_failures = np.isinf(data.costs[self._solvable]).any() or any(
            outcome.failures[tested].any() for outcome in self._outcomes.values()
        )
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
        return float(errors.mean()), self._verdict(errors - self.errors[model][rows])

    def against_best_algorithm(self, model: str, charged: bool = True) -> Verdict:
        """How its choices compare with the one algorithm that is best on the tested problems."""
        rows, own = self.groups["all"], (self._outcomes if charged else self._if_free)[model]
        best = self._always(self._single_best(rows))
        spared = (best.failures - own.failures)[rows]
        return self._verdict(spared if spared.any() else (best.regrets - own.regrets)[rows])

    def loss(self, model: str, charged: bool = True) -> tuple[float, float]:
        """Its failures and its regret on all tested problems. Lower is better."""
        rows, own = self.groups["all"], (self._outcomes if charged else self._if_free)[model]
        return float(own.failures[rows].sum()), float(own.regrets[rows].sum())

    def share_without_features(self, model: str) -> float:
        return float(self._featureless[model][self.groups["all"]].mean())

    def _verdict(self, gains: Floats) -> Verdict:
        first, second = (names[self.groups["all"]] for names in self._units)
        _, low, high = map(float, bootstrap_mean(gains, first, self._seed, second))
        return verdict_on(low, high, self.independent_units)

    def _single_best(self, rows: Ints) -> int:
        costs = self.data.costs[rows]
        failures = np.isinf(costs[self._solvable[rows]]).sum(axis=0)
        return int(np.lexsort([np.nan_to_num(costs, posinf=0).mean(axis=0), failures])[0])

    def _always(self, algorithm: int) -> _Outcome:
        return self._outcome(np.eye(len(self.data.algorithms))[algorithm], self.data.costs)

    def _outcome(self, choices: Floats, costs: Floats) -> _Outcome:
        """`choices` is each algorithm's share of the first places."""
        solvable = self._solvable[:, None]
        regrets = np.where(np.isinf(costs) | ~solvable, 0, costs - self._lowest[:, None])
        failures = np.isinf(costs) & solvable
        return _Outcome((choices * failures).sum(axis=1), (choices * regrets).sum(axis=1))

    def _score(self, model: Model, found: Predictions) -> None:
        data, title = self.data, model.title
        problems, samples = np.nonzero(~np.isnan(found.values[:, 0]))
        counts = np.bincount(problems, minlength=len(found.values))

        def per_problem(by_row: Floats) -> Floats:
            totals = [np.bincount(problems, column, len(counts)) for column in by_row.T]
            return np.column_stack(totals) / np.where(counts, counts, np.nan)[:, None]

        predicted = found.final[problems, :, samples]
        errors = ranking_errors(predicted, data.labels[problems], self.missed_tie)
        by_row = np.column_stack([errors, found.confidence[problems, samples]])
        self.errors[title], self.confidences[title] = per_problem(by_row).T
        costs = data.costs if model.baseline else data.costs_after(model.features)
        self._featureless[title] = featureless = ~np.isnan(found.fallback[:, 0])
        paid = np.where(featureless[:, None], data.costs, costs)
        outcome = self._outcome(per_problem(first_places(predicted)), paid)
        self._outcomes[title] = self._if_free[title] = outcome
        if costs is not data.costs:
            self.charged.append(title)
            choices = per_problem(first_places(found.values[problems, :, samples]))
            self._if_free[title] = self._outcome(choices, data.costs)

    def _terms(self, rows: Ints) -> _Terms:
        """Each metric is a ratio of two sums over problems."""
        ones, solvable = np.ones(len(rows)), self._solvable[rows].astype(float)
        for model, outcome in self._outcomes.items():
            is_model = model in self.errors
            if is_model:
                yield (model, "pre"), self.errors[model][rows], ones
            yield from self._cost_terms(model, outcome, rows)
            if self.charged:
                yield from self._cost_terms(model, self._if_free.get(model, outcome), rows, True)
            if self._any_failures:
                yield (model, "failures"), outcome.failures[rows], solvable
            if is_model and self._featureless[model].any():
                yield (model, "without_features"), self._featureless[model][rows], ones
            if is_model and not np.isnan(confidence := self.confidences[model][rows]).any():
                yield (model, "confidence"), confidence, ones
            if is_model and self.baseline and self.baseline != model:
                difference = self.errors[model][rows] - self.errors[self.baseline][rows]
                yield (model, "error_minus_mean"), difference, ones
        for ending in ("", UNCHARGED) if self.charged else ("",):
            yield (VIRTUAL_BEST, self.measure + ending), self._sign * self._lowest[rows], solvable

    def _cost_terms(self, model: str, outcome: _Outcome, rows: Ints, free: bool = False) -> _Terms:
        ending, solvable = UNCHARGED * free, self._solvable[rows].astype(float)
        unsolved, gap = (part[rows] for part in self._outcomes[self.single_best])
        failures = outcome.failures[rows]
        regret = np.where(failures, np.inf, outcome.regrets[rows])
        if model in self.errors:
            if unsolved.any():  # beside that gap, no finite one counts
                gain = np.full(len(rows), np.nan)
                yield (model, "gap_closed" + ending), unsolved - failures, unsolved
            else:
                gain = gap - regret
                yield (model, "gap_closed" + ending), gain, gap
            if self.data.has_size:
                yield (model, "gain" + ending), gain, solvable
        yield (model, self.measure + ending), self._sign * (self._lowest[rows] + regret), solvable


def _groups(data: Measured, tested: Ints) -> Iterator[tuple[str, Ints]]:
    alphas = data.column("alpha", np.nan)[tested].round(10)
    for alpha in np.unique(alphas[~np.isnan(alphas)]):
        yield f"alpha={round(float(alpha), 10)}", tested[alphas == alpha]
    for column in ("suite", "dim"):
        labels = data.column(column, 0)[tested]
        if len(distinct := sorted(set(labels))) > 1:
            yield from ((f"{column}={label}", tested[labels == label]) for label in distinct)
    yield "all", tested
