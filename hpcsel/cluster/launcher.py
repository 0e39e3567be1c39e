"""Finding a launcher that starts the ranks where they belong, for the MPI that mpi4py loads."""

import shlex
import shutil
import socket
import sys
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hpcsel.cluster import allocation, lifeline, slurm, world
from hpcsel.cluster.launch import Launch
from hpcsel.cluster.signals import Stop
from hpcsel.core.errors import InputError

START_SECONDS = 45.0, 90.0  # a start can hang by chance, or just be slow, so it is tried twice
_SRUN = ("--kill-on-bad-exit=1", "--wait=0")


class Ranks(NamedTuple):
    launch: Launch
    command: list[str]
    hosts: list[str]

    def __str__(self) -> str:
        nodes = len(set(self.hosts))
        where = f"{nodes} nodes" if nodes > 1 else self.hosts[0]
        return f"{shlex.join(self.command)} started {len(self.hosts)} ranks on {where}"


@contextmanager
def started(program: list[str], ranks: int, chosen: str | None, stop: Stop) -> Iterator[Ranks]:
    """Run a module and its arguments on ranks that see each other and lie in the allocation."""
    python = [sys.executable, "-P", "-X", lifeline.PYTHON_OPTION, "-m", *program]
    problems = ""
    for words in [_words_of(chosen)] if chosen else _candidates(ranks):
        command = [*words, "-n", str(ranks)]
        for seconds in START_SECONDS:
            launch = Launch([*command, *python], _environment(command))
            try:
                hosts = launch.wait_for_ranks(seconds, stop)
                if hosts is None:
                    silence = f"the ranks did not meet in {seconds:g} s\n" * launch.hung
                    problem = silence + launch.last_words() or "it ended, and printed nothing"
                elif not (problem := _fault_in(hosts, ranks)):
                    yield Ranks(launch, command, hosts)
                    return
            finally:
                launch.end()
            if not launch.hung:
                break
            warnings.warn(f"gave up on {shlex.join(command)} after {seconds:g} s", stacklevel=1)
        problems += f"\n  {shlex.join(command)}:\n{textwrap.indent(problem.strip(), '    ')}"
    raise InputError(f"no launcher starts {ranks} ranks; --launcher names one. Tried:{problems}")


def _fault_in(hosts: list[str], ranks: int) -> str:
    if len(hosts) != ranks:
        return f"rank 0 sees {len(hosts)} of {ranks} ranks; the launcher is not that of this MPI"
    here = socket.gethostname()
    outside = allocation.tasks_per_node() and not allocation.on_compute_node()
    if outside and here in hosts and here.partition(".")[0] not in slurm.job_nodes():
        return f"it put ranks on {here}, which is not one of the job's nodes"
    return allocation.misplacement(hosts) or ""


def _words_of(chosen: str) -> list[str]:
    try:
        words = shlex.split(chosen)
    except ValueError as error:
        raise InputError(f"--launcher: {error}") from None
    if not words or shutil.which(words[0]) is None:
        raise InputError(f"the launcher {chosen!r} is not a program on PATH")
    return words


def _environment(command: list[str]) -> dict[str, str]:
    environment = allocation.environment_outside_step()
    # After `sbatch --export=NONE`, srun would start the ranks without the job's set-up.
    environment |= {"SLURM_EXPORT_ENV": "ALL", "SRUN_EXPORT_ENV": "ALL"}
    # Or a new step would wait for the CPUs of the one that this process is in, or of one that hung.
    environment["SLURM_OVERLAP"] = "1"
    if Path(command[0]).name == "srun":
        # After a SIGKILL, MPICH under srun trips over the shared memory of the job's last attempt.
        environment.setdefault("MPIR_CVAR_NOLOCAL", "1")
    return environment


def _candidates(ranks: int) -> list[list[str]]:
    """srun first: Slurm then places, signals and accounts for each rank itself."""
    open_mpi = world.load_mpi().get_vendor()[0] == "Open MPI"
    tasks = sum(allocation.tasks_per_node())
    candidates = []
    if tasks and (srun := shutil.which("srun")):
        candidates.append([srun, "--mpi=pmix" if open_mpi else "--mpi=pmi2", *_SRUN])
        candidates.append([srun, *_SRUN])
    options = []
    if open_mpi:
        # Its own --oversubscribe would put every rank on the first node.
        options = ["--bind-to", "none"] + ["--map-by", "node:OVERSUBSCRIBE"] * (ranks > tasks)
    # An MPI wheel's mpiexec lies beside Python, and need not be on PATH.
    found = shutil.which("mpiexec", path=Path(sys.executable).parent), shutil.which("mpiexec")
    candidates += [[mpiexec, *options] for mpiexec in dict.fromkeys(found) if mpiexec]
    if not candidates:
        raise InputError(f"there is no mpiexec on PATH: {world.INSTALL_MPI}")
    return candidates
