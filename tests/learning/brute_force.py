"""The measures by their definitions, from the precision of every evaluation (runs, evaluations)."""

import numpy as np

COCO_TARGETS = [10.0 ** ((10 - k) / 5) for k in range(51)]


def first_hits(precisions, targets):
    reached = precisions[:, None] <= np.asarray(targets)[:, None]
    return np.where(reached.any(axis=2), reached.argmax(axis=2) + 1, np.inf)


def expected_time(precisions, target):
    hits = first_hits(precisions, [target])
    successes = np.isfinite(hits).sum()
    return np.minimum(hits, precisions.shape[1]).sum() / successes if successes else np.inf


def area(precisions, bounds=(1e-8, 1e2)):
    """Each evaluation scores the best before it, and a run's first value scores for itself."""
    best = np.fmin.accumulate(precisions, axis=1)
    before = np.column_stack([best[:, 0], best[:, :-1]])
    logs = np.log10(np.where(np.isnan(before), best, before).clip(*bounds) / bounds[1])
    return np.nan_to_num(logs / np.log10(bounds[0] / bounds[1])).mean(axis=1)
