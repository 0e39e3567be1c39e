"""Submitting a study to Slurm: an array of shards, and a job that finishes the study."""

import json
import math
import secrets
import shutil
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hpcsel.archive.lock import exclusive
from hpcsel.archive.store import Store
from hpcsel.cluster import job_scripts, slurm
from hpcsel.cluster.shards import MAX_SHARDS
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.paths import expanded
from hpcsel.study.plan import read_plan
from hpcsel.study.spec import Study, StudyLike
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.checking import as_last_checked, checked
from hpcsel.workflow.run.computing import stored_fronts
from hpcsel.workflow.slurm.frozen_copy import freeze, frozen_path
from hpcsel.workflow.slurm.pilot import Estimate, estimate
from hpcsel.workflow.slurm.queued import RECORD, Queue, jobs_of
from hpcsel.workflow.stored_study import PathLike, open_store

_CHECK_SECONDS = 15.0
_OURS = ("--array", "-a"), ("--wrap",), ("--clusters", "-M"), ("--test-only",), ("--quiet", "-Q")


@dataclass
class Submission:
    shards: list[int]  # those that this call queues
    scripts: dict[str, str]
    of_shards: int  # fewer than were asked for, if the site's limits need that
    commands: list[list[str]] = field(default_factory=list)
    folder: Path | None = None  # of the frozen study and the logs
    array_job: str | None = None
    finish_job: str | None = None
    queued_already: int = 0
    failed: bool = False  # whether a job ended badly; known only with sbatch's --wait
    estimate: Estimate | None = None
    suggested_minutes: int | None = None


