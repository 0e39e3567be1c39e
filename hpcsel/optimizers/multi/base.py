"""What optimisers for several objectives share."""

from typing import Any

import numpy as np

from hpcsel.core.types import Ints, Seeds
from hpcsel.indicators.targets import LIMITS
from hpcsel.optimizers.base import CompiledOptimizer, Optimizer
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.fronts import front_of
from hpcsel.optimizers.multi.recorder import IndicatorRecorder

_CHECKPOINT_STEP, _EVEN_CHECKPOINTS = 200, 120


def multi_checkpoints(budget: int) -> Ints:
    """Every 200 evaluations up to 24,000, then about every 2 % more, and the budget."""
    marks = {*LIMITS, budget}
    steps = 1
    while steps * _CHECKPOINT_STEP < budget:
        marks.add(steps * _CHECKPOINT_STEP)
        steps += 1 if steps < _EVEN_CHECKPOINTS else steps // 50
    return np.array(sorted(mark for mark in marks if mark <= budget), dtype=np.int64)


class MultiOptimizer(Optimizer):
    objectives, recorder = frozenset({2}), IndicatorRecorder

    def default_checkpoints(self, budget: int) -> Ints:
        return multi_checkpoints(budget)

    def driver(self, problem: Any, seeds: Seeds, budget: int, checkpoints: Ints) -> Driver:
        front_of(problem)
        return super().driver(problem, seeds, budget, checkpoints)


class CompiledMultiOptimizer(MultiOptimizer, CompiledOptimizer):
    """One of hpcsel's own algorithms for two objectives."""
