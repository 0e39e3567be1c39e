"""Fit a model on each fold, and score it on the problems that the fold holds out."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.ranking.metrics import first_places, ranking_errors
from hpcsel.learning.ranking.models.base import Model
from hpcsel.learning.ranking.models.registry import BASELINES, make_model
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import Fold

HUGE = 1e30  # trees work in single precision, which ends at 3e38
MAX_THREADS = 8  # each holds a copy of its training features
_EXPLAINED_ROWS = 1000  # over all folds
_MOST_FAMILIES = 60

Advance = Callable[[str, int, int], None]  # told an activity, how much of it is done, and of what


class Inputs:
    """Features of shape (problems, repeats, names), and which repeats exist."""

    def __init__(self, features: Floats, names: Sequence[str]) -> None:
        self.features, self.names = tame(features), list(names)
        self._present = np.isfinite(self.features).sum(axis=2) > 0
        self.blank = ~self._present.any(axis=1)
        self._present[:, 0] |= self.blank  # a problem with no features is still predicted
        counts = self._present.sum(axis=1, keepdims=True)
        order = np.argsort(~self._present, axis=1, kind="stable")
        self._cycled = np.take_along_axis(order, np.arange(counts.max()) % counts, axis=1)

    def for_training(self, problems: Ints) -> tuple[Floats, Ints]:
        """Rows and their problems. Repeats are cycled, so that every problem weighs the same."""
        owners = problems.repeat(self._cycled.shape[1])
        return self.features[owners, self._cycled[problems].ravel()], owners

    def for_testing(self, problems: Ints) -> tuple[Floats, Ints]:
        """Rows, and the places of their problems in `problems`."""
        places, repeats = np.nonzero(self._present[problems])
        return self.features[problems[places], repeats], places

    def families(self) -> dict[str, list[int]]:
        """Columns by the part of their name before the first dot; none if there are too many."""
        families: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            families.setdefault(name.partition(".")[0], []).append(column)
        return families if len(families) <= _MOST_FAMILIES else {}


class Task(NamedTuple):
    """One row a problem. `regrets` is the cost of choosing each algorithm in place of the best."""

    inputs: Mapping[str, Inputs]  # by what a model `sees`
    ranks: Floats
    regrets: Floats
    groups: Ints
    folds: list[Fold]
    missed_tie: float


class Scores(NamedTuple):
    """For each problem, the mean over its feature repeats; NaN if it was not tested."""

    error: Floats
    regret: Floats
    confidence: Floats  # NaN too if the model gives none
    # For a model with a confidence: how much the error rises without each family of features.
    importance: dict[str, float]


def tame(features: Floats) -> Floats:
    """A copy in which infinities are NaN, and huge values are squeezed but keep their order."""
    tamed = np.where(np.isfinite(features), features, np.nan).astype(np.float64, copy=False)
    huge = np.abs(tamed) > HUGE
    tamed[huge] = np.copysign(HUGE * (1 + np.log(np.abs(tamed[huge]) / HUGE)), tamed[huge])
    return tamed


def one_thread() -> threadpool_limits:
    """A context in which the rounding of matrix products does not depend on the machine's cores."""
    return threadpool_limits(1, "blas")


def fit_model(model: Model, task: Task, problems: Ints) -> Floats:
    """Fit `model` on those problems, and return the rows that it saw."""
    known, owners = task.inputs[model.sees].for_training(problems)
    model.groups = task.groups[owners]
    model.fit(known, task.ranks[owners])
    return known


def score_model(
    choice: ModelChoice, task: Task, seed: int, base: Path, advance: Advance | None = None
) -> Scores:
    """Each fold has its own seed, which does not depend on the other models."""
    from joblib import cpu_count  # which heeds a job's share of the node

    columns = np.full((3, len(task.ranks)), np.nan)
    kind, folds = make_model(choice, 0, base), task.folds
    inputs, tested = task.inputs[kind.sees], np.concatenate([fold.test for fold in folds])
    if kind.hindsight:
        folds = [Fold(tested, tested)]

    def score_fold(number: int) -> dict[str, float]:
        fold, fold_seed = folds[number], key_of([seed, number]) % 2**31
        model = make_model(choice, fold_seed, base)
        unseen, places = inputs.for_testing(fold.test)
        problems = fold.test[places]
        try:
            known = fit_model(model, task, fold.train)
            predicted = np.asarray(model.predict(unseen), dtype=np.float64)
        except Exception as error:
            raise HpcselError(f"the model {choice.title} failed: {error}") from error
        if predicted.shape != (len(unseen), task.ranks.shape[1]) or np.isnan(predicted).any():
            raise HpcselError(f"the model {choice.title} did not predict a number for each rank")
        errors = ranking_errors(predicted, task.ranks[problems], task.missed_tie)
        regrets = (first_places(predicted) * task.regrets[problems]).sum(axis=1)
        confidence = model.confidence(unseen)
        for column, by_row in zip(columns, (errors, regrets, confidence), strict=True):
            if by_row is not None:
                column[fold.test] = np.bincount(places, by_row) / np.bincount(places)
        if confidence is None or not (families := inputs.families()):
            return {}
        share, rng = len(fold.test) / len(tested), np.random.default_rng(fold_seed)
        rows = rng.permutation(len(unseen))[: 1 + int(share * _EXPLAINED_ROWS)]
        # A family's values are swapped for those of random training problems.
        spoilt = np.tile(unseen[rows], (len(families), 1, 1))
        for table, members in zip(spoilt, families.values(), strict=True):
            table[:, members] = known[rng.integers(len(known), size=(len(rows), 1)), members]
        guesses = model.predict(np.concatenate(spoilt)).reshape(len(families), len(rows), -1)
        truth = np.broadcast_to(task.ranks[problems[rows]], guesses.shape)
        rises = (ranking_errors(guesses, truth, task.missed_tie) - errors[rows]).mean(axis=1)
        return dict(zip(families, share * rises, strict=True))

    threads = min(cpu_count(), MAX_THREADS, len(folds)) if kind.thread_safe else 1
    parts = []
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        for part in (pool.map if threads > 1 else map)(score_fold, range(len(folds))):
            parts.append(part)
            if advance and choice.name not in BASELINES:
                advance(f"fitting {choice.title}", len(parts), len(folds))
    importance = {family: float(sum(part[family] for part in parts)) for family in parts[0]}
    return Scores(columns[0], columns[1], columns[2], importance)
