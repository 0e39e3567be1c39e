"""Each run's I_CMOP over time, and the `MultiResult` that it gives."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.indicators.archive import Archives
from hpcsel.indicators.quality import checked_frame, distance, scale
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import scramble
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.multi.pool import VARIABLES, VIOLATION, Generation, as_pool, uniform_batch
from hpcsel.optimizers.recorder import Progress, Recorder, improve

SCALE_SAMPLE = 100  # uniform points per run, outside the budget


@dataclass(frozen=True, eq=False)
class MultiResult:
    """One entry per run. I_CMOP is infinite until a run has seen a point with finite values."""

    indicator: Floats  # the final I_CMOP
    evaluations: Ints
    trace: Floats  # (runs, checkpoints): I_CMOP within that many evaluations
    invalid: Ints  # how many points had a value that was NaN or infinite
    violation_scale: Floats
    distance_scale: Floats
    # The final population; NaN for the objectives of an invalid point.
    x: Floats  # (runs, members, dim)
    objectives: Floats  # (runs, members, 2)
    violation: Floats  # (runs, members)
    checkpoints: Ints

    @property
    def best(self) -> Floats:
        return self.indicator


@kernel(allocates=False)
def _add(progress: Progress, indicator: Floats, children: Floats, start: int, stop: int) -> None:
    for run in range(len(indicator)):
        invalid = 0
        for i in range(start, stop):
            invalid += children[run, VIOLATION, np.uint64(i)] == math.inf
        progress.invalid[run] += invalid
        progress.evaluations[run] += stop - start
        if indicator[run] < progress.best[run]:
            improve(progress, run, indicator[run])


class IndicatorRecorder(Recorder):
    """For runs that spend their evaluations in step, on a problem whose `front` is set."""

    def __init__(self, problem: Any, seeds: Seeds, checkpoints: Ints) -> None:
        super().__init__(problem, seeds, checkpoints)
        ideal, nadir = checked_frame(problem.front.ideal, problem.front.nadir)
        batch = uniform_batch(problem, scramble(np.asarray(seeds, dtype=np.uint64)), SCALE_SAMPLE)
        sample = as_pool(problem, batch, len(seeds))[:, :, :SCALE_SAMPLE]
        violations = sample[:, VIOLATION]
        distances = distance(sample[:, :2].transpose(0, 2, 1), ideal, nadir)
        distances[np.isinf(violations)] = np.inf
        self._scales = np.column_stack([scale(violations), scale(distances)])
        self._archives = Archives(ideal, nadir, self._scales)
        self._add = bound(_add, self.progress, self._archives.indicator, then=(sample.copy(), 0, 0))

    def add(self, generation: Generation) -> None:
        children, count, self.population, survivors = generation
        if survivors:  # they count from the end of their generation
            self._archives.add(*survivors[:2], 0, survivors[2])
            self._add(children, 0, count)
            return
        everything = np.ones((len(children), count), dtype=np.bool_)
        ahead = self.checkpoints - self.progress.evaluations[0]
        for start, stop in itertools.pairwise([0, *ahead[(ahead > 0) & (ahead < count)], count]):
            self._archives.add(children, everything, start, stop)
            self._add(children, start, stop)

    def result(self) -> MultiResult:
        members = self.population.transpose(0, 2, 1)
        violation = members[..., VIOLATION].copy()
        return MultiResult(
            indicator=self.progress.best,
            evaluations=self.progress.evaluations,
            trace=self.trace(),
            invalid=self.progress.invalid,
            violation_scale=self._scales[:, 0],
            distance_scale=self._scales[:, 1],
            x=self.problem.restore(members[..., VARIABLES:].copy()),
            objectives=np.where(np.isinf(violation)[..., None], np.nan, members[..., :2]),
            violation=violation,
            checkpoints=self.checkpoints,
        )
