"""From predictions to metrics with intervals, and the table of accuracies."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.core.types import Ints
from hpcsel.learning.cross_validate import UNTESTED
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.measures import CLASSES, Measured
from hpcsel.learning.splits import Fold
from hpcsel.learning.training import paper_training, supporting
from hpcsel.learning.wording import METRIC_COLUMNS, with_interval

FEASIBLE = 50  # per cent of the targets
ALL, HARDER = "all", f"above {FEASIBLE}"
ACCURACY, GAIN, CLASS_ERROR = "accuracy", "gain_over_dummy", "class_error"
_MOST_ALGORITHM_COLUMNS = 4


def metrics_of(
    data: Measured,
    predictions: Mapping[str, np.ndarray],
    split: str,
    folds: Sequence[Fold],
    seed: int,
) -> pd.DataFrame:
    """Means over the tested problems, for all cells together and for each."""
    if not folds:
        return pd.DataFrame(columns=METRIC_COLUMNS)
    names = data.names
    tested = np.concatenate([fold.test for fold in folds])
    tested = tested[np.argsort(names[tested], kind="stable")]
    labels = data.labels[tested].astype(np.int64)
    dummy_folds = paper_training(folds, data.problems).narrowed(folds, data.problems, seed)
    dummy_is_right = commonest_classes(data.labels, dummy_folds)[tested] == labels
    groups, rows = [ALL, *data.cells], []
    # Being feasible is so easy to predict that the harder cells deserve a mean of their own.
    harder = np.tile(np.array(data.levels) > FEASIBLE, len(data.algorithms))
    with_harder = supporting(data.problems).any() and harder.any()
    groups += [HARDER] * int(with_harder)
    for model, classes in predictions.items():
        errors = abs(classes[tested] - labels[..., None])
        accuracy = (errors == 0).mean(axis=-1)
        scores = {ACCURACY: accuracy, GAIN: accuracy - dummy_is_right, CLASS_ERROR: errors.mean(-1)}
        cells = np.stack(list(scores.values()), axis=1).reshape(len(tested), len(scores), -1)
        values = np.concatenate([cells.mean(axis=-1, keepdims=True), cells], axis=-1)
        if with_harder:
            values = np.concatenate([values, cells[..., harder].mean(-1, keepdims=True)], axis=-1)
        intervals = np.stack(bootstrap_mean(values, names[tested], seed), axis=-1)
        for metric, of_groups in zip(scores, intervals, strict=True):
            rows += [(split, model, metric, g, *i) for g, i in zip(groups, of_groups, strict=True)]
    return pd.DataFrame(rows, columns=METRIC_COLUMNS)


def commonest_classes(labels: Ints, folds: Sequence[Fold]) -> Ints:
    """What the dummy predicts: the commonest class in training, and the lowest of equals."""
    classes = np.full(labels.shape, UNTESTED)
    for train, test in folds:
        classes[test] = (labels[train, ..., None] == np.arange(CLASSES)).sum(axis=0).argmax(axis=-1)
    return classes


def accuracy_table(
    data: Measured, metrics: pd.DataFrame, *, intervals: bool = False
) -> pd.DataFrame:
    """The constrained paper's Table 2: a row per level and model, and a column per algorithm.

    With many algorithms it has a row per cell, and a column per model.
    """
    accuracies = metrics[metrics["metric"] == ACCURACY]
    text = {
        (row.model, row.group): with_interval(
            row.value, row.low if intervals else np.nan, row.high, ACCURACY
        )
        for row in accuracies.itertuples()
    }
    cells = np.reshape(data.cells, (len(data.algorithms), len(data.levels)))
    models = list(accuracies["model"].unique())
    if models and len(data.algorithms) > max(_MOST_ALGORITHM_COLUMNS, len(models)):
        rows = [[cell, *(text[model, cell] for model in models)] for cell in data.cells]
        return pd.DataFrame(rows, columns=["algorithm@targets", *models])
    rows = [
        [f"{level:g} %", model, *(text[model, cell] for cell in of_level)]
        for level, of_level in zip(data.levels, cells.T, strict=True)
        for model in models
    ]
    return pd.DataFrame(rows, columns=["targets", "model", *data.algorithms])


def overall_accuracies(metrics: pd.DataFrame) -> pd.Series:
    rows = metrics[(metrics["group"] == ALL) & (metrics["metric"] == ACCURACY)]
    return rows.set_index("model")["value"]
