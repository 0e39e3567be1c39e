"""Settling which stored results of users' functions count, by calling the functions again."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpcsel.archive.catalogue import name_of_study
from hpcsel.archive.store import Store
from hpcsel.cluster.pool import Pool, local_pool
from hpcsel.cluster.schedule import Work
from hpcsel.cluster.supervisor import Outcome
from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Json
from hpcsel.study.behaviour import Evaluated, InconsistentError, Mismatch
from hpcsel.study.behaviour_checks import (
    CALLS_AT_START,
    CALLS_PER_RESULT,
    Examination,
    Findings,
    Version,
)
from hpcsel.study.manifest import WORKER_ENTRY
from hpcsel.study.plan import Plan
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.computing import Checked, job_of
from hpcsel.workflow.run.versions import (
    CheckRecord,
    History,
    StoredPoints,
    as_document,
    as_table,
    read_histories,
)

_MOST_ANNOUNCED = 5  # functions, by name
_TELLING_POINTS = 2


def as_last_checked(plan: Plan, store: Store) -> Plan:
    """`plan` with the versions that counted at the last check. No function is called."""
    return Checker(plan, store).plan


def checked_if_in_doubt(plan: Plan, store: Store) -> Plan:
    """The same, but functions of which the store knows several versions are called."""
    return checked(plan, store, only_in_doubt=True)


def checked(
    plan: Plan,
    store: Store,
    observer: Observer | None = None,
    *,
    sources: Sequence[Store] = (),
    only_in_doubt: bool = False,
    timeout: float | None = None,
) -> Plan:
    """`plan` with the versions that users' functions agree with now, found by a worker of its own.

    `sources` are about to be merged in. `only_in_doubt` spares functions with one known version.
    """
    checker, observer = Checker(plan, store, sources), observer or Observer()
    histories = checker.histories.items()
    problems = [key for key, history in histories if len(history.known()) > 1 or not only_in_doubt]
    if not problems:
        return checker.plan
    with local_pool(WORKER_ENTRY, unit_timeout=timeout) as pool:
        return checker.check(problems, pool, observer, computing=False).plan


def calls_ahead(plan: Plan, ledger: Ledger) -> str | None:
    """What the results that `ledger` wants will cost in calls of users' functions."""
    manifest = plan.manifest
    wanted = ledger.wanted() if manifest.users_own.any() else {}
    functions = int(np.count_nonzero(ledger.problems_in(wanted) & manifest.users_own))
    if not functions:
        return None
    results = {t: int(m[manifest.users_own[manifest.members(t)]].sum()) for t, m in wanted.items()}
    calls = Counter[str]()
    for task, number in results.items():
        calls[task.kind] += number * (plan.calls[task.key] or 0)
    calls["checks"] = functions * CALLS_AT_START + sum(results.values()) * CALLS_PER_RESULT
    parts = ", ".join(
        f"{number:,} for the {kind}" for kind, number in calls.most_common() if number
    )
    whose = "function" if functions == 1 else f"{functions:,} functions"
    if any(number and plan.calls[task.key] is None for task, number in results.items()):
        parts += "; and those that pflacco's features need"
    suites, tables = plan.study.problems, manifest.problems["table"]
    own = np.flatnonzero(manifest.users_own)
    if any(suites[tables[p]].build(plan.study.base, *plan.choices[p]).noisy for p in own):
        parts += "; and those that judge the answers of noisy runs"
    return f"This will make up to {calls.total():,} calls of your {whose}: {parts}"


class _Candidate(NamedTuple):
    """A version, as one of the stores holds it."""

    key: int
    results: int
    unmerged: bool
    version: Version


