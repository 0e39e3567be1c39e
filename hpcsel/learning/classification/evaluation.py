"""Checking and running the evaluation of a constrained study. Importing this is cheap."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsel.core.errors import InputError
from hpcsel.learning.classification.best_candidate import VALIDATION, candidates_of
from hpcsel.learning.classification.data import ENCODER, PROBE, Classes, ClassificationData
from hpcsel.learning.classification.models import (
    CLASSIFIERS,
    DUMMY,
    NETWORK,
    SELECTED,
    Model,
    feature_sets,
    model_of,
)
from hpcsel.learning.classification.training import (
    Training,
    paper_training,
    supported_folds,
    supporting,
    validation_folds,
)
from hpcsel.learning.ranking.models.base import about_model
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import Columns, Fold, SplitError

if TYPE_CHECKING:
    import pandas as pd

    from hpcsel.learning.classification.fitting import FitCache
    from hpcsel.learning.cross_validate import Advance

BY_PROBLEM, BY_SUITE = "leave-problem-out", "leave-suite-out"


@dataclass(frozen=True, eq=False)
class ClassificationEvaluation:
    split: str
    folds: list[Fold]  # none if the study has one problem
    predictions: dict[str, Classes]  # (problems, algorithms, levels, samples); -1 if untested
    metrics: "pd.DataFrame"  # with generated problems, also of other splits than `split`
    summary: "pd.DataFrame"
    finding: str
    headline: str = DUMMY  # the model that the finding is about
    probing: list[str] = field(default_factory=list)  # the models that cost a probing run

    def of_split(self, split: str) -> "pd.DataFrame":
        return self.metrics[self.metrics["split"] == split]


def check_classification(settings: EvaluationSettings, problems: Columns, base: Path) -> None:
    """Raise `InputError` for whatever is wrong with `settings`, before anything is computed."""
    _models(settings, base, problems, _folds(settings, problems, 0)[1])
    if needs_images(settings) and min(problems["dim"]) < 2:
        user = f"model {NETWORK!r}" if ENCODER not in feature_sets(settings.models) else ENCODER
        raise InputError(f"the {user} needs problems with two variables or more")


def needs_images(settings: EvaluationSettings) -> bool:
    """Whether a model learns from the images."""
    names = [choice.name for choice in settings.models or ()]
    return NETWORK in names or ENCODER in feature_sets(settings.models)


def evaluate_classification(
    data: ClassificationData,
    settings: EvaluationSettings,
    seed: int,
    base: Path,
    cache: "FitCache | None",
    advance: "Advance | None" = None,
) -> ClassificationEvaluation:
    """Fit every model to every fold, but for the fits that `cache` holds, and score them.

    `seed` deals the folds and draws the intervals; the models keep the paper's seed.
    """
    import pandas as pd

    from hpcsel.learning.classification import findings, scores
    from hpcsel.learning.classification.fitting import predict_folds

    def judge(
        models: list[Model], split: str, folds: list[Fold]
    ) -> tuple[dict[str, Classes], pd.DataFrame]:
        predictions = predict_folds(models, data, folds, cache, advance, seed)
        predictions |= {title: predictions[winner] for title, winner in winners.items()}
        return predictions, scores.metrics_of(data, predictions, split, folds, seed)

    split, folds = _folds(settings, data.problems, seed)
    models, choices = _models(settings, base, data.problems, folds)
    winners: dict[str, str] = {}
    others = []
    if choices:
        rivals = {model.title: model for among in choices.values() for model in among}
        validation = judge([*rivals.values()], VALIDATION, validation_folds(data.problems, seed))[1]
        ranking = scores.overall_accuracies(validation)
        winners = {t: ranking[[m.title for m in among]].idxmax() for t, among in choices.items()}
        others.append(validation)
    predictions, metrics = judge(models, split, folds)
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
        predictions,
        pd.concat([metrics, *others[::-1]], ignore_index=True),
        scores.accuracy_table(data, metrics),
        findings.finding(
            data, predictions, metrics, folds, seed, headline, winners.get(headline), probing
        ),
        headline,
        probing,
    )


def _models(
    settings: EvaluationSettings, base: Path, problems: Columns, folds: list[Fold]
) -> tuple[list[Model], dict[str, list[Model]]]:
    """The models to fit, and for each one that is `selected`, those that it chooses among."""
    choices = settings.models or [ModelChoice(name=name) for name in CLASSIFIERS]
    models = []
    for choice in (choice for choice in choices if choice.name != SELECTED):
        model = model_of(choice, base)
        if choice.name == DUMMY and not choice.parameters.keys() & Training.model_fields:
            model = replace(model, training=paper_training(folds, problems))  # type: ignore[type-var]
        with about_model(choice.name):
            model.training.narrowed(folds, problems, 0)
        models.append(model)
    candidates = {}
    for choice in (choice for choice in choices if choice.name == SELECTED):
        with about_model(choice.name):
            validation_folds(problems, 0)
            candidates[choice.title] = candidates_of(choice, models)
    return models, candidates


def _folds(settings: EvaluationSettings, problems: Columns, seed: int) -> tuple[str, list[Fold]]:
    both_sets = len(set(problems["set"])) > 1
    default = "holdout" if both_sets else BY_PROBLEM
    split = default if settings.split is None else settings.split
    try:
        return split, supported_folds(split, problems, seed)
    except SplitError:
        if len(problems["problem"]) > 1:
            raise
        return split, []  # its runs and classes are still worth a report
