"""Checking, from the machine where it runs, all that a study needs."""

import io
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hpcsel.archive.store import Store
from hpcsel.archive.trial import add_result
from hpcsel.cluster import allocation
from hpcsel.cluster.launcher import started
from hpcsel.cluster.signals import catching_signals
from hpcsel.cluster.world import load_mpi
from hpcsel.core.errors import HpcselError, StoppedError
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
    if len(allocation.tasks_per_node()) > 1:
        checks["sharing"] = lambda: _sharing(Path(store), launcher)
    if study is not None:
        checks["study"] = lambda: f"{len(open_study(study).manifest.columns['key']):,} problems"
    for name, check in checks.items():
        try:
            yield Check(name, True, check())
        except StoppedError:
            raise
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
    from hpcsel.study.units import cpu_type

    lhs(8, [0.0], [1.0])
    folder = cache_folder()
    if folder is None or not any(folder.glob("hpcsel.kernels.sampling.*.kernel")):
        raise HpcselError(
            "kernels cannot be saved, so every process compiles; set HPCSEL_CACHE_DIR"
        )
    return f"kernels for {cpu_type()} are kept in {folder}"


def _store(store: Path) -> str:
    with _throw_away_folder(store) as folder:
        tried = Store(folder, "trial")
        add_result(tried, 0)
        if tried.verify() != 1 or tried.damage:
            raise HpcselError(f"what was written to {folder.parent} did not read back")
    free = shutil.disk_usage(folder.parent).free
    return f"{folder.parent} commits, locks and merges; {free / 1e9:,.1f} GB free"


def _sharing(store: Path, chosen: str | None) -> str:
    """Whether two of the job's nodes can work on one store."""
    ranks, printed = sum(allocation.tasks_per_node()), io.BytesIO()
    with (
        catching_signals() as stop,
        _throw_away_folder(store) as folder,
        started([trial.__name__, str(folder)], ranks, chosen, stop) as launched,
    ):
        status = launched.launch.follow(stop, printed)
    finding = printed.getvalue().decode(errors="replace").strip()
    if status != 0:
        raise HpcselError(finding or "the ranks ended before they had tried the store")
    return finding


@contextmanager
def _throw_away_folder(store: Path) -> Iterator[Path]:
    parent = Store(store, "doctor").folder  # refuses a file, and expands ~
    folder = parent.absolute() / f".doctor-{secrets.token_hex(4)}"
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
