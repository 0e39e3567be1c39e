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
from hpcsel.core.types import Json
from hpcsel.study.plan import Plan, read_plan
from hpcsel.workflow.computing import stored_fronts
from hpcsel.workflow.freezing import freeze, frozen_path
from hpcsel.workflow.ledger import Ledger, Masks
from hpcsel.workflow.opening import PathLike, open_study
from hpcsel.workflow.pilot import Estimate, estimate

_RECORD = "submission.json"
_OUR_OPTIONS = ("--array", "-a", "--wrap", "--clusters", "-M", "--test-only")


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
    for option in (*array_options, *finish_options):
        if option.partition("=")[0] in _OUR_OPTIONS:
            raise InputError(f"leave out {option}; use --shards, --throttle and --dry-run")
    plan = read_plan(study)
    files = Store(Path(store).expanduser().absolute(), plan.manifest.name)
    folder = files.jobs / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    frozen, where = str(frozen_path(folder, Path(study))), ["--store", str(files.folder)]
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
        minutes = 60 * cost.core_hours / max(1, len(indices)) / _ranks(array_options)
        # Twice the estimate, for slower nodes, and time to start, compile and stop.
        suggested = math.ceil(2 * minutes) + 5
        return Submission(
            indices, scripts, commands, None, None, None, queue.tasks, cost, suggested
        )

    slurm.queued_jobs()  # with no Slurm, refuse before anything is written
    with files.writing(), exclusive(files.jobs / "submitting.lock", lambda: None):
        queue = _Queue(files, plan, ask=True)
        done = Submission(queue.shards_to_submit(shards), scripts, queued_already=queue.tasks)
        if not done.shards and (waiting := queue.finishing(same_study=True)):
            done.finish_job = waiting[-1]
            return done
        done.folder = folder
        freeze(plan.study, Path(study), folder)
        for name, text in scripts.items():
            (folder / name).write_text(text, "utf-8")
        try:
            if done.shards:
                done.array_job = slurm.sbatch(array_command(done.shards))
            after = [*queue.arrays, *filter(None, [done.array_job])]
            done.finish_job = slurm.sbatch(finish_command(after))
            record = {"array": done.array_job, "finish": done.finish_job, "shards": shards}
            (folder / _RECORD).write_text(json.dumps(record | queue.fingerprints))
        except BaseException:
            slurm.scancel([job for job in (done.array_job, done.finish_job) if job])
            shutil.rmtree(folder)
            raise
        slurm.scancel(queue.finishing(same_study=False))  # they would not wait for the new array
    return done


def cancel(study: PathLike, store: PathLike = "store") -> list[str]:
    """Cancel the study's queued and running jobs, which commit first, and give their ids."""
    live = {job.job for job in slurm.queued_jobs()}
    records = _records(open_study(study, store).store)
    # The finishing jobs first, or the end of an array would start them.
    jobs = [
        record[role] for role in ("finish", "array") for record in records if record[role] in live
    ]
    slurm.scancel(jobs)
    return jobs


def _records(store: Store) -> list[Json]:
    paths = sorted(store.jobs.glob(f"*/{_RECORD}"))
    return [json.loads(text) for path in paths if (text := path.read_bytes())]


class _Queue:
    """What earlier submissions still have in the queue, and the work that they leave."""

    def __init__(self, store: Store, plan: Plan, *, ask: bool) -> None:
        manifest, self._records = plan.manifest, _records(store)
        # Asked before the store is read, so that a task that ends in between is not missed.
        self._jobs = slurm.queued_jobs() if ask and self._records else []
        work = [
            [(t.key, t.count) for t in manifest.tasks],
            *map(manifest.problems.get, ("key", "table")),
        ]
        self.fingerprints = {"work": key_of(work), "study": key_of(manifest.study)}
        self.ledger = Ledger.of(manifest, store)
        self.left: Masks = self.ledger.missing()
        self.arrays = sorted({job.job for job in self._jobs} & {r["array"] for r in self._records})
        self.tasks = 0
        for record in self._records:
            live = [job.task for job in self._jobs if job.job == record["array"] and not job.ending]
            if live and record["work"] == self.fingerprints["work"]:
                self.tasks += len(live)
                for task, mask in self.left.items():
                    mask &= ~np.isin(self.ledger.shard_numbers(task, record["shards"]), live)

    def shards_to_submit(self, shards: int) -> list[int]:
        numbers = [np.unique(self.ledger.shard_numbers(t, shards)[m]) for t, m in self.left.items()]
        return np.unique(np.concatenate(numbers)).tolist()

    def finishing(self, *, same_study: bool) -> list[str]:
        live = {job.job for job in self._jobs if not job.ending}
        return [
            record["finish"]
            for record in self._records
            if record["finish"] in live
            and (not same_study or self.fingerprints.items() <= record.items())
        ]


def _ranks(options: Sequence[str]) -> int:
    """The ranks of an array task, as far as the options tell."""
    import argparse

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for names in (("--ntasks", "-n"), ("--ntasks-per-node",), ("--nodes", "-N")):
        parser.add_argument(*names, default="")
    given = vars(parser.parse_known_args(options)[0])
    counts = {name: int(text) if text.isdigit() else 0 for name, text in given.items()}
    return counts["ntasks"] or counts["ntasks_per_node"] * max(counts["nodes"], 1) or 4
