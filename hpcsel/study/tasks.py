"""What a study computes for each problem of one dimension, and how one unit is computed."""

import copy
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hpcsel.core.errors import InputError, about
from hpcsel.core.in_memory import plain_name, without_id
from hpcsel.core.keys import key_of, stream_seeds
from hpcsel.core.records import TAIL_BYTES, Bytes
from hpcsel.core.types import Ints, Json, Rows
from hpcsel.optimizers.base import Optimizer, run_seeds
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.study.manifest import RUNS, TaskEntry
from hpcsel.study.spec import Algorithm, Study


class Computed(NamedTuple):
    names: list[str] | None  # of the columns of the field `values`, if it has one
    rows: Rows
    tails: Bytes | None = None


class Task(ABC):
    kind: ClassVar[str]
    label: str
    count: int  # runs or repeats per problem
    identity: Json  # with the problem and the run's number, all that determines a result
    seconds: float = math.inf  # a rough cost of one, on a compiled problem
    calls: int | None  # of the problem, at most, per result; None if nobody can tell
    needs_front: bool = False
    standard_units: bool | None = None  # if set, it is only for problems with, or without, them
    revision_in_own_units: int | str | None = None

    @property
    def key(self) -> str:
        return f"{key_of([self.kind, self.identity]):016x}"

    def entry(self, dim: int) -> TaskEntry:
        described = self.label, dim, self.count, self.needs_front, self.identity
        return TaskEntry(self.key, self.kind, *described, self.standard_units)

    def by_units(self) -> list[Self]:
        """Itself, or two tasks if it computes otherwise on a function in its own units."""
        if self.revision_in_own_units is None:
            return [self]
        standard, own = copy.copy(self), copy.copy(self)
        standard.standard_units, own.standard_units = True, False
        own.identity = self.identity | {"revision_in_own_units": self.revision_in_own_units}
        return [standard, own]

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
    """Runs of one algorithm."""

    kind = RUNS
    objectives: int

    def __init__(self, study: Study, dim: int, label: str, optimizer: Optimizer) -> None:
        optimizer.check_objectives(self.objectives)
        self.label, self.count = label, study.runs
        self._optimizer, self._seed = optimizer, study.seed
        self.calls = self._budget = study.budget_in(dim)
        optimizer.check(dim, self._budget)
        self._checkpoints = optimizer.default_checkpoints(self._budget)
        if (listed := study.checkpoints_in(dim)) is not None:
            # With a budget for each dimension, the later ones may suit only the larger problems.
            wanted = [*listed, *self._needed_checkpoints(), self._budget]
            self._checkpoints = np.unique(np.minimum(wanted, self._budget))
        self.identity = {
            "algorithm": optimizer.name,
            "parameters": optimizer.parameters,
            "revision": optimizer.revision,
            "dim": dim,
            "seed": self._seed,
            "budget": self._budget,
            "checkpoints": self._checkpoints.tolist(),
        }
        self.revision_in_own_units = optimizer.revision_in_own_units
        if optimizer.compiled:
            self.seconds = 2e-8 * self._budget * dim

    def compute(self, problem: Any, first: int, count: int) -> list[Computed]:
        seeds = run_seeds(self._seed, problem, self._optimizer, first, count)
        result = self._optimizer.run(problem, seeds, self._budget, self._checkpoints)
        shared = {
            name: getattr(result, name) for name in ("best", "evaluations", "invalid", "trace")
        }
        columns, tails, sizes = self._particulars(problem, result, count)
        rows = as_rows(**shared, **columns, **{TAIL_BYTES: sizes.astype(np.uint32)})
        return [Computed(None, rows, tails)]

    def _needed_checkpoints(self) -> list[int]:
        """Those that the evaluation reads, whichever the study lists."""
        return []

    @abstractmethod
    def _particulars(self, problem: Any, result: Any, count: int) -> tuple[Json, Bytes, Ints]:
        """What depends on the kind of study: further columns, the rows' tails and their sizes."""


def sample_seeds(seed: int, problem: Any, first: int, count: int) -> list[int]:
    return stream_seeds([seed, problem.name, "sample"], first, count).tolist()


def run_tasks(runs: Callable[..., Runs], study: Study, dim: int) -> list[Task]:
    tasks: list[Runs] = []
    with about("algorithms"):
        for label, algorithm in zip(_labels(study.algorithms), study.algorithms, strict=True):
            optimizer = make_optimizer(algorithm.name, algorithm.parameters, study.base)
            optimizer.name = without_id(optimizer.name)  # an edit must not change the seeds
            task = runs(study, dim, label, optimizer)
            for other in tasks:
                if other.identity == task.identity:
                    raise InputError(f"{other.label} is listed twice with the same parameters")
                if other.label == label:
                    raise InputError(f"two are called {label!r}; give each its own label")
            tasks.append(task)
    return [task for both in tasks for task in both.by_units()]


def _labels(algorithms: list[Algorithm]) -> list[str]:
    """Their names, with the parameters where a name is used more than once."""
    uses = Counter(plain_name(algorithm.name) for algorithm in algorithms if not algorithm.label)

    def label(algorithm: Algorithm) -> str:
        name = plain_name(algorithm.name)
        given = " ".join(f"{key}={value}" for key, value in sorted(algorithm.parameters.items()))
        return algorithm.label or (f"{name}({given})" if given and uses[name] > 1 else name)

    return [label(algorithm) for algorithm in algorithms]
