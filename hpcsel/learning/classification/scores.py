"""From predictions to metrics with intervals, the table of accuracies, and the finding."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.core.types import Ints
from hpcsel.learning.classification.data import CLASSES, UNTESTED, Classes, ClassificationData
from hpcsel.learning.classification.models import DUMMY
from hpcsel.learning.classification.training import paper_training, supporting
from hpcsel.learning.findings import with_interval
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.splits import Fold

COLUMNS = ("split", "model", "metric", "group", "value", "low", "high")

FEASIBLE = 50  # per cent of the targets
ALL, HARDER = "all", f"above {FEASIBLE}"
ACCURACY, GAIN, CLASS_ERROR = "accuracy", "gain_over_dummy", "class_error"


def metrics_of(
    data: ClassificationData,
    predictions: Mapping[str, Classes],
    split: str,
    folds: Sequence[Fold],
    seed: int,
) -> pd.DataFrame:
    """Means over the tested problems, for all cells together and for each."""
    if not folds:
        return pd.DataFrame(columns=COLUMNS)
    names = np.array(data.names)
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
    return pd.DataFrame(rows, columns=COLUMNS)


def commonest_classes(labels: Ints, folds: Sequence[Fold]) -> Ints:
    """What the dummy predicts: the commonest class in training, and the lowest of equals."""
    classes = np.full(labels.shape, UNTESTED)
    for train, test in folds:
        classes[test] = (labels[train, ..., None] == np.arange(CLASSES)).sum(axis=0).argmax(axis=-1)
    return classes


def accuracy_table(
    data: ClassificationData, metrics: pd.DataFrame, *, intervals: bool = False
) -> pd.DataFrame:
    """The paper's Table 2, as text: a row for each level and model, a column an algorithm."""
    accuracies = metrics[metrics["metric"] == ACCURACY]
    text = {
        (row.model, row.group): with_interval(
            row.value, row.low if intervals else np.nan, row.high, ACCURACY
        )
        for row in accuracies.itertuples()
    }
    cells = np.reshape(data.cells, (len(data.algorithms), len(data.levels)))
    rows = [
        [f"{level:g} %", model, *(text[model, cell] for cell in of_level)]
        for level, of_level in zip(data.levels, cells.T, strict=True)
        for model in accuracies["model"].unique()
    ]
    return pd.DataFrame(rows, columns=["targets", "model", *data.algorithms])


def overall_accuracies(metrics: pd.DataFrame) -> pd.Series:
    rows = metrics[(metrics["group"] == ALL) & (metrics["metric"] == ACCURACY)]
    return rows.set_index("model")["value"]


def best_model(metrics: pd.DataFrame, probing: Sequence[str] = ()) -> str:
    """The most accurate model. One that probes, or the dummy, wins only if there is no other."""
    rivals = _rivals(metrics, probing)
    return DUMMY if rivals.empty else rivals.idxmax()


def _rivals(metrics: pd.DataFrame, probing: Sequence[str]) -> pd.Series:
    others = overall_accuracies(metrics).drop(DUMMY, errors="ignore")
    plain = others.drop(list(probing), errors="ignore")
    return others if plain.empty else plain


def finding_of(
    metrics: pd.DataFrame,
    folds: Sequence[Fold],
    best: str,
    standing_for: str | None = None,
    probing: Sequence[str] = (),
) -> str:
    """Whether `best`, which may stand for a chosen model, beats the dummy."""
    if not folds:
        return "No model was judged: that takes two problems, one to train on and one to test."
    overall = metrics[metrics["group"] == ALL].set_index(["metric", "model"])
    accuracies, gains = overall.loc[ACCURACY, "value"], overall.loc[GAIN]
    tested = sum(len(fold.test) for fold in folds)
    opening = (
        f"On {tested:,} unseen problem{'s' * (tested > 1)} ({metrics['split'].iloc[0]}), "
        "the dummy, which always names the commonest class, is right "
        f"{_per_cent(abs(accuracies.iloc[0] - gains['value'].iloc[0]))} of the time."
    )
    rivals = _rivals(metrics, probing)
    if rivals.empty:
        return opening
    gain, low, high = (100 * gains.loc[best, end] for end in ("value", "low", "high"))
    subject = best if len(rivals) == 1 else f"The best of {len(rivals)} other models, {best},"
    if standing_for:
        subject = f"The model that generated problems chose, {standing_for},"
    if np.isnan(low):
        interval, verdict = "", "One tested problem gives no interval."
    else:
        interval = f" (95 % interval {low:+.1f} to {high:+.1f})"
        if low > 0:
            verdict = "It beats the dummy by more than the choice of problems explains."
        elif high < 0:
            verdict = "It is worse than the dummy."
        else:
            verdict = "That does not show it to be better than the dummy."
    return (
        f"{opening} {subject} is right {_per_cent(accuracies[best])} of the time: "
        f"{gain:+.1f} points{interval}. {verdict}"
    )


def _per_cent(share: float) -> str:
    return f"{100 * share:.1f} %"
