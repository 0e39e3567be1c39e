"""Where fits run: in threads, here, or in processes."""

import operator
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

from hpcsel.core.errors import HpcselError
from hpcsel.learning.model import Model

SECONDS_WORTH_PROCESSES = 5.0
_MOST_THREADS = 8  # each holds a copy of its training features
_IDLE_SECONDS = 10  # after which a worker process ends, even if its parent was killed

T = TypeVar("T")


def one_thread() -> threadpool_limits:
    """A context in which the rounding of matrix products does not depend on the machine's cores."""
    return threadpool_limits(1)


def run_fits(model: Model, fits: Sequence[Callable[[], T]], rows: int) -> Generator[T, None, None]:
    """The result of each fit on about that many rows, in any order. Closing it stops the rest."""
    if not fits:
        return
    waiting = list(fits)[::-1]
    workers = min(model.processes(joblib.cpu_count()), len(waiting))
    seconds = float("inf") if model.slow else 0.0
    with one_thread():
        if rows >= model.rows_for_threads and workers > 1:
            with ThreadPoolExecutor(min(workers, _MOST_THREADS)) as pool:
                yield from pool.map(operator.call, fits)
            return
        while waiting and (workers == 1 or seconds * len(waiting) < SECONDS_WORTH_PROCESSES):
            start = time.perf_counter()
            result = waiting.pop()()
            seconds = time.perf_counter() - start
            yield result
    if waiting:
        yield from _in_processes(model.title, waiting[::-1], workers)


def _in_processes(title: str, fits: Sequence[Callable[[], T]], processes: int) -> Iterator[T]:
    # Loky starts fresh interpreters, which is safe inside an MPI rank, and maps large arrays.
    with joblib.parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS):
        pool = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)
    results = pool(joblib.delayed(operator.call)(fit) for fit in fits)
    try:
        for result in results:  # noqa: UP028, as `yield from` would close it too early
            yield result
    except BrokenExecutor:
        raise HpcselError(
            f"a process that was fitting {title!r} was killed, by a signal or for lack of "
            "memory; LOKY_MAX_CPU_COUNT limits their number, and finished fits are kept"
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's, that fits were cancelled
            results.close()
