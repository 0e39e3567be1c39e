"""Checking, from the machine where it runs, all that a study needs."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcsel.archive.merge import merge
from hpcsel.archive.store import Store
from hpcsel.cluster import allocation
from hpcsel.cluster.launcher import started
from hpcsel.cluster.signals import catching_signals
from hpcsel.cluster.world import load_mpi
from hpcsel.core.errors import HpcselError
from hpcsel.core.records import INDEX, Block, ResultTable
from hpcsel.workflow.run.provenance import cpu_type
from hpcsel.workflow.slurm import trial
from hpcsel.workflow.stored_study import PathLike, open_study


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def doctor(
    store: PathLike = "store",
    *,
    study: PathLike | None = None,
    ranks: int | None = None,
    launcher: str | None = None,
) -> Iterator[Check]:
    ranks = ranks or max(2, sum(allocation.tasks_per_node()) * allocation.reaches_other_nodes())
    checks: dict[str, Callable[[], str]] = {
        "MPI": _mpi,
        "launcher": lambda: _launcher(ranks, launcher),
        "cache": _cache,
        "store": lambda: _store(Path(store)),
        "Slurm": lambda: shutil.which("sbatch") or "not on PATH; only `submit` needs it",
    }
    if study is not None:
        checks["study"] = lambda: f"{len(open_study(study).manifest.columns['key']):,} problems"
    for name, check in checks.items():
        try:
            yield Check(name, True, check())
        except (HpcselError, OSError) as error:
            yield Check(name, False, str(error))


def _mpi() -> str:
    first_line = load_mpi().Get_library_version().splitlines()[0]
    return " ".join(first_line.split()).strip("\0")


def _launcher(ranks: int, chosen: str | None) -> str:
    with catching_signals() as stop, started([trial.__name__], ranks, chosen, stop) as launched:
        launched.launch.follow(stop)
        return f"{launched} that see each other"


def _cache() -> str:
    from hpcsel.kernels.cache import cache_folder
    from hpcsel.kernels.sampling import lhs

    lhs(8, [0.0], [1.0])
    folder = cache_folder()
    if folder is None or not any(folder.glob("hpcsel.kernels.sampling.*.kernel")):
        raise HpcselError(
            "kernels cannot be saved, so every process compiles; set HPCSEL_CACHE_DIR"
        )
    return f"kernels for {cpu_type()} are kept in {folder}"


def _store(folder: Path) -> str:
    """Commit, lock, merge and verify, in a throw-away folder of the store."""
    folder = Store(folder, "doctor").folder  # refuses a file, and expands ~
    trial = Store(folder / f".doctor-{secrets.token_hex(4)}", "trial")
    try:
        trial.commit(
            [Block(ResultTable("0", "{}"), np.zeros(1, INDEX), np.zeros(1, [("x", float)]))], {}
        )
        merge(trial, {})
        if trial.verify() != 1 or trial.damage:
            raise HpcselError(f"what was written to {folder} did not read back")
    finally:
        shutil.rmtree(trial.folder, ignore_errors=True)
    free = shutil.disk_usage(folder).free
    return f"{folder} commits, locks and merges; {free / 1e9:,.1f} GB free"
