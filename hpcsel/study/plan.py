"""From a study to its plan: every problem and task, each under its key."""

import contextlib
import itertools
import operator
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcsel.core.errors import InputError, about
from hpcsel.core.keys import key_of
from hpcsel.core.loading import refuse_namesakes
from hpcsel.core.paths import expanded
from hpcsel.study.manifest import PROBLEM_COLUMNS, Manifest, TaskEntry
from hpcsel.study.spec import Study, problems_table, read_study
from hpcsel.study.tasks import Task, make_tasks

# The keys that mean something only with this number of objectives.
_KEYS_ONLY_FOR = {
    1: ("groups", "scale_y"),
    2: ("front_evaluations", "known_front", "levels", "reference"),
}


@dataclass(frozen=True, eq=False)
class Plan:
    study: Study
    manifest: Manifest
    choices: list[tuple[Any, ...]]  # for each problem, its values on its table's axes
    seconds: dict[str, float]  # by task: a rough cost of one result on a compiled problem


def task_key(task: Task) -> str:
    return f"{key_of([task.kind, task.identity]):016x}"


def read_plan(path: Path | str) -> Plan:
    """Read and check a study file."""
    study = read_study(path)
    # Importing a user's code may change the working folder, and with it where the store lies.
    with about(str(path)), contextlib.chdir("."):
        return make_plan(study)


def make_plan(study: Study) -> Plan:
    problems, choices, objectives = _list_problems(study)
    _refuse_idle_keys(study, objectives)
    entries, seconds = [], {}
    for dim in sorted(set(problems["dim"])):
        for task in make_tasks(study, dim, objectives):
            key = task_key(task)
            entries.append(
                TaskEntry(
                    key, task.kind, task.label, dim, task.count, task.needs_front, task.identity
                )
            )
            seconds[key] = task.seconds
    manifest = Manifest(study.resolved(), objectives, problems, entries)
    with about("[evaluation]"):
        _check_evaluation(study, manifest)
    _check_code(study)
    return Plan(study, manifest, choices, seconds)


def _list_problems(study: Study) -> tuple[dict[str, list[Any]], list[tuple[Any, ...]], int]:
    choices, renamable = [], []
    listed: dict[int, tuple[Any, ...]] = {}  # the rows, by their keys
    objectives: set[int] = set()
    described = operator.attrgetter(*PROBLEM_COLUMNS[2:])
    for table, suite in enumerate(study.suites):
        with about(problems_table(table + 1)):
            for choice in itertools.product(*suite.axes()):
                member = suite.member(study.base, *choice)
                key = key_of(member.identity)
                if key in listed:
                    _check_repeat(study, listed[key], member.name, table)
                    continue
                objectives.add(member.objectives)
                if member.renamable:
                    renamable.append(len(listed))
                listed[key] = member.name, suite.set, *described(member), key, table
                choices.append(choice)
            if len(objectives) > 1:
                raise InputError("one study cannot mix problems with one and two objectives")
    names = *PROBLEM_COLUMNS, "key", "table"
    problems = {name: [row[i] for row in listed.values()] for i, name in enumerate(names)}
    _make_names_unique(problems["problem"], problems["key"], renamable)
    return problems, choices, objectives.pop()


def _check_repeat(study: Study, row: tuple[Any, ...], name: str, table: int) -> None:
    """A problem listed twice counts once. `row` is its first listing."""
    first, again = study.suites[row[-1]], study.suites[table]
    if first.set != again.set:
        raise InputError(
            f"the problem {name} is in both the train and the test set; "
            "give the sets different instances or functions"
        )
    if name != row[0] or first.code() != again.code():
        warnings.warn(
            f"{problems_table(table + 1)} has the same code and settings as number {row[-1] + 1}, "
            "and is left out; if they read different files, list those in depends_on",
            stacklevel=1,
        )


def _refuse_idle_keys(study: Study, objectives: int) -> None:
    sections = study.settings, study.features, study.evaluation
    other, has = (2, "two objectives") if objectives == 1 else (1, "one objective")
    for key in _KEYS_ONLY_FOR[other]:
        if any(key in section.model_fields_set for section in sections):
            raise InputError(f"{key} is for problems with {has}; leave it out")


def _check_code(study: Study) -> None:
    code = study.code()
    refuse_namesakes([reference for reference, _ in code], study.base)
    for name in {name for _, depends_on in code for name in depends_on}:
        if study.base.resolve().is_relative_to((study.base / expanded(name)).resolve()):
            warnings.warn(
                f"depends_on names {name!r}, which holds the study file: any edit of the study, "
                "and any result stored there, makes all its results stale. Name the data alone",
                stacklevel=1,
            )


def _make_names_unique(names: list[str], keys: list[int], renamable: list[int]) -> None:
    uses = Counter(names)
    for i in renamable:
        if uses[names[i]] > 1:
            names[i] += f"_{keys[i] >> 32:08x}"
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} different problems are named {name!r}; give each its own name")


def _check_evaluation(study: Study, manifest: Manifest) -> None:
    problems = {name: manifest.columns[name] for name in PROBLEM_COLUMNS}
    if manifest.objectives == 1:
        from hpcsel.learning.ranking.evaluation import check_ranking

        check_ranking(study.evaluation, problems, study.base, study.settings.seed)
    else:
        from hpcsel.learning.classification.evaluation import check_classification

        check_classification(study.evaluation, problems, study.base)
