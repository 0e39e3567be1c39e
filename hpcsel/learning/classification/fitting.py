"""Fits over folds: which ones are distinct, which are stored, and where the others run."""

import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

import joblib
import numpy as np
import xxhash
from threadpoolctl import threadpool_limits

from hpcsel.core.errors import HpcselError
from hpcsel.core.keys import key_of
from hpcsel.core.types import Ints
from hpcsel.learning.classification.data import UNTESTED, Classes, ClassificationData
from hpcsel.learning.classification.models import Model
from hpcsel.learning.classification.training import is_generated
from hpcsel.learning.cross_validate import Advance
from hpcsel.learning.splits import Fold

SECONDS_WORTH_PROCESSES = 5.0
_IDLE_SECONDS = 10  # after which a worker process ends, even if its parent was killed


class FitCache(Protocol):
    def get(self, key: str) -> np.ndarray | None: ...

    def put(self, key: str, array: np.ndarray) -> None: ...


@dataclass(frozen=True, eq=False)
class _Fit:
    fold: Fold
    labels: Ints  # (training problems, heads)
    samples: Ints  # how many of each training problem's are used
    # The tested problems and the cells that it answers for. Folds of equal data share it too.
    uses: list[tuple[Ints, Ints]] = field(default_factory=list)


def predict_folds(
    models: Sequence[Model],
    data: ClassificationData,
    folds: Sequence[Fold],
    cache: FitCache | None = None,
    advance: Advance | None = None,
    seed: int = 0,
) -> dict[str, Classes]:
    """Each model's classes (problems, algorithms, levels, samples), from the fold that tests them.

    `cache` and `advance` are only used from the calling thread. An error that they raise stops
    all fits. `seed` picks the generated problems of a model that wants only some.
    """
    for model in models:  # so that missing inputs are refused before any fit
        model.inputs(data)
    predictions = {}
    for model in models:
        samples = model.inputs(data)
        plan = _plan(model, samples, data, folds, seed)
        classes = np.full((len(samples), len(data.cells), samples.shape[1]), UNTESTED, np.int8)
        with closing(_results(model, samples, plan, cache, advance)) as results:
            for fit, result in results:
                for tested, cells in fit.uses:
                    classes[np.ix_(tested, cells)] = result
        predictions[model.title] = classes.reshape(*data.labels.shape, -1)
    return predictions


def _plan(
    model: Model, inputs: np.ndarray, data: ClassificationData, folds: Sequence[Fold], seed: int
) -> dict[str, _Fit]:
    """The distinct fits by key. Cells whose training labels are equal share one."""
    labels, names = data.labels.reshape(len(data.labels), -1).astype(np.int64), np.array(data.names)
    digests = np.array([xxhash.xxh3_64_intdigest(row.tobytes()) for row in inputs], np.uint64)
    identity = key_of([model.identity(), inputs.shape[1:]])
    samples = np.full(len(inputs), inputs.shape[1])
    if repeats := model.training.generated_repeats:
        samples[is_generated(data.problems)] = min(inputs.shape[1], repeats * model.views)
    cells = np.arange(labels.shape[1])
    fits: dict[str, _Fit] = {}
    for unsorted in model.training.narrowed(folds, data.problems, seed):
        # In order of name, so that reordering a study changes no fit.
        fold = Fold(*(rows[np.argsort(names[rows], kind="stable")] for rows in unsorted))
        seen = [identity, digests[fold.train].tolist(), digests[fold.test].tolist()]
        if (used := samples[fold.train]).min() < inputs.shape[1]:
            seen.append(used.tolist())
        for group in cells[None] if model.joint else cells[:, None]:
            known = labels[np.ix_(fold.train, group)]
            key = f"{key_of([seen, known.tolist()]):016x}"
            fits.setdefault(key, _Fit(fold, known, used)).uses.append((fold.test, group))
    return fits


def _results(
    model: Model,
    inputs: np.ndarray,
    plan: dict[str, _Fit],
    cache: FitCache | None,
    advance: Advance | None,
) -> Generator[tuple[_Fit, Classes], None, None]:
    missing = {}
    for key, fit in plan.items():
        if (fit.labels == fit.labels[0]).all():  # one class: there is nothing to learn
            yield fit, fit.labels[0, :, None].astype(np.int8)
        elif cache is not None and (stored := cache.get(key)) is not None:
            yield fit, stored
        else:
            missing[key] = fit
    with closing(_computed(model, inputs, missing)) as computed:
        for done, (key, result) in enumerate(computed, start=1):
            if cache is not None:
                cache.put(key, result)
            if advance:
                advance(f"fitting {model.title}", done, len(missing))
            yield plan[key], result


def _computed(
    model: Model, inputs: np.ndarray, fits: dict[str, _Fit]
) -> Generator[tuple[str, Classes], None, None]:
    """Here while that is quick, and else in processes: a small forest holds the GIL throughout."""
    waiting = list(fits.items())[::-1]
    processes = min(model.processes(joblib.cpu_count()), len(waiting)) if waiting else 0
    seconds = np.inf if model.slow else 0.0
    with threadpool_limits(1):
        while waiting and (processes == 1 or seconds * len(waiting) < SECONDS_WORTH_PROCESSES):
            start = time.perf_counter()
            result = _fitted(model, inputs, *waiting.pop())
            seconds = time.perf_counter() - start
            yield result
    if waiting:
        yield from _in_processes(model, inputs, waiting[::-1], processes)


def _in_processes(
    model: Model, inputs: np.ndarray, jobs: list[tuple[str, _Fit]], processes: int
) -> Iterator[tuple[str, Classes]]:
    # Loky starts fresh interpreters, which is safe inside an MPI rank, and maps large arrays.
    with joblib.parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=_IDLE_SECONDS):
        pool = joblib.Parallel(processes, return_as="generator_unordered", batch_size=1)
    results = pool(joblib.delayed(_fitted)(model, inputs, *job) for job in jobs)
    try:
        for result in results:  # noqa: UP028, as `yield from` would close it too early
            yield result
    except BrokenExecutor:
        raise HpcselError(
            f"a process that was fitting {model.title!r} was killed, by a signal or for lack of "
            "memory; LOKY_MAX_CPU_COUNT limits their number, and finished fits are kept"
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib's, that fits were cancelled
            results.close()


def _fitted(model: Model, inputs: np.ndarray, key: str, fit: _Fit) -> tuple[str, Classes]:
    """The key, and the classes (test problems, heads, samples)."""
    samples = inputs.shape[1]
    problems, numbers = np.nonzero(np.arange(samples) < fit.samples[:, None])
    train = np.asarray(inputs[fit.fold.train[problems], numbers])
    test = np.asarray(inputs[fit.fold.test]).reshape(-1, *inputs.shape[2:])
    try:
        classes = model.predict(train, fit.labels[problems], test)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise HpcselError(f"the model {model.title!r} failed: {cause}") from error
    classes = classes.reshape(len(fit.fold.test), samples, -1).transpose(0, 2, 1)
    return key, np.ascontiguousarray(classes, np.int8)
