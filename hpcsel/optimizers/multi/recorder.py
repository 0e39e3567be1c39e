"""Each run's I_CMOP over time, and the `MultiResult` that it gives."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.indicators.dominance import staircase
from hpcsel.indicators.many import distinct_nondominated
from hpcsel.indicators.quality import archives_for, checked_frame, distance, scale
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import scramble
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.improvements import Improvements, Log, RunLogs
from hpcsel.optimizers.multi.pool import Generation, as_pool, uniform_batch
from hpcsel.optimizers.recorder import Recorder, Records, improve

SCALE_SAMPLE = 100  # uniform points per run, outside the budget


@dataclass(frozen=True, eq=False)
class MultiResult:
    """The runs of `optimize` on several objectives. Each array has one entry per run.

    A run is judged by I_CMOP, where lower is better; see docs/constrained.md. It is infinite
    until the run has seen a point with finite values.

    Attributes:
        indicator: the final I_CMOP.
        evaluations: how many the run used.
        trace: I_CMOP at each checkpoint. The shape is (runs, checkpoints).
        invalid: how many points had a value that was NaN or infinite.
        violation_scale: by what I_CMOP divides the violation.
        distance_scale: by what I_CMOP divides the distance to the front's region.
        x: the final population or, for C-TAEA, its convergence archive. The shape is
            (runs, members, dim).
        objectives: their values, which are NaN for an invalid point. The shape is
            (runs, members, objectives).
        violation: by how much each misses the constraints. The shape is (runs, members).
        improvements: the packed logs that `progress` reads.
        checkpoints: the numbers of evaluations for the columns of `trace`, in rising order.
    """

    indicator: Floats
    evaluations: Ints
    trace: Floats
    invalid: Ints
    violation_scale: Floats
    distance_scale: Floats
    x: Floats
    objectives: Floats
    violation: Floats
    improvements: RunLogs = field(repr=False)
    checkpoints: Ints

    @property
    def best(self) -> Floats:
        """The same as `indicator`, under the name that it has for one objective."""
        return self.indicator

    def progress(self, run: int) -> Improvements:
        """Tell when a run's I_CMOP fell, and to what value.

        Args:
            run: the run's number, from 0.

        Returns:
            The arrays `evaluations` and `values`, as a named pair.

        Example:
            >>> result = hpcsel.optimize(hpcsel.cmop("TNK"), "NSGA-II", budget=1000, runs=1)
            >>> print(result.progress(0).values[-1] == result.indicator[0])
            True
        """
        return Improvements.of(self.improvements[run])

    def front(self, run: int) -> Floats:
        """Give the feasible points of a run's final population that no other one dominates.

        Args:
            run: the run's number, from 0.

        Returns:
            Their objectives, with a row per point, sorted by the first objective.

        Example:
            >>> result = hpcsel.optimize(hpcsel.cmop("TNK"), "NSGA-II", budget=1000, runs=1)
            >>> first, second = result.front(0).T
            >>> print(first[0] < first[-1], second[0] > second[-1])
            True True
        """
        feasible = self.objectives[run, self.violation[run] <= 0]
        if feasible.shape[1] > 2:
            return np.unique(feasible[distinct_nondominated(feasible)], axis=0)
        return feasible[staircase(*feasible.T)]


@kernel(allocates=False)
def _add(
    progress: Records,
    log: Log,
    objectives: int,
    course: Floats,
    children: Floats,
    count: int,
    survivors: int,
) -> None:
    """`course` is the indicator after each child or, if there are any, after each survivor."""
    for run in range(len(course)):
        for i in range(count):
            progress.invalid[run] += children[run, np.uint64(objectives), np.uint64(i)] == math.inf
            progress.evaluations[run] += 1
            if not survivors and course[run, np.uint64(i)] < progress.best[run]:
                improve(progress, log, run, course[run, np.uint64(i)])
        if survivors and course[run, survivors - 1] < progress.best[run]:
            improve(progress, log, run, course[run, survivors - 1])


class IndicatorRecorder(Recorder):
    """For runs that spend their evaluations in step, on a problem whose `front` is set."""

    def __init__(self, problem: Any, seeds: Seeds, checkpoints: Ints) -> None:
        super().__init__(problem, seeds, checkpoints)
        count = problem.objectives
        ideal, nadir = checked_frame(problem.front.ideal, problem.front.nadir, count)
        batch = uniform_batch(problem, scramble(np.asarray(seeds, dtype=np.uint64)), SCALE_SAMPLE)
        sample = as_pool(problem, batch, len(seeds))[:, :, :SCALE_SAMPLE]
        violations = sample[:, count]
        distances = distance(sample[:, :count].transpose(0, 2, 1), ideal, nadir)
        distances[np.isinf(violations)] = np.inf
        self._scales = np.column_stack([scale(violations), scale(distances)])
        self._archives = archives_for(ideal, nadir, self._scales)

    def _optimum(self) -> float:
        return -self.problem.front.hypervolume

    def add(self, generation: Generation) -> None:
        children, count, self.population, survivors = generation
        if survivors:  # they count from the end of their generation
            self._archives.add(*survivors[:2], 0, survivors[2])
        else:
            self._archives.add(children, np.ones((len(children), count), np.bool_), 0, count)
        arrays = self._archives.course, children, count, survivors[2] if survivors else 0
        self._add = self._add or bound(
            _add, self.progress, self._log, self.problem.objectives, then=arrays
        )
        self._add(*arrays)

    def result(self) -> MultiResult:
        members, count = self.population.transpose(0, 2, 1), self.problem.objectives
        violation = members[..., count].copy()
        return MultiResult(
            indicator=self.progress.best,
            evaluations=self.progress.evaluations,
            trace=self.trace(),
            invalid=self.progress.invalid,
            violation_scale=self._scales[:, 0],
            distance_scale=self._scales[:, 1],
            x=self.problem.restore(members[..., count + 1 :].copy()),
            objectives=np.where(np.isinf(violation)[..., None], np.nan, members[..., :count]),
            violation=violation,
            improvements=self._log.by_run(1.0),
            checkpoints=self.checkpoints,
        )
