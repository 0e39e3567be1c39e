"""Checking and running the evaluation of a constrained study. Importing this is cheap."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsel.core.errors import InputError
from hpcsel.learning.classification.data import Classes, ClassificationData
from hpcsel.learning.classification.models import CLASSIFIERS, NETWORK, Model, model_of
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import Columns, Fold, SplitError, make_folds

if TYPE_CHECKING:
    import pandas as pd

    from hpcsel.learning.classification.fitting import FitCache, Progress


@dataclass(frozen=True, eq=False)
class ClassificationEvaluation:
    split: str
    folds: list[Fold]  # none if the study has one problem
    predictions: dict[str, Classes]  # (problems, algorithms, levels, samples); -1 if untested
    metrics: "pd.DataFrame"
    summary: "pd.DataFrame"
    finding: str


def check_classification(settings: EvaluationSettings, problems: Columns, base: Path) -> None:
    """Raise `InputError` for whatever is wrong with `settings`, before anything is computed."""
    _folds(settings, problems, 0)
    _models(settings, base)
    if needs_images(settings) and min(problems["dim"]) < 2:
        raise InputError(f"the model {NETWORK!r} needs problems with two variables or more")


def needs_images(settings: EvaluationSettings) -> bool:
    """Whether a model learns from the images."""
    return any(choice.name == NETWORK for choice in settings.models or ())


def evaluate_classification(
    data: ClassificationData,
    settings: EvaluationSettings,
    seed: int,
    base: Path,
    cache: "FitCache | None",
    progress: "Progress | None" = None,
) -> ClassificationEvaluation:
    """Fit every model to every fold, but for the fits that `cache` holds, and score them.

    `seed` deals the folds and draws the intervals; the models keep the paper's seed.
    """
    from hpcsel.learning.classification.fitting import predict_folds
    from hpcsel.learning.classification.scores import accuracy_table, finding_of, metrics_of

    split, folds = _folds(settings, data.problems, seed)
    predictions = predict_folds(_models(settings, base), data, folds, cache, progress)
    metrics = metrics_of(data, predictions, split, folds, seed)
    summary, finding = accuracy_table(data, metrics), finding_of(data, metrics, folds)
    return ClassificationEvaluation(split, folds, predictions, metrics, summary, finding)


def _models(settings: EvaluationSettings, base: Path) -> list[Model]:
    choices = settings.models or [ModelChoice(name=name) for name in CLASSIFIERS]
    return [model_of(choice, base) for choice in choices]


def _folds(settings: EvaluationSettings, problems: Columns, seed: int) -> tuple[str, list[Fold]]:
    both_sets = len(set(problems["set"])) > 1
    default = "holdout" if both_sets else "leave-problem-out"
    split = default if settings.split is None else settings.split
    try:
        return split, make_folds(split, problems, seed)
    except SplitError:
        if len(problems["problem"]) > 1:
            raise
        return split, []  # its runs and classes are still worth a report
