"""The tasks of a study with two objectives: the front, then runs, features and images."""

from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError, about
from hpcsel.core.keys import stream_seeds
from hpcsel.core.records import Bytes
from hpcsel.core.types import Ints, Json
from hpcsel.features.constrained import encoder, images, landscape, probe, scale_free
from hpcsel.learning.dataset import ENCODER, PROBE, SCALE_FREE
from hpcsel.learning.planning import class_checkpoints, class_feature_sets
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.multi import fronts
from hpcsel.optimizers.multi.recorder import SCALE_SAMPLE
from hpcsel.problems.constrained import ConstrainedProblem, Front
from hpcsel.problems.fixed import free_part
from hpcsel.study.kinds.constrained_probing import (
    PROBING_REVISION,
    PROBING_REVISION_IN_OWN_UNITS,
    probing_runs,
)
from hpcsel.study.manifest import FEATURES, FRONT, PROBES
from hpcsel.study.packed_progress import pack
from hpcsel.study.spec import Study
from hpcsel.study.tasks import Computed, Runs, Task, as_rows, run_tasks, sample_seeds

_PROBES_PER_DIM = 1000
_FRONT_POINTS = 1000


def _front_identity(study: Study) -> Json:
    return {"revision": fronts.REVISION, "evaluations": study.front_evaluations}


class FrontEstimate(Task):
    kind = label = FRONT
    count = 1

    def __init__(self, study: Study, dim: int) -> None:
        self.identity = {"dim": dim, **_front_identity(study)}
        self.calls = fronts.default_evaluations(ConstrainedProblem(abs, 0, 1, dim=dim))  # a user's
        if study.front_evaluations is not None:
            limits = fronts.LEAST_EVALUATIONS, fronts.MOST_EVALUATIONS
            self.calls = whole_number("front_evaluations", study.front_evaluations, *limits)

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        front = fronts.estimate_front(problem, self.identity["evaluations"])
        points = np.full((_FRONT_POINTS, problem.objectives), np.nan)
        points[: len(front.points)] = front.points
        fields = vars(front) | {"points": points}
        return [Computed(None, as_rows(**{name: [value] for name, value in fields.items()}))]


def front_from_row(row: Any) -> Front:
    fields = {name: row[name].copy() for name in row.dtype.names}
    return Front(**fields | {"points": row["points"][~np.isnan(row["points"][:, 0])]})


class ConstrainedRuns(Runs):
    """`best` and `trace` are I_CMOP, from which any labels can be made later."""

    objectives = 2
    needs_front = True

    def __init__(self, study: Study, dim: int, label: str, optimizer: Optimizer) -> None:
        super().__init__(study, dim, label, optimizer)
        self.identity["front"] = _front_identity(study)
        self.seconds *= 10
        self.calls = self._budget + SCALE_SAMPLE

    def _needed_checkpoints(self) -> list[int]:
        return class_checkpoints(self._budget)

    def _particulars(self, problem: Any, result: Any, count: int) -> tuple[Json, Bytes, Ints]:
        """A run's tail is its progress, and then its final front."""
        ideal, optimum = problem.front.ideal, -float(problem.front.hypervolume)
        records, sizes = pack(result.improvements, False, optimum)
        # From the ideal point, so that single precision suffices wherever the front lies.
        points = [(result.front(run) - ideal).astype("<f4") for run in range(count)]
        parts = zip(np.split(records, sizes.cumsum()[:-1]), points, strict=True)
        tails = [record.tobytes() + front.tobytes() for record, front in parts]
        columns = {
            "violation_scale": result.violation_scale,
            "distance_scale": result.distance_scale,
            "optimum": np.full(count, optimum),
            "maximize": np.zeros(count, np.uint8),
            "ideal": np.full((count, len(ideal)), ideal, float),
            "front_points": np.array([len(front) for front in points], np.uint32),
        }
        return columns, np.frombuffer(b"".join(tails), np.uint8), np.array([*map(len, tails)])


