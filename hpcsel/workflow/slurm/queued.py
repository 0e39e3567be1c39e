"""What a study has in Slurm's queue."""

import json

import numpy as np

from hpcsel.archive.store import Store
from hpcsel.cluster import slurm
from hpcsel.core.keys import key_of
from hpcsel.study.plan import Plan
from hpcsel.workflow.ledger import Ledger, Masks

RECORD = "submission.json"


def jobs_of(store: Store) -> list[slurm.QueuedJob]:
    """Known by where their scripts lie, since an old job's id may by now be another's."""
    ours = store.jobs.resolve()
    jobs = slurm.queued_jobs()
    folders = {f for f in {job.folder for job in jobs} if f.parent.resolve() == ours}
    return [job for job in jobs if job.folder in folders]


class Queue:
    """What earlier submissions still have in the queue, and the work that they leave."""

    def __init__(self, store: Store, plan: Plan, *, ask: bool) -> None:
        manifest = plan.manifest
        # Asked before the store is read, so that a task that ends in between is not missed.
        jobs = jobs_of(store) if ask and store.jobs.exists() else []
        self._records = {
            folder: json.loads((folder / RECORD).read_bytes())
            for folder in {job.folder for job in jobs}
            if (folder / RECORD).exists()
        }
        self._live = [job for job in jobs if job.folder in self._records and not job.ending]
        work = [
            [(t.key, t.count) for t in manifest.tasks],
            *map(manifest.problems.get, ("key", "table")),
        ]
        self.fingerprints = {"work": key_of(work), "study": key_of(manifest.study)}
        self.ledger = Ledger.of(manifest, store)
        self.left: Masks = self.ledger.missing()
        self.arrays = sorted({job.job for job in jobs if job.task is not None})
        self.tasks = 0
        self.shard_counts: list[int] = []  # of the arrays that hold those tasks
        for folder, record in self._records.items():
            live = [job.task for job in self._live if job.folder == folder and job.task is not None]
            if live and record["work"] == self.fingerprints["work"]:
                self.tasks += len(live)
                self.shard_counts.append(record["shards"])
                for task, mask in self.left.items():
                    mask &= ~np.isin(self.ledger.shard_numbers(task, record["shards"]), live)

    def shards_to_submit(self, shards: int) -> list[int]:
        numbers = [np.unique(self.ledger.shard_numbers(t, shards)[m]) for t, m in self.left.items()]
        return np.unique(np.concatenate(numbers)).tolist()

    def finishing(self, *, same_study: bool) -> list[str]:
        return [
            job.job
            for job in self._live
            if job.task is None
            and (not same_study or self.fingerprints.items() <= self._records[job.folder].items())
        ]
