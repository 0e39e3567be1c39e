"""The Slurm job that this process is in, if any, according to its environment."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

_STEP_PREFIXES = ("SLURM_STEP", "SLURM_PTY_", "SLURM_CPU_BIND", "PMI_", "PMIX_")


def tasks_per_node() -> list[int]:
    """Empty outside a job. Slurm writes "2(x3),1" for 2, 2, 2 and 1."""
    groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_TASKS_PER_NODE", ""))
    return [int(tasks) for tasks, nodes in groups for _ in range(int(nodes or 1))]


def on_compute_node() -> bool:
    """Not so in the shell that `salloc` opens on a login node."""
    return "SLURMD_NODENAME" in os.environ


def reaches_other_nodes() -> bool:
    """Whether the job has cores that only a launcher can use."""
    return len(tasks_per_node()) > on_compute_node()


def in_interactive_shell() -> bool:
    """Below `srun --pty`, whose variables speak of several tasks though one shell runs.

    A step started from that shell inherits them, but Slurm gives its tasks a pipe for input.
    """
    task_input = Path(f"/proc/{os.environ.get('SLURM_TASK_PID')}/fd/0")
    return "SLURM_PTY_PORT" in os.environ and not task_input.is_fifo()


def environment_outside_step() -> dict[str, str]:
    """This process's, less what would make a child take itself for a task of the same step."""
    in_step = "SLURM_STEP_ID" in os.environ
    return {
        name: value
        for name, value in os.environ.items()
        if not (in_step and name.startswith(_STEP_PREFIXES)) or "_MCA_" in name
    }


def misplacement(hosts: Sequence[str]) -> str | None:
    """What is wrong with ranks on `hosts`, if any node has more than its share of them."""
    if not (slots := sorted(tasks_per_node(), reverse=True)):
        return None
    found = Counter(hosts).most_common()
    per_slot = math.ceil(len(hosts) / sum(slots))
    fits = (ranks <= per_slot * slot for (_, ranks), slot in zip(found, slots, strict=False))
    if len(found) <= len(slots) and all(fits):
        return None
    placed = ", ".join(f"{ranks} on {host}" for host, ranks in found[:8])
    return f"it put the ranks {placed}, but the job's tasks are {' + '.join(map(str, slots))}"
