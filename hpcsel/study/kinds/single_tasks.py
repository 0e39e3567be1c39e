"""The tasks of a study with one objective: features, probes and runs."""

import math
from functools import partial
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError, about
from hpcsel.core.keys import stream_seeds
from hpcsel.core.records import Bytes
from hpcsel.core.types import Floats, Ints, Json
from hpcsel.features.ela.groups import DEFAULT_GROUPS, make_feature_groups
from hpcsel.features.ela.pflacco_groups import PREFIX
from hpcsel.kernels.sampling import lhs
from hpcsel.learning.planning import needs_probes
from hpcsel.problems.fixed import free_part
from hpcsel.study import probing
from hpcsel.study.manifest import FEATURES, PROBES
from hpcsel.study.packed_progress import pack
from hpcsel.study.spec import Study
from hpcsel.study.tasks import Computed, Runs, Task, as_rows, run_tasks, sample_seeds


class SingleRuns(Runs):
    objectives = 1

    def _particulars(self, problem: Any, result: Any, count: int) -> tuple[Json, Bytes, Ints]:
        optimum = math.nan if problem.f_opt is None else float(problem.f_opt)
        columns = {
            "found_at": result.found_at,
            "x": result.x,
            "optimum": np.full(count, optimum),
            "maximize": np.full(count, problem.maximize, np.uint8),
        }
        levels_from = optimum if problem.standard_units else math.nan
        return columns, *pack(result.improvements, problem.maximize, levels_from)


class Features(Task):
    """Landscape features of a Latin hypercube sample."""

    kind = label = FEATURES

    def __init__(self, study: Study, dim: int) -> None:
        settings = study.features
        self.count, self._seed = settings.repeats, study.seed
        self._per_dim, self._points = settings.samples_per_dim, settings.samples_per_dim * dim
        groups = DEFAULT_GROUPS if settings.groups is None else settings.groups
        self._set = make_feature_groups(groups, settings.scale_y, study.base)
        self._set.check(dim, self._points)
        self.identity = {
            "features": self._set.identity,
            "dim": dim,
            "seed": self._seed,
            "points": self._points,
        }
        # Some of pflacco's groups evaluate further points, as many as their searches need.
        self.calls = None if any(group.startswith(PREFIX) for group in groups) else self._points
        if self._set.compiled:
            self.seconds = 1e-3 + 2e-10 * self._points**2 * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        seeds = sample_seeds(self._seed, problem, first, count)
        return [self._of_sample(free_part(problem, seed), seed) for seed in seeds]

    def _of_sample(self, problem: Any, seed: int) -> Computed:
        X, y = _sample(problem, self._per_dim, seed)
        minimised = partial(_minimised, problem)
        found = self._set.compute(X, y, minimised, problem.lower, problem.upper, seed)
        # HDF5 has no arrays of length 0.
        values = np.array([list(found.values()) or [math.nan]], float)
        return Computed(list(found), as_rows(values=values))


def feature_sample(study: Study, problem: Any, repeat: int) -> tuple[Floats, Floats]:
    """The points and the values from which `Features` computes that repeat."""
    (seed,) = sample_seeds(study.seed, problem, repeat, 1)
    return _sample(free_part(problem, seed), study.features.samples_per_dim, seed)


def _sample(problem: Any, per_dim: int, seed: int) -> tuple[Floats, Floats]:
    X = lhs(per_dim * problem.dim, problem.lower, problem.upper, seed)
    return X, _minimised(problem, X)


def _minimised(problem: Any, points: Floats) -> Floats:
    return -problem(points) if problem.maximize else problem(points)


class Probes(Task):
    """Features from short probing runs, for the models that need them."""

    kind = label = PROBES

    def __init__(self, study: Study, dim: int) -> None:
        settings, most = study.features, probing.most_evaluations(dim)
        self.count, self._seed = settings.repeats, study.seed
        # Whoever can afford only a small sample cannot afford long probes either.
        self._budget = min(dim * min(settings.samples_per_dim, probing.MOST_BY_DEFAULT), most)
        if settings.probes_per_dim is not None:
            self._budget = dim * settings.probes_per_dim
        if self._budget > most:
            raise InputError(f"probes_per_dim must be at most {most // dim:,} in dimension {dim}")
        self.identity = {
            "probes": probing.revisions(),
            "dim": dim,
            "seed": self._seed,
            "evaluations": self._budget,
        }
        self.calls = self._budget
        self.seconds = 2e-3 + 1e-7 * self._budget * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        seeds = stream_seeds([self._seed, problem.name, "probes"], first, count).tolist()
        budget = self._budget * free_part(problem).dim // problem.dim
        found = [probing.probe(free_part(problem, seed), budget, seed).features for seed in seeds]
        return [
            Computed(list(features), as_rows(values=[list(features.values())]))
            for features in found
        ]


def single_tasks(study: Study, dim: int) -> list[Task]:
    with about("[features]"):
        features = (
            [Features(study, dim), *_probe_tasks(study, dim)] if study.features.repeats else []
        )
    return [*features, *run_tasks(SingleRuns, study, dim)]


def _probe_tasks(study: Study, dim: int) -> list[Task]:
    if needs_probes(study.evaluation):
        return [Probes(study, dim)]
    if study.features.probes_per_dim is not None:
        raise InputError('probes_per_dim is for the model "robust"; add that, or leave this out')
    return []
