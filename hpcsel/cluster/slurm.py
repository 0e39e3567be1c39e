"""Slurm's commands."""

import os
import re
import subprocess
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsel.cluster import allocation
from hpcsel.core.errors import InputError

_LISTED = re.compile(r"(?m)^(\d+) (\S+) (\S+) (/.*?)/(?:array|finish)\.sbatch")
# From a user's profile, these would hide jobs or override the scripts.
_OVERRIDING = (
    "SQUEUE_",
    "SCANCEL_",
    "SBATCH_ARRAY_INX",
    "SBATCH_CLUSTERS",
    "SBATCH_NO_REQUEUE",
    "SBATCH_OPEN_MODE",
    "SBATCH_SIGNAL",
)
_NOT_OF_THE_JOB = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")


class QueuedJob(NamedTuple):
    job: str  # for an array task, the array's id
    task: int | None  # the index in the array
    ending: bool
    folder: Path  # of its script


class Submitted(NamedTuple):
    job: str
    failed: bool  # known only after --wait


def restarts() -> int:
    """How often Slurm has requeued the job that this process is in."""
    return int(os.environ.get("SLURM_RESTART_COUNT") or 0)


def job_nodes() -> list[str]:
    """The names of the nodes of the job that this process is in."""
    return _answer(["scontrol", "show", "hostnames"]).split()


def sbatch(arguments: Sequence[str]) -> Submitted:
    if os.environ.get("SBATCH_CLUSTERS"):
        warnings.warn("SBATCH_CLUSTERS is ignored, since jobs go to this cluster", stacklevel=1)
    ran = _call(["sbatch", "--parsable", *arguments])
    if ids := re.findall(r"(?m)^(?:Submitted batch job )?(\d+)(?:;\S+)?$", ran.stdout):
        return Submitted(ids[-1], failed=ran.returncode != 0)
    _check(ran)
    raise InputError("sbatch gave no job id; leave out the option that keeps it back")


def largest_array() -> int | None:
    """How many tasks, numbered from 0, the site allows in an array; None if it does not say."""
    settings = _call(["scontrol", "show", "config"]).stdout
    limits = re.findall(r"(?:MaxArraySize *= *|max_array_tasks=)(\d+)", settings)
    return min(map(int, limits), default=None)


def would_take(arguments: Sequence[str]) -> bool:
    """Whether a dry run passes. Past MaxJobCount, a real sbatch would keep trying for minutes."""
    return _call(["sbatch", "--test-only", *arguments]).returncode == 0


def queued_jobs() -> list[QueuedJob]:
    """This user's jobs that run one of the two scripts, in hidden partitions too."""
    mine = "--all", "--array", f"--user={os.getuid()}"
    listing = _answer(["squeue", "--noheader", *mine, "--format=%F %K %T %o"])
    return [
        QueuedJob(job, int(index) if index.isdigit() else None, state == "COMPLETING", Path(folder))
        for job, index, state, folder in _LISTED.findall(listing)
    ]


def scancel(jobs: Sequence[str]) -> None:
    if jobs:
        _answer(["scancel", *jobs])


def _answer(command: list[str]) -> str:
    _check(ran := _call(command))
    return ran.stdout


def _check(ran: subprocess.CompletedProcess[str]) -> None:
    if ran.returncode:
        raise InputError(f"{ran.args[0]} refused: {ran.stderr.strip()}")


def _call(command: list[str]) -> subprocess.CompletedProcess[str]:
    unwanted: tuple[str, ...] = _OVERRIDING
    if command[0] == "sbatch" and "SLURM_JOB_ID" in os.environ:
        unwanted += ("SLURM_", "SRUN_")  # or the new job would inherit this one's size and memory
    environment = {
        name: value
        for name, value in allocation.environment_outside_step().items()
        if name.startswith(_NOT_OF_THE_JOB) or not name.startswith(unwanted)
    }
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=environment,
        )
    except FileNotFoundError:
        raise InputError(
            f"{command[0]} is not on PATH; submit from a login node, or use `hpcsel run -j N` here"
        ) from None