class ConstrainedFeatures(Task):
    """The 80 features, and the raw sample image that the network learns from."""

    kind = label = FEATURES
    seconds = 0.005

    def __init__(self, study: Study, dim: int) -> None:
        settings = study.features
        self.count, self.needs_front = settings.repeats, settings.known_front
        self._seed, self._samples_per_dim = study.seed, settings.samples_per_dim
        points = self._samples_per_dim * dim
        if points > landscape.MAX_SAMPLES:
            raise InputError(f"samples_per_dim times dim must be at most {landscape.MAX_SAMPLES:,}")
        # The sample, the walk with a third more points than neighbours at most, and the image.
        self.calls = 2 * points + points // 3 + images.SIDE**2
        self.identity = {
            "constrained_features": landscape.REVISION,
            "images": images.REVISION,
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
        if free_part(problem).dim > 1:
            columns["image"] = [images.sample_image(problem, seed) for seed in seeds]
        elif problem.dim > 1:  # all rows of a task have one form
            columns["image"] = np.full((count, *images.SHAPE), np.nan, np.float32)
        return [Computed(list(landscape.FEATURE_NAMES), as_rows(**columns))]


class FurtherFeatures(Task):
    """The scale-free features, and those of a probing run if a model asks for them."""

    kind = label = PROBES
    seconds = 0.01

    def __init__(self, study: Study, dim: int, probing: bool) -> None:
        settings = study.features
        self.count, self._seed = settings.repeats, study.seed
        self._samples_per_dim = settings.samples_per_dim
        self._budget = probing * dim * (settings.probes_per_dim or _PROBES_PER_DIM)
        if self._budget > landscape.MAX_SAMPLES:
            raise InputError(f"probes_per_dim times dim must be at most {landscape.MAX_SAMPLES:,}")
        self.calls = self._samples_per_dim * dim + self._budget
        self.revision_in_own_units = PROBING_REVISION_IN_OWN_UNITS if probing else None
        self.identity = {
            "scale_free_features": scale_free.REVISION,
            "probe": [probe.REVISION, PROBING_REVISION, self._budget] if probing else None,
            "dim": dim,
            "seed": self._seed,
            "samples_per_dim": self._samples_per_dim,
        }

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        whole, problem = problem, free_part(problem)
        seeds, per_dim = sample_seeds(self._seed, problem, first, count), self._samples_per_dim
        spreads = [landscape.spread_sample(problem, seed, per_dim) for seed in seeds]
        spreads = [scale_free.in_unit_box(spread, problem) for spread in spreads]
        found = [scale_free.features_of(spread) for spread in spreads]
        if self._budget:
            streams = stream_seeds([self._seed, problem.name, "probe"], first, count)
            runs = probing_runs(problem, streams, self._budget * problem.dim // whole.dim)
            for features, run, spread in zip(found, runs, spreads, strict=True):
                features |= probe.probe_features(scale_free.in_unit_box(run, problem), spread)
        return [Computed(list(found[0]), as_rows(values=[list(row.values()) for row in found]))]


def constrained_tasks(study: Study, dim: int) -> list[Task]:
    with about("[features]"):
        features = (
            [ConstrainedFeatures(study, dim), *_probe_tasks(study, dim)]
            if study.features.repeats
            else []
        )
    return [FrontEstimate(study, dim), *features, *run_tasks(ConstrainedRuns, study, dim)]


def _probe_tasks(study: Study, dim: int) -> list[Task]:
    """Further features, if a model needs them."""
    wanted = class_feature_sets(study.evaluation)
    if ENCODER in wanted:
        encoder.require_encoder()
    if study.features.probes_per_dim and PROBE not in wanted:
        raise InputError(f"probes_per_dim needs a model with features = {PROBE!r}; leave it out")
    if PROBE in wanted or SCALE_FREE in wanted:
        return [*FurtherFeatures(study, dim, PROBE in wanted).by_units()]
    return []
