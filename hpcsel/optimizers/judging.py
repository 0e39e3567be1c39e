"""A run on a noisy problem is judged by its answers, never by its luckiest value."""

import dataclasses
import math
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.optimizers.recorder import Recorder
from hpcsel.optimizers.scripted import points_of, values_of
from hpcsel.optimizers.searches import Batch

_MOST_SAMPLES = 200


def final_samples(budget: int) -> int:
    """How many fresh evaluations the last answer gets."""
    return min(max(math.isqrt(budget), 2), _MOST_SAMPLES)


def _earlier_samples(budget: int) -> int:
    return max(final_samples(budget) // 4, 2)


def mean_and_error(values: Any) -> tuple[float, float]:
    """Of the finite ones. The standard error needs two."""
    finite = np.array([value for value in values if math.isfinite(value)])
    error = finite.std(ddof=1) / math.sqrt(finite.size) if finite.size > 1 else math.nan
    return float(finite.mean()) if finite.size else math.inf, float(error)


class JudgingRecorder(Recorder):
    """For one run. Its answer is the point with the best value, unless its algorithm names one."""

    def __init__(self, problem: Any, seeds: Seeds, checkpoints: Ints) -> None:
        super().__init__(problem, seeds, checkpoints)
        self._answers: dict[int, Floats] = {}  # by the evaluation from which each holds
        self._luckiest = math.inf

    def add(self, batch: Any) -> None:
        values, count = values_of(batch), int(self.progress.evaluations[0])
        lows = np.minimum.accumulate(np.append(self._luckiest, values))
        for row in np.flatnonzero(values < lows[:-1]).tolist():
            self._answers[count + row + 1] = points_of(batch)[row].copy()
        self._luckiest = lows[-1]
        if (named := getattr(batch, "answer", None)) is not None:
            self._answers[count + batch.count] = named
            self._luckiest = -math.inf
        self.progress.evaluations[0] += batch.count
        self.progress.invalid[0] += np.count_nonzero(values == np.inf)

    def _judged(self, count: int) -> tuple[Ints, Floats]:
        """When answers were found, and their values, to minimise."""
        times, problem = np.array([*self._answers]), self.problem
        if problem.noise_free:
            return times, problem.noise_free(np.array([*self._answers.values()]))
        held = np.searchsorted(times, [*self.checkpoints, count], side="right")
        times, values = times[np.unique(held[held > 0]) - 1], []
        for time in times:
            samples = (final_samples if time == times[-1] else _earlier_samples)(count)
            found = problem(np.tile(self._answers[time], (samples, 1)))
            values.append(mean_and_error(-found if problem.maximize else found)[0])
        return times, np.array(values)

    def result(self) -> Any:
        counts = self.progress.evaluations.copy(), self.progress.invalid.copy()
        if self._answers:
            times, values = self._judged(counts[0].item())
            # A value counts from when no later answer is worse. The least so far would be luck.
            kept = np.maximum.accumulate(values[::-1])[::-1]
            batch = Batch(self.problem, 1)
            batch.columns[:, 0] = self._answers[times[-1]]
            for time, value in zip(times, kept, strict=True):
                self.progress.evaluations[0], batch.values[0] = time - 1, value
                super().add(batch)
        return dataclasses.replace(super().result(), evaluations=counts[0], invalid=counts[1])
