"""What a worker process does with a unit of work."""

import functools
import json
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from llvmlite import binding

from hpcsel.cluster import worker
from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.kernels import cache
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.command import trust_program
from hpcsel.problems.replay import KnownCalls, replaying
from hpcsel.problems.user import UserFunction
from hpcsel.study.behaviour import InconsistentError, is_checked
from hpcsel.study.behaviour_checks import Examination, Guard, examine
from hpcsel.study.kinds import kind_of
from hpcsel.study.manifest import Job, PortableStudy, UnitResults
from hpcsel.study.portable import restored
from hpcsel.study.tasks import Computed, Task

_EDITED = "its code, or a file in depends_on, changed after this run began; run again"


def start(pause_clock: Callable[[], AbstractContextManager[Any]]) -> Callable[..., Any]:
    cache.while_compiling.append(pause_clock)
    return prepare


def prepare(job: Job | Examination, first: int, count: int) -> Callable[[], Any]:
    if isinstance(job, Examination):
        return _reporting(examine, _problem_of(job.job), job.versions)
    problem = _problem_of(job)
    task = _tasks(job.study, problem.dim).get(job.task_key)
    if task is None:
        raise HpcselError(_EDITED)
    if job.front is not None:
        from hpcsel.study.kinds.constrained_tasks import front_from_row

        problem.front = front_from_row(job.front)
    if job.fingerprint is not None:
        trust_program(problem)

    def compute(watched: BoxProblem) -> list[Computed]:
        with _resuming(problem, job.journal, first, count):
            return task.compute(watched, first, count)

    if job.fingerprint is None or problem.compiled or not is_checked(problem):
        return lambda: _answer(compute(problem))
    guard = _guard(problem, job.fingerprint.tobytes(), len(job.fingerprint))
    return _reporting(lambda: _answer(guard.computed(compute)))


def _answer(results: list[Computed]) -> UnitResults:
    return UnitResults(list(map(tuple, results)), cpu_type())


@functools.cache
def cpu_type() -> str:
    return f"{platform.machine()} {binding.get_host_cpu_name()}"


def _resuming(
    problem: BoxProblem, journal: str | None, first: int, count: int
) -> AbstractContextManager[None]:
    if journal is None or not isinstance(problem, UserFunction):
        return nullcontext()
    known = []
    for start, size, seconds, calls in json.loads(journal):
        if start < first + count and first < start + size:
            known += calls
            worker.add_seconds(seconds)  # or the next units would be sized for a fast function
    return replaying(problem, KnownCalls(known), lambda *new: worker.report(new))


def _reporting(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """An exception fails one unit. This one must stop the study, so it travels as a result."""

    def call() -> Any:
        try:
            return function(*arguments)
        except InconsistentError as error:
            return error

    return call


@functools.lru_cache(maxsize=64)
def _guard(problem: BoxProblem, fingerprint: bytes, points: int) -> Guard:
    return Guard(problem, np.frombuffer(fingerprint).reshape(points, -1))


def _problem_of(job: Job) -> Any:
    return _problem(job.study, job.table, job.choice, job.problem_key)


_study = functools.cache(restored)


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
