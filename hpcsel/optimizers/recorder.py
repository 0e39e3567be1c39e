"""The best-so-far record of many runs, and its conversion to a `Result`."""

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.optimizers.base import Result


class Record:
    """The fields of `Result`, for values to minimise, with +inf for "nothing yet"."""

    def __init__(self, runs: int, dim: int, checkpoints: Ints) -> None:
        self.checkpoints = checkpoints
        self.best = np.full(runs, np.inf)
        self.x = np.full((runs, dim), np.nan)
        self.trace = np.full((runs, len(checkpoints)), np.inf)
        self.evaluations, self.found_at, self.invalid = np.zeros((3, runs), dtype=np.int64)

    def add(self, run: int, columns: Floats, values: Floats) -> Floats:
        """Count one run's next evaluations. Returns `values` with +inf for the invalid ones."""
        finite = np.isfinite(values)
        values = np.where(finite, values, np.inf)
        before, after = self.evaluations[run], self.evaluations[run] + len(values)
        start, stop = self.checkpoints.searchsorted((before, after), side="right")
        for i in range(start, stop):
            self.trace[run, i] = min(self.best[run], values[: self.checkpoints[i] - before].min())
        least = values.argmin()
        if values[least] < self.best[run]:
            self.best[run], self.x[run] = values[least], columns[:, least]
            self.found_at[run] = before + least + 1
        self.evaluations[run] = after
        self.invalid[run] += len(values) - np.count_nonzero(finite)
        return values

    def result(self, maximize: bool) -> Result:
        def reported(values: Floats) -> Floats:
            return np.where(values < np.inf, -values if maximize else values, np.nan)

        stopped_before = self.evaluations[:, None] < self.checkpoints
        return Result(
            best=reported(self.best),
            x=self.x,
            evaluations=self.evaluations,
            found_at=self.found_at,
            trace=reported(np.where(stopped_before, self.best[:, None], self.trace)),
            invalid=self.invalid,
            checkpoints=self.checkpoints,
        )
