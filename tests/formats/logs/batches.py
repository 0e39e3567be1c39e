"""Batches of made-up runs, for the writers' tests."""

import math

import numpy as np

from hpcsel.formats.logs.runs import LoggedProblem, coco_problem
from hpcsel.formats.logs.writing import ExportBatch, ExportedProblem, Lines

CHECKPOINTS = [1, 2, 5, 10, 20, 50]
SPHERE = ExportedProblem(coco_problem("bbob", 1, 3, 2), "Sphere", 1, 80.0)


def users(name, maximize=False):
    row = LoggedProblem(name, "python", 2, name, 0, maximize=maximize, is_precision=False)
    return ExportedProblem(row, name, None, math.nan)


def batch_of(values, problems, algorithm="DE", dimension=2, recorded=True):
    """The batch of runs whose evaluations gave `values`: (runs, 50), and lower is better."""
    so_far = np.minimum.accumulate(values, axis=1)
    improves = so_far < np.insert(so_far, 0, np.inf, axis=1)[:, :-1]

    def improvements(some):
        runs, places = np.nonzero(improves[some])
        return Lines(runs, places + 1, values[some][runs, places])

    return ExportBatch(
        algorithm,
        dimension,
        50,
        problems,
        evaluations=np.full(len(problems), 50),
        best=so_far[:, -1],
        best_x=np.zeros((len(problems), dimension)),
        best_evaluation=values.argmin(axis=1) + 1,
        checkpoints=np.array(CHECKPOINTS),
        trace=so_far[:, np.array(CHECKPOINTS) - 1],
        improvements=improvements if recorded else None,
    )


def random_values(runs, seed=0):
    return 80 + 10.0 ** np.random.default_rng(seed).uniform(-9, 3, (runs, 50))
