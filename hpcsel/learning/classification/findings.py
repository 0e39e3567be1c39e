"""The result of a constrained study in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpcsel.core.wording import counted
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
from hpcsel.learning.wording import Verdict, verdict_on, with_cost

_CONCLUSIONS = {
    Verdict.BETTER: "{} predicts performance on unseen problems better than any fixed guess does.",
    Verdict.WORSE: "{} predicts performance on unseen problems worse than a fixed guess does.",
    Verdict.UNCLEAR: "There is no clear sign that performance on unseen problems can be predicted.",
    Verdict.TOO_FEW: "Too few problems were tested to tell whether performance can be predicted.",
}
_TASK = (
    "The models predict how soon an algorithm reaches a given share of a problem's targets, as one"
    f" of {CLASSES} classes, from at once to never."
)
_WEAKEST_FIRST = Verdict.WORSE, Verdict.TOO_FEW, Verdict.UNCLEAR, Verdict.BETTER


class Trial(NamedTuple):
    """The models on one split."""

    split: str
    folds: list[Fold]
    classes: dict[str, np.ndarray]  # by model: (problems, algorithms, levels, samples)
    metrics: pd.DataFrame


def best_model(metrics: pd.DataFrame, probing: Sequence[str]) -> str:
    """The most accurate model. One that probes, or the dummy, wins only if there is no other."""
    rivals = _rivals(metrics, probing)
    return DUMMY if rivals.empty else rivals.idxmax()


def finding(
    data: Measured,
    trials: Sequence[Trial],
    seed: int,
    best: str,
    standing_for: str | None,
    probing: Sequence[str],
    cost: float,
) -> list[str]:
    """Whether `best`, which may stand for a chosen model, beats the dummy; the conclusion first.

    The weakest trial leads. `cost` is that of the model's features, in runs.
    """
    if not trials[0].folds:
        return ["No model was judged: that takes two problems, one to train on and one to test."]
    rivals = _rivals(trials[0].metrics, probing)
    if rivals.empty:
        text = _against_dummy(data, trials[0], seed, best, "")[2]
        return ["Only the dummy was evaluated: no model learnt from the features.", _TASK + text]
    subject = best if len(rivals) == 1 else f"The best of {len(rivals)} other models, {best},"
    if standing_for:
        subject = f"The model that generated problems chose, {standing_for},"
    subjects = [subject, *[standing_for or best] * (len(trials) - 1)]
    (verdict, _, text), *stronger = sorted(
        (_against_dummy(data, t, seed, best, s) for t, s in zip(trials, subjects, strict=True)),
        key=lambda found: (_WEAKEST_FIRST.index(found[0]), found[1]),
    )
    conclusion = _CONCLUSIONS[verdict].format(f"The model {standing_for or best}")
    return [with_cost(conclusion, cost), _TASK + text, *(text.strip() for *_, text in stronger)]


def _against_dummy(
    data: Measured, trial: Trial, seed: int, model: str, subject: str
) -> tuple[Verdict, float, str]:
    """The verdict, the gain, and the numbers in words. With no `subject`, only the dummy's."""
    overall = trial.metrics[trial.metrics["group"] == ALL].set_index(["metric", "model"])
    accuracy = overall.loc[(ACCURACY, model), "value"]
    gain, low, high = overall.loc[(GAIN, model), ["value", "low", "high"]]
    tested = np.concatenate([fold.test for fold in trial.folds])
    text = (
        f" On {counted(len(tested), 'unseen problem')} ({trial.split}), the dummy, which always"
        f" names the commonest class, is right {_often(abs(accuracy - gain))}."
    )
    verdict = verdict_on(low, high, len(tested))
    if not subject:
        return verdict, gain, text
    interval = f" (95 % interval {100 * low:+z.1f} to {100 * high:+z.1f})"
    text += f" {subject} is right {_often(accuracy)}: {100 * gain:+z.1f} points"
    text += "." if verdict is Verdict.TOO_FEW else f"{interval}."

    if verdict is Verdict.BETTER:
        text += _gains_by_level(data, trial.metrics, model)
        # Leaving a problem out makes its class the rarer one, so even a guess can beat the dummy.
        labels, names = data.labels[tested], data.names[tested]
        fixed = commonest_classes(data.labels, [Fold(tested, tested)])[tested] == labels
        right = (trial.classes[model][tested] == labels[..., None]).mean(axis=-1)
        if not bootstrap_mean((right - fixed).mean(axis=(1, 2)), names, seed).low > 0:
            verdict = Verdict.UNCLEAR
            text += (
                " But the model does not clearly beat the commonest class of the tested problems"
                f" themselves, which is right {_often(fixed.mean())}."
            )
    return verdict, gain, text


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
