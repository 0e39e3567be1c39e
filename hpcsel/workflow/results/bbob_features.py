"""Landscape features for the BBOB problems of logs, which come without any."""

from dataclasses import replace

import numpy as np

from hpcsel.features.ela import FEATURE_NAMES
from hpcsel.learning.dataset import LANDSCAPE, Dataset, FeatureSet
from hpcsel.problems.bbob import MAX_INSTANCE, bbob
from hpcsel.study.kinds.single_tasks import Features
from hpcsel.study.spec import Study
from hpcsel.workflow.observer import Observer

SAMPLES_PER_DIM = 50  # few, since what the features spend is charged
_DIMS = 2, 97  # beyond that, the quadratic model has more terms than the sample has points


def with_bbob_features(data: Dataset, observer: Observer) -> Dataset:
    """With the features that a study with `samples_per_dim = 50` gives, unless it has its own."""
    problems = data.problems
    if data.is_table or _has_features(data):
        return data
    is_bbob = (problems["suite"] == "bbob") & problems["dim"].between(*_DIMS)
    is_bbob &= problems["function"].isin([f"f{number}" for number in range(1, 25)])
    is_bbob &= problems["instance"].between(1, MAX_INSTANCE)
    if not is_bbob.any():
        return data
    observer.note(f"computing features from samples of {SAMPLES_PER_DIM} points per variable")
    study = Study(
        name="logs",
        budget=1,
        algorithms="random-search",
        problems=[{"suite": "bbob", "dim": 2}],
        features={"samples_per_dim": SAMPLES_PER_DIM},
    )
    values = np.full((len(problems), 1, len(FEATURE_NAMES)), np.nan)
    for dim, own in problems[is_bbob].groupby("dim"):
        task = Features(study, int(dim))
        for row, function, instance in zip(
            own.index, own["function"], own["instance"], strict=True
        ):
            [(_, found, *_)] = task.compute(bbob(int(function[1:]), instance, int(dim)), 0, 1)
            values[row] = found["values"]
    cost = np.where(is_bbob, SAMPLES_PER_DIM * problems["dim"], 0.0)
    return replace(data, features={LANDSCAPE: FeatureSet(values, FEATURE_NAMES, cost)})


def _has_features(data: Dataset) -> bool:
    """An archive may have them for only some of the instances that are pooled."""
    if LANDSCAPE not in data.features:
        return bool(data.features)
    lacking = np.isnan(data.features[LANDSCAPE].values).all(axis=(1, 2))
    return not (lacking.any() and (data.problems["suite"] == "bbob").all())
