"""The models that see images, which need the extras `dnn` and `encoder`."""

from pathlib import Path

import pandas as pd

from experiments.cmop_generated.curves import NETWORK
from experiments.cmop_generated.stored import Stored
from hpcsel.learning.classification.evaluation import evaluate_classification
from hpcsel.learning.settings import EvaluationSettings

_ENCODER = {"name": "ordinal-kernel", "features": "encoder", "generated_repeats": 1}
_SHORT = NETWORK | {"generated_repeats": 1, "epochs": 12}
MODELS = {
    "leave-problem-out": [
        _ENCODER | {"train_on": "benchmarks", "label": "encoder (35)"},
        _ENCODER | {"train_on": "generated", "label": "encoder (generated)"},
        _ENCODER | {"label": "encoder (both)"},
    ],
    # Training with the other benchmarks takes a fit a fold, so these get few folds and epochs.
    "leave-suite-out": [
        _SHORT | {"train_on": "generated", "label": "network (generated)"},
        _SHORT | {"label": "network (both)"},
    ],
}


def write(stored: Stored) -> None:
    tables = []
    for split, models in MODELS.items():
        settings = EvaluationSettings.model_validate({"split": split, "models": models})
        data, cache = stored.encoded_data, stored.cache
        tables.append(evaluate_classification(data, settings, 0, Path.cwd(), cache).metrics)
    stored.save_table("images", pd.concat(tables))
