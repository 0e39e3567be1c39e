"""Models by name. A new model is a subclass of `Model` and a line in `MODELS`."""

from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.validation import validated
from hpcsel.learning.classification import models as classifiers
from hpcsel.learning.dataset import ENCODER, LANDSCAPE, PROBE, PROBES, SCALE_FREE
from hpcsel.learning.model import Model, Target, about_model
from hpcsel.learning.ranking.models.baselines import BestConstant, Control, MeanRanks, RandomRanks
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees
from hpcsel.learning.ranking.models.cost_aware import CostAware
from hpcsel.learning.ranking.models.own_selector import OwnSelector
from hpcsel.learning.ranking.models.pairwise import Pairwise
from hpcsel.learning.ranking.models.robust import Robust
from hpcsel.learning.settings import EvaluationSettings, ModelChoice
from hpcsel.learning.training import Training

COST_AWARE, DUMMY, NETWORK = "cost-aware", "dummy", "dnn"
SELECTED = "selected"  # no model of its own: it stands for the best of the others

MODELS: dict[str, type[Model]] = {
    COST_AWARE: CostAware,
    "pairwise": Pairwise,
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
SINGLE_SETS = (LANDSCAPE, PROBES)  # the sets of features of a study with one objective
CONSTRAINED_SETS = (LANDSCAPE, SCALE_FREE, PROBE, ENCODER)
_FEATURE_SETS = {
    Target.RANKS: (*SINGLE_SETS, *CONSTRAINED_SETS[1:]),
    Target.CLASSES: CONSTRAINED_SETS,
}
_ESTIMATORS = {Target.RANKS: OwnSelector, Target.CLASSES: classifiers.Classifier}
# Tables always take many folds, and most of XGBoost's time goes into scanning its 256 bins.
_FOR_TABLES = {"xgboost": {"max_bin": 32}}


def choices_of(
    settings: EvaluationSettings, target: Target, is_table: bool = False
) -> list[ModelChoice]:
    """The models that `settings` names, else the default ones."""
    changes = _FOR_TABLES if is_table else {}
    has_size = settings.has_size or (is_table and settings.measure is None)
    return settings.models or [
        ModelChoice.model_validate({"name": name, **changes.get(name, {})})
        for name in (*[COST_AWARE] * has_size, *_DEFAULTS[target])
    ]


def named_features(choice: ModelChoice) -> list[str]:
    """What its key `features` lists: sets, families of landscape features, or single ones."""
    if "features" not in choice.parameters:
        return []
    given = choice.parameters["features"]
    names = given if isinstance(given, list | tuple) and given else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"models: {choice.name}: unknown set of features {given!r}; list names")
    return list(names)


def feature_sets(choice: ModelChoice, target: Target) -> tuple[str, ...]:
    """The sets of features that a model learns from. It loads nobody's code."""
    names, known = named_features(choice), _FEATURE_SETS[target]
    for name in names if target is Target.CLASSES else ():
        if name not in known:
            raise InputError(f"models: {choice.name}: {unknown('set of features', name, known)}")
    sets = {name if name in known else LANDSCAPE for name in names}
    return tuple(name for name in known if name in sets) or MODELS.get(choice.name, Model).features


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
    if LANDSCAPE not in (named := named_features(choice)):
        model.columns = tuple(name for name in named if name not in _FEATURE_SETS[target])
    return model
