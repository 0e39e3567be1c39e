"""From a constrained study's stored traces to its labels, evaluation and report."""

from pathlib import Path

import numpy as np

from hpcsel.archive.fits import FitCache
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.features.constrained.images import normalised_images
from hpcsel.indicators import targets
from hpcsel.learning.classification.data import ClassificationData
from hpcsel.learning.classification.evaluation import (
    ClassificationEvaluation,
    evaluate_classification,
)
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.classification import write_classification_report
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.opening import Opened
from hpcsel.workflow.results import problems_frame
from hpcsel.workflow.selection import Selection, trace_at


def classify(
    opened: Opened,
    selection: Selection,
    settings: EvaluationSettings,
    at_budget: int | None,
    folder: Path,
    facts: dict[str, str],
    observer: Observer,
) -> tuple[ClassificationEvaluation, Path]:
    data, ecdf, checkpoints = classification_data(selection, settings, at_budget)
    study = opened.manifest.study
    try:
        outcome = evaluate_classification(
            data,
            settings,
            study["seed"],
            opened.base,
            FitCache(opened.store),
            lambda done, total: observer.advance("fitting", done, total),
        )
    finally:
        observer.finish()
    facts["Reference hypervolume"] = settings.reference
    report = write_classification_report(
        folder, study["name"], data, outcome, facts, ecdf, checkpoints
    )
    return outcome, report


def classification_data(
    selection: Selection, settings: EvaluationSettings, at_budget: int | None = None
) -> tuple[ClassificationData, Floats, Ints]:
    """The data of the problems that have all their results, their ECDFs and the checkpoints."""
    checkpoints = np.array([n for n in selection.checkpoints if n <= (at_budget or n)])
    runs, present = selection.runs({"trace": trace_at(checkpoints.tolist())})
    features, names, sampled = selection.features()
    reference = selection.fronts(
        "paper_hypervolume" if settings.reference == "paper" else "hypervolume"
    )
    whole = present.all(axis=(1, 2)) & sampled.all(axis=1) & ~np.isnan(reference)
    if not whole.any():
        raise InputError("no problem has all its runs and features yet")
    # Between and past its own checkpoints, a run keeps its last value.
    traces = np.fmin.accumulate(
        np.nan_to_num(runs["trace"][whole], nan=np.inf, posinf=np.inf), axis=-1
    )
    reference = np.broadcast_to(reference[whole, None], traces.shape[:2])
    images = selection.images()
    data = ClassificationData(
        problems_frame(selection)[whole].reset_index(drop=True),
        selection.algorithms,
        settings.levels,
        targets.performance_classes(traces, checkpoints, reference, settings.levels),
        features[whole],
        names,
        None if images is None else np.array([normalised_images(raw) for raw in images[whole]]),
    )
    return data, targets.ecdf(traces, reference), checkpoints
