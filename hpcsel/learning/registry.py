"""Models by name. A new model is a subclass of `Model` and a line in `MODELS`."""

from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.validation import validated
from hpcsel.learning.classification import models as classifiers
from hpcsel.learning.dataset import ENCODER, LANDSCAPE, PROBE, PROBES, SCALE_FREE
from hpcsel.learning.estimator import RankEstimator
from hpcsel.learning.model import Model, Target, about_model
from hpcsel.learning.ranking.models.baselines import BestConstant, Control, MeanRanks, RandomRanks
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees
from hpcsel.learning.ranking.models.robust import Robust
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.training import Training

DUMMY, NETWORK = "dummy", "dnn"
SELECTED = "selected"  # no model of its own: it stands for the best of the others

MODELS: dict[str, type[Model]] = {
    "robust": Robust,
    "xgboost": BoostedTrees,
    "control": Control,
    "mean": MeanRanks,
    "best-constant": BestConstant,
    "random": RandomRanks,
    DUMMY: classifiers.Dummy,
    "decision-tree": classifiers.DecisionTree,
    "random-forest": classifiers.RandomForest,
    "svc": classifiers.SupportVectors,
    "ordinal-forest": classifiers.OrdinalForest,
    "ordinal-kernel": classifiers.OrdinalKernel,
    "ordinal-blend": classifiers.OrdinalBlend,
    NETWORK: classifiers.Network,
}
_DEFAULTS = {
    Target.RANKS: ("robust", "xgboost", "control", "mean", "best-constant", "random"),
    Target.CLASSES: (DUMMY, "decision-tree", "random-forest", "svc"),
}
_FEATURE_SETS = {
    Target.RANKS: (LANDSCAPE, PROBES),
    Target.CLASSES: (LANDSCAPE, SCALE_FREE, PROBE, ENCODER),
}
_ESTIMATORS = {Target.RANKS: RankEstimator, Target.CLASSES: classifiers.Classifier}
# Tables always take many folds, and most of XGBoost's time goes into scanning its 256 bins.
_FOR_TABLES = {"xgboost": {"max_bin": 32}}


def choices_of(
    settings: EvaluationSettings, target: Target, is_table: bool = False
) -> list[ModelChoice]:
    """The models that `settings` names, else the default ones."""
    changes = _FOR_TABLES if is_table else {}
    return settings.models or [
        ModelChoice.model_validate({"name": name, **changes.get(name, {})})
        for name in _DEFAULTS[target]
    ]


def feature_sets(choice: ModelChoice, target: Target) -> tuple[str, ...]:
    """The sets of features that a model learns from. It loads nobody's code."""
    if "features" not in choice.parameters:
        return MODELS.get(choice.name, Model).features
    given, known = choice.parameters["features"], _FEATURE_SETS[target]
    sets = given if isinstance(given, list) and given else [given]
    for name in sets:
        if name not in known:
            raise InputError(f"models: {choice.name}: {unknown('set of features', name, known)}")
    return tuple(name for name in known if name in sets)


def make_model(choice: ModelChoice, target: Target, seed: int = 0, base: Path = Path()) -> Model:
    """An unfitted model, checked as far as is possible without data. Files lie in `base`."""
    names = [name for name, kind in MODELS.items() if kind.learns is target]
    estimator = _ESTIMATORS[target]
    if choice.name not in names and not {".", ":"} & set(choice.name):
        fault = unknown("model", choice.name, names + [SELECTED] * (target is Target.CLASSES))
        raise InputError(f"models: {fault} (an import path such as {estimator.example} works too)")
    own, features = choice.parameters, feature_sets(choice, target)
    if choice.name != NETWORK:
        own.pop("features", None)
    name = choice.title if choice.in_memory else choice.name
    with about_model(name):
        if choice.in_memory and choice.given_object is None:
            raise InputError("it was a Python object, which is never stored; pass it with models=")
        shared = Training.model_fields if target is Target.CLASSES else {}
        training = validated(Training, {key: own.pop(key) for key in shared if key in own})
        if choice.name in names:
            model = MODELS[choice.name](own, seed)
        else:
            model = estimator(own, seed, choice.name, base, choice.given_object)
    model.name, model.title = name, choice.label or model.title or choice.title
    model.features, model.training = features, training
    return model
