"""Paired differences between the preset's models at 70 and 90 %, from its stored fits."""

import numpy as np
import pandas as pd

from experiments.cmop_generated.stored import Stored
from hpcsel.learning.classification.evaluation import predict_classes
from hpcsel.learning.classification.scores import FEASIBLE, commonest_classes
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.model import Target
from hpcsel.learning.registry import make_model
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.splits import Fold
from hpcsel.learning.training import is_generated, supported_folds

CONSTANT = "the commonest class of all 36"
PAIRS = (
    ("blend (both)", CONSTANT),
    ("blend (both)", "forest (35)"),
    ("blend (both)", "blend (35)"),
    ("forest (both)", "forest (35)"),
    ("kernel, 80 (both)", "kernel, 80 (35)"),
    ("kernel, scale-free (both)", "kernel, 80 (both)"),
    ("probe (both)", "kernel, scale-free (both)"),
)


def write(stored: Stored) -> None:
    data = stored.data
    settings = EvaluationSettings.model_validate(stored.selection.manifest.study["evaluation"])
    named = [choice for choice in settings.models or () if choice.title in np.ravel(PAIRS)]
    models = [make_model(choice, Target.CLASSES) for choice in named]
    own, harder = np.flatnonzero(~is_generated(data.problems)), np.array(data.levels) > FEASIBLE
    rows = []
    for split in ("leave-problem-out", "leave-suite-out"):
        found = predict_classes(
            models, data, supported_folds(split, data.problems, 0), 0, stored.cache
        )
        found[CONSTANT] = commonest_classes(data.labels, [Fold(own, own)])[..., None]
        right = {
            title: (classes == data.labels[..., None])[own][:, :, harder].mean(axis=(1, 2, 3))
            for title, classes in found.items()
        }
        for one, other in PAIRS:
            interval = bootstrap_mean(right[one] - right[other], own, 0)
            rows.append((split, one, other, *map(float, interval)))
    columns = ["split", "model", "less", "value", "low", "high"]
    stored.save_table("contrasts", pd.DataFrame(rows, columns=columns))
