"""Evaluate ranking models. Importing this is cheap, so that a study can be checked at once."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.learning.cross_validate import Advance, Inputs, Task, fit_model, one_thread, score_model
from hpcsel.learning.dataset import RankingData
from hpcsel.learning.ranking.labels import Labels, make_labels
from hpcsel.learning.ranking.models.base import FEATURES, FINGERPRINTS, PROBES
from hpcsel.learning.ranking.models.control import fingerprints
from hpcsel.learning.ranking.models.registry import (
    BASELINES,
    DEFAULT_MODELS,
    TABLE_MODELS,
    make_model,
)
from hpcsel.learning.ranking.models.robust import Robust
from hpcsel.learning.ranking.selector.model import Selector
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import Columns, Fold, SplitError, fold_numbers, make_folds, pair_codes

if TYPE_CHECKING:
    import pandas as pd

    from hpcsel.learning.ranking.insights import Insights


@dataclass(frozen=True)
class RankingEvaluation:
    """Arrays and folds follow the rows of the data's `problems`."""

    settings: EvaluationSettings
    split: str  # "none" if no model could be evaluated
    folds: list[Fold]
    models: list[ModelChoice]  # those that were evaluated
    algorithms: list[str]  # those that have results
    ranks: Floats  # (problems, algorithms); NaN for a problem without results
    errors: dict[str, Floats]  # by model, each problem's ranking error; NaN if it was not tested
    metrics: pd.DataFrame  # the rows of metrics.csv
    summary: pd.DataFrame  # strings; the first column names the row, and the index means nothing
    finding: str  # the conclusion, and on further lines the numbers and the notes
    notes: list[str]  # what was left out, in sentences
    insights: Insights | None  # of the first model that gives a confidence
    selector: Selector | None  # `robust` fitted on all the problems, if they have probes

    @property
    def fold_numbers(self) -> Ints:
        """For each problem the fold that tests it, from 1; 0 if none does."""
        return fold_numbers(self.folds, len(self.ranks))


def check_ranking(
    settings: EvaluationSettings, problems: Columns, base: Path, seed: int = 0
) -> None:
    """Refuse settings that `evaluate_ranking` could not follow, before any work is done."""
    for choice in settings.models or ():
        make_model(choice, 0, base)
    if settings.split is not None:
        try:
            make_folds(settings.split, problems, seed)
        except SplitError as error:
            raise InputError(f"{error}; add some, or choose another") from None


def evaluate_ranking(
    data: RankingData,
    settings: EvaluationSettings,
    seed: int = 0,
    base: Path = Path(),
    advance: Advance | None = None,
) -> RankingEvaluation:
    """Rank the algorithms, then train and test each model. A user's file is relative to `base`."""
    from hpcsel.learning.ranking.findings import finding, summary
    from hpcsel.learning.ranking.insights import make_insights
    from hpcsel.learning.ranking.scoreboard import Scoreboard

    check_ranking(settings, data.problems, base, seed)
    labels = make_labels(data, settings.precision_floor)
    inputs = _inputs(data, seed)
    split = settings.split or default_split(data)
    notes = list(labels.notes)
    try:
        folds, obstacle = _folds(split, data, labels, inputs[PROBES].features, seed), ""
    except SplitError as error:
        split, folds, obstacle = "none", [], str(error)
    no_features, no_probes = (inputs[kind].blank for kind in (FEATURES, PROBES))
    lacking = no_probes if no_features.all() else no_probes | no_features
    if folds and (blank := lacking[labels.ranked].sum()):
        notes.append(f"Problems that the models saw without any feature: {blank:,}.")

    regrets = labels.costs - labels.costs.min(axis=1, keepdims=True)
    groups = pair_codes(data.problems)
    task = Task(inputs, labels.ranks, regrets, groups, folds, settings.missed_tie)
    wanted = settings.models or (TABLE_MODELS if data.is_table else DEFAULT_MODELS)
    choices = wanted if folds else []
    if no_features.all():
        blind = [c for c in choices if c.name not in (*BASELINES, "robust")]
        choices = [choice for choice in choices if choice not in blind]
        notes += [f"Left out for having no features: {choice.title}." for choice in blind]
    scores = {choice.title: score_model(choice, task, seed, base, advance) for choice in choices}
    board = Scoreboard(data, labels, split, task, choices, scores, seed)
    confident = [title for title, score in scores.items() if not np.isnan(score.confidence).all()]
    insights = (make_insights(t, scores[t], data, inputs[PROBES], labels.ranks) for t in confident)
    can_select = data.probes is not None and len(labels.algorithms) > 1
    return RankingEvaluation(
        settings=settings,
        split=split,
        folds=folds,
        models=choices,
        algorithms=labels.algorithms,
        ranks=labels.ranks,
        errors={title: score.error for title, score in scores.items()},
        metrics=board.metrics,
        summary=summary(board),
        finding="\n".join([*finding(board, obstacle), *notes]),
        notes=notes,
        insights=next(insights, None),
        selector=_fit_selector(wanted, task, labels, seed) if can_select else None,
    )


def _inputs(data: RankingData, seed: int) -> dict[str, Inputs]:
    features = Inputs(data.features, data.feature_names)
    return {
        FEATURES: features,
        PROBES: features if data.probes is None else Inputs(data.probes, data.probe_names),
        FINGERPRINTS: Inputs(fingerprints(data.problems, seed), ()),
    }


def _fit_selector(
    choices: list[ModelChoice], task: Task, labels: Labels, seed: int
) -> Selector | None:
    for choice in choices:
        if choice.name == "robust":
            model = Robust(choice.parameters, seed)
            with one_thread():
                fit_model(model, task, np.flatnonzero(labels.ranked))
            return model.selector
    return None


def default_split(data: RankingData) -> str:
    if data.is_table:
        return "leave-group-out" if "group" in data.problems else "10-fold"
    return default_study_split(data.problems)


def default_study_split(problems: Columns) -> str:
    return "holdout" if (problems["set"] == "test").any() else "leave-function-out"


def _folds(
    split: str, data: RankingData, labels: Labels, features: Floats, seed: int
) -> list[Fold]:
    """The folds over the problems that have results."""
    if len(labels.algorithms) < 2:
        raise SplitError("a ranking needs at least two algorithms")
    if np.isnan(features).all():
        raise SplitError("there are no features")
    rows = np.flatnonzero(labels.ranked)
    folds = make_folds(split, data.problems.iloc[rows], seed)
    return [Fold(rows[fold.train], rows[fold.test]) for fold in folds]
