"""Train and test the models that rank the algorithms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats, Ints
from hpcsel.learning.cross_validate import Advance, FitStore, cross_validate
from hpcsel.learning.dataset import LANDSCAPE, PROBES
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.inputs import inputs_of
from hpcsel.learning.measures import Measured
from hpcsel.learning.model import Model, Target, about_model
from hpcsel.learning.planning import check_ranking
from hpcsel.learning.prediction_table import prediction_table
from hpcsel.learning.ranking.findings import finding, summary
from hpcsel.learning.ranking.insights import Insights, make_insights
from hpcsel.learning.ranking.models.robust import Robust
from hpcsel.learning.ranking.scoreboard import Scoreboard
from hpcsel.learning.ranking.selector.model import Selector
from hpcsel.learning.registry import choices_of, make_model
from hpcsel.learning.relatives import with_relatives
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.learning.splits import (
    GIVEN_FOLDS,
    Fold,
    SplitError,
    default_split,
    fold_numbers,
    make_folds,
    pair_codes,
)


@dataclass(frozen=True)
class RankingEvaluation:
    """Arrays and folds follow the rows of the data's `problems`."""

    settings: EvaluationSettings
    split: str  # "none" if no model could be evaluated
    unit: str  # what counted as one independent case
    folds: list[Fold]
    fold_numbers: Ints  # for each problem the fold that tests it, from 1; 0 if none does
    models: list[Model]  # those that were evaluated
    errors: dict[str, Floats]  # by model, each problem's ranking error; NaN if it was not tested
    metrics: pd.DataFrame  # the rows of metrics.csv
    predictions: pd.DataFrame
    summary: pd.DataFrame  # strings; the first column names the row, and the index means nothing
    finding: str  # the conclusion, and on further lines the numbers and the notes
    insights: Insights | None  # of the first model that gives a confidence
    selector: Selector | None  # `robust` fitted on all the problems, if they have probes


def evaluate_ranking(
    data: Measured,
    settings: EvaluationSettings,
    seed: int = 0,
    base: Path = Path(),
    cache: FitStore | None = None,
    advance: Advance | None = None,
) -> RankingEvaluation:
    """Fit every model to every fold, and score them. A user's file is relative to `base`."""
    check_ranking(settings, data.problems, base, seed)
    given, split = data, settings.split or default_split(data.problems)
    if split != GIVEN_FOLDS:  # those are kept as they are, so that results can be compared
        data = with_relatives(data)
    choices = choices_of(settings, Target.RANKS, data.is_table)
    wanted = [make_model(choice, Target.RANKS, seed, base) for choice in choices]
    blanks = {name: inputs_of(data, [name]).blank for name in data.features}
    blanks = {name: blank for name, blank in blanks.items() if not blank.all()}
    # Relatives may have given the problems groups, and so a stricter default.
    split, notes = settings.split or default_split(data.problems), list(data.notes)
    without_probes = [m for m in wanted if isinstance(m, Robust) and PROBES not in blanks]
    for model in without_probes:
        model.features = (LANDSCAPE,)
    try:
        folds, obstacle = _folds(split, data, bool(blanks), seed), ""
    except SplitError as error:
        split, folds, obstacle = "none", [], str(error)
    models = [m for m in wanted if folds and (m.baseline or blanks.keys() >= {*m.features})]
    if folds:
        if blank := np.any([*blanks.values()], axis=0)[data.known].sum():
            notes.append(f"Problems that the models saw without any feature: {blank:,}.")
        if (
            data.has_size
            and not data.charges
            and any(data.spent_on(m.features).any() for m in models)
        ):
            notes.append("What the features spent is not charged.")
        if without_probes and not data.is_table:
            notes.append("There are no probes, so robust learnt from the landscape features.")
        notes += [f"Left out for having no features: {m.title}." for m in wanted if m not in models]

    for picky in (m for m in models if m.columns):  # refuse a misspelt name before any fit
        with about_model(picky.title):
            picky.inputs(data)
    found = {m.title: cross_validate(m, data, folds, seed, cache, advance) for m in models}
    board = Scoreboard(data, split, folds, models, found, settings.missed_tie, seed)
    families = pair_codes(data.problems)
    parted = (data is not given or data.is_table or settings.pool) and any(
        np.isin(families[fold.test], families[fold.train]).any() for fold in folds
    )
    insights = (make_insights(m, found[m.title], board) for m in models if m.confident)
    return RankingEvaluation(
        settings=settings,
        split=split,
        unit=data.unit,
        folds=folds,
        fold_numbers=fold_numbers(folds, len(data.problems)),
        models=models,
        errors=board.errors,
        metrics=board.metrics,
        predictions=prediction_table(data, split, folds, {t: p.final for t, p in found.items()}),
        summary=summary(board),
        finding="\n".join([*finding(board, obstacle, parted), *notes]),
        insights=next(insights, None),
        selector=_fit_selector(wanted, data),
    )


def _fit_selector(models: list[Model], data: Measured) -> Selector | None:
    model = next((m for m in models if isinstance(m, Robust) and m.features == (PROBES,)), None)
    if model is None or len(data.algorithms) < 2:
        return None
    inputs, problems = model.inputs(data), np.flatnonzero(data.known)
    known, places = inputs.for_training(problems, np.full(len(problems), inputs.values.shape[1]))
    model.groups = pair_codes(data.problems)[problems[places]]
    with one_thread():
        model.fit(known, data.labels[problems[places]])
    return model.selector


def _folds(split: str, data: Measured, has_features: bool, seed: int) -> list[Fold]:
    """The folds over the problems that have results."""
    if len(data.algorithms) < 2:
        raise SplitError("a ranking needs at least two algorithms")
    rows = np.flatnonzero(data.known)
    folds = make_folds(split, data.problems.iloc[rows], seed)
    if not has_features:
        raise SplitError("there are no features")
    return [Fold(rows[fold.train], rows[fold.test]) for fold in folds]
