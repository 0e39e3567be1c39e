"""Rank 0's part of a run: compute what the store lacks, merge, evaluate."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from hpcsel.cluster import slurm
from hpcsel.cluster.pool import Pool
from hpcsel.cluster.shards import Shard
from hpcsel.cluster.signals import TIME_LIMIT, Stop
from hpcsel.core.errors import HpcselError
from hpcsel.study.plan import read_plan
from hpcsel.study.spec import StudyLike
from hpcsel.workflow.evaluate import Evaluation, evaluate_stored
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.maintain import merge_opened
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.checking import Checker, calls_ahead
from hpcsel.workflow.run.computing import Pace, compute
from hpcsel.workflow.stored_study import PathLike, StoredStudy


@dataclass(frozen=True)
class RunOutcome:
    """What `run` did.

    Attributes:
        computed: how many runs and feature vectors this call computed.
        archive: the path of the file with all results, for `load`. It is None for a shard.
        evaluation: the `Evaluation`. It is None for a shard, and with `evaluate=False`.
    """

    computed: int
    archive: Path | None = None
    evaluation: Evaluation | None = None

    def __str__(self) -> str:
        archive = f"; the archive is {self.archive}" if self.archive else ""
        return f"Computed {self.computed:,} runs and feature vectors{archive}"

    def _repr_html_(self) -> str:
        evaluation = self.evaluation._repr_html_() if self.evaluation else ""
        return f"<p>{escape(str(self))}</p>{evaluation}"


class Session:
    def __init__(
        self,
        study: StudyLike,
        store: PathLike,
        shard: Shard | None,
        pace: Pace,
        stop: Stop,
        observer: Observer,
    ) -> None:
        self._shard, self._pace, self._stop, self._observer = shard, pace, stop, observer
        self._plan = read_plan(study)
        self._opened = StoredStudy.of(self._plan, store)
        self._earlier_failures = self._opened.store.failure_files()
        self._computed = 0

    def check_report_folder(self) -> None:
        """Refuse now, and not after all the computing, if a user's file is in the report's way."""
        if self._shard is None and self._opened.store.report.exists():
            from hpcsel.report.page import check_report_folder

            check_report_folder(self._opened.store.report)

    def compute(self, pool: Pool) -> None:
        self._check_stop(stored_any=False)
        self._check_functions(pool)
        self._compute_missing(pool)

    def _check_functions(self, pool: Pool) -> None:
        """Settle which stored results count, and say what the others will cost."""
        store, shard = self._opened.store, self._shard
        checker = Checker(self._plan, store)
        self._ledger = ledger = Ledger.of(checker.plan.manifest, store, shard)
        if ledger.without_progress and not ledger.complete:
            self._observer.note("runs stored without their progress are computed again")
        if cost := calls_ahead(checker.plan, ledger):  # before the first call, which may be slow
            self._observer.announce(cost)
        manifest = ledger.manifest
        used = manifest.users_own
        if shard is not None and used.any():
            used = used & ledger.problems_in(ledger.share(shard))
        problems = manifest.columns["key"][used].tolist()
        self._checked = checker.check(problems, pool, self._observer, every_file=shard is None)
        plan = self._checked.plan
        self._opened = replace(self._opened, manifest=plan.manifest)
        if plan is not checker.plan:
            self._ledger = Ledger.of(plan.manifest, store, shard)
            if (revised := calls_ahead(plan, self._ledger)) not in (cost, None):
                self._observer.announce(revised)

    def _compute_missing(self, pool: Pool) -> None:
        self._check_stop(stored_any=self._computed > 0)
        self._tally = compute(
            self._checked, self._opened.store, self._ledger, pool, self._pace, self._observer
        )
        self._computed += self._tally.computed
        if self._tally.invalid_runs:
            self._observer.note(
                f"{self._tally.invalid_runs:,} runs met NaN or infinity, which count as worst"
            )

    def finish(self, pool: Pool, evaluate: bool) -> RunOutcome:
        stop, store = self._stop, self._opened.store
        if self._tally.unfinished:
            self._check_stop(self._tally.stored_any)
        if self._shard is None:
            if merge_opened(self._opened, self._observer, stop).damage and not self._tally.failed:
                # The damage may have come after the store was first read.
                self._ledger = Ledger.of(self._opened.manifest, store)
                self._compute_missing(pool)
                merge_opened(self._opened, self._observer, stop)
            for path in self._earlier_failures:  # all of those were tried again
                path.unlink(missing_ok=True)
        if failed := len(self._tally.failed):
            raise HpcselError(
                f"{failed:,} runs or feature vectors failed, the first with: "
                f"{self._tally.first_error.strip().splitlines()[-1]}\n`hpcsel status --failed` "
                "shows them all. The same command retries them; `hpcsel evaluate --partial` "
                "does without"
            )
        if self._shard is not None:
            return RunOutcome(self._computed)
        if not evaluate:
            return RunOutcome(self._computed, store.archive)
        with stop.at_once():
            evaluation = evaluate_stored(self._opened, self._ledger, self._observer)
        return RunOutcome(self._computed, store.archive, evaluation)

    def _check_stop(self, stored_any: bool) -> None:
        """With status 75, a task that stores nothing would use up its time a hundred times."""
        out_of_time = self._stop.reason in ("SIGUSR1", TIME_LIMIT)
        if out_of_time and slurm.restarts() and not stored_any:
            raise HpcselError(
                "this requeued task finished nothing in its time, so it is not requeued again; "
                "submit with a longer --time and --max-time"
            )
        self._stop.check()
