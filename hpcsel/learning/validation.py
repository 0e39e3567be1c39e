"""Fit a model on each fold, and score it on the problems that the fold holds out."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats
from hpcsel.learning.metrics import first_places, ranking_errors
from hpcsel.learning.models.table import make_model
from hpcsel.learning.settings import ModelChoice
from hpcsel.learning.splits import Fold

HUGE = 1e30  # trees work in single precision, which ends at 3e38
MAX_THREADS = 8  # each holds a copy of its training features


class Task(NamedTuple):
    """One row a problem. `regrets` is the cost of choosing each algorithm in place of the best."""

    features: Floats
    ranks: Floats
    regrets: Floats
    folds: list[Fold]
    missed_tie: float


class Scores(NamedTuple):
    """For each problem, the mean over its feature repeats; NaN if it was not tested."""

    error: Floats
    regret: Floats


def tame(features: Floats) -> Floats:
    """A copy in which infinities are NaN, and huge values are squeezed but keep their order."""
    tamed = np.where(np.isfinite(features), features, np.nan).astype(np.float64, copy=False)
    huge = np.abs(tamed) > HUGE
    tamed[huge] = np.copysign(HUGE * (1 + np.log(np.abs(tamed[huge]) / HUGE)), tamed[huge])
    return tamed


def score_model(choice: ModelChoice, task: Task, seed: int, base: Path) -> Scores:
    """Each fold has its own seed, which does not depend on the other models."""
    scores = Scores(*np.full((2, len(task.ranks)), np.nan))
    present = np.isfinite(task.features).sum(axis=2) > 0
    present[:, 0] |= ~present.any(axis=1)  # a problem with no features is still predicted

    counts = present.sum(axis=1, keepdims=True)
    # Training cycles through a problem's repeats, so that one with few of them weighs the same.
    turns = np.arange(counts.max()) % counts
    cycled = np.take_along_axis(np.argsort(~present, axis=1, kind="stable"), turns, axis=1)

    def score_fold(number: int) -> None:
        fold = task.folds[number]
        model = make_model(choice, key_of([seed, number]) % 2**31, base)
        known_problems = fold.train.repeat(cycled.shape[1])
        known = task.features[known_problems, cycled[fold.train].ravel()]
        places, repeats = np.nonzero(present[fold.test])
        problems = fold.test[places]
        unseen = task.features[problems, repeats]
        try:
            model.fit(known, task.ranks[known_problems])
            predicted = np.asarray(model.predict(unseen), dtype=np.float64)
        except Exception as error:
            raise HpcselError(f"the model {choice.title} failed: {error}") from error
        if predicted.shape != (len(unseen), task.ranks.shape[1]) or np.isnan(predicted).any():
            raise HpcselError(f"the model {choice.title} did not predict a number for each rank")
        errors = ranking_errors(predicted, task.ranks[problems], task.missed_tie)
        regrets = (first_places(predicted) * task.regrets[problems]).sum(axis=1)
        for column, by_row in zip(scores, (errors, regrets), strict=True):
            column[fold.test] = np.bincount(places, by_row) / np.bincount(places)

    threads = min(os.cpu_count() or 1, MAX_THREADS, len(task.folds))
    if threads > 1 and make_model(choice, 0, base).thread_safe:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(score_fold, range(len(task.folds))))
    else:
        for number in range(len(task.folds)):
            score_fold(number)
    return scores
