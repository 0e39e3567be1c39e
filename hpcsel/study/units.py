"""What a worker process does with a unit of work."""

import functools
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.kernels import cache
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import Job, PortableStudy
from hpcsel.study.spec import Study
from hpcsel.study.tasks import Computed, Task

_EDITED = "its code, or a file in depends_on, changed after this run began; run again"


def start(pause_clock: Callable[[], AbstractContextManager[Any]]) -> Callable[..., Any]:
    cache.while_compiling.append(pause_clock)
    return prepare


def prepare(job: Job, first: int, count: int) -> Callable[[], list[Computed]]:
    problem = _problem(job.study, job.table, job.choice, job.problem_key)
    task = _tasks(job.study, problem.dim).get(job.task_key)
    if task is None:
        raise HpcselError(_EDITED)
    if job.front is not None:
        from hpcsel.study.constrained_tasks import front_from_row

        problem.front = front_from_row(job.front)
    return functools.partial(task.compute, problem, first, count)


@functools.cache
def _study(portable: PortableStudy) -> Study:
    return Study.from_keys(json.loads(portable.json), Path(portable.base))


@functools.cache
def _tasks(study: PortableStudy, dim: int) -> dict[str, Task]:
    return {task.key: task for task in kind_of(study.objectives).tasks(_study(study), dim)}


@functools.lru_cache(maxsize=64)
def _problem(study: PortableStudy, table: int, choice: tuple[Any, ...], key: int) -> Any:
    parsed = _study(study)
    suite = parsed.problems[table]
    problem = suite.build(parsed.base, *choice)
    if key_of(suite.member(parsed.base, *choice).identity) != key:
        raise HpcselError(_EDITED)
    return problem
