"""Train and test the models of a constrained study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.learning.classification import findings, scores
from hpcsel.learning.classification.design import (
    BY_PROBLEM,
    BY_SUITE,
    VALIDATION,
    class_folds,
    class_models,
)
from hpcsel.learning.cross_validate import Advance, FitStore, cross_validate
from hpcsel.learning.dataset import PROBE
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model
from hpcsel.learning.prediction_table import prediction_table
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.splits import Fold, SplitError
from hpcsel.learning.training import supported_folds, supporting, validation_folds


@dataclass(frozen=True, eq=False)
class ClassificationEvaluation:
    split: str
    folds: list[Fold]  # none if the study has one problem
    classes: dict[str, np.ndarray]  # (problems, algorithms, levels, samples); -1 if untested
    metrics: pd.DataFrame  # also of other splits than `split`
    predictions: pd.DataFrame  # likewise
    summary: pd.DataFrame
    finding: str
    headline: str  # the model that the finding is about
    probing: list[str]  # the models that cost a probing run

    def of_split(self, split: str) -> pd.DataFrame:
        return self.metrics[self.metrics["split"] == split]


def predict_classes(
    models: Sequence[Model],
    data: Measured,
    folds: Sequence[Fold],
    seed: int = 0,
    cache: FitStore | None = None,
    advance: Advance | None = None,
) -> dict[str, np.ndarray]:
    """Each model's classes: (problems, algorithms, levels, samples)."""
    found = {m.title: cross_validate(m, data, folds, seed, cache, advance).values for m in models}
    return {title: values.reshape(*data.labels.shape, -1) for title, values in found.items()}


def evaluate_classification(
    data: Measured,
    settings: EvaluationSettings,
    seed: int = 0,
    base: Path = Path(),
    cache: FitStore | None = None,
    advance: Advance | None = None,
) -> ClassificationEvaluation:
    """Fit every model to every fold, and score them. The models keep the paper's seed."""

    def judge(
        models: list[Model], split: str, folds: list[Fold]
    ) -> tuple[dict[str, np.ndarray], pd.DataFrame]:
        classes = predict_classes(models, data, folds, seed, cache, advance)
        classes |= {title: classes[winner] for title, winner in winners.items()}
        tables.append(prediction_table(data, split, folds, classes))
        return classes, scores.metrics_of(data, classes, split, folds, seed)

    split, folds = class_folds(settings, data.problems, seed)
    models, choices = class_models(settings, base, data.problems, folds)
    for model in models:  # so that missing inputs are refused before any fit
        model.inputs(data)
    winners: dict[str, str] = {}
    others: list[pd.DataFrame] = []
    tables: list[pd.DataFrame] = []
    if choices:
        rivals = {model.title: model for among in choices.values() for model in among}
        validation = judge([*rivals.values()], VALIDATION, validation_folds(data.problems, seed))[1]
        ranking = scores.overall_accuracies(validation)
        winners = {t: ranking[[m.title for m in among]].idxmax() for t, among in choices.items()}
        others.append(validation)
    classes, metrics = judge(models, split, folds)
    if split == BY_PROBLEM and supporting(data.problems).any():
        with suppress(SplitError):  # one suite only
            others.append(
                judge(models, BY_SUITE, supported_folds(BY_SUITE, data.problems, seed))[1]
            )

    probing = [model.title for model in models if PROBE in model.features]
    probing += [title for title, winner in winners.items() if winner in probing]
    headline = next(iter(winners), None) or findings.best_model(metrics, probing)
    return ClassificationEvaluation(
        split,
        folds,
        classes,
        pd.concat([metrics, *others[::-1]], ignore_index=True),
        pd.concat(tables, ignore_index=True),
        scores.accuracy_table(data, metrics),
        findings.finding(
            data, classes, metrics, folds, seed, headline, winners.get(headline), probing
        ),
        headline,
        probing,
    )
