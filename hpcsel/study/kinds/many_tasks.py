"""The tasks of a study with three or more objectives: the front, then runs and features.

The identities of fronts and runs name the number of objectives, as their rows' widths depend on it.
"""

import functools
from importlib import metadata
from typing import Any

from hpcsel.core.errors import InputError, about
from hpcsel.core.types import Json
from hpcsel.features import many
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.multi import fronts
from hpcsel.study.kinds.constrained_tasks import ConstrainedRuns, FrontEstimate
from hpcsel.study.manifest import FEATURES
from hpcsel.study.spec import Study
from hpcsel.study.tasks import Computed, Task, as_rows, run_tasks, sample_seeds


def _front_identity(objectives: int) -> Json:
    return {"objectives": objectives, "revision": [fronts.MANY_REVISION, metadata.version("pymoo")]}


class ManyFrontEstimate(FrontEstimate):
    def __init__(self, objectives: int, study: Study, dim: int) -> None:
        super().__init__(study, dim)
        self.identity |= _front_identity(objectives)


class ManyRuns(ConstrainedRuns):
    def __init__(
        self, objectives: int, study: Study, dim: int, label: str, optimizer: Optimizer
    ) -> None:
        self.objectives = objectives
        super().__init__(study, dim, label, optimizer)
        self.identity["front"] |= _front_identity(objectives)

    def _needed_checkpoints(self) -> list[int]:
        return []


class ManyFeatures(Task):
    kind = label = FEATURES

    def __init__(self, study: Study, dim: int) -> None:
        settings = study.features
        self.count, self._seed = settings.repeats, study.seed
        self._samples_per_dim = settings.samples_per_dim
        self.calls = self._samples_per_dim * dim
        if self.calls > many.MAX_SAMPLES:
            raise InputError(f"samples_per_dim times dim must be at most {many.MAX_SAMPLES:,}")
        if settings.probes_per_dim:
            raise InputError("probes_per_dim is for one or two objectives; leave it out")
        self.identity = {
            "many_features": many.REVISION,
            "dim": dim,
            "seed": self._seed,
            "points": self.calls,
        }

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        found = [
            many.many_features(problem, seed, samples_per_dim=self._samples_per_dim)
            for seed in sample_seeds(self._seed, problem, first, count)
        ]
        return [Computed(list(found[0]), as_rows(values=[list(row.values()) for row in found]))]


def many_tasks(objectives: int, study: Study, dim: int) -> list[Task]:
    with about("[features]"):
        features = [ManyFeatures(study, dim)] if study.features.repeats else []
    runs = run_tasks(functools.partial(ManyRuns, objectives), study, dim)
    return [ManyFrontEstimate(objectives, study, dim), *features, *runs]
