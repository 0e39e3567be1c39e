"""Slurm's commands, and the job scripts of jobs/slurm filled in for one submission."""

import argparse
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
_DEFAULT_RANKS = 4  # as in array.sbatch
_LISTED = re.compile(r"(?m)^(\d+) (\S+) (\S+) (/.*?)/(?:array|finish)\.sbatch")


class QueuedJob(NamedTuple):
    job: str  # for an array task, the array's id
    task: int | None  # the index in the array
    ending: bool
    folder: Path  # of its script


def script(name: str, set_up: Sequence[str], options: Sequence[str]) -> str:
    """The script `name`, with the site's set-up lines, starting this very hpcsel."""
    text = next(f for f in _SCRIPT_FOLDERS if f.is_dir()).joinpath(name).read_text("utf-8")
    if any(option.startswith("--ntasks-per-") for option in options):
        text = re.sub(r"#SBATCH --ntasks=.*\n", "", text)  # it would win over the user's
    start = f"hpcsel=({shlex.join([sys.executable, '-P', '-m', 'hpcsel'])})\n"
    return _SET_UP.sub(lambda _: "".join(map(_checked, set_up)) + start, text)


def _checked(line: str) -> str:
    """Without its modules a job might run another simulator. `set -e` would break theirs."""
    if line.startswith("#"):
        return f"{line}\n"
    complaint = shlex.quote(f"error: the set-up failed: {line}")
    return f"{line}\n(($? == 0)) || {{ echo {complaint} >&2; exit 2; }}\n"


def option_value(options: Sequence[str], *spellings: str) -> str | None:
    """What `sbatch` options give for one of them; empty if it stands alone."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(*spellings, dest="value", nargs="?", const="")
    return parser.parse_known_args(options)[0].value


def ranks_of(options: Sequence[str]) -> int:
    """The ranks of an array task, as far as its options tell."""

    def number(*spellings: str) -> int:
        text = option_value(options, *spellings) or ""
        return int(text) if text.isdecimal() else 0

    per_node = number("--ntasks-per-node") * max(number("--nodes", "-N"), 1)
    return number("--ntasks", "-n") or per_node or _DEFAULT_RANKS


def restarts() -> int:
    """How often Slurm has requeued the job that this process is in."""
    return int(os.environ.get("SLURM_RESTART_COUNT") or 0)


def log_option(folder: Path, pattern: str) -> str:
    if "\\" in str(folder):
        raise InputError(
            f"Slurm cannot write logs below {folder.parents[1]}, which has a backslash"
        )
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
    answer = _call(["sbatch", "--parsable", *arguments])
    if not (ids := re.findall(r"(?m)(\d+)(?:;\S+)?$", answer)):
        raise InputError("sbatch gave no job id; leave out the option that keeps it back")
    return ids[-1]


def queued_jobs() -> list[QueuedJob]:
    """This user's jobs that run one of the two scripts."""
    listing = _call(
        ["squeue", "--noheader", "--array", f"--user={os.getuid()}", "--format=%F %K %T %o"]
    )
    return [
        QueuedJob(job, int(index) if index.isdigit() else None, state == "COMPLETING", Path(folder))
        for job, index, state, folder in _LISTED.findall(listing)
    ]


def scancel(jobs: Sequence[str]) -> None:
    if jobs:
        _call(["scancel", *jobs])


def _call(command: list[str]) -> str:
    # SQUEUE_PARTITION and its kin, from a user's profile, would hide jobs.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        ran = subprocess.run(command, capture_output=True, errors="replace", env=environment)
    except FileNotFoundError:
        raise InputError(
            f"{command[0]} is not on PATH; submit from a login node, or use `hpcsel run -j N` here"
        ) from None
    if ran.returncode:
        hint = "; use fewer --shards" if "array specification" in ran.stderr else ""
        raise InputError(f"{command[0]} refused: {ran.stderr.strip()}{hint}")
    return ran.stdout
