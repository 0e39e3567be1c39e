"""Finding the command that starts MPI ranks for the MPI library that mpi4py loads."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from hpcsel.cluster import world
from hpcsel.core.errors import InputError

_TRIAL_SECONDS = 90
_SRUN = ("--kill-on-bad-exit=1", "--wait=0")


def launch(program: list[str], ranks: int, chosen: str | None = None) -> NoReturn:
    """Become the launcher, so that signals and the exit status pass straight through."""
    command = [*launch_command(ranks, chosen), *program]
    # After a SIGKILL, MPICH under srun trips over the shared memory of the job's last attempt.
    if Path(command[0]).name == "srun":
        os.environ.setdefault("MPIR_CVAR_NOLOCAL", "1")
    os.execvp(command[0], command)


def launch_command(ranks: int, chosen: str | None = None) -> list[str]:
    """What to put before a program to run it on `ranks` ranks."""
    if chosen:
        words = shlex.split(chosen)
        if not words or shutil.which(words[0]) is None:
            raise InputError(f"the launcher {chosen!r} is not a program on PATH")
        return [*words, "-n", str(ranks)]
    candidates = [[*words, "-n", str(ranks)] for words in _candidates()]
    if len(candidates) == 1:
        return candidates[0]
    problems = []
    for command in candidates:
        if (problem := try_launcher(command, ranks)) is None:
            return command
        problems.append(f"\n  {shlex.join(command)}: {problem}")
    raise InputError(f"no launcher starts {ranks} ranks; set --launcher. Tried:{''.join(problems)}")


def try_launcher(command: list[str], ranks: int) -> str | None:
    """What goes wrong with a launcher, if anything."""
    trial = [*command, sys.executable, "-P", "-m", world.__name__]
    try:
        ran = subprocess.run(
            trial, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {_TRIAL_SECONDS} s"
    if ran.returncode == 0 and ran.stdout.count(f" of {ranks}") == ranks:
        return None
    return (ran.stderr.strip() or ran.stdout.strip() or "it printed nothing").splitlines()[0]


def _candidates() -> list[list[str]]:
    open_mpi = world.load_mpi().get_vendor()[0] == "Open MPI"
    candidates = []
    # The MPICH wheel's own mpiexec lies beside Python, and need not be on PATH.
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if mpiexec := shutil.which("mpiexec", path=search):
        if open_mpi:
            candidates.append([mpiexec, "--oversubscribe"])
        else:
            # MPICH would ask for a step of its own, and wait for ever for the CPUs of this one.
            in_step = "SLURM_STEP_ID" in os.environ and os.environ.get("SLURM_NNODES") == "1"
            candidates.append([mpiexec, "-launcher", "fork"] if in_step else [mpiexec])
    if "SLURM_JOB_ID" in os.environ and (srun := shutil.which("srun")):
        candidates.append([srun, "--mpi=pmix" if open_mpi else "--mpi=pmi2", *_SRUN])
        candidates.append([srun, *_SRUN])
    if not candidates:
        raise InputError(f"there is no mpiexec on PATH: {world.INSTALL_MPI}")
    return candidates