def submit(
    study: StudyLike,
    store: PathLike = "store",
    *,
    shards: int,
    array_options: Sequence[str] = (),
    finish_options: Sequence[str] = (),
    run_options: Sequence[str] = (),
    set_up: Sequence[str] = (),
    throttle: int | None = None,
    dry_run: bool = False,
    observer: Observer | None = None,
) -> Submission:
    """Queue the shards that have work left and are not queued already, and the finishing job.

    Args:
        study: the study, or its file. Its functions must be in files.
        store: the folder where results are kept. Every node must see it.
        shards: into how many array tasks the work is cut, if the site allows that many.
        array_options: `sbatch` options for the array.
        finish_options: `sbatch` options for the job that merges and evaluates.
        run_options: options for each task's `hpcsel run`.
        set_up: shell lines that both jobs run first.
        throttle: how many tasks may run at once.
        dry_run: give the scripts, the commands and the cost, and submit nothing.
        observer: what is told if a user's function no longer gives its stored values.

    Example:
        hpcsel.submit(hpcsel.init("quickstart"), shards=8, dry_run=True).estimate.core_hours
    """
    shards = whole_number("shards", shards, 1, MAX_SHARDS)
    limit = "" if throttle is None else f"%{whole_number('throttle', throttle, 1)}"
    for spellings in _OURS:
        if job_scripts.option_value([*array_options, *finish_options], *spellings) is not None:
            raise InputError(f"leave out {spellings[0]}; use --shards, --throttle and --dry-run")
    if job_scripts.option_value(finish_options, "--dependency", "-d") is not None:
        raise InputError("leave out --dependency: the finishing job must wait for the array")
    if account := job_scripts.option_value(array_options, "--account", "-A"):
        finish_options = [f"--account={account}", *finish_options]
    plan = read_plan(study)
    plan.study.require_files()
    in_python = plan.study.base / f"{plan.study.name}.hpcsel.json"  # only its copy is written
    study = in_python if isinstance(study, Study) else expanded(study)
    files = Store(expanded(store).absolute(), plan.manifest.name)
    folder = files.jobs / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    frozen, where = str(frozen_path(folder, study)), ["--store", str(files.folder)]
    scripts = {
        "array.sbatch": job_scripts.script("array.sbatch", set_up, array_options),
        "finish.sbatch": job_scripts.script("finish.sbatch", set_up, finish_options),
    }

    largest = slurm.largest_array() if shutil.which("scontrol") else None
    if largest == 0:
        raise InputError("this Slurm allows no job arrays; use `hpcsel run -j N` in a job")
    if largest and shards > largest:
        warnings.warn(
            f"arrays may have {largest} tasks here, so there are {largest} shards", stacklevel=2
        )
        shards = largest

    def for_array(shards: int) -> list[str]:
        own = [job_scripts.log_option(folder, "shard-%a.log")]
        own += job_scripts.warning_option(array_options)
        script = [str(folder / "array.sbatch"), frozen, str(shards), *where, *run_options]
        return [*own, *array_options, *script]

    def array_command(indices: list[int], shards: int) -> list[str]:
        return [f"--array={job_scripts.index_ranges(indices)}{limit}", *for_array(shards)]

    def finish_command(after: Sequence[str]) -> list[str]:
        own = [job_scripts.log_option(folder, "finish.log")]
        own += [f"--dependency=afterany:{':'.join(after)}"] if after else []
        return [*own, *finish_options, str(folder / "finish.sbatch"), frozen, *where]

    # Without the jobs' set-up, a user's function may give other values here than it does there.
    if dry_run or set_up:
        plan = as_last_checked(plan, files)
    else:
        plan = checked(plan, files, observer, timeout=_CHECK_SECONDS)
    if dry_run:
        queue = Queue(files, plan, ask=shutil.which("squeue") is not None)
        indices = queue.shards_to_submit(shards)
        commands = [array_command(indices, shards)] if indices else []
        commands.append(
            finish_command([*queue.arrays, "ARRAY_JOB_ID"] if indices else queue.arrays)
        )
        cost = estimate(plan, queue.ledger, queue.left, stored_fronts(queue.ledger, files))
        minutes = 60 * cost.core_hours / max(1, len(indices)) / job_scripts.ranks_of(array_options)
        # Twice the estimate, for slower nodes, and time to start, compile and stop.
        suggested = math.ceil(2 * minutes) + 5
        return Submission(
            indices,
            scripts,
            shards,
            commands,
            queued_already=queue.tasks,
            estimate=cost,
            suggested_minutes=suggested,
        )

    slurm.queued_jobs()  # with no Slurm, refuse before anything is written
    with files.writing():
        files.make_folder(files.jobs)
    with files.writing(), exclusive(files.jobs / "submitting.lock", lambda: None):
        queue = Queue(files, plan, ask=True)
        done = Submission(
            queue.shards_to_submit(shards), scripts, shards, queued_already=queue.tasks
        )
        if not done.shards and (waiting := queue.finishing(same_study=True)):
            done.finish_job = waiting[-1]
            return done
        done.folder = folder
        try:
            freeze(plan.study, study, folder)
            for name, text in scripts.items():
                (folder / name).write_text(text, "utf-8")
            if done.shards:
                done.of_shards = _shards_that_fit(queue, shards, largest, for_array(shards))
                done.shards = queue.shards_to_submit(done.of_shards)
            record = json.dumps({"shards": done.of_shards} | queue.fingerprints)
            (folder / RECORD).write_text(record, "utf-8")
            if done.shards:
                done.array_job, done.failed = slurm.sbatch(
                    array_command(done.shards, done.of_shards)
                )
            after = [*queue.arrays, *filter(None, [done.array_job])]
            done.finish_job, failed = _submit_finish(finish_command(after))
            done.failed |= failed
        except BaseException:
            _cancel([job for job in jobs_of(files) if job.folder.name == folder.name])
            if not any(folder.glob("*.log")):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        slurm.scancel(queue.finishing(same_study=False))  # they would not wait for the new array
    return done


def cancel(study: StudyLike, store: PathLike = "store") -> list[str]:
    """Cancel the study's queued and running jobs, which commit first, and give their ids."""
    return _cancel(jobs_of(open_store(study, store)))


def _cancel(jobs: list[slurm.QueuedJob]) -> list[str]:
    # The finishing jobs first, or the end of an array would start them.
    ids = list(dict.fromkeys(job.job for job in sorted(jobs, key=lambda j: j.task is not None)))
    slurm.scancel(ids)
    return ids


def _shards_that_fit(queue: Queue, shards: int, largest: int | None, options: list[str]) -> int:
    """`shards`, or fewer and larger ones if the queue has no room for them and a finishing job."""
    wanted = min(len(queue.shards_to_submit(shards)) + 1, largest or MAX_SHARDS)
    room = slurm.room_in_queue(wanted, options)
    if room == wanted or room < 2:  # if fewer would not help, sbatch will say why
        return shards
    # Cut like the tasks in the queue, the new ones repeat none of their work.
    alike = (count for count in queue.shard_counts if len(queue.shards_to_submit(count)) < room)
    fitting = next(alike, room - 1)
    warnings.warn(f"the queue takes {room} more jobs, so there are {fitting} shards", stacklevel=3)
    return fitting


def _submit_finish(command: list[str]) -> slurm.Submitted:
    try:
        return slurm.sbatch(command)
    except InputError as error:
        raise InputError(
            f"{error}\nThat was the finishing job, which takes its partition, time and memory "
            "from --finish-options. Nothing is queued"
        ) from None
