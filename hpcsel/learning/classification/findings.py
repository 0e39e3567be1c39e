"""The result of a constrained study in words."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hpcsel.learning.classification.scores import (
    ACCURACY,
    ALL,
    GAIN,
    commonest_classes,
    overall_accuracies,
)
from hpcsel.learning.intervals import bootstrap_mean
from hpcsel.learning.measures import CLASSES, Measured
from hpcsel.learning.registry import DUMMY
from hpcsel.learning.splits import Fold
from hpcsel.learning.wording import Verdict, counted, verdict_on

_CONCLUSIONS = {
    Verdict.BETTER: "{} predicts performance on unseen problems better than any fixed guess does.",
    Verdict.WORSE: "{} predicts performance on unseen problems worse than a fixed guess does.",
    Verdict.UNCLEAR: "There is no clear sign that performance on unseen problems can be predicted.",
    Verdict.TOO_FEW: "Too few problems were tested to tell whether performance can be predicted.",
}
_TASK = (
    f"The models say in which of {CLASSES} classes of evaluations an algorithm reaches a share of a"
    " problem's targets."
)


def best_model(metrics: pd.DataFrame, probing: Sequence[str]) -> str:
    """The most accurate model. One that probes, or the dummy, wins only if there is no other."""
    rivals = _rivals(metrics, probing)
    return DUMMY if rivals.empty else rivals.idxmax()


def finding(
    data: Measured,
    predictions: Mapping[str, np.ndarray],
    metrics: pd.DataFrame,
    folds: Sequence[Fold],
    seed: int,
    best: str,
    standing_for: str | None,
    probing: Sequence[str],
) -> str:
    """Whether `best`, which may stand for a chosen model, beats the dummy; the conclusion first."""
    if not folds:
        return "No model was judged: that takes two problems, one to train on and one to test."
    overall = metrics[metrics["group"] == ALL].set_index(["metric", "model"])
    accuracy, (gain, low, high) = (
        overall.loc[(ACCURACY, best), "value"],
        overall.loc[(GAIN, best), ["value", "low", "high"]],
    )
    tested = np.concatenate([fold.test for fold in folds])
    text = (
        f"{_TASK} On {counted(len(tested), 'unseen problem')} ({metrics['split'].iloc[0]}), the"
        f" dummy, which always names the commonest class, is right {_often(abs(accuracy - gain))}."
    )
    rivals = _rivals(metrics, probing)
    if rivals.empty:
        return f"Only the dummy was evaluated: no model learnt from the features.\n{text}"
    subject = best if len(rivals) == 1 else f"The best of {len(rivals)} other models, {best},"
    if standing_for:
        subject = f"The model that generated problems chose, {standing_for},"
    verdict = verdict_on(low, high, len(tested))
    interval = f" (95 % interval {100 * low:+z.1f} to {100 * high:+z.1f})"
    text += f" {subject} is right {_often(accuracy)}: {100 * gain:+z.1f} points"
    text += "." if verdict is Verdict.TOO_FEW else f"{interval}."

    if verdict is Verdict.BETTER:
        text += _gains_by_level(data, metrics, best)
        # Leaving a problem out makes its class the rarer one, so even a guess can beat the dummy.
        labels, names = data.labels[tested], data.names[tested]
        fixed = commonest_classes(data.labels, [Fold(tested, tested)])[tested] == labels
        right = (predictions[best][tested] == labels[..., None]).mean(axis=-1)
        if not bootstrap_mean((right - fixed).mean(axis=(1, 2)), names, seed).low > 0:
            verdict = Verdict.UNCLEAR
            text += (
                " But the model does not clearly beat the commonest class of the tested problems"
                f" themselves, which is right {_often(fixed.mean())}."
            )
    name = f"The model {standing_for or best}"
    return f"{_CONCLUSIONS[verdict].format(name)}\n{text}"


def _gains_by_level(data: Measured, metrics: pd.DataFrame, model: str) -> str:
    if len(data.levels) == 1:
        return ""
    rows = metrics[(metrics["model"] == model) & (metrics["metric"] == GAIN)].set_index("group")
    gains = rows.loc[data.cells, "value"].to_numpy().reshape(-1, len(data.levels)).mean(axis=0)
    parts = (f"{100 * g:+z.1f} at {level:g} %" for g, level in zip(gains, data.levels, strict=True))
    return f" By share of the targets, the gain is {', '.join(parts)}."


def _rivals(metrics: pd.DataFrame, probing: Sequence[str]) -> pd.Series:
    others = overall_accuracies(metrics).drop(DUMMY, errors="ignore")
    plain = others.drop(list(probing), errors="ignore")
    return others if plain.empty else plain


def _often(share: float) -> str:
    return f"{100 * share:.1f} % of the time"
