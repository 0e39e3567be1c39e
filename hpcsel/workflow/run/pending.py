"""What has been computed and is not in the store yet."""

import time
from collections.abc import Container

import numpy as np

from hpcsel.archive.journals import Journals, Stretch
from hpcsel.archive.store import Store
from hpcsel.core.records import INDEX, Block, Failure
from hpcsel.workflow.ledger import Ledger
from hpcsel.workflow.run.provenance import Provenance

_COMMIT_BYTES = 1 << 27

Arrival = Block | Failure | Stretch


class Pending:
    def __init__(
        self,
        store: Store,
        journals: Journals,
        ledger: Ledger,
        provenance: Provenance,
        every: float,
    ) -> None:
        self._store, self._journals, self._ledger = store, journals, ledger
        self._provenance, self._every = provenance, every
        self._blocks: list[Block] = []
        self._failures: list[Failure] = []
        self._stretches: dict[Stretch, Stretch] = {}  # one per unit
        self._bytes, self._since = 0, time.monotonic()

    def add(self, result: Arrival) -> None:
        if isinstance(result, Failure):
            self._failures.append(result)
        elif isinstance(result, Stretch):
            known = self._stretches.get(result.unit()) or result._replace(seconds=0.0, calls=[])
            known.calls.extend(result.calls)
            self._stretches[result.unit()] = known._replace(seconds=known.seconds + result.seconds)
        else:
            self._blocks.append(result)
            self._bytes += result.values.nbytes + (0 if result.tails is None else len(result.tails))

    def discard(self, problems: Container[int]) -> None:
        self._blocks = [b for b in self._blocks if int(b.ids["problem"][0]) not in problems]
        self._stretches = {u: s for u, s in self._stretches.items() if u.problem not in problems}

    def commit_if_due(self) -> None:
        if time.monotonic() - self._since >= self._every or self._bytes > _COMMIT_BYTES:
            self.commit()

    def commit(self) -> None:
        blocks, failures, stretches = self._blocks, self._failures, self._stretches
        if blocks or failures or stretches:
            self._blocks, self._failures, self._stretches = [], [], {}
            self._bytes, self._since = 0, time.monotonic()
        if blocks:
            self._store.commit(blocks, self._provenance.document())
            for table in {block.table for block in blocks}:
                ids = b"".join([block.ids.tobytes() for block in blocks if block.table == table])
                self._ledger.mark(Block(table, np.frombuffer(ids, INDEX), None))
            self._journals.remove_files(self._ledger.has_finished)
        if unfinished := [one for one in stretches.values() if not self._ledger.has_finished(one)]:
            self._journals.commit(unfinished)
        if failures:
            self._store.commit_failures(failures)
