"""How far a study has come."""

from dataclasses import dataclass
from typing import NamedTuple

from hpcsel.study.manifest import FRONT
from hpcsel.workflow.ledger import count
from hpcsel.workflow.opening import PathLike, open_study


class FailedRun(NamedTuple):
    problem: str
    task: str  # an algorithm, "features" or "front"
    number: int
    error: str


@dataclass(frozen=True)
class Status:
    """Counted in runs and feature vectors."""

    name: str
    total: int
    done: int
    failed: int
    core_hours_left: float | None  # None while nothing is done
    by_task: dict[str, tuple[int, int]]  # done and total
    failures: list[FailedRun]
    damaged_files: list[str]


def status(study: PathLike, store: PathLike = "store") -> Status:
    """Safe during a run. Damaged results count as not done."""
    opened = open_study(study, store)
    manifest, ledger = opened.manifest, opened.ledger()
    outstanding = ledger.outstanding(opened.store.failures())
    names = dict(zip(manifest.problems["key"], manifest.problems["problem"], strict=True))
    failures = sorted(
        FailedRun(names[f.problem], manifest.by_key[f.task].label, f.number, f.error)
        for f in outstanding
    )
    by_task: dict[str, tuple[int, int]] = {}
    for task, done in ledger.done.items():
        if task.kind != FRONT:
            before = by_task.get(task.label, (0, 0))
            by_task[task.label] = before[0] + int(done.sum()), before[1] + done.size
    # Whatever needs a front fails with it.
    tasks = [manifest.by_key[failure.task] for failure in outstanding]
    failed = sum(
        sum(t.count for t in manifest.tasks if t.needs_front and t.dim == task.dim)
        if task.kind == FRONT
        else 1
        for task in tasks
    )
    seconds = ledger.seconds_left()
    return Status(
        manifest.name,
        ledger.total,
        ledger.total - count(ledger.missing()),
        failed,
        None if seconds is None else seconds / 3600,
        by_task,
        failures,
        [str(path) for path in opened.store.damage],
    )
