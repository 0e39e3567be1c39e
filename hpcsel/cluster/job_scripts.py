"""The job scripts of jobs/slurm, filled in for one submission, and the `sbatch` options."""

import argparse
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcsel.core.errors import InputError

_SET_UP = re.compile(r"(?<=how to start hpcsel\.\n).*?(?=# --- End of the set-up)", re.DOTALL)
# A wheel carries the scripts beside this file; a checkout has them at its top level.
_SCRIPT_FOLDERS = (
    Path(__file__).with_name("slurm_scripts"),
    Path(__file__).parents[2] / "jobs/slurm",
)
_PER_NODE = "--ntasks-per-node", "--tasks-per-node"
_DEFAULT_RANKS = 4  # as in array.sbatch
_WARNING_SECONDS = 60  # likewise


def script(name: str, set_up: Sequence[str], options: Sequence[str]) -> str:
    """The script `name`, with the site's set-up lines, starting this very hpcsel."""
    text = next(f for f in _SCRIPT_FOLDERS if f.is_dir()).joinpath(name).read_text("utf-8")
    if option_value(options, *_PER_NODE, "--ntasks-per-gpu") is not None:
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

    per_node = number(*_PER_NODE) * max(number("--nodes", "-N"), 1)
    return number("--ntasks", "-n") or per_node or _DEFAULT_RANKS


def warning_option(options: Sequence[str]) -> list[str]:
    """A later warning for a short task, since Slurm may send it another minute early."""
    limit = re.fullmatch(
        r"(?:0+:(?=.*:))?(\d+)(?::(\d+))?", option_value(options, "--time", "-t") or ""
    )
    seconds = (60 * int(limit[1]) + int(limit[2] or 0)) // 8 if limit else 0
    return [f"--signal=B:USR1@{seconds}"] if 0 < seconds < _WARNING_SECONDS else []


def log_option(folder: Path, pattern: str) -> str:
    if re.search(r"[\\\n]", str(folder)):
        raise InputError(
            f"Slurm cannot work below {folder.parents[1]}, which has a backslash or a line break"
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
