"""The folds and the models of a constrained study. Importing this is cheap."""

from collections.abc import Sequence
from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.learning.dataset import PROBE, Columns
from hpcsel.learning.model import Model, Target, about_model, refuse_unknown
from hpcsel.learning.registry import DUMMY, SELECTED, choices_of, make_model
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.splits import Fold, SplitError
from hpcsel.learning.training import Training, paper_training, supported_folds, validation_folds

BY_PROBLEM, BY_FUNCTION, BY_SUITE = "leave-problem-out", "leave-function-out", "leave-suite-out"
VALIDATION = "generated-problems"  # the split on which `selected` is chosen


def class_folds(
    settings: EvaluationSettings, problems: Columns, seed: int
) -> tuple[str, list[Fold]]:
    default = "holdout" if len(set(problems["set"])) > 1 else BY_PROBLEM
    split = default if settings.split is None else settings.split
    try:
        return split, supported_folds(split, problems, seed)
    except SplitError:
        if len(problems["problem"]) > 1:
            raise
        return split, []  # its runs and classes are still worth a report


def class_models(
    settings: EvaluationSettings, base: Path, problems: Columns, folds: list[Fold]
) -> tuple[list[Model], dict[str, list[Model]]]:
    """The models to fit, and for each one that is `selected`, those that it chooses among."""
    choices, models = choices_of(settings, Target.CLASSES), []
    for choice in (choice for choice in choices if choice.name != SELECTED):
        model = make_model(choice, Target.CLASSES, base=base)
        if choice.name == DUMMY and not choice.parameters.keys() & Training.model_fields:
            model.training = paper_training(folds, problems)
        with about_model(choice.name):
            model.training.narrowed(folds, problems, 0)
        models.append(model)
    candidates = {}
    for choice in (choice for choice in choices if choice.name == SELECTED):
        with about_model(choice.name):
            validation_folds(problems, 0)
            candidates[choice.title] = _candidates(choice, models)
    return models, candidates


def _candidates(choice: ModelChoice, models: Sequence[Model]) -> list[Model]:
    """Those under `among`; by default all that train on generated problems and never probe."""
    refuse_unknown(choice.parameters, ["among"])
    able = {
        model.title: model
        for model in models
        if model.training.train_on != "benchmarks" and model.title != DUMMY
    }
    among = choice.parameters.get("among", [t for t in able if PROBE not in able[t].features])
    if not isinstance(among, list) or not among:
        raise InputError("it needs other models to choose among, which train on generated problems")
    for title in among:
        if not isinstance(title, str) or title not in able:
            raise InputError(unknown("model that trains on generated problems", title, able))
    return [able[title] for title in dict.fromkeys(among)]
