"""Slurm's commands, and the job scripts of jobs/slurm filled in for one submission."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsel.core.errors import InputError

_SET_UP = re.compile(r"(?<=how to start hpcsel\.\n).*?(?=# --- End of the set-up)", re.DOTALL)
# A wheel carries the scripts beside this file; a checkout has them at its top level.
_SCRIPT_FOLDERS = (
    Path(__file__).with_name("slurm_scripts"),
    Path(__file__).parents[2] / "jobs/slurm",
)


class QueuedJob(NamedTuple):
    job: str  # for an array task, the array's id
    task: int  # the index in the array, else -1
    ending: bool


def script(name: str, set_up: Sequence[str], options: Sequence[str]) -> str:
    """The script `name`, with the site's set-up lines, starting this very hpcsel."""
    text = next(f for f in _SCRIPT_FOLDERS if f.is_dir()).joinpath(name).read_text("utf-8")
    start = f"hpcsel=({shlex.join([sys.executable, '-P', '-m', 'hpcsel'])})\n"
    if any(option.startswith("--ntasks-per-") for option in options):
        text = re.sub(r"#SBATCH --ntasks=.*\n", "", text)  # it would win over the user's
    return _SET_UP.sub(lambda _: "".join(f"{line}\n" for line in set_up) + start, text)


def log_option(folder: Path, pattern: str) -> str:
    return f"--output={str(folder).replace('%', '%%')}/{pattern}"


def index_ranges(indices: Iterable[int]) -> str:
    """Sorted indices as Slurm writes them: 0-2,7."""
    stretches: list[list[int]] = []
    for index in indices:
        if stretches and stretches[-1][1] == index - 1:
            stretches[-1][1] = index
        else:
            stretches.append([index, index])
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in stretches)


def sbatch(arguments: Sequence[str]) -> str:
    """Submit a job, and give its id."""
    return _call(["sbatch", "--parsable", *arguments]).split()[-1].partition(";")[0]


def queued_jobs() -> list[QueuedJob]:
    listing = _call(
        ["squeue", "--noheader", "--array", f"--user={os.getuid()}", "--format=%F %K %T"]
    )
    return [
        QueuedJob(job, int(index) if index.isdigit() else -1, state == "COMPLETING")
        for job, index, state in map(str.split, listing.splitlines())
    ]


def scancel(jobs: Sequence[str]) -> None:
    if jobs:
        _call(["scancel", *jobs])


def _call(command: list[str]) -> str:
    # SQUEUE_PARTITION and its kin, from a user's profile, would hide jobs.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        ran = subprocess.run(command, capture_output=True, text=True, env=environment)
    except FileNotFoundError:
        raise InputError(
            f"{command[0]} is not on PATH; submit from a login node, or use `hpcsel run -j N` here"
        ) from None
    if ran.returncode:
        hint = "; use fewer --shards" if "array specification" in ran.stderr else ""
        raise InputError(f"{command[0]} refused: {ran.stderr.strip()}{hint}")
    return ran.stdout
