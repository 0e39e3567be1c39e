"""What all optimisers for two objectives share: checkpoints, the indicator and the result."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hpcsel.core.types import Bools, Floats, Ints, Seeds
from hpcsel.indicators.archive import Archives
from hpcsel.indicators.quality import checked_frame, distance, scale
from hpcsel.indicators.targets import LIMITS
from hpcsel.kernels.random import scramble
from hpcsel.optimizers.multi.search import VARIABLES, VIOLATION, Batch, Search
from hpcsel.optimizers.settings import CompiledOptimizer, Count, Settings
from hpcsel.problems.constrained import Constrained

SCALE_SAMPLE = 100  # uniform points a run, outside the budget
_CHECKPOINT_STEP, _EVEN_CHECKPOINTS = 200, 120
_RUNS_AT_ONCE, _NUMBERS_AT_ONCE = 64, 2**22


def multi_checkpoints(budget: int) -> Ints:
    """Every 200 evaluations up to 24,000, then about every 2 % more, and the budget."""
    marks = {*LIMITS, budget}
    steps = 1
    while steps * _CHECKPOINT_STEP < budget:
        marks.add(steps * _CHECKPOINT_STEP)
        steps += 1 if steps < _EVEN_CHECKPOINTS else steps // 50
    return np.array(sorted(mark for mark in marks if mark <= budget), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class MultiResult:
    """One entry a run. I_CMOP is infinite until a run has seen a point with finite values."""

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


def joined(parts: list[MultiResult]) -> MultiResult:
    """The runs of all parts. Populations that are smaller than others are padded with NaN."""
    members = max(part.x.shape[1] for part in parts)
    merged = {"checkpoints": parts[0].checkpoints}
    for name in {field.name for field in fields(MultiResult)} - merged.keys():
        arrays = [getattr(part, name) for part in parts]
        if name in ("x", "objectives", "violation"):
            rest = [(0, 0)] * (arrays[0].ndim - 2)
            arrays = [
                np.pad(a, [(0, 0), (0, members - a.shape[1]), *rest], constant_values=np.nan)
                for a in arrays
            ]
        merged[name] = np.concatenate(arrays)
    return MultiResult(**merged)  # type: ignore[arg-type]


class Progress:
    """The I_CMOP of runs that spend their evaluations in step. Points come as pools."""

    def __init__(self, problem: Constrained, seeds: Seeds, checkpoints: Ints) -> None:
        from hpcsel.optimizers.multi.fronts import front_of  # which runs these optimisers

        front = front_of(problem)
        ideal, nadir = checked_frame(front.ideal, front.nadir)
        batch = Batch(problem, len(seeds), SCALE_SAMPLE)
        batch.sample(scramble(np.asarray(seeds, dtype=np.uint64)))
        sample = batch.evaluate(SCALE_SAMPLE)[:, :, :SCALE_SAMPLE]
        violations = sample[:, VIOLATION]
        distances = distance(sample[:, :2].transpose(0, 2, 1), ideal, nadir)
        distances[np.isinf(violations)] = np.inf
        self._scales = np.column_stack([scale(violations), scale(distances)])
        self._archives = Archives(ideal, nadir, self._scales)
        self._checkpoints, self._marks = checkpoints, [*checkpoints.tolist(), np.inf]
        self._trace = np.empty((len(seeds), len(checkpoints)))
        self._passed = self.used = 0

    def _mark(self, until: float) -> None:
        while self._marks[self._passed] < until:
            self._trace[:, self._passed] = self._archives.indicator
            self._passed += 1

    def add_evaluated(self, pool: Floats, count: int) -> None:
        """Archive the first `count` slots one by one, each for one evaluation."""
        everything = np.ones((len(pool), count), dtype=np.bool_)
        start = 0
        while start < count:
            stop = int(min(count, start + self._marks[self._passed] - self.used))
            self._archives.add(pool, everything, start, stop)
            self.used += stop - start
            self._mark(self.used + 1)
            start = stop

    def add_survivors(self, pool: Floats, survived: Bools, count: int, evaluations: int) -> None:
        """Archive the survivors among `count` slots, at the end of `evaluations` more."""
        self.used += evaluations
        self._mark(self.used)
        self._archives.add(pool, survived, 0, count)
        self._mark(self.used + 1)

    def result(self, population: Floats, invalid: Ints) -> MultiResult:
        self._mark(np.inf)
        members = population.transpose(0, 2, 1)
        violation = members[..., VIOLATION].copy()
        return MultiResult(
            indicator=self._archives.indicator,
            evaluations=np.full(len(members), self.used),
            trace=self._trace,
            invalid=invalid,
            violation_scale=self._scales[:, 0],
            distance_scale=self._scales[:, 1],
            x=members[..., VARIABLES:].copy(),
            objectives=np.where(np.isinf(violation)[..., None], np.nan, members[..., :2]),
            violation=violation,
            checkpoints=self._checkpoints,
        )


class ArchiveSettings(Settings):
    """What enters the indicator's archive: each generation's survivors, or every point."""

    archive: Literal["population", "evaluated"] = "population"


class MultiSettings(ArchiveSettings):
    pop_size: Annotated[Count, Field(ge=2)] = 200


class MultiOptimizer(CompiledOptimizer):
    """A compiled algorithm for two objectives. A subclass also names its `search`."""

    objectives = frozenset({2})
    search: type[Search]

    def default_checkpoints(self, budget: int) -> Ints:
        return multi_checkpoints(budget)

    def run(
        self, problem: Constrained, seeds: Seeds, budget: int, checkpoints: Ints
    ) -> MultiResult:
        fitting = _NUMBERS_AT_ONCE // (self.settings.pop_size * (VARIABLES + problem.dim))
        step = max(1, min(_RUNS_AT_ONCE, fitting))
        blocks = (seeds[first : first + step] for first in range(0, len(seeds), step))
        return joined([self._run(problem, block, budget, checkpoints) for block in blocks])

    def _run(
        self, problem: Constrained, seeds: Seeds, budget: int, checkpoints: Ints
    ) -> MultiResult:
        progress = Progress(problem, seeds, checkpoints)
        search = self.search(problem, seeds, budget, self.settings)
        while search.used < budget:
            count = search.advance()
            # The whole first generation survives.
            if self.settings.archive == "evaluated" or not progress.used:
                progress.add_evaluated(search.pool, count)
            else:
                progress.add_survivors(search.pool, search.survived, count, count)
        return progress.result(search.population, search.batch.invalid)
