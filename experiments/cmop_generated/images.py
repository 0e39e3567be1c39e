"""The models that see images, which need the extras `dnn` and `encoder`."""

from pathlib import Path

from experiments.cmop_generated.curves import NETWORK
from experiments.cmop_generated.stored import Stored
from experiments.size import sized_model
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.settings import EvaluationSettings

_ENCODER = {"name": "ordinal-kernel", "features": "encoder", "generated_repeats": 1}
# Training with the other benchmarks takes a fit for each, so these fits are short.
_SHORT = NETWORK | {"generated_repeats": 1, "epochs": 12}
MODELS = [
    _ENCODER | {"train_on": "benchmarks", "label": "encoder (35)"},
    _ENCODER | {"train_on": "generated", "label": "encoder (generated)"},
    _ENCODER | {"label": "encoder (both)"},
    _SHORT | {"train_on": "generated", "label": "network (generated)"},
    _SHORT | {"label": "network (both)"},
]


def write(stored: Stored) -> None:
    settings = EvaluationSettings.model_validate({"models": list(map(sized_model, MODELS))})
    outcome = evaluate_classification(stored.encoded_data, settings, 0, Path.cwd(), stored.cache)
    stored.save_table("images", outcome.metrics)
