"""The evaluations of one search, on the pool's workers or in this process."""

import functools
import pickle
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from hpcsel.cluster.pool import MAX_WORKERS, Pool, pool_of_job
from hpcsel.cluster.schedule import Work
from hpcsel.cluster.world import is_launched
from hpcsel.core.checks import whole_number
from hpcsel.core.errors import HpcselError
from hpcsel.core.in_memory import hold, plain_name
from hpcsel.core.types import Floats
from hpcsel.problems import noise
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.command import trust_program


class _Job(NamedTuple):
    sent: bytes
    point: Floats
    place: noise.Place | None
    has_succeeded: bool  # whether any worker has given a finite value


class _Raised(NamedTuple):
    pickled: bytes  # empty if it cannot be
    account: str


class Workers:
    """With no pool, this process is the only worker."""

    def __init__(self, pool: Pool | None) -> None:
        self._pool, self.count = pool, pool.size if pool else 1
        self._has_succeeded = False

    def take_on(self, problem: Any, loader: Callable[[], Any] | None = None) -> None:
        """`loader` lets other processes build `problem` themselves."""
        self._problem = problem
        if self._pool:
            from hpcsel.core.sending import snapshot  # slow to import

            _, self._sent = snapshot([hold(loader or problem)])

    def note_success(self) -> None:
        self._has_succeeded = True
        trust_program(self._problem)

    def evaluate(self, points: Floats, rows: Sequence[int]) -> Iterator[tuple[int, float]]:
        """Each of `rows` with its value, as they come.

        If calls raise, the others still finish, and then the first row's exception is raised.
        """
        if self._pool is None:
            yield from zip(rows, self._problem(points[rows]).tolist(), strict=True)
            return

        def job(span: int) -> _Job:
            row = rows[span]
            return _Job(self._sent, points[row], noise.place_of(row), self._has_succeeded)

        errors: dict[int, BaseException] = {}
        for finished in self._pool.compute(Work.of_jobs(len(rows), job), 1.0):
            for unit, outcome in finished:
                row = rows[unit.span]
                if outcome.error is not None:
                    errors[row] = HpcselError(
                        f"{plain_name(self._problem.name)} failed at {points[row].tolist()}: "
                        f"{outcome.error}"
                    )
                elif isinstance(outcome.value, _Raised):
                    errors[row] = _unpickled(outcome.value)
                else:
                    yield row, outcome.value
        self._pool.check_stop()
        if errors:
            raise errors[min(errors)]


@contextmanager
def started(count: int | None, *, exiting: bool = False) -> Iterator[Workers | None]:
    """By default, as many as a launcher has started. Its other ranks serve, and then get None."""
    if count is not None:
        count = whole_number("workers", count, 1, MAX_WORKERS)
    if count == 1 or (count is None and not is_launched()):
        yield Workers(None)
        return
    with pool_of_job(f"{__name__}:start", count or 1, exiting=exiting) as pool:
        yield Workers(pool) if pool else None


def start(pause_clock: object) -> Callable[..., Any]:
    """What a worker process runs."""
    return lambda job, *_: functools.partial(_value_of, _received(job.sent), job)


@functools.cache
def _received(sent: bytes) -> Any:
    from hpcsel.core.sending import receive

    given = receive(sent)[0].value
    return given if isinstance(given, BoxProblem) else given()


def _value_of(problem: Any, job: _Job) -> float | _Raised:
    if job.has_succeeded:
        trust_program(problem)
    try:
        with noise.stream(job.place):
            return float(problem(job.point))
    except BaseException as error:
        return _Raised(_pickled(error), traceback.format_exc())


def _pickled(error: BaseException) -> bytes:
    import cloudpickle

    # Unpickling calls the class with the error's `args`, which an own __init__ may not expect.
    has_own_init = hasattr(type(error).__init__, "__code__")
    with suppress(Exception):
        return cloudpickle.dumps((type(error), error.args, vars(error)) if has_own_init else error)
    return b""


def _unpickled(raised: _Raised) -> BaseException:
    try:
        error = pickle.loads(raised.pickled)
    except Exception:
        return HpcselError(f"a worker raised an exception that cannot be sent:\n{raised.account}")
    if isinstance(error, tuple):
        kind, arguments, state = error
        error = kind.__new__(kind)
        error.args, error.__dict__ = arguments, state
    if not isinstance(error, HpcselError):
        error.__cause__ = HpcselError(f"in a worker:\n{raised.account}")
    return error
