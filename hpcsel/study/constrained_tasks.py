"""The tasks of a study with two objectives: the front, then runs, features and images."""

from typing import Any

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Json
from hpcsel.features.constrained import images, landscape
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.multi import fronts
from hpcsel.problems.constrained import Front
from hpcsel.study.config import Study
from hpcsel.study.manifest import FEATURES, FRONT
from hpcsel.study.tasks import Computed, Runs, Task, as_rows, sample_seeds

_FRONT_POINTS = 1000


def _front_identity(study: Study) -> Json:
    return {"revision": fronts.REVISION, "evaluations": study.settings.front_evaluations}


class FrontEstimate(Task):
    kind = label = FRONT
    count = 1

    def __init__(self, study: Study, dim: int) -> None:
        self.identity = {"dim": dim, **_front_identity(study)}

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        front = fronts.estimate_front(problem, self.identity["evaluations"])
        points = np.full((_FRONT_POINTS, 2), np.nan)
        points[: len(front.points)] = front.points
        fields = vars(front) | {"points": points}
        return [(None, as_rows(**{name: [value] for name, value in fields.items()}))]


def front_from_row(row: Any) -> Front:
    fields = {name: row[name].copy() for name in row.dtype.names}
    return Front(**fields | {"points": row["points"][~np.isnan(row["points"][:, 0])]})


class ConstrainedRuns(Runs):
    """`best` and `trace` are I_CMOP, from which any labels can be made later."""

    needs_front = True

    def __init__(self, study: Study, dim: int, label: str, optimizer: Optimizer) -> None:
        super().__init__(study, dim, label, optimizer)
        self.identity["front"] = _front_identity(study)
        self.seconds *= 10

    def _particulars(self, problem: Any, result: Any, count: int) -> Json:
        return {
            "violation_scale": result.violation_scale,
            "distance_scale": result.distance_scale,
            "optimum": np.full(count, -problem.front.hypervolume),
            "maximize": np.zeros(count, np.uint8),
        }


class ConstrainedFeatures(Task):
    """The 80 features, and the raw sample image that the network learns from."""

    kind = label = FEATURES
    seconds = 0.005

    def __init__(self, study: Study, dim: int) -> None:
        settings = study.features
        if stray := settings.model_fields_set & {"groups", "scale_y"}:
            raise InputError(f"{min(stray)} is for problems with one objective; leave it out")
        self.count, self.needs_front = settings.repeats, settings.known_front
        self._seed, self._samples_per_dim = study.settings.seed, settings.samples_per_dim
        self.identity = {
            "constrained_features": landscape.REVISION,
            "dim": dim,
            "seed": self._seed,
            "samples_per_dim": self._samples_per_dim,
            "front": _front_identity(study) if self.needs_front else None,
        }

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        options: Json = {"samples_per_dim": self._samples_per_dim}
        options["nadir"] = problem.front.nadir if self.needs_front else None
        seeds = sample_seeds(self._seed, problem, first, count)
        found = [landscape.constrained_features(problem, seed, **options) for seed in seeds]
        columns: Json = {"values": [list(features.values()) for features in found]}
        if problem.dim > 1:
            columns["image"] = [images.sample_image(problem, seed) for seed in seeds]
        return [(list(landscape.FEATURE_NAMES), as_rows(**columns))]


def probe_tasks(study: Study, dim: int) -> list[Task]:
    return []
