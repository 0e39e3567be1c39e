"""What the missing work will cost, from a few seconds of it. Nothing is stored."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsel.cluster.pool import local_pool
from hpcsel.core.errors import HpcselError
from hpcsel.core.records import Block, Failure
from hpcsel.study.manifest import FRONT, WORKER_ENTRY
from hpcsel.study.plan import Plan
from hpcsel.workflow.ledger import Ledger, Masks, Spans
from hpcsel.workflow.run.computing import Pace, in_stages, results_of, work_of

_PILOT_SECONDS = 4.0  # per stage, not counting compilation
_PATIENCE_SECONDS = 15.0  # for one unit
_SPANS_PER_KIND = 16


@dataclass(frozen=True)
class Estimate:
    """What the rest of a study will cost, from a short trial.

    Attributes:
        core_hours: the computing time, summed over all cores.
        bytes: the room that the results need on disk.
        lower_bound: whether some work was too slow for the trial, so that it will take longer.
    """

    core_hours: float
    bytes: int
    lower_bound: bool


def estimate(plan: Plan, ledger: Ledger, wanted: Masks, fronts: dict[int, Any]) -> Estimate:
    costs: dict[int, list[tuple[int, float, int]]] = defaultdict(list)  # items, seconds, bytes
    slow = False
    for stage in in_stages(ledger, wanted, fronts):
        spans = _one_of_each_kind_in_turn(plan, stage)
        work = work_of(plan, spans, fronts)
        kinds, spent, began = set(work.kind.tolist()), 0.0, time.monotonic()
        with local_pool(WORKER_ENTRY, unit_timeout=_PATIENCE_SECONDS) as pool:
            for finished in pool.compute(work, Pace().unit_seconds):
                for unit, outcome in finished:
                    size = 0
                    for result in results_of(plan, spans, [(unit, outcome)]):
                        if isinstance(result, Failure):
                            if not outcome.timed_out:
                                raise HpcselError(f"the pilot failed:\n{result.error.strip()}")
                            slow = True
                        elif isinstance(result, Block):
                            size += result.ids.nbytes + result.values.nbytes
                            size += 0 if result.tails is None else len(result.tails)
                            if plan.manifest.by_key[result.table.task].kind == FRONT:
                                fronts[unit.job.problem_key] = result.values[0]
                    seconds = _PATIENCE_SECONDS if outcome.error else outcome.seconds
                    costs[work.kind[unit.span]].append((unit.size, seconds, size))
                    spent += seconds
                overdue = min(spent, time.monotonic() - began) > _PATIENCE_SECONDS
                if overdue or (spent > _PILOT_SECONDS and kinds <= costs.keys()):
                    break
    everything = work_of(plan, ledger.spans(wanted), fronts)
    totals = np.zeros(2)
    for kind in np.unique(everything.kind):
        # A kind's first unit also pays for imports.
        measured = np.array(costs[kind][1:] or costs[kind]).reshape(-1, 3).sum(axis=0)
        slow |= not measured[0]
        totals += (
            everything.size[everything.kind == kind].sum() * measured[1:] / max(measured[0], 1)
        )
    return Estimate(float(totals[0]) / 3600, int(totals[1]), bool(slow))


def _one_of_each_kind_in_turn(plan: Plan, spans: Spans) -> Spans:
    work = work_of(plan, spans, {})
    turn = np.zeros(len(spans.size), int)
    for kind in np.unique(work.kind):
        turn[work.kind == kind] = np.arange(np.count_nonzero(work.kind == kind))
    order = np.argsort(turn, kind="stable")[: np.count_nonzero(turn < _SPANS_PER_KIND)]
    chosen = Spans(*(column[order] for column in spans))
    # Work of unknown cost is tried one run at a time, so that every kind gets its turn.
    unknown = np.isinf(work.guesses[work.kind[order]]) & (turn[order] == 0)
    return chosen._replace(size=np.where(unknown, 1, chosen.size))
