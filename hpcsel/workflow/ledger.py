"""Which of a study's results a store holds, and the work that is left."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcsel.archive.journals import Stretch
from hpcsel.archive.store import Store
from hpcsel.cluster.shards import Shard, shard_starts
from hpcsel.core.records import INDEX, Block, Failure
from hpcsel.core.types import Bools, Ints
from hpcsel.study.manifest import FRONT, RUNS, Manifest, TaskEntry

Masks = Mapping[TaskEntry, Bools]

_SKIM_ABOVE_BYTES = 250_000_000


class Spans(NamedTuple):
    """Stretches of consecutive runs or repeats, each of one task on one problem."""

    task: Ints  # positions in the manifest's tasks
    problem: Ints  # positions in its problems
    first: Ints
    size: Ints


class Ledger:
    """For each task, a table of its problems by its runs or repeats."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.values_checked = True
        self._needs_progress = manifest.needs_progress
        self.without_progress = False  # the store has runs that lack what the measure needs
        self._share: Masks = {}  # of a shard
        self.done = {
            task: np.zeros((len(manifest.members(task)), task.count), bool)
            for task in manifest.tasks
        }
        self._seconds = {task: np.zeros(len(done)) for task, done in self.done.items()}

    @classmethod
    def of(
        cls,
        manifest: Manifest,
        store: Store,
        shard: Shard | None = None,
        *,
        skim: bool = False,
        reading: bool = False,
    ) -> "Ledger":
        """With a shard, only its own results are checked: array tasks must not all read all.

        `skim` takes a large store's word for which results it holds, and reads no values. For
        `reading`, runs without progress count, since not every reader needs it.
        """
        ledger = cls(manifest)
        ledger._needs_progress &= not reading
        ledger._share = share = {} if shard is None else ledger.share(shard)

        def in_share(block: Block) -> bool:
            task = manifest.by_key[block.table.task]
            return bool(share[task][manifest.locate(task, block.ids)[1:]].any())

        ledger.values_checked = check_values = not skim or store.size() <= _SKIM_ABOVE_BYTES
        for block in store.blocks(manifest.by_key, in_share if share else check_values):
            ledger.mark(block)
        return ledger

    def mark(self, block: Block) -> None:
        task = self.manifest.by_key[block.table.task]
        if task.kind == RUNS and self._needs_progress and not block.table.has_tails:
            self.without_progress = True
            return
        ours, places, numbers = self.manifest.locate(task, block.ids)
        self.done[task][places, numbers] = True
        self._seconds[task][places] = block.ids["seconds"][ours]

    def has_finished(self, stretch: Stretch) -> bool:
        """Whether it holds all the results that these calls were made for."""
        if (task := self.manifest.by_key.get(stretch.task)) is None:
            return False
        ours, places, numbers = self.manifest.locate(task, stretch.results().ids)
        return bool(ours.any() and self.done[task][places, numbers].all())

    def missing(self) -> dict[TaskEntry, Bools]:
        return {task: ~done for task, done in self.done.items()}

    def wanted(self) -> dict[TaskEntry, Bools]:
        """What is missing of its shard, or of all."""
        return {task: mask & self._share.get(task, True) for task, mask in self.missing().items()}

    @property
    def total(self) -> int:
        return count({task: np.broadcast_to(True, done.shape) for task, done in self.done.items()})

    def seconds_spent(self) -> float:
        return sum(
            float(self._seconds[task] @ done.sum(axis=1)) for task, done in self.done.items()
        )

    def seconds_left(self) -> float | None:
        """From the cost of like results, or of all where none is like; None if nothing is done."""
        finished = sum(int(np.count_nonzero(done)) for done in self.done.values())
        if not finished:
            return None
        total, usual = 0.0, self.seconds_spent() / finished
        for task, done in self.done.items():
            left = task.count - done.sum(axis=1)
            for rows in self._strata(task):
                measured = self._seconds[task][rows][left[rows] < task.count]
                total += left[rows].sum() * (measured.mean() if measured.size else usual)
        return float(total)

    def shard_numbers(self, task: TaskEntry, shards: int) -> NDArray[np.int32]:
        """The shard of each result. Every shard gets an equal share of each kind of work."""
        numbers = np.empty(self.done[task].shape, np.int32)
        strata = self._strata(task)
        for i, rows in enumerate(strata):
            stratum = self.manifest.tasks.index(task) * len(strata) + i
            sizes = np.diff(shard_starts(len(rows) * task.count, shards, stratum))
            numbers[rows] = np.repeat(np.arange(shards, dtype=np.int32), sizes).reshape(
                len(rows), -1
            )
        return numbers

    def share(self, shard: Shard) -> dict[TaskEntry, Bools]:
        return {task: self.shard_numbers(task, shard.of) == shard.number for task in self.done}

    def problems_in(self, masks: Masks) -> Bools:
        """Which of the manifest's problems have a result in `masks`."""
        found = np.zeros(len(self.manifest.problems["key"]), bool)
        for task, mask in masks.items():
            found[self.manifest.members(task)] |= mask.any(axis=1)
        return found

    def spans(self, wanted: Masks) -> Spans:
        """In the order of the problems' keys: a fair sample, with a problem's tasks together."""
        parts = [np.empty((4, 0), np.int64)]
        for task, mask in wanted.items():
            rows, edges = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
            position = np.full(len(rows) // 2, self.manifest.tasks.index(task))
            problems = self.manifest.members(task)[rows[::2]]
            parts.append(np.array([position, problems, edges[::2], edges[1::2] - edges[::2]]))
        table = np.concatenate(parts, axis=1)
        return Spans(*table[:, np.argsort(self.manifest.columns["key"][table[1]], kind="stable")])

    def outstanding(self, failures: Iterable[Failure]) -> list[Failure]:
        """The latest failure of each result that is still missing."""
        latest: dict[str, dict[tuple[int, int], Failure]] = defaultdict(dict)
        for failure in failures:
            latest[failure.task][failure.problem, failure.number] = failure
        still: list[Failure] = []
        for task, done in self.done.items():
            ids = np.array([(*result, 0) for result in latest[task.key]], INDEX)
            ours, places, numbers = self.manifest.locate(task, ids)
            still += compress(compress(latest[task.key].values(), ours), ~done[places, numbers])
        return still

    def describe_missing(self) -> str:
        """Such as "90 of 3,624 results are missing: 30 of DE (f3_i1_d5), ..."."""
        parts = []
        for task, mask in self.missing().items():
            if mask.any():
                problems = self.manifest.members(task)[mask.any(axis=1)]
                first = self.manifest.problems["problem"][problems.min()]
                more = f" and {len(problems) - 1:,} more" if len(problems) > 1 else ""
                parts.append(f"{np.count_nonzero(mask):,} of {task.label} (on {first}{more})")
        listed = ", ".join(parts[:8]) + (", ..." if len(parts) > 8 else "")
        missing = count(self.missing())
        return f"{missing:,} of {self.total:,} runs and feature vectors are missing: {listed}"

    @property
    def complete(self) -> bool:
        return all(done.all() for done in self.done.values())

    def _strata(self, task: TaskEntry) -> list[Ints]:
        """The task's rows, by the `[[problems]]` table that they come from."""
        tables = self.manifest.columns["table"][self.manifest.members(task)]
        return [np.flatnonzero(tables == table) for table in np.unique(tables)]


def count(masks: Masks) -> int:
    """How many runs and feature vectors are wanted, in whole or in part."""
    merged: dict[object, Bools] = {}
    for task, mask in masks.items():
        if task.kind != FRONT:  # only a step towards the others
            name = counted_under(task)
            merged[name] = merged[name] | mask if name in merged else mask
    return sum(int(np.count_nonzero(mask)) for mask in merged.values())


def counted_under(task: TaskEntry) -> object:
    """Probes go with their features: the two make one feature vector."""
    return task.key if task.kind in (RUNS, FRONT) else task.dim
