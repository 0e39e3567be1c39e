"""Problems that remember what they were asked, and the settings of the affine-ranking study."""

from pathlib import Path

import numpy as np

from hpcsel.optimizers.base import default_checkpoints
from hpcsel.optimizers.registry import COMPILED, make_optimizer
from hpcsel.problems.base import SingleObjective

ROOT = Path(__file__).parents[2]
SINGLE, MULTI = (
    [name for name in COMPILED if count in make_optimizer(name, {}, ROOT).objectives]
    for count in (1, 2)
)
RESTARTING = [name for name in SINGLE if make_optimizer(name, {}, ROOT).checked.most_restarts()]
PRESET = {
    "GA": {"sampling": "lhs"},
    "PSO": {},
    "DE": {"sampling": "lhs", "CR": 0.1},
    "ES": {"n_offsprings": 200},
    "CMA-ES": {},
}


def sphere(points):
    return sum((x - 0.3) ** 2 for x in points.T)  # in one order, whatever the batch


class Spy(SingleObjective):
    """Keeps each batch that it evaluates, as rows."""

    name = "spy"

    def __init__(self, function=sphere, lower=(-1, -1, -1), upper=(2, 2, 2), maximize=False):
        self.lower, self.upper = np.array(lower, dtype=float), np.array(upper, dtype=float)
        self.function, self.maximize = function, maximize
        self.batches = []

    def evaluate(self, columns, count, wanted, values):
        chosen = np.flatnonzero(wanted[:count])
        self.batches.append(columns[:, chosen].T.copy())
        values[:] = -12345.0  # a problem may overwrite the rest
        values[chosen] = self.function(self.batches[-1]) * (-1 if self.maximize else 1)

    @property
    def points(self):
        return np.concatenate(self.batches)


def run(name, problem, budget, seeds=(1,), checkpoints=None, **parameters):
    optimizer = make_optimizer(name, parameters, ROOT)
    optimizer.check(problem.dim, budget)
    marks = default_checkpoints(budget) if checkpoints is None else np.array(checkpoints, np.int64)
    # Seeds of all 64 bits, as a study's are.
    seeds = np.array([np.random.SeedSequence(s).generate_state(1, np.uint64)[0] for s in seeds])
    return optimizer.run(problem, seeds, budget, marks)
