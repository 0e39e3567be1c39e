"""What a model with a confidence tells about itself, and about the problems that it gets wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hpcsel.learning.cross_validate import Predictions
from hpcsel.learning.dataset import units
from hpcsel.learning.model import Model
from hpcsel.learning.ranking.metrics import ranking_errors
from hpcsel.learning.ranking.scoreboard import Scoreboard

_BINS = 5
CLOSENESS = "closeness of the true ranks"


class Insights(NamedTuple):
    model: str
    by_confidence: pd.DataFrame  # problems, confidence, promised_error, error; least sure first
    halves: tuple[float, float]  # the error of the more confident half, and of the rest
    importance: pd.DataFrame  # features, error_rise; the most important first
    functions: pd.DataFrame  # function, problems, error, confidence; the hardest first
    properties: pd.DataFrame  # property, correlation with the error; the strongest first


def make_insights(model: Model, found: Predictions, board: Scoreboard) -> Insights:
    data, title = board.data, model.title
    inputs, ranks, tested = model.inputs(data), data.labels, board.groups["all"]
    table = pd.DataFrame({"error": board.errors[title], "confidence": board.confidences[title]})
    table = table.iloc[tested]
    ordered = table.sort_values("confidence", kind="stable")
    bins = ordered.groupby(np.arange(len(table)) * min(_BINS, len(table)) // len(table))
    by_confidence = bins.mean().assign(
        problems=bins.size(), promised_error=lambda means: 1 - means["confidence"]
    )
    rest, sure = ordered["error"].iloc[: len(table) // 2], ordered["error"].iloc[len(table) // 2 :]
    rises = np.zeros(len(inputs.families()))
    for fold, problems, samples, guesses in found.spoilt:
        tried = np.concatenate([found.values[problems, :, samples][None], guesses])
        errors = ranking_errors(
            tried, np.broadcast_to(ranks[problems], tried.shape), board.missed_tie
        )
        rises += len(fold.test) / len(tested) * (errors[1:] - errors[0]).mean(axis=1)
    importance = pd.DataFrame({"features": list(inputs.families()), "error_rise": rises})

    first, second = (names[tested] for names in units(data.problems))
    both = [table.assign(function=first), table.assign(function=second)[first != second]]
    by_function = pd.concat(both).groupby("function")
    functions = by_function.mean().assign(problems=by_function.size()).reset_index()

    rows, places, _ = inputs.for_testing(tested)
    traits = pd.DataFrame(rows, columns=inputs.names).groupby(tested[places]).mean()
    traits[CLOSENESS] = -np.diff(np.sort(ranks[tested], axis=1), axis=1).mean(axis=1)
    return Insights(
        title,
        by_confidence[["problems", "confidence", "promised_error", "error"]],
        (float(sure.mean()), float(rest.mean())),
        importance.sort_values("error_rise", ascending=False, kind="stable"),
        functions[["function", "problems", "error", "confidence"]].sort_values(
            "error", ascending=False, kind="stable"
        ),
        _correlations(traits, table["error"]),
    )


def _correlations(traits: pd.DataFrame, errors: pd.Series) -> pd.DataFrame:
    """Spearman's, with a missing value in the middle. What does not vary is left out."""
    places = traits.rank()
    places, target = (places - places.mean()).fillna(0), errors.rank() - errors.rank().mean()
    norms = np.sqrt(np.square(places).sum() * np.square(target).sum())
    found = (places.mul(target, axis=0).sum() / norms[norms > 0]).dropna()
    found = found.sort_values(key=abs, ascending=False, kind="stable")
    return pd.DataFrame({"property": found.index, "correlation": found.to_numpy()})
