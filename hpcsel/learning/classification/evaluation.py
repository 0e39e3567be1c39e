"""Train and test the models of a constrained study."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.learning.classification import findings, scores
from hpcsel.learning.classification.design import (
    BY_FUNCTION,
    BY_SUITE,
    VALIDATION,
    class_folds,
    class_models,
)
from hpcsel.learning.cross_validate import Advance, FitStore, cross_validate
from hpcsel.learning.dataset import PROBE
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model, Target
from hpcsel.learning.prediction_table import prediction_table
from hpcsel.learning.registry import DUMMY, choices_of
from hpcsel.learning.relatives import with_relatives
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import Fold, SplitError
from hpcsel.learning.training import supported_folds, validation_folds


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
    """Fit every model to every fold, and score them. The models have a fixed seed of their own."""

    def judge(models: list[Model], split: str, folds: list[Fold]) -> findings.Trial:
        classes = predict_classes(models, data, folds, seed, cache, advance)
        classes |= {title: classes[winner] for title, winner in winners.items()}
        metrics = scores.metrics_of(data, classes, split, folds, seed)
        return findings.Trial(split, folds, classes, metrics)

    notes = []
    if not data.features:
        named = choices_of(settings, Target.CLASSES)
        settings = settings.model_copy(update={"models": [ModelChoice(name=DUMMY)]})
        notes += [f"Left out for having no features: {c.title}." for c in named if c.name != DUMMY]
    split, folds = class_folds(settings, data.problems, seed)
    models, choices = class_models(settings, base, data.problems, folds)
    for model in models:  # so that missing inputs are refused before any fit
        model.inputs(data)
    winners: dict[str, str] = {}
    validations = []
    if choices:
        rivals = {model.title: model for among in choices.values() for model in among}
        validations = [judge([*rivals.values()], VALIDATION, validation_folds(data.problems, seed))]
        ranking = scores.overall_accuracies(validations[0].metrics)
        winners = {t: ranking[[m.title for m in among]].idxmax() for t, among in choices.items()}
    trials = [main := judge(models, split, folds)]
    if folds and split not in ("holdout", BY_SUITE):
        trials += [judge(models, *stricter) for stricter in _stricter(data, main, seed)]

    probing = [model.title for model in models if PROBE in model.features]
    probing += [title for title, winner in winners.items() if winner in probing]
    headline = next(iter(winners), None) or findings.best_model(main.metrics, probing)
    fitted = winners.get(headline, headline)
    cost = data.runs_spent_on(next((m.features for m in models if m.title == fitted), ()))
    lines = findings.finding(data, trials, seed, headline, winners.get(headline), probing, cost)
    trials += validations
    predictions = [prediction_table(data, each.split, each.folds, each.classes) for each in trials]
    return ClassificationEvaluation(
        split,
        folds,
        main.classes,
        pd.concat([each.metrics for each in trials], ignore_index=True),
        pd.concat(predictions, ignore_index=True),
        scores.accuracy_table(data, main.metrics),
        "\n".join([*lines, *notes]),
        headline,
        probing,
    )


def _stricter(data: Measured, trial: findings.Trial, seed: int) -> list[tuple[str, list[Fold]]]:
    """A split that keeps relatives together, if there is one: by suite, or else by function."""
    with suppress(SplitError):  # one suite only
        return [(BY_SUITE, supported_folds(BY_SUITE, data.problems, seed))]
    problems = with_relatives(data).problems
    functions = problems["function"].to_numpy(str)
    if any(np.isin(functions[test], functions[train]).any() for train, test in trial.folds):
        with suppress(SplitError):
            return [(BY_FUNCTION, supported_folds(BY_FUNCTION, problems, seed))]
    return []
