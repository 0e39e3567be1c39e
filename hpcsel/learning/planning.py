"""What an evaluation will need, and what it would refuse: known before anything is computed."""

from hpcsel.indicators.targets import LIMITS
from hpcsel.learning.classification.evaluation import check_classification
from hpcsel.learning.classification.models import feature_sets
from hpcsel.learning.dataset import LANDSCAPE, PROBES
from hpcsel.learning.ranking.evaluation import check_ranking
from hpcsel.learning.ranking.models.registry import needs_probes
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.splits import Columns, SplitError, default_split, make_folds

__all__ = ["check_classification", "check_ranking"]


def ranking_feature_sets(
    settings: EvaluationSettings, problems: Columns, algorithms: int, seed: int = 0
) -> set[str]:
    """The sets of features that will be used: none if no model can be evaluated."""
    try:
        make_folds(settings.split or default_split(problems), problems, seed)
    except SplitError:
        if settings.models is None:
            return set()
    if algorithms < 2:
        return set()
    return {LANDSCAPE, PROBES} if needs_probes(settings) else {LANDSCAPE}


def class_feature_sets(settings: EvaluationSettings) -> set[str]:
    """The sets of features that the models of a constrained study learn from."""
    return feature_sets(settings.models)


def class_checkpoints(budget: int) -> list[int]:
    """The checkpoints that the classes are read from."""
    return [limit for limit in LIMITS if limit < budget]
