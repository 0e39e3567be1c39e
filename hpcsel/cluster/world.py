"""The MPI ranks of this job, or the one process when no launcher started it."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from hpcsel.cluster import allocation, lifeline
from hpcsel.core.errors import InputError

POLL_SECONDS = 0.01  # a rank in a blocking MPI call would spin, and take a core from a worker
INSTALL_MPI = (
    "load your site's MPI module, or run: pip install mpich "
    "(in hpcsel's folder, pip install '.[mpi]' does the same)"
)

_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
_MPIEXEC_VARIABLES = {"OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"}  # which srun does not set
_RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")


def _first_set(variables: tuple[str, ...]) -> int | None:
    return next((int(os.environ[name]) for name in variables if os.environ.get(name)), None)


def launched_rank() -> int:
    """This process's rank according to its launcher, known without starting MPI."""
    return (_first_set(_RANK_VARIABLES) or 0) if is_launched() else 0


def is_launched() -> bool:
    """Whether a launcher started this as one of several processes."""
    if allocation.in_interactive_shell() and _MPIEXEC_VARIABLES.isdisjoint(os.environ):
        return False
    size = _first_set(_SIZE_VARIABLES)
    return "PMIX_RANK" in os.environ if size is None else size > 1


def load_mpi() -> Any:
    """mpi4py's MPI module, not yet initialised unless the caller's program did that."""
    import mpi4py

    mpi4py.rc(initialize=False, finalize=True)
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError, OSError) as error:
        raise InputError(
            f"several ranks need an MPI library: {INSTALL_MPI}. mpi4py says: {error}"
        ) from None
    return MPI


class World:
    """Messages between ranks. No call blocks, so a dead rank cannot hang a live one."""

    def __init__(self, *, alone: bool = False) -> None:
        self.rank, self.size = 0, 1
        self._sending: list[Any] = []
        self._broken = False
        if not alone and is_launched():
            self._join()
        self.hosts: list[str] = self.gather(socket.gethostname())
        if self.rank == 0:
            lifeline.hold(self.hosts)

    def _join(self) -> None:
        self._mpi = mpi = load_mpi()
        vendor = mpi.get_vendor()[0]
        if "OMPI_COMM_WORLD_SIZE" in os.environ and "MPICH" in vendor:
            raise InputError(
                "Open MPI's mpirun started this, but mpi4py loaded MPICH. Use `hpcsel run -j N`, "
                "or keep your site's MPI with `pip uninstall mpich`"
            )
        if not mpi.Is_initialized():
            mpi.Init_thread(mpi.THREAD_FUNNELED)
        launched = _first_set(_SIZE_VARIABLES)
        if launched not in (None, mpi.COMM_WORLD.size):
            raise InputError(
                f"the launcher started {launched} processes, but {vendor} sees "
                f"{mpi.COMM_WORLD.size}, so each would repeat all the work. Use `hpcsel run -j N` "
                "with no launcher before it, the mpirun of that MPI, `srun --mpi=pmi2` (MPICH) "
                "or `srun --mpi=pmix` (Open MPI)"
            )
        self._comm = mpi.COMM_WORLD.Dup()
        self.rank, self.size = self._comm.rank, self._comm.size

    def send(self, rank: int, *message: Any) -> None:
        if not self._broken:
            with self._falling_silent():
                self._sending.append(self._comm.isend(message, rank))

    def receive(self) -> Iterator[tuple[int, Any]]:
        """The messages that have arrived, each with its sender."""
        if self.size == 1 or self._broken:
            return
        with self._falling_silent():
            self._sending = [request for request in self._sending if not request.Test()]
            status = self._mpi.Status()
            # The first probe may only make progress on a message that has already come.
            while found := self._comm.improbe(status=status) or self._comm.improbe(status=status):
                yield status.source, found.recv()

    @contextmanager
    def _falling_silent(self) -> Iterator[None]:
        """Some MPIs raise when a node dies and others say nothing. The pool knows only silence."""
        try:
            yield
        except self._mpi.Exception as error:
            print(f"error: rank {self.rank} lost its connection: {error}", file=sys.stderr)
            self._broken = True

    def gather(self, value: Any) -> list[Any]:
        """Every rank's value. It blocks, so it is only for the start, when all have just met."""
        return [value] if self.size == 1 else self._comm.allgather(value)

    def barrier(self) -> None:
        """Wait for all ranks, asleep."""
        if self.size > 1:
            request = self._comm.Ibarrier()
            while not request.Test():
                time.sleep(POLL_SECONDS)

    def finalize(self) -> None:
        """End MPI for good, so that the other ranks can exit while rank 0 goes on."""
        if self.size > 1:
            self.barrier()
            self._mpi.Request.Waitall(self._sending)
            self._mpi.Finalize()
            self.size = 1

    def abort(self) -> NoReturn:
        lifeline.report_end(None)
        time.sleep(1)  # or the launcher may drop the message that says why
        self._mpi.COMM_WORLD.Abort(1)
        raise SystemExit(1)
