"""A resolved study as plain data: all that reading its results from a store needs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Bools, Ints, Json, Rows

# The kinds of task. Probes are further features, which only some models need.
RUNS, FEATURES, PROBES, FRONT = "runs", "features", "probes", "front"
PROBLEM_COLUMNS = ("problem", "set", "suite", "dim", "function", "second", "instance", "alpha")
WORKER_ENTRY = "hpcsel.study.units:start"  # what a worker process runs
_USERS_SUITES = ("python", "command")


class PortableStudy(NamedTuple):
    """A study as workers get it, which later edits cannot change."""

    json: str
    base: str  # the folder that users' files are relative to
    objectives: int
    objects: bytes  # its functions and problems in memory, pickled


class Job(NamedTuple):
    """One task on one problem."""

    study: PortableStudy
    table: int
    choice: tuple[Any, ...]
    problem_key: int
    task_key: str
    front: Any  # the stored row, if the task needs it
    fingerprint: Any = None  # of a user's function, which must still match after each unit
    # JSON of the calls that earlier attempts made: rows of first, size, seconds and calls.
    # With None, new calls are not reported either.
    journal: str | None = None


class UnitResults(NamedTuple):
    """A worker's answer to a unit of a `Job`."""

    # The fields of each `Computed`. The class itself would make a rank import the optimisers.
    results: list[tuple[Any, ...]]
    cpu: str  # the type of the CPU that computed them


@dataclass(frozen=True, eq=False)
class TaskEntry:
    """A task applies to the problems of its dimension."""

    key: str
    kind: str
    label: str
    dim: int
    count: int
    needs_front: bool
    identity: Json
    standard_units: bool | None = None  # if set, only to those with, or without, standard units


class _Group(NamedTuple):
    """The problems of a task."""

    members: Ints
    stored_keys: NDArray[np.uint64]  # rising
    places: Ints  # in `members`, per stored key


@dataclass(frozen=True, eq=False)
class Manifest:
    study: Json
    objectives: int
    # PROBLEM_COLUMNS, `key`, `standard_units` and `table`, which counts from 0
    problems: dict[str, list[Any]]
    tasks: list[TaskEntry]
    # A user's function may change while its key stays, so its results are stored under the key of
    # a version. These versions count, by the problem's key. New results join the first.
    versions: Mapping[int, Sequence[int]] = field(default_factory=dict)

    @classmethod
    def from_document(cls, document: Json) -> Self:
        tasks = [TaskEntry(**task) for task in document["tasks"]]
        versions = {int(key): stored for key, stored in document.get("versions", {}).items()}
        keys = {stored[0]: key for key, stored in versions.items()}
        problems = document["problems"]
        problems = problems | {"key": [keys.get(key, key) for key in problems["key"]]}
        return cls(document["study"], document["objectives"], problems, tasks, versions)

    def document(self) -> Json:
        """Its problems have the keys that their rows have, for those who read it without hpcsel."""
        return {
            "study": self.study,
            "objectives": self.objectives,
            "problems": self.problems | {"key": list(map(self.stored_key, self.problems["key"]))},
            "tasks": [asdict(task) for task in self.tasks],
            "versions": {str(key): list(stored) for key, stored in self.versions.items()},
        }

    def stored_key(self, key: int) -> int:
        """The key under which new results of the problem with `key` are stored."""
        return self.versions[key][0] if key in self.versions else key

    @cached_property
    def problem_names(self) -> dict[int, str]:
        """By the keys under which their results and failures are stored."""
        listed = zip(self.problems["key"], self.problems["problem"], strict=True)
        return {stored: name for key, name in listed for stored in self.versions.get(key, [key])}

    @cached_property
    def users_own(self) -> Bools:
        """Which problems are users' functions."""
        return np.isin(self.columns["suite"], _USERS_SUITES)

    @property
    def name(self) -> str:
        return self.study["name"]

    @property
    def needs_progress(self) -> bool:
        """Whether its measure is one for which runs without progress must be computed again."""
        settings = self.study["evaluation"]
        if settings.get("measure") == "precision":  # what the features spent shortens the runs
            return bool(settings.get("feature_cost") and self.study["features"]["repeats"])
        return settings.get("measure") in ("ert", "aocc")

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        kinds = {"key": np.uint64, "alpha": float, "dim": int, "instance": int, "table": int}
        kinds["standard_units"] = bool
        return {name: np.array(v, kinds.get(name, object)) for name, v in self.problems.items()}

    @cached_property
    def by_key(self) -> dict[str, TaskEntry]:
        return {task.key: task for task in self.tasks}

    @cached_property
    def algorithms(self) -> list[str]:
        return list(dict.fromkeys(task.label for task in self.of_kind(RUNS)))

    def of_kind(self, kind: str) -> list[TaskEntry]:
        return [task for task in self.tasks if task.kind == kind]

    def members(self, task: TaskEntry) -> Ints:
        """The task's problems, as positions in `problems`, in the order of their keys."""
        return self._groups[task.dim, task.standard_units].members

    def locate(self, task: TaskEntry, ids: Rows) -> tuple[Bools, Ints, Ints]:
        """Which stored rows belong to this study, and their places in `members` and numbers."""
        _, keys, places = self._groups[task.dim, task.standard_units]
        problems, numbers = np.ascontiguousarray(ids["problem"]), ids["number"].astype(np.int64)
        found = np.searchsorted(keys, problems).clip(max=len(keys) - 1)
        ours = (keys[found] == problems) & (numbers < task.count)
        return ours, places[found[ours]], numbers[ours]

    @cached_property
    def _groups(self) -> dict[tuple[int, bool | None], _Group]:
        wanted = {(task.dim, task.standard_units) for task in self.tasks}
        return {which: self._group(*which) for which in wanted}

    def _group(self, dim: int, standard_units: bool | None) -> _Group:
        chosen = self.columns["dim"] == dim
        if standard_units is not None:
            chosen &= self.columns["standard_units"] == standard_units
        members = np.flatnonzero(chosen)[np.argsort(self.columns["key"][chosen])]
        keys, places = self.columns["key"][members], np.arange(len(members))
        if self.versions:
            stored = [self.versions.get(key, [key]) for key in keys.tolist()]
            keys = np.array([key for own in stored for key in own], np.uint64)
            places = np.repeat(places, [len(own) for own in stored])[np.argsort(keys)]
            keys.sort()
        return _Group(members, keys, places)
