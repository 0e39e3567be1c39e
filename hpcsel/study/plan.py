"""From a study to its plan: every problem and task, each under its key."""

import contextlib
import itertools
import operator
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

from hpcsel.core.errors import InputError, about
from hpcsel.core.keys import key_of
from hpcsel.core.loading import refuse_namesakes
from hpcsel.core.paths import expanded
from hpcsel.study.kinds import KINDS, StudyKind, kind_of
from hpcsel.study.manifest import PROBES, PROBLEM_COLUMNS, Manifest, PortableStudy
from hpcsel.study.portable import pinned
from hpcsel.study.spec import Study, StudyLike, problems_table
from hpcsel.study.toml import read_study


@dataclass(frozen=True, eq=False)
class Plan:
    study: Study
    portable: PortableStudy
    manifest: Manifest
    choices: list[tuple[Any, ...]]  # for each problem, its values on its table's axes
    seconds: dict[str, float]  # by task: a rough cost of one result on a compiled problem
    calls: dict[str, int | None]  # by task: `Task.calls`


def read_plan(study: StudyLike) -> Plan:
    """Check a study, and list its work."""
    read = read_study(study)
    # Importing a user's code may change the working folder, and with it where the store lies.
    with about(read.name if read is study else str(study)), contextlib.chdir("."):
        return _make_plan(*pinned(read))


def _make_plan(study: Study, objects: bytes) -> Plan:
    as_json = study.as_json()
    problems, choices, objectives = _list_problems(study)
    kind = kind_of(objectives)
    _refuse_idle_keys(study, kind)
    present = set(zip(problems["dim"], problems["standard_units"], strict=True))
    tasks = [
        (dim, task)
        for dim in sorted(set(problems["dim"]))
        for task in kind.tasks(study, dim)
        if task.standard_units is None or (dim, task.standard_units) in present
    ]
    manifest = Manifest(study.model_dump(), objectives, problems, [])
    columns = {name: manifest.columns[name] for name in PROBLEM_COLUMNS}
    with about("[evaluation]"):
        kind.check_evaluation(study, columns)
    if any(task.kind == PROBES for _, task in tasks) and not kind.uses_probes(study, columns):
        tasks = [(dim, task) for dim, task in tasks if task.kind != PROBES]
    manifest.tasks.extend(task.entry(dim) for dim, task in tasks)
    _check_code(study)
    portable = PortableStudy(as_json, str(study.base), objectives, objects)
    seconds, calls = {t.key: t.seconds for _, t in tasks}, {t.key: t.calls for _, t in tasks}
    return Plan(study, portable, manifest, choices, seconds, calls)


def _list_problems(study: Study) -> tuple[dict[str, list[Any]], list[tuple[Any, ...]], int]:
    choices, renamable = [], []
    listed: dict[int, tuple[Any, ...]] = {}  # the rows, by their keys
    objectives: set[int] = set()
    described = operator.attrgetter(*PROBLEM_COLUMNS[2:], "standard_units")
    for table, suite in enumerate(study.problems):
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
                counts = " and ".join(map(str, sorted(objectives)))
                raise InputError(f"one study cannot mix problems with {counts} objectives")
    names = *PROBLEM_COLUMNS, "standard_units", "key", "table"
    problems = {name: [row[i] for row in listed.values()] for i, name in enumerate(names)}
    _make_names_unique(problems, renamable)
    return problems, choices, objectives.pop()


def _check_repeat(study: Study, row: tuple[Any, ...], name: str, table: int) -> None:
    """A problem listed twice counts once. `row` is its first listing."""
    first, again = study.problems[row[-1]], study.problems[table]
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


def _refuse_idle_keys(study: Study, kind: StudyKind) -> None:
    given = {
        key for part in (study, study.features, study.evaluation) for key in part.model_fields_set
    }
    if "measure" in given:  # algorithms are then selected alike, whatever the kind
        given -= {"precision_floor", "missed_tie"}
    for other in KINDS.values():
        if idle := given.intersection(other.own_keys).difference(kind.own_keys):
            raise InputError(
                f"{min(idle)} is for problems with {other.problems_have}; leave it out"
            )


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


def _make_names_unique(problems: dict[str, list[Any]], renamable: list[int]) -> None:
    """By the dimension where that tells them apart, and else by the key."""
    names, dims, keys = problems["problem"], problems["dim"], problems["key"]
    uses, in_dim = Counter(names), Counter((names[i], dims[i]) for i in renamable)
    for i in renamable:
        if uses[names[i]] > 1:
            by_dim = in_dim[names[i], dims[i]] == 1 and not names[i].endswith(f"_d{dims[i]}")
            by_dim &= problems["suite"][i] == "python"
            names[i] += f"_d{dims[i]}" if by_dim else f"_{keys[i] >> 32:08x}"
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} different problems are named {name!r}; give each its own name")
