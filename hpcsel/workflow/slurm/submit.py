"""Submitting a study to Slurm: an array of shards, and a job that finishes the study."""

import json
import math
import secrets
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hpcsel.archive.lock import exclusive
from hpcsel.archive.store import Store
from hpcsel.cluster import slurm
from hpcsel.cluster.shards import MAX_SHARDS
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.keys import key_of
from hpcsel.core.paths import expanded
from hpcsel.study.plan import Plan, read_plan
from hpcsel.workflow.ledger import Ledger, Masks
from hpcsel.workflow.run.computing import stored_fronts
from hpcsel.workflow.slurm.frozen_copy import freeze, frozen_path
from hpcsel.workflow.slurm.pilot import Estimate, estimate
from hpcsel.workflow.stored_study import PathLike, open_store

_RECORD = "submission.json"
_OURS = ("--array", "-a"), ("--wrap",), ("--clusters", "-M"), ("--test-only",), ("--quiet", "-Q")


@dataclass
class Submission:
    shards: list[int]  # those that this call queues
    scripts: dict[str, str]
    commands: list[list[str]] = field(default_factory=list)
    folder: Path | None = None  # of the frozen study and the logs
    array_job: str | None = None
    finish_job: str | None = None
    queued_already: int = 0
    estimate: Estimate | None = None
    suggested_minutes: int | None = None


def submit(
    study: PathLike,
    store: PathLike = "store",
    *,
    shards: int,
    array_options: Sequence[str] = (),
    finish_options: Sequence[str] = (),
    run_options: Sequence[str] = (),
    set_up: Sequence[str] = (),
    throttle: int | None = None,
    dry_run: bool = False,
) -> Submission:
    """Queue the shards that have work left and are not queued already, and the finishing job.

    The first two kinds of option go to `sbatch`, and `run_options` to each task's `hpcsel run`.
    """
    shards = whole_number("shards", shards, 1, MAX_SHARDS)
    limit = "" if throttle is None else f"%{whole_number('throttle', throttle, 1)}"
    for spellings in _OURS:
        if slurm.option_value([*array_options, *finish_options], *spellings) is not None:
            raise InputError(f"leave out {spellings[0]}; use --shards, --throttle and --dry-run")
    if slurm.option_value(finish_options, "--dependency", "-d") is not None:
        raise InputError("leave out --dependency: the finishing job must wait for the array")
    if account := slurm.option_value(array_options, "--account", "-A"):
        finish_options = [f"--account={account}", *finish_options]
    study = expanded(study)
    plan = read_plan(study)
    files = Store(expanded(store).absolute(), plan.manifest.name)
    folder = files.jobs / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    frozen, where = str(frozen_path(folder, study)), ["--store", str(files.folder)]
    scripts = {
        "array.sbatch": slurm.script("array.sbatch", set_up, array_options),
        "finish.sbatch": slurm.script("finish.sbatch", set_up, finish_options),
    }

    def array_command(indices: list[int]) -> list[str]:
        own = [
            f"--array={slurm.index_ranges(indices)}{limit}",
            slurm.log_option(folder, "shard-%a.log"),
        ]
        script = [str(folder / "array.sbatch"), frozen, str(shards), *where, *run_options]
        return [*own, *array_options, *script]

    def finish_command(after: Sequence[str]) -> list[str]:
        own = [slurm.log_option(folder, "finish.log")]
        own += [f"--dependency=afterany:{':'.join(after)}"] if after else []
        return [*own, *finish_options, str(folder / "finish.sbatch"), frozen, *where]

    if dry_run:
        queue = _Queue(files, plan, ask=shutil.which("squeue") is not None)
        indices = queue.shards_to_submit(shards)
        commands = [array_command(indices)] if indices else []
        commands.append(
            finish_command([*queue.arrays, "ARRAY_JOB_ID"] if indices else queue.arrays)
        )
        cost = estimate(plan, queue.ledger, queue.left, stored_fronts(queue.ledger, files))
        minutes = 60 * cost.core_hours / max(1, len(indices)) / slurm.ranks_of(array_options)
        # Twice the estimate, for slower nodes, and time to start, compile and stop.
        suggested = math.ceil(2 * minutes) + 5
        return Submission(
            indices,
            scripts,
            commands,
            queued_already=queue.tasks,
            estimate=cost,
            suggested_minutes=suggested,
        )

    slurm.queued_jobs()  # with no Slurm, refuse before anything is written
    with files.writing(), exclusive(files.jobs / "submitting.lock", lambda: None):
        queue = _Queue(files, plan, ask=True)
        done = Submission(queue.shards_to_submit(shards), scripts, queued_already=queue.tasks)
        if not done.shards and (waiting := queue.finishing(same_study=True)):
            done.finish_job = waiting[-1]
            return done
        done.folder = folder
        try:
            freeze(plan.study, study, folder)
            record = json.dumps({"shards": shards} | queue.fingerprints)
            for name, text in (scripts | {_RECORD: record}).items():
                (folder / name).write_text(text, "utf-8")
            if done.shards:
                done.array_job = slurm.sbatch(array_command(done.shards))
            after = [*queue.arrays, *filter(None, [done.array_job])]
            done.finish_job = _submit_finish(finish_command(after))
        except BaseException:
            _cancel([job for job in _jobs_of(files) if job.folder.name == folder.name])
            shutil.rmtree(folder, ignore_errors=True)
            raise
        slurm.scancel(queue.finishing(same_study=False))  # they would not wait for the new array
    return done


def cancel(study: PathLike, store: PathLike = "store") -> list[str]:
    """Cancel the study's queued and running jobs, which commit first, and give their ids."""
    return _cancel(_jobs_of(open_store(study, store)))


def _cancel(jobs: list[slurm.QueuedJob]) -> list[str]:
    # The finishing jobs first, or the end of an array would start them.
    ids = list(dict.fromkeys(job.job for job in sorted(jobs, key=lambda j: j.task is not None)))
    slurm.scancel(ids)
    return ids


def _submit_finish(command: list[str]) -> str:
    try:
        return slurm.sbatch(command)
    except InputError as error:
        raise InputError(
            f"{error}\nThat was the finishing job, which takes its partition, time and memory "
            "from --finish-options. Nothing is queued"
        ) from None


def _jobs_of(store: Store) -> list[slurm.QueuedJob]:
    """Known by where their scripts lie, since an old job's id may by now be another's."""
    ours = store.jobs.resolve()
    jobs = slurm.queued_jobs()
    folders = {f for f in {job.folder for job in jobs} if f.parent.resolve() == ours}
    return [job for job in jobs if job.folder in folders]


class _Queue:
    """What earlier submissions still have in the queue, and the work that they leave."""

    def __init__(self, store: Store, plan: Plan, *, ask: bool) -> None:
        manifest = plan.manifest
        # Asked before the store is read, so that a task that ends in between is not missed.
        jobs = _jobs_of(store) if ask and store.jobs.exists() else []
        self._records = {
            folder: json.loads((folder / _RECORD).read_bytes())
            for folder in {job.folder for job in jobs}
            if (folder / _RECORD).exists()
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
        for folder, record in self._records.items():
            live = [job.task for job in self._live if job.folder == folder and job.task is not None]
            if live and record["work"] == self.fingerprints["work"]:
                self.tasks += len(live)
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
