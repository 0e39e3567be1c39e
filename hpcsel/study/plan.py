"""From a study to its plan: every problem and task, each under its key."""

import itertools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.study.config import Study, problems_table, read_study
from hpcsel.study.fields import about
from hpcsel.study.manifest import PROBLEM_COLUMNS, Manifest, TaskEntry
from hpcsel.study.tasks import Task, make_tasks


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
    study = read_study(Path(path))
    with about(str(path)):
        return make_plan(study)


def make_plan(study: Study) -> Plan:
    problems, choices, objectives = _list_problems(study)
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
    return Plan(study, manifest, choices, seconds)


def _list_problems(study: Study) -> tuple[dict[str, list[Any]], list[tuple[Any, ...]], int]:
    rows: list[tuple[Any, ...]] = []
    choices, renamable = [], []
    sets: dict[int, str] = {}
    objectives: set[int] = set()
    for table, suite in enumerate(study.suites):
        with about(problems_table(table + 1)):
            for choice in itertools.product(*suite.axes()):
                member = suite.member(study.base, *choice)
                key = key_of(member.identity)
                if key in sets:
                    if sets[key] != suite.set:
                        raise InputError(
                            f"the problem {member.name} is in both the train and the test set; "
                            "give the sets different instances or functions"
                        )
                    continue
                sets[key] = suite.set
                objectives.add(member.objectives)
                if member.renamable:
                    renamable.append(len(rows))
                rows.append((member.name, suite.set, *member[2:8], key, table))
                choices.append(choice)
            if len(objectives) > 1:
                raise InputError("one study cannot mix problems with one and two objectives")
    names = *PROBLEM_COLUMNS, "key", "table"
    problems = {name: [row[i] for row in rows] for i, name in enumerate(names)}
    _make_names_unique(problems["problem"], problems["key"], renamable)
    return problems, choices, objectives.pop()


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
        from hpcsel.learning.ranking import check_ranking

        check_ranking(study.evaluation, problems, study.base, study.settings.seed)
    else:
        from hpcsel.learning.classification.evaluation import check_classification

        check_classification(study.evaluation, problems, study.base)