class Checker:
    def __init__(self, plan: Plan, store: Store, sources: Sequence[Store] = ()) -> None:
        self._store, self._stores = store, [store, *sources]
        keys = plan.manifest.problems["key"]
        self._positions = {keys[i]: i for i in np.flatnonzero(plan.manifest.users_own).tolist()}
        self.histories = read_histories(self._stores, self._positions) if self._positions else {}
        self.plan = _with_versions(plan, {k: h.counting() for k, h in self.histories.items()})

    def check(
        self,
        problems: Sequence[int],
        pool: Pool,
        observer: Observer,
        *,
        computing: bool = True,
        every_file: bool = True,
    ) -> Checked:
        """Examine `problems`, and record what is new. Unless `computing`, those with results."""
        if not problems:
            return Checked(self.plan, {}, {})
        keys = {key for problem in problems for key in (problem, *self.histories[problem].known())}
        points = [StoredPoints(store, keys, every_file=every_file) for store in self._stores]
        candidates = {p: list(_candidates(self.histories[p], points)) for p in problems}
        if not computing:
            candidates = {p: own for p, own in candidates.items() if any(c.results for c in own)}
        fingerprints, errors, verdicts, news = {}, {}, [], []
        documents: Json = {}
        for problem, outcome in self._examined(candidates, pool):
            name, history = self._name(problem), self.histories[problem]
            if outcome.error is not None:
                errors[problem] = outcome.error
                if any(candidate.results for candidate in candidates[problem]):
                    cause = outcome.error.strip().splitlines()[-1]
                    news.append(f"{name} could not be checked against its stored results: {cause}")
                continue
            findings: Findings = outcome.value
            fingerprints[problem] = findings.fingerprint
            verdict = _verdict(name, history, candidates[problem], findings)
            last = history.verdicts[-1] if history.verdicts else None
            if not last or (last.versions, last.apart) != (verdict.versions, verdict.apart):
                verdicts.append(verdict)
                documents |= self._studies_apart(verdict, candidates[problem])
            news += _news(name, history, candidates[problem], findings, computing)
        for line in news[:_MOST_ANNOUNCED]:
            observer.announce(line)
        if len(news) > _MOST_ANNOUNCED:
            observer.announce(f"... and {len(news) - _MOST_ANNOUNCED:,} more such findings")
        if verdicts:
            self._store.commit([], as_document(verdicts) | documents)
        plan = _with_versions(self.plan, {v.problem: v.versions for v in verdicts})
        return Checked(plan, fingerprints, errors)

    def _name(self, problem: int) -> str:
        return self.plan.manifest.problems["problem"][self._positions[problem]]

    def _examined(
        self, candidates: Mapping[int, list[_Candidate]], pool: Pool
    ) -> Iterator[tuple[int, Outcome]]:
        problems = list(candidates)

        def job(span: int) -> Examination:
            versions = [candidate.version for candidate in candidates[problems[span]]]
            return Examination(job_of(self.plan, self._positions[problems[span]]), versions)

        for finished in pool.compute(Work.of_jobs(len(problems), job), 1.0):
            for unit, outcome in finished:
                if isinstance(outcome.value, InconsistentError):
                    raise outcome.value
                yield problems[unit.span], outcome

    def _studies_apart(self, verdict: CheckRecord, candidates: list[_Candidate]) -> Json:
        """Results are loaded through a recorded study, and no merge has recorded one for these."""
        keys = {c.key for c in candidates if c.unmerged and c.key in verdict.apart}
        plans = [_with_versions(self.plan, {verdict.problem: [key]}) for key in keys]
        documents = [plan.manifest.document() for plan in plans]
        return {name_of_study(document): document for document in documents}


def _with_versions(plan: Plan, versions: Mapping[int, Sequence[int]]) -> Plan:
    """A problem whose results lie under its own key alone needs no entry."""
    merged = {k: own for k, own in {**plan.manifest.versions, **versions}.items() if own != [k]}
    if merged == plan.manifest.versions:
        return plan
    return replace(plan, manifest=replace(plan.manifest, versions=merged))


def _candidates(history: History, stores: list[StoredPoints]) -> Iterator[_Candidate]:
    """First the version that counted last."""
    for key in dict.fromkeys([*history.counting(), *history.known(), history.problem]):
        holders = [points for points in stores if points.results[key]]
        for points in holders or stores[: key in history.known()]:
            parts = [*list(history.telling_points(key))[-1:], *points.best_points(key)]
            evaluated = Evaluated(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
            image, excluded = points.images.get(key), key in history.apart()
            # Another store's results may be under this key without being of this version.
            fingerprint = None if key == history.problem and image else history.fingerprint(key)
            version = Version(fingerprint, evaluated, image, excluded)
            yield _Candidate(key, points.results[key], key in points.unmerged, version)


def _verdict(
    name: str, history: History, candidates: list[_Candidate], findings: Findings
) -> CheckRecord:
    judged = list(zip(candidates, findings.agrees, findings.mismatches, strict=True))
    agreeing = list(dict.fromkeys(candidate.key for candidate, agrees, _ in judged if agrees))
    apart = sorted({candidate.key for candidate, agrees, _ in judged if not agrees})
    if set(agreeing) & set(apart):
        raise InputError(
            f"these stores hold results of different functions as {name}, which could not be told "
            "apart after a merge; run the study on each store first, or keep them separate"
        )
    fingerprint = as_table(findings.fingerprint)
    key = key_of([history.problem, fingerprint])
    while key in apart:  # it differs only at other points than the fingerprint's
        key = key_of(key)
    width = findings.fingerprint.shape[1]
    telling: list[Mismatch] = [m for _, _, m in judged if m and m.chosen and len(m.now) == width]
    points, values = (
        as_table(getattr(mismatch, part) for mismatch in telling[:_TELLING_POINTS])
        for part in ("point", "now")
    )
    # Later than every known verdict, whatever the clocks of other machines said.
    now = max([time.time_ns(), *(verdict.time + 1 for verdict in history.verdicts)])
    return CheckRecord(history.problem, now, fingerprint, agreeing or [key], apart, points, values)


def _news(
    name: str, history: History, candidates: list[_Candidate], findings: Findings, computing: bool
) -> Iterator[str]:
    """What the user must know: which results no longer count, or count again, and why."""
    for (key, results, unmerged, _), agrees, mismatch in zip(
        candidates, findings.agrees, findings.mismatches, strict=True
    ):
        was_apart = key in history.apart()
        if results and agrees and was_apart:
            yield f"{name} gives its earlier values again, so {results:,} results count again"
        elif results and not agrees and (not was_apart or unmerged):
            why = f"{name} cannot be checked, since its results hold no point"
            if mismatch or was_apart:
                why = (
                    f"{name} has changed{f': {mismatch}' if mismatch else ''}. A data file, an "
                    "environment variable or a library that it uses may differ"
                )
            then = "and computed anew" if computing else "and `hpcsel run` computes them anew"
            yield f"{why}. {results:,} earlier results are kept apart in the store, {then}"
