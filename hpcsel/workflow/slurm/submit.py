"""Submitting a study to Slurm: an array of shards, and a job that finishes the study."""

import math
import secrets
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hpcsel.archive.lock import exclusive
from hpcsel.archive.store import Store
from hpcsel.cluster import job_scripts, slurm
from hpcsel.cluster.shards import MAX_SHARDS
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.files import new_text_file
from hpcsel.core.paths import expanded
from hpcsel.study.plan import read_plan
from hpcsel.study.spec import Study, StudyLike
from hpcsel.workflow.observer import Observer
from hpcsel.workflow.run.checking import as_last_checked, checked
from hpcsel.workflow.run.computing import stored_fronts
from hpcsel.workflow.slurm.enqueuing import Commands, enqueue, within_array_size
from hpcsel.workflow.slurm.frozen_copy import freeze, frozen_path
from hpcsel.workflow.slurm.pilot import Estimate, estimate
from hpcsel.workflow.slurm.queued import Queue, jobs_of
from hpcsel.workflow.stored_study import PathLike, open_store

_CHECK_SECONDS = 15.0
_OURS = ("--array", "-a"), ("--wrap",), ("--clusters", "-M"), ("--test-only",), ("--quiet", "-Q")


@dataclass
class Submission:
    """What `submit` queued or, in a dry run, would queue.

    Attributes:
        shards: the numbers of the shards that this call queues.
        scripts: the text of each job script, by its file name.
        of_shards: into how many shards the work is cut. The site's limits may make that fewer
            than you asked for.
        commands: in a dry run, the words of each `sbatch` command.
        folder: where the logs and the jobs' copy of the study lie.
        array_job: Slurm's id of the array, if one was queued.
        finish_job: Slurm's id of the job that merges and evaluates.
        queued_already: how many array tasks of this study were in the queue before.
        failed: whether a job ended badly. That is known only with sbatch's `--wait`.
        estimate: in a dry run, the `Estimate` of the cost.
        suggested_minutes: in a dry run, a time limit to give each array task.
    """

    shards: list[int]
    scripts: dict[str, str]
    of_shards: int
    commands: list[list[str]] = field(default_factory=list)
    folder: Path | None = None
    array_job: str | None = None
    finish_job: str | None = None
    queued_already: int = 0
    failed: bool = False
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
    """Queue a study on Slurm, as an array of shards and a job that merges and evaluates.

    Only the shards that have work left and are not yet queued are submitted, so the same call
    resumes. See docs/cluster.md for sizes and sites.

    Args:
        study: a `Study`, or the path of a study file. Your own functions must be in files.
        store: the folder where results are kept. Every node must see it.
        shards: into how many array tasks the work is cut, if the site allows that many.
        array_options: `sbatch` options for the array, such as `["--ntasks-per-node=32"]`.
        finish_options: `sbatch` options for the job that merges and evaluates.
        run_options: options for each array task's `hpcsel run`.
        set_up: shell lines that both jobs run first, such as `["module load openmpi"]`.
        throttle: how many array tasks may run at once.
        dry_run: whether to submit nothing, and give the scripts, the commands and the cost.
        observer: an `Observer`, which is told if your function no longer gives its stored values.

    Returns:
        A `Submission`.

    Example:
        >>> problems = [{"suite": "bbob", "dim": 2, "functions": "1-4"}]
        >>> study = hpcsel.Study(name="queued", budget=1000, algorithms=["DE"], problems=problems)
        >>> submission = hpcsel.submit(study, shards=4, dry_run=True)
        >>> submission.shards, submission.estimate.core_hours < 1
        ([0, 1, 2, 3], True)
    """
    shards = whole_number("shards", shards, 1, MAX_SHARDS)
    throttle = None if throttle is None else whole_number("throttle", throttle, 1)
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
    commands = Commands(
        folder,
        frozen_path(folder, study),
        files.folder,
        array_options,
        finish_options,
        run_options,
        throttle,
    )
    scripts = {
        "array.sbatch": job_scripts.script("array.sbatch", set_up, array_options),
        "finish.sbatch": job_scripts.script("finish.sbatch", set_up, finish_options),
    }
    shards = within_array_size(shards)
    # Without the jobs' set-up, a user's function may give other values here than it does there.
    if dry_run or set_up:
        plan = as_last_checked(plan, files)
    else:
        plan = checked(plan, files, observer, timeout=_CHECK_SECONDS)
    if dry_run:
        queue = Queue(files, plan, ask=shutil.which("squeue") is not None)
        indices = queue.shards_to_submit(shards)
        lines = [commands.array(indices, shards)] if indices else []
        lines.append(commands.finish([*queue.arrays, "ARRAY_JOB_ID"] if indices else queue.arrays))
        cost = estimate(plan, queue.ledger, queue.left, stored_fronts(queue.ledger, files))
        minutes = 60 * cost.core_hours / max(1, len(indices)) / job_scripts.ranks_of(array_options)
        # Twice the estimate, for slower nodes, and time to start, compile and stop.
        suggested = math.ceil(2 * minutes) + 5
        return Submission(
            indices,
            scripts,
            shards,
            lines,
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
                with new_text_file(folder / name) as script:
                    script.write(text)
            done.shards, done.of_shards, array, finish = enqueue(queue, commands, shards)
        except BaseException:
            _cancel([job for job in jobs_of(files) if job.folder.name == folder.name])
            if not any(folder.glob("*.log")):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        slurm.scancel(queue.finishing(same_study=False))  # they would not wait for the new array
    done.array_job, done.finish_job = array.job if array else None, finish.job
    done.failed = any(job.failed for job in (array, finish) if job)
    return done


def cancel(study: StudyLike, store: PathLike = "store") -> list[str]:
    """Cancel the study's queued and running jobs, which commit first, and give their ids."""
    return _cancel(jobs_of(open_store(study, store)))


def _cancel(jobs: list[slurm.QueuedJob]) -> list[str]:
    # The finishing jobs first, or the end of an array would start them.
    ids = list(dict.fromkeys(job.job for job in sorted(jobs, key=lambda j: j.task is not None)))
    slurm.scancel(ids)
    return ids
