"""A study's stored results as a dataset."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from hpcsel.core.types import Floats, Json
from hpcsel.features.constrained import encoder, probe
from hpcsel.features.constrained.images import Images, normalised_images
from hpcsel.learning import dataset
from hpcsel.learning.cross_validate import FitStore
from hpcsel.learning.dataset import Dataset, FeatureSet
from hpcsel.learning.fit_pool import one_thread
from hpcsel.learning.planning import class_feature_sets
from hpcsel.learning.settings import EvaluationSettings
from hpcsel.study.manifest import FEATURES, FRONT, PROBES
from hpcsel.study.probing import BUDGET
from hpcsel.workflow.results.arrays import ResultArrays
from hpcsel.workflow.results.budget import Budget
from hpcsel.workflow.results.runs import dataset_of_runs

_WALK = 2.2  # the constrained features' Latin hypercube and walk, over the former alone


def stored_dataset(
    selection: ResultArrays,
    at_budget: Budget | None = None,
    settings: EvaluationSettings = EvaluationSettings(),  # noqa: B008, as it is frozen
    cache: FitStore | None = None,
) -> Dataset:
    """The runs, judged after `at_budget` evaluations if that is given, and all stored features.

    `settings` names the front that sets the optimum of I_CMOP's classes, and the models: the
    encoder's features are computed if one wants them, and kept in `cache`.
    """
    data = dataset_of_runs(selection, at_budget)
    if selection.tasks(FRONT):
        # Progress is measured from the exact front, and so is every measure but the classes.
        is_exact = settings.reference == "exact" or settings.measure
        data.problems["optimum"] = -selection.fronts(
            "hypervolume" if is_exact else "paper_hypervolume"
        )
    features = dict(_feature_sets(selection, data.column("budget", 0)))
    if (raw := selection.images()) is not None:
        images = np.array([normalised_images(own) for own in raw])
        cost = np.full(len(images), float(np.prod(raw.shape[2:4])))
        features[dataset.IMAGES] = FeatureSet(images, cost=cost)
        if dataset.ENCODER in class_feature_sets(settings):
            codes = np.array([_encoded(own, cache) for own in images])
            features[dataset.ENCODER] = FeatureSet(codes, (), cost, 0.0)
    return replace(data, features=features)


def _by_problem(selection: ResultArrays, kind: str, number: Callable[[Json], float]) -> Floats:
    """A number from the identity of each problem's task of that kind; 0 if it has none."""
    by_dim = {task.dim: number(task.identity) for task in selection.tasks(kind)}
    return np.array([by_dim.get(dim, 0) for dim in selection.column("dim").tolist()], float)


def _feature_sets(selection: ResultArrays, budgets: Floats) -> Iterator[tuple[str, FeatureSet]]:
    """The constrained sets count an undefined feature as 0, as the constrained paper does."""

    def sample(task: Json) -> int:
        return task["samples_per_dim"] * task["dim"]

    for kind in (kind for kind in (FEATURES, PROBES) if selection.tasks(kind)):
        values, names, present = selection.features(kind)
        identity, cost = (
            selection.tasks(kind)[0].identity,
            functools.partial(_by_problem, selection),
        )
        if "features" in identity or "many_features" in identity:
            yield dataset.LANDSCAPE, FeatureSet(values, names, cost(kind, lambda t: t["points"]))
        elif "constrained_features" in identity:
            yield dataset.LANDSCAPE, FeatureSet(values, names, _WALK * cost(kind, sample), 0.0)
        elif "probes" in identity:
            # The length of the runs is one more feature, so that a saved model knows its task.
            lengths = np.log2(budgets / selection.column("dim"))
            values = np.dstack([values, np.where(present, lengths[:, None], np.nan)])
            spent = cost(kind, lambda task: task["evaluations"])
            yield dataset.PROBES, FeatureSet(values, [*names, BUDGET], spent)
        else:
            probed = np.array([name.startswith(probe.PREFIX) for name in names], bool)
            for name, part, spent in (
                (dataset.SCALE_FREE, ~probed, cost(kind, sample)),
                (dataset.PROBE, probed, cost(kind, lambda task: (task["probe"] or [0])[-1])),
            ):
                if part.any():
                    yield name, FeatureSet(values[..., part], [*np.array(names)[part]], spent, 0.0)


def _encoded(images: Images, cache: FitStore | None) -> NDArray[np.float32]:
    """One problem's codes (repeats, features), each the mean over both orders of the objectives."""
    key = f"encoder {encoder.REVISION} {xxhash.xxh3_128_hexdigest(images.tobytes())}"
    if cache is not None and (stored := cache.get(key)) is not None:
        return stored
    with one_thread():
        codes = encoder.pretrained()(images.reshape(-1, *images.shape[2:]))
    codes = codes.reshape(*images.shape[:2], -1).mean(axis=1)
    if cache is not None:
        cache.put(key, codes)
    return codes
