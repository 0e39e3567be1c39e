"""The model `selected`: whichever of the study's other models is best on generated problems."""

from collections.abc import Sequence

from hpcsel.core.errors import InputError, unknown
from hpcsel.learning.classification.data import PROBE
from hpcsel.learning.classification.models import DUMMY, Model
from hpcsel.learning.ranking.models.base import refuse_unknown
from hpcsel.learning.settings import ModelChoice

VALIDATION = "generated-problems"  # its name as a split in the metrics


def candidates_of(choice: ModelChoice, models: Sequence[Model]) -> list[Model]:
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
