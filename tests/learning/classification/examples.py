"""Small data whose right answers are known."""

import numpy as np
import pandas as pd

from hpcsel.learning.dataset import IMAGES, LANDSCAPE, FeatureSet
from hpcsel.learning.measures import Measured


class Cache(dict):
    def put(self, key, array):
        self[key] = array


def problems_table(count, tested=0):
    names = [f"P{i:04}" for i in range(count)]
    return pd.DataFrame(
        {
            "problem": names,
            "set": ["train"] * (count - tested) + ["test"] * tested,
            "suite": [f"S{i // 4}" for i in range(count)],
            "dim": 2,
            "function": names,
            "second": "",
            "instance": 0,
            "alpha": np.nan,
        }
    )


def example(count=12, repeats=3, tested=0, images=False, algorithms=("A", "B")):
    """At 50 all classes are 0; at 70 features and images tell 1 from 4; at 90 they are noise."""
    rng = np.random.default_rng(0)
    hard = np.arange(count) % 3 == 0
    labels = np.zeros((count, len(algorithms), 3), np.int64)
    labels[:, :, 1] = np.where(hard, 4, 1)[:, None]
    labels[:, :, 2] = rng.integers(2, 5, labels.shape[:2])
    features = rng.normal(size=(count, 1, 6)) + 0.2 * rng.normal(size=(count, repeats, 6))
    features[..., :3] += 20 * hard[:, None, None]
    sets = {LANDSCAPE: FeatureSet(features, list("abcdef"), undefined=0.0)}
    if images:
        pictures = rng.random((count, repeats, 2, 32, 32, 3), np.float32)
        pictures[..., 2] = pictures[..., 2] < np.where(hard, 0.9, 0.1).reshape(-1, 1, 1, 1, 1)
        sets[IMAGES] = FeatureSet(pictures)
    table, results = problems_table(count, tested), np.zeros((count, len(algorithms), 1))
    levels = 50, 70, 90
    return Measured(table, algorithms, results, sets, labels=labels, costs=labels, levels=levels)


def values(evaluation, model, metric="accuracy"):
    metrics = evaluation.of_split(evaluation.split)
    rows = metrics[(metrics["model"] == model) & (metrics["metric"] == metric)]
    return rows.set_index("group")["value"]
