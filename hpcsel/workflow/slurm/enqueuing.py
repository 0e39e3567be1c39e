"""Putting one submission's two jobs into the queue, within the site's limits."""

import bisect
import json
import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hpcsel.cluster import job_scripts, slurm
from hpcsel.core.errors import InputError
from hpcsel.core.files import new_text_file
from hpcsel.workflow.slurm.queued import RECORD, Queue


@dataclass(frozen=True)
class Commands:
    """The arguments of `sbatch` for the scripts in `folder`."""

    folder: Path
    study: Path  # the frozen one
    store: Path
    array_options: Sequence[str]
    finish_options: Sequence[str]
    run_options: Sequence[str]
    throttle: int | None

    def array(self, indices: Sequence[int], shards: int) -> list[str]:
        limit = "" if self.throttle is None else f"%{self.throttle}"
        own = [
            f"--array={job_scripts.index_ranges(indices)}{limit}",
            job_scripts.log_option(self.folder, "shard-%a.log"),
            *job_scripts.warning_option(self.array_options),
        ]
        script = self.folder / "array.sbatch", self.study, shards, "--store", self.store
        return [*own, *self.array_options, *map(str, script), *self.run_options]

    def finish(self, after: Sequence[str]) -> list[str]:
        own = [job_scripts.log_option(self.folder, "finish.log")]
        own += [f"--dependency=afterany:{':'.join(after)}"] if after else []
        script = self.folder / "finish.sbatch", self.study, "--store", self.store
        return [*own, *self.finish_options, *map(str, script)]


class Enqueued(NamedTuple):
    indices: list[int]
    of_shards: int
    array: slurm.Submitted | None
    finish: slurm.Submitted


def within_array_size(shards: int) -> int:
    largest = slurm.largest_array() if shutil.which("scontrol") else None
    if largest == 0:
        raise InputError("this Slurm allows no job arrays; use `hpcsel run -j N` in a job")
    if largest and shards > largest:
        message = f"arrays may have {largest} tasks here, so there are {largest} shards"
        warnings.warn(message, stacklevel=3)
    return min(shards, largest or shards)


def enqueue(queue: Queue, commands: Commands, shards: int) -> Enqueued:
    """If the queue has no room for all tasks, the work is cut into fewer and larger shards.

    sbatch's dry runs usually show the room, but they all fail while a partition's nodes are down.
    So a refused array is tried again with fewer tasks, until even one is refused.
    """
    most = _room_by_dry_runs(len(queue.shards_to_submit(shards)), commands, shards)
    made_room = False
    while True:
        of_shards, indices = _cut(queue, shards, most)
        with new_text_file(commands.folder / RECORD) as record:
            json.dump({"shards": of_shards} | queue.fingerprints, record)
        try:
            array = slurm.sbatch(commands.array(indices, of_shards)) if indices else None
        except InputError:
            if not (most := len(indices) * 3 // 4):
                raise
            continue
        try:
            finish = slurm.sbatch(commands.finish(queue.arrays + ([array.job] if array else [])))
        except InputError as error:
            if made_room or not array or len(indices) == 1:
                raise InputError(
                    f"{error}\nThat was the finishing job, which takes its partition, time and "
                    "memory from --finish-options. Nothing is queued"
                ) from None
            slurm.scancel([array.job])  # it may have taken the last place
            most, made_room = len(indices) - 1, True
            continue
        if of_shards != shards:
            message = f"the queue takes only so many jobs, so there are {of_shards} shards"
            warnings.warn(message, stacklevel=3)
        return Enqueued(indices, of_shards, array, finish)


def _room_by_dry_runs(tasks: int, commands: Commands, shards: int) -> int:
    """How many of `tasks` fit beside a finishing job; all of them, if dry runs cannot tell."""

    def refused(size: int) -> bool:
        return not slurm.would_take(commands.array(range(size), shards))

    jobs = min(tasks + 1, slurm.largest_array() or tasks + 1)
    if tasks < 2 or not refused(jobs) or refused(2):
        return tasks
    fitting = bisect.bisect_left(range(jobs), True, lo=3, key=refused) - 1
    return fitting - 1


def _cut(queue: Queue, shards: int, most: int) -> tuple[int, list[int]]:
    """A number of shards that needs at most `most` tasks, and those tasks."""
    # Cut like the tasks that are in the queue, new ones repeat none of their work.
    cuts = ((n, queue.shards_to_submit(n)) for n in (shards, *queue.shard_counts, most))
    return next(cut for cut in cuts if len(cut[1]) <= most)
