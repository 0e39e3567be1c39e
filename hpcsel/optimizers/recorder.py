"""Each run's best value over time, and the `Result` that it gives."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.simd import LANES, gather, lane_bits, load
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.improvements import Improvements, Log, RunLogs, append

_NEVER = np.array([np.iinfo(np.int64).max])


@dataclass(frozen=True, eq=False)
class Result:
    """The runs of `optimize` on one objective. Each array has one entry per run.

    If the problem is maximised, the best value is the largest. NaN and infinite values count as
    worst. Until a run has seen a finite value, its `best`, `x` and `trace` are NaN, and its
    `found_at` is 0.

    Attributes:
        best: the best value.
        x: its point. The shape is (runs, dim).
        evaluations: how many the run used: the budget, or fewer if the algorithm ended.
        found_at: the evaluation that found the best value, counted from 1.
        trace: the best value up to each checkpoint. The shape is (runs, checkpoints).
        invalid: how many values were NaN or infinite.
        improvements: the packed logs that `progress` reads.
        checkpoints: the numbers of evaluations for the columns of `trace`, in rising order.
    """

    best: Floats
    x: Floats
    evaluations: Ints
    found_at: Ints
    trace: Floats
    invalid: Ints
    improvements: RunLogs = field(repr=False)
    checkpoints: Ints

    def progress(self, run: int) -> Improvements:
        """Tell when a run improved, and to what value.

        Of improvements within 0.25 % of each other's evaluations, only the last may be there.

        Args:
            run: the run's number, from 0.

        Returns:
            The arrays `evaluations` and `values`, as a named pair.

        Example:
            >>> result = hpcsel.optimize(hpcsel.bbob(1, dim=2), "DE", budget=100, runs=3)
            >>> evaluations, values = result.progress(0)
            >>> print(evaluations[-1] == result.found_at[0], values[-1] == result.best[0])
            True True
        """
        return Improvements.of(self.improvements[run])


class Records(NamedTuple):
    """The fields of `Result` for values to minimise, with +inf for "nothing yet"."""

    best: Floats
    x: Floats
    trace: Floats
    checkpoints: Ints  # and one more, which is never reached
    evaluations: Ints
    found_at: Ints
    invalid: Ints
    passed: Ints  # how many checkpoints lie before `found_at`; `trace` is filled that far


@helper
def improve(progress: Records, log: Log, run: Any, value: float) -> None:
    """A run's latest evaluation gave a new best. Every improvement of any run passes here."""
    while progress.checkpoints[progress.passed[run]] < progress.evaluations[run]:
        progress.trace[run, progress.passed[run]] = progress.best[run]
        progress.passed[run] += 1
    progress.best[run], progress.found_at[run] = value, progress.evaluations[run]
    append(log, run, progress.evaluations[run], value)


@kernel(allocates=False)
def _add(
    progress: Records, log: Log, columns: Floats, values: Floats, owners: Ints, count: int
) -> None:
    for first in range(0, count, LANES):
        if first + LANES <= count:  # most vectors of values are valid, and improve no run
            found, best = load(values, first), gather(progress.best, load(owners, first))
            if not lane_bits(~((found >= best) & (found < math.inf))):
                for i in range(LANES):
                    progress.evaluations[np.uint64(owners[np.uint64(first + i)])] += 1
                continue
        for i in range(first, min(first + LANES, count)):
            run, value = np.uint64(owners[i]), values[i]  # unsigned, to spare the test for a sign
            progress.evaluations[run] += 1
            if not abs(value) < math.inf:
                progress.invalid[run] += 1
            elif value < progress.best[run]:
                improve(progress, log, run, value)
                for d in range(len(columns)):
                    progress.x[run, d] = columns[d, i]


class Recorder:
    def __init__(self, problem: Any, seeds: Seeds, checkpoints: Ints) -> None:
        self.problem, self.checkpoints, runs = problem, checkpoints, len(seeds)
        self.progress = Records(
            np.full(runs, np.inf),
            np.full((runs, problem.dim), np.nan),
            np.empty((runs, len(checkpoints))),
            np.concatenate([checkpoints, _NEVER]),
            *np.zeros((4, runs), dtype=np.int64),
        )
        self._log = Log.empty(runs, self._optimum())
        self._add: Any = None

    def _optimum(self) -> float:
        if self.problem.f_opt is None:
            return math.nan
        return -self.problem.f_opt if self.problem.maximize else self.problem.f_opt

    def add(self, batch: Any) -> None:
        arrays = batch.columns, batch.values, batch.owners, batch.count
        self._add = self._add or bound(_add, self.progress, self._log, then=arrays)
        self._add(*arrays)

    def adding(self, batch: Any) -> Any:
        """`add` for a batch that is filled again and again, as a bound kernel of its count."""
        arrays = batch.columns, batch.values, batch.owners
        return bound(_add, self.progress, self._log, *arrays, then=(0,))

    def trace(self) -> Floats:
        passed = np.arange(len(self.checkpoints)) < self.progress.passed[:, None]
        return np.where(passed, self.progress.trace, self.progress.best[:, None])

    def result(self) -> Any:
        def reported(values: Floats) -> Floats:
            return np.where(values < np.inf, -values if self.problem.maximize else values, np.nan)

        return Result(
            best=reported(self.progress.best),
            x=self.problem.restore(self.progress.x),
            evaluations=self.progress.evaluations,
            found_at=self.progress.found_at,
            trace=reported(self.trace()),
            invalid=self.progress.invalid,
            improvements=self._log.by_run(-1.0 if self.problem.maximize else 1.0),
            checkpoints=self.checkpoints,
        )
