"""What a study computes for each problem of one dimension, and how one unit is computed."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, ClassVar

import numpy as np

from hpcsel.core.errors import InputError, about
from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Json, Rows
from hpcsel.optimizers.base import Optimizer, run_seeds
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.study.manifest import FEATURES, RUNS
from hpcsel.study.spec import Algorithm, Study

# Names for the columns of the field `values`, if it has one, and the rows.
Computed = tuple[list[str] | None, Rows]


class Task(ABC):
    kind: ClassVar[str]
    label: str
    count: int  # runs or repeats a problem
    identity: Json  # with the problem and the run's number, all that determines a result
    seconds: float = math.inf  # a rough cost of one, on a compiled problem
    needs_front: bool = False

    @abstractmethod
    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        """Results `first` to `first + count - 1`, in order."""


def as_rows(**columns: Any) -> Rows:
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    dtype = [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()]
    rows = np.empty(len(next(iter(arrays.values()))), dtype)
    for name, array in arrays.items():
        rows[name] = array
    return rows


class Runs(Task):
    """Runs of one algorithm on a single-objective problem."""

    kind = RUNS

    def __init__(self, study: Study, dim: int, label: str, optimizer: Optimizer) -> None:
        settings = study.settings
        self.label, self.count = label, settings.runs
        self._optimizer, self._seed = optimizer, settings.seed
        self._budget = settings.budget_in(dim)
        optimizer.check(dim, self._budget)
        self._checkpoints = optimizer.default_checkpoints(self._budget)
        if settings.checkpoints is not None:
            # With a budget for each dimension, the later ones may suit only the larger problems.
            self._checkpoints = np.unique(
                np.minimum([*settings.checkpoints, self._budget], self._budget)
            )
        self.identity = {
            "algorithm": optimizer.name,
            "parameters": optimizer.parameters,
            "revision": optimizer.revision,
            "dim": dim,
            "seed": self._seed,
            "budget": self._budget,
            "checkpoints": self._checkpoints.tolist(),
        }
        if optimizer.compiled:
            self.seconds = 2e-8 * self._budget * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        seeds = run_seeds(self._seed, problem, self._optimizer, first, count)
        result = self._optimizer.run(problem, seeds, self._budget, self._checkpoints)
        shared = {
            name: getattr(result, name) for name in ("best", "evaluations", "invalid", "trace")
        }
        return [(None, as_rows(**shared, **self._particulars(problem, result, count)))]

    def _particulars(self, problem: Any, result: Any, count: int) -> Json:
        return {
            "found_at": result.found_at,
            "x": result.x,
            "optimum": np.full(count, math.nan if problem.f_opt is None else problem.f_opt, float),
            "maximize": np.full(count, problem.maximize, np.uint8),
        }


class Features(Task):
    """Landscape features of a Latin hypercube sample."""

    kind = label = FEATURES

    def __init__(self, study: Study, dim: int) -> None:
        from hpcsel.features.groups import DEFAULT_GROUPS, make_feature_set

        settings = study.features
        self.count, self._seed = settings.repeats, study.settings.seed
        self._points = settings.samples_per_dim * dim
        groups = DEFAULT_GROUPS if settings.groups is None else settings.groups
        self._set = make_feature_set(groups, settings.scale_y, study.base)
        self._set.check(dim, self._points)
        self.identity = {
            "features": self._set.identity,
            "dim": dim,
            "seed": self._seed,
            "points": self._points,
        }
        if self._set.compiled:
            self.seconds = 1e-3 + 2e-10 * self._points**2 * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        from hpcsel.kernels.sampling import lhs

        def minimised(points: Any) -> Any:
            return -problem(points) if problem.maximize else problem(points)

        computed: list[Computed] = []
        for seed in sample_seeds(self._seed, problem, first, count):
            X = lhs(self._points, problem.lower, problem.upper, seed)
            found = self._set.compute(
                X, minimised(X), minimised, problem.lower, problem.upper, seed
            )
            # HDF5 has no arrays of length 0.
            values = np.array([list(found.values()) or [math.nan]], float)
            computed.append((list(found), as_rows(values=values)))
        return computed


def sample_seeds(seed: int, problem: Any, first: int, count: int) -> list[int]:
    return stream_seeds([seed, problem.name, "sample"], first, count).tolist()


def make_tasks(study: Study, dim: int, objectives: int) -> list[Task]:
    """All that the study computes for a problem with `dim` variables."""
    tasks: list[Task] = []
    runs: type[Runs] = Runs
    features: Any = Features
    if objectives == 2:
        from hpcsel.study import constrained_tasks as constrained

        tasks.append(constrained.FrontEstimate(study, dim))
        runs, features = constrained.ConstrainedRuns, constrained.ConstrainedFeatures
        probe_tasks = constrained.probe_tasks
    else:
        from hpcsel.study.probe_task import probe_tasks
    with about("[features]"):
        tasks += [features(study, dim), *probe_tasks(study, dim)]
    algorithms = study.settings.algorithms
    with about("algorithms"):
        for label, algorithm in zip(_labels(algorithms), algorithms, strict=True):
            optimizer = make_optimizer(algorithm.name, algorithm.parameters, study.base)
            optimizer.check_objectives(objectives)
            task = runs(study, dim, label, optimizer)
            for other in tasks:
                if other.identity == task.identity:
                    raise InputError(f"{other.label} is listed twice with the same parameters")
                if other.kind == RUNS and other.label == label:
                    raise InputError(f"two are called {label!r}; give each its own label")
            tasks.append(task)
    return tasks


def _labels(algorithms: list[Algorithm]) -> list[str]:
    """Their names, with the parameters where a name is used more than once."""
    uses = Counter(algorithm.name for algorithm in algorithms if not algorithm.label)

    def label(algorithm: Algorithm) -> str:
        given = " ".join(f"{key}={value}" for key, value in sorted(algorithm.parameters.items()))
        spelt_out = given and uses[algorithm.name] > 1
        return algorithm.label or (f"{algorithm.name}({given})" if spelt_out else algorithm.name)

    return [label(algorithm) for algorithm in algorithms]
