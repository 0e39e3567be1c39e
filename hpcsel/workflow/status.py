"""How far a study has come."""

import operator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hpcsel.core.records import INDEX, Failure
from hpcsel.study.manifest import FRONT
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.ledger import Ledger, count
from hpcsel.workflow.run.checking import as_last_checked
from hpcsel.workflow.stored_study import PathLike, open_study


class FailedRun(NamedTuple):
    """A run or feature vector that failed. The next `run` tries it again.

    Attributes:
        problem: the problem's name.
        task: an algorithm's label, "features", "probes" or "front".
        number: the number of the run or of the repeat, from 0.
        error: what went wrong.
    """

    problem: str
    task: str
    number: int
    error: str


@dataclass(frozen=True)
class Status:
    """How far a study has come, counted in runs and feature vectors.

    Attributes:
        name: the study's.
        total: how many the study has.
        done: how many of them are stored.
        failed: how many of them failed when they were last tried.
        core_hours_left: an estimate of the computing that remains. It is None until something
            is done.
        by_task: the pair (done, total) for each algorithm, and for the features.
        failures: a `FailedRun` for each failure.
        damaged_files: the paths of files in which damage was found.
        values_checked: whether the results' values were checked. If not, `done` may count damaged
            results, which `verify` finds.
    """

    name: str
    total: int
    done: int
    failed: int
    core_hours_left: float | None
    by_task: dict[str, tuple[int, int]]
    failures: list[FailedRun]
    damaged_files: list[str]
    values_checked: bool


def status(study: StudyLike, store: PathLike = "store") -> Status:
    """Tell how far a study has come. That is safe during a run.

    Damaged results count as not done. Of a large store it checks only the list of results, and
    leaves their values to `verify`.

    Args:
        study: a `Study`, or the path of a study file or of an archive.
        store: the folder where results are kept.

    Returns:
        A `Status`.

    Example:
        >>> status = hpcsel.status("store/mine.h5")
        >>> status.done, status.total, status.by_task["DE"]
        (42, 42, (18, 18))
    """
    opened = open_study(study, store, check=as_last_checked)
    manifest, ledger = opened.manifest, Ledger.of(opened.manifest, opened.store, skim=True)
    outstanding = ledger.outstanding(opened.store.failures())
    names = manifest.problem_names
    failures = sorted(
        FailedRun(names[f.problem], manifest.by_key[f.task].label, f.number, f.error)
        for f in outstanding
    )
    by_task: dict[str, tuple[int, int]] = {}
    for task, done in ledger.done.items():
        if task.kind != FRONT:
            before = by_task.get(task.label, (0, 0))
            by_task[task.label] = before[0] + int(done.sum()), before[1] + done.size
    seconds = ledger.seconds_left()
    return Status(
        manifest.name,
        ledger.total,
        ledger.total - count(ledger.missing()),
        _count_failed(ledger, outstanding),
        None if seconds is None else seconds / 3600,
        by_task,
        failures,
        [str(path) for path in opened.store.damage],
        ledger.values_checked,
    )


def _count_failed(ledger: Ledger, failures: list[Failure]) -> int:
    manifest = ledger.manifest
    failed = {task: np.zeros_like(done) for task, done in ledger.done.items()}
    by_task = operator.attrgetter("task")
    for key, own in groupby(sorted(failures, key=by_task), by_task):
        task = manifest.by_key[key]
        ids = np.array([(failure.problem, failure.number, 0) for failure in own], INDEX)
        _, places, numbers = manifest.locate(task, ids)
        failed[task][places, numbers] = True
        for other in manifest.tasks:  # whatever needs a front fails with it
            if task.kind == FRONT and other.needs_front and other.dim == task.dim:
                failed[other][places] |= ~ledger.done[other][places]
    return count(failed)
