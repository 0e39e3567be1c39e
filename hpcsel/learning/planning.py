"""What an evaluation will need, and what it would refuse: known before anything is computed."""

from collections.abc import Collection
from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.indicators.targets import LIMITS
from hpcsel.learning.classification.design import class_folds, class_models
from hpcsel.learning.dataset import ENCODER, IMAGES, LANDSCAPE, PROBES, Columns
from hpcsel.learning.inputs import family_of
from hpcsel.learning.model import Target
from hpcsel.learning.registry import (
    NETWORK,
    SINGLE_SETS,
    choices_of,
    feature_sets,
    make_model,
    named_features,
)
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.splits import SplitError, default_split, make_folds


def check_ranking(
    settings: EvaluationSettings,
    problems: Columns,
    base: Path,
    seed: int = 0,
    groups: Collection[str] = (),
) -> None:
    """Refuse settings that the evaluation of ranks could not follow.

    `groups` are the study's groups of landscape features, if they are known.
    """
    # A user's own group may name its features as it likes.
    known = [*SINGLE_SETS, *groups] if groups and not any(":" in g for g in groups) else []
    for choice in settings.models or ():
        make_model(choice, Target.RANKS, seed, base)
        for name in named_features(choice) if known else ():
            if family_of(name) not in known:
                raise InputError(
                    f"models: {choice.name}: {unknown('set of features', name, known)}"
                )
    if settings.split is not None:
        try:
            make_folds(settings.split, problems, seed)
        except SplitError as error:
            raise InputError(f"{error}; add some, or choose another") from None


def check_classification(settings: EvaluationSettings, problems: Columns, base: Path) -> None:
    """Refuse settings that the evaluation of a constrained study could not follow."""
    if settings.measure is None:
        class_models(settings, base, problems, class_folds(settings, problems, 0)[1])
    else:
        check_ranking(settings, problems, base)
    wanted = class_feature_sets(settings)
    if wanted & {IMAGES, ENCODER} and min(problems["dim"]) < 2:
        user = ENCODER if ENCODER in wanted else f"model {NETWORK!r}"
        raise InputError(f"the {user} needs problems with two variables or more")


def ranking_feature_sets(
    settings: EvaluationSettings, problems: Columns, algorithms: int, seed: int = 0
) -> set[str]:
    """The sets of features that will be used: none if no model can be evaluated."""
    try:
        make_folds(settings.split or default_split(problems), problems, seed)
    except SplitError:
        if settings.models is None:  # a `robust` that the user names is still fitted and saved
            return set()
    return {LANDSCAPE} | _wanted(settings, Target.RANKS) if algorithms > 1 else set()


def needs_probes(settings: EvaluationSettings) -> bool:
    """Whether a model would learn from the probes, if it can be evaluated."""
    return PROBES in _wanted(settings, Target.RANKS)


def class_feature_sets(settings: EvaluationSettings) -> set[str]:
    """The sets of features that the models of a constrained study learn from."""
    return _wanted(settings, Target.CLASSES if settings.measure is None else Target.RANKS)


def class_checkpoints(budget: int) -> list[int]:
    """The checkpoints that the classes are read from."""
    return [limit for limit in LIMITS if limit < budget]


def _wanted(settings: EvaluationSettings, target: Target) -> set[str]:
    return {name for c in choices_of(settings, target) for name in feature_sets(c, target)}
