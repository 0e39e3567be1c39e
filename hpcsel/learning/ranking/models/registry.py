"""Models by name. A new model is one file and one line here."""

from pathlib import Path

from hpcsel.core.errors import InputError, unknown
from hpcsel.learning.ranking.models.base import PROBES, Model, about_model
from hpcsel.learning.ranking.models.best_constant import BestConstant
from hpcsel.learning.ranking.models.boosted_trees import BoostedTrees, import_without_sklearn
from hpcsel.learning.ranking.models.control import Control
from hpcsel.learning.ranking.models.estimator import Estimator
from hpcsel.learning.ranking.models.mean_ranks import MeanRanks
from hpcsel.learning.ranking.models.random_ranks import RandomRanks
from hpcsel.learning.ranking.models.robust import Robust
from hpcsel.learning.settings import EvaluationSettings, ModelChoice

MODELS: dict[str, type[Model]] = {
    "robust": Robust,
    "xgboost": BoostedTrees,
    "control": Control,
    "mean": MeanRanks,
    "best-constant": BestConstant,
    "random": RandomRanks,
}
BASELINES = ("control", "mean", "best-constant", "random")
DEFAULT_MODELS = [ModelChoice(name=name) for name in MODELS]
# Tables always take many folds, and most of XGBoost's time goes into scanning its 256 bins.
TABLE_BINS = 32
TABLE_MODELS = [
    ModelChoice.model_validate({"name": name, "max_bin": TABLE_BINS} if name == "xgboost" else name)
    for name in MODELS
]


def needs_probes(settings: EvaluationSettings) -> bool:
    names = {choice.name for choice in settings.models or DEFAULT_MODELS}
    return any(MODELS[name].sees == PROBES for name in names & MODELS.keys())


def make_model(choice: ModelChoice, seed: int, base: Path) -> Model:
    """An unfitted model. A user's file is relative to `base`."""
    if choice.name not in MODELS and not {".", ":"} & set(choice.name):
        raise InputError(
            f"models: {unknown('model', choice.name, MODELS)} (an import path such as"
            " sklearn.ensemble.ExtraTreesRegressor works too)"
        )
    with about_model(choice.name):
        if choice.name in MODELS:
            return MODELS[choice.name](choice.parameters, seed)
        return Estimator(choice.name, base, choice.parameters, seed)


def import_quickly(settings: EvaluationSettings) -> None:
    """Load what the default models need, and no more.

    Only for a process that ends after the evaluation, such as a command: XGBoost's scikit-learn
    classes may not work in it afterwards.
    """
    choices = settings.models or DEFAULT_MODELS
    names = {choice.name for choice in choices}
    plain = not any(choice.parameters for choice in choices)
    if plain and "xgboost" in names and names <= {choice.name for choice in DEFAULT_MODELS}:
        import_without_sklearn()
