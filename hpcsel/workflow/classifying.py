"""From a constrained study's stored traces to its labels, evaluation and report."""

from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hpcsel.archive.fits import FitCache
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints
from hpcsel.features.constrained import encoder, probe
from hpcsel.features.constrained.images import Images, normalised_images
from hpcsel.indicators import targets
from hpcsel.learning.classification.data import ENCODER, PROBE, SCALE_FREE, ClassificationData
from hpcsel.learning.classification.evaluation import (
    ClassificationEvaluation,
    evaluate_classification,
)
from hpcsel.learning.classification.models import feature_sets
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.report.classification.sections import write_classification_report
from hpcsel.study.manifest import PROBES
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.results.arrays import ResultArrays, trace_at
from hpcsel.workflow.results.tables import problems_frame
from hpcsel.workflow.stored_study import StoredStudy


def classify(
    opened: StoredStudy,
    selection: ResultArrays,
    settings: EvaluationSettings,
    at_budget: int | None,
    folder: Path,
    facts: dict[str, str],
    observer: Observer,
) -> tuple[ClassificationEvaluation, Path]:
    cache = FitCache(opened.store)
    data, ecdf, checkpoints = classification_data(selection, settings, at_budget, cache)
    study = opened.manifest.study
    try:
        outcome = evaluate_classification(
            data, settings, study["seed"], opened.base, cache, advance=observer.advance
        )
    finally:
        observer.finish()
    facts["Reference hypervolume"] = settings.reference
    if outcome.probing:
        budgets = {task.identity["probe"][-1] // task.dim for task in selection.tasks(PROBES)}
        facts["Evaluations of a probing run"] = f"{max(budgets):,} a variable"
    report = write_classification_report(
        folder, study["name"], data, outcome, facts, ecdf, checkpoints
    )
    return outcome, report


def classification_data(
    selection: ResultArrays,
    settings: EvaluationSettings,
    at_budget: int | None = None,
    cache: FitCache | None = None,
) -> tuple[ClassificationData, Floats, Ints]:
    """The data of the problems that have all their results, their ECDFs and the checkpoints."""
    checkpoints = np.array([n for n in selection.checkpoints if n <= (at_budget or n)])
    runs, present = selection.runs({"trace": trace_at(checkpoints.tolist())})
    features, names, sampled = selection.features()
    reference = selection.fronts(
        "paper_hypervolume" if settings.reference == "paper" else "hypervolume"
    )
    whole = present.all(axis=(1, 2)) & sampled.all(axis=1) & ~np.isnan(reference)
    wanted, further = feature_sets(settings.models), {}
    if wanted & {SCALE_FREE, PROBE} and selection.tasks(PROBES):
        values, columns, sampled = selection.features(PROBES)
        whole &= sampled.all(axis=1)
        probed = np.array([name.startswith(probe.PREFIX) for name in columns], bool)
        parts = {SCALE_FREE: ~probed, PROBE: probed}
        further = {name: values[whole][..., part] for name, part in parts.items() if part.any()}
    if not whole.any():
        raise InputError("no problem has all its runs and features yet")
    # Between and past its own checkpoints, a run keeps its last value.
    traces = np.fmin.accumulate(
        np.nan_to_num(runs["trace"][whole], nan=np.inf, posinf=np.inf), axis=-1
    )
    reference = np.broadcast_to(reference[whole, None], traces.shape[:2])
    images = selection.images()
    if images is not None:
        images = np.array([normalised_images(raw) for raw in images[whole]])
        if ENCODER in wanted:
            further[ENCODER] = np.array([_encoded(own, cache) for own in images])
    data = ClassificationData(
        problems_frame(selection)[whole].reset_index(drop=True),
        selection.algorithms,
        settings.levels,
        targets.performance_classes(traces, checkpoints, reference, settings.levels),
        features[whole],
        names,
        images,
        further,
    )
    return data, targets.ecdf(traces, reference), checkpoints


def _encoded(images: Images, cache: FitCache | None) -> NDArray[np.float32]:
    """One problem's codes (repeats, features), each the mean over both orders of the objectives."""
    key = f"encoder {encoder.REVISION} {xxhash.xxh3_128_hexdigest(images.tobytes())}"
    if cache is not None and (stored := cache.get(key)) is not None:
        return stored
    with threadpool_limits(1):
        codes = encoder.pretrained()(images.reshape(-1, *images.shape[2:]))
    codes = codes.reshape(*images.shape[:2], -1).mean(axis=1)
    if cache is not None:
        cache.put(key, codes)
    return codes
