"""Computing a study's missing results on a pool of ranks, and committing them as they come."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hpcsel.archive.journals import Journals, Stretch
from hpcsel.archive.store import Store
from hpcsel.cluster.pool import Finished, Pool
from hpcsel.cluster.schedule import Work
from hpcsel.core.loading import imported_libraries
from hpcsel.core.records import INDEX, Block, Failure, ResultTable
from hpcsel.core.types import Floats
from hpcsel.study.behaviour import InconsistentError
from hpcsel.study.manifest import FRONT, RUNS, Job, Manifest, TaskEntry, UnitResults
from hpcsel.study.plan import Plan
from hpcsel.workflow.ledger import Ledger, Masks, Spans, count, counted_under
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.pending import Arrival, Pending
from hpcsel.workflow.run.provenance import Provenance

_UNIT_SECONDS = 1.0
_RUNS_PER_VECTOR = 8

# The calls of earlier attempts, as jobs carry them: by the task, and the problem's own key.
EarlierCalls = Mapping[tuple[str, int], str]


@dataclass(frozen=True)
class Pace:
    commit_every: float = 30.0
    unit_timeout: float | None = None

    @property
    def unit_seconds(self) -> float:
        """Short enough that a stop loses little, and that a unit is far from timing out."""
        limits = _UNIT_SECONDS, max(self.commit_every, 0.1), (self.unit_timeout or math.inf) / 4
        return min(limits)


@dataclass
class Tally:
    computed: int = 0
    unfinished: bool = False
    stored_any: bool = False  # fronts and calls too
    invalid_runs: int = 0  # runs that met a NaN or infinite value
    first_error: str = ""
    failed: set[tuple[object, int, int]] = field(default_factory=set)


def job_of(plan: Plan, i: int, task_key: str = "", front: Any = None) -> Job:
    """For the problem at position `i`."""
    table, key = plan.manifest.problems["table"][i], plan.manifest.problems["key"][i]
    return Job(plan.portable, table, plan.choices[i], key, task_key, front)


def work_of(
    plan: Plan,
    spans: Spans,
    fronts: dict[int, Any],
    fingerprints: Mapping[int, Floats] = {},
    earlier: Mapping[tuple[str, int], str] = {},
) -> Work:
    """Units on a problem with a fingerprint are checked against it, and report their calls."""
    manifest, suites = plan.manifest, plan.study.problems
    keys = manifest.problems["key"]

    def job(span: int) -> Job:
        task, i = manifest.tasks[spans.task[span]], spans.problem[span]
        front = fronts[keys[i]] if task.needs_front else None
        plain = job_of(plan, i, task.key, front)
        if keys[i] not in fingerprints:
            return plain
        journal = earlier.get((task.key, keys[i]), "[]")
        return plain._replace(fingerprint=fingerprints[keys[i]], journal=journal)

    kinds = spans.task * len(suites) + manifest.columns["table"][spans.problem]
    guesses = [
        plan.seconds[task.key] if suite.compiled else math.inf
        for task in manifest.tasks
        for suite in suites
    ]
    in_lanes = np.repeat([task.kind == RUNS for task in manifest.tasks], len(suites))
    granules = np.where(in_lanes & np.isfinite(guesses), _RUNS_PER_VECTOR, 1)
    return Work(spans.first, spans.size, kinds, np.array(guesses), granules, job)


@functools.cache
def table_of(task: TaskEntry, names: tuple[str, ...] | None) -> ResultTable:
    description = {"kind": task.kind, **task.identity} | ({} if names is None else {"names": names})
    if task.kind == RUNS:
        description["tails"] = "progress"
    return ResultTable(task.key, json.dumps(description, sort_keys=True))


def results_of(plan: Plan, spans: Spans, finished: Finished) -> Iterator[Arrival]:
    for unit, outcome in finished:
        task = plan.manifest.tasks[spans.task[unit.span]]
        problem, first = plan.manifest.stored_key(unit.job.problem_key), unit.first
        if isinstance(outcome.value, InconsistentError):
            raise outcome.value
        if not outcome.is_final:
            calls, seconds = outcome.value
            yield Stretch(task.key, problem, first, unit.size, seconds, calls)
            continue
        if outcome.error is not None:
            yield Failure(task.key, problem, first, outcome.error)
            continue
        for names, values, tails in outcome.value.results:
            ids = np.empty(len(values), INDEX)
            ids["problem"], ids["seconds"] = problem, outcome.seconds / unit.size
            ids["number"] = np.arange(first, first + len(values))
            first += len(values)
            yield Block(table_of(task, None if names is None else tuple(names)), ids, values, tails)


def _earlier_calls(ledger: Ledger, journals: Journals) -> EarlierCalls:
    """Only those of the versions that count. The files of finished results are removed."""
    manifest, wanted = ledger.manifest, ledger.wanted()
    found: dict[tuple[str, int], list[Any]] = defaultdict(list)
    for stretch in journals.read():
        if task := manifest.by_key.get(stretch.task):
            _, places, numbers = manifest.locate(task, stretch.results().ids)
            if wanted[task][places, numbers].any():
                key = manifest.problems["key"][manifest.members(task)[places[0]]]
                found[task.key, key].append(stretch[2:])
    journals.remove_files(ledger.has_finished)
    return {whose: json.dumps(rows) for whose, rows in found.items()}


def stored_fronts(ledger: Ledger, store: Store) -> dict[int, Any]:
    """The row of each problem's front, by the problem's key."""
    tasks = {task.key for task in ledger.manifest.of_kind(FRONT)}
    blocks = store.blocks(tasks) if tasks else ()
    return {key: row for block in blocks for key, row in _fronts_in(ledger.manifest, block)}


def _fronts_in(manifest: Manifest, block: Block) -> Iterator[tuple[int, Any]]:
    task = manifest.by_key[block.table.task]
    ours, places, _ = manifest.locate(task, block.ids)
    keys = manifest.columns["key"][manifest.members(task)[places]]
    return zip(keys.tolist(), block.values[ours], strict=True)


def in_stages(ledger: Ledger, wanted: Masks, fronts: dict[int, Any]) -> Iterator[Spans]:
    """First the fronts that `wanted` needs and `fronts` lacks; then what can be computed."""
    manifest = ledger.manifest

    def lacking(task: TaskEntry) -> Any:
        keys = manifest.columns["key"][manifest.members(task)].tolist()
        return np.array([[key not in fronts] for key in keys])

    needed = ledger.problems_in(
        {t: m for t, m in wanted.items() if t.needs_front or t.kind == FRONT}
    )
    tasks = manifest.of_kind(FRONT)
    yield ledger.spans({t: needed[manifest.members(t), None] & lacking(t) for t in tasks})
    later = {task: mask for task, mask in wanted.items() if task.kind != FRONT}
    yield ledger.spans({t: m & ~lacking(t) if t.needs_front else m for t, m in later.items()})


class Checked(NamedTuple):
    """A plan whose users' functions have been called. Both dictionaries go by problems' keys."""

    plan: Plan  # with the versions that count
    fingerprints: dict[int, Floats]
    errors: dict[int, str]  # of the functions that could not be called


def compute(
    checked: Checked,
    store: Store,
    ledger: Ledger,
    pool: Pool,
    pace: Pace,
    observer: Observer,
) -> Tally:
    """Compute what `ledger` wants, until done or asked to stop."""
    manifest, wanted = checked.plan.manifest, ledger.wanted()
    tally, settled, journals = Tally(), 0, Journals(store)
    earlier = _earlier_calls(ledger, journals) if checked.fingerprints else {}
    total = count(wanted)
    parts = sum(int(mask.sum()) for task, mask in wanted.items() if task.kind != FRONT)
    if not any(mask.any() for mask in wanted.values()):
        return tally
    store.check_writable()
    fronts = stored_fronts(ledger, store)
    study = checked.plan.study
    provenance = Provenance(imported_libraries([name for name, _ in study.code()], study.base))
    pending = Pending(store, journals, ledger, provenance, pace.commit_every)
    try:
        for results in _arrivals(
            checked, ledger, fronts, earlier, journals, provenance, pool, pace
        ):
            for result in results:
                pending.add(result)
                if isinstance(result, Failure):
                    name = counted_under(manifest.by_key[result.task])
                    tally.failed.add((name, result.problem, result.number))
                    tally.first_error = tally.first_error or result.error
                    settled += 1
                    continue
                tally.stored_any = True
                if isinstance(result, Stretch):
                    continue
                if manifest.by_key[result.table.task].kind == FRONT:
                    fronts.update(_fronts_in(manifest, result))
                    continue
                settled += len(result.ids)
                if "invalid" in result.values.dtype.fields:
                    tally.invalid_runs += int(np.count_nonzero(result.values["invalid"]))
            pending.commit_if_due()
            done = min(total, settled * total // max(parts, 1))
            observer.advance("computing", done, total, len(tally.failed))
    except InconsistentError:
        # A few calls check a result, so what the function gave a moment ago is in doubt too.
        pending.discard({manifest.stored_key(key) for key in checked.fingerprints})
        raise
    finally:
        pending.commit()
        observer.finish()
    left = {task: mask & ~ledger.done[task] for task, mask in wanted.items()}
    tally.computed = total - count(left)
    tally.unfinished = any(mask.any() for mask in left.values())
    return tally


def _arrivals(
    checked: Checked,
    ledger: Ledger,
    fronts: dict[int, Any],
    earlier: EarlierCalls,
    journals: Journals,
    provenance: Provenance,
    pool: Pool,
    pace: Pace,
) -> Iterator[Iterable[Arrival]]:
    """Results as they come. Those of a function that could not be checked fail with its error."""
    plan, wanted = checked.plan, ledger.wanted()
    for task, mask in wanted.items() if checked.errors else ():
        keys = plan.manifest.columns["key"][plan.manifest.members(task)].tolist()
        for key, row in zip(keys, mask, strict=True):
            if key in checked.errors:
                stored, numbers = plan.manifest.stored_key(key), np.flatnonzero(row).tolist()
                yield [Failure(task.key, stored, n, checked.errors[key]) for n in numbers]
                row[:] = False
    for spans in in_stages(ledger, wanted, fronts):
        work = work_of(plan, spans, fronts, checked.fingerprints, earlier)
        for finished in pool.compute(work, pace.unit_seconds):
            for unit, outcome in finished:
                if isinstance(outcome.value, UnitResults):
                    provenance.cpus.add(outcome.value.cpu)
                elif isinstance(outcome.value, InconsistentError):  # or they would be replayed
                    _forget_calls(journals, plan.manifest, unit.job.problem_key)
            yield results_of(plan, spans, finished)


def _forget_calls(journals: Journals, manifest: Manifest, problem: int) -> None:
    doubtful = manifest.versions.get(problem, [problem])
    journals.forget(lambda stretch: stretch.problem in doubtful)
