"""A resolved study as plain data: all that reading its results from a store needs."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hpcsel.core.types import Bools, Ints, Json, Rows

# The kinds of task. Probes are further features, which only some models need.
RUNS, FEATURES, PROBES, FRONT = "runs", "features", "probes", "front"
PROBLEM_COLUMNS = ("problem", "set", "suite", "dim", "function", "second", "instance", "alpha")


class Job(NamedTuple):
    """One task on one problem. It carries the study's text, which later edits cannot change."""

    study: tuple[str, str, int]  # text, folder, number of objectives
    table: int
    choice: tuple[Any, ...]
    problem_key: int
    task_key: str
    front: Any  # the stored row, if the task needs it


@dataclass(frozen=True, eq=False)
class TaskEntry:
    """A task applies to every problem of its dimension."""

    key: str
    kind: str
    label: str
    dim: int
    count: int
    needs_front: bool
    identity: Json


@dataclass(frozen=True, eq=False)
class Manifest:
    study: Json
    objectives: int
    problems: dict[str, list[Any]]  # PROBLEM_COLUMNS, `key` and `table`, which counts from 0
    tasks: list[TaskEntry]

    @classmethod
    def from_document(cls, document: Json) -> Self:
        tasks = [TaskEntry(**task) for task in document["tasks"]]
        return cls(document["study"], document["objectives"], document["problems"], tasks)

    def document(self) -> Json:
        return {
            "study": self.study,
            "objectives": self.objectives,
            "problems": self.problems,
            "tasks": [asdict(task) for task in self.tasks],
        }

    @property
    def name(self) -> str:
        return self.study["name"]

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        kinds = {"key": np.uint64, "alpha": float, "dim": int, "instance": int, "table": int}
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
        return self._by_dim[task.dim][0]

    def locate(self, task: TaskEntry, ids: Rows) -> tuple[Bools, Ints, Ints]:
        """Which stored rows belong to this study, and their places in `members` and numbers."""
        keys = self._by_dim[task.dim][1]
        problems, numbers = np.ascontiguousarray(ids["problem"]), ids["number"].astype(np.int64)
        places = np.searchsorted(keys, problems).clip(max=len(keys) - 1)
        ours = (keys[places] == problems) & (numbers < task.count)
        return ours, places[ours], numbers[ours]

    @cached_property
    def _by_dim(self) -> dict[int, tuple[Ints, NDArray[np.uint64]]]:
        keys, dims = self.columns["key"], self.columns["dim"]
        order = np.argsort(keys)
        members = {dim: order[dims[order] == dim] for dim in {task.dim for task in self.tasks}}
        return {dim: (positions, keys[positions]) for dim, positions in members.items()}
