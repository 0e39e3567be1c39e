"""The references of L-SHADE, jSO and random search."""

import functools
from typing import Any

import minionpy
import numpy as np


def minion(algorithm: str, problem: Any, budget: int, seed: int) -> None:
    """With minionpy's defaults. If it stops early, it starts again on the rest of the budget."""
    generator = np.random.default_rng(seed)
    while True:
        minionpy.Minimizer(
            lambda points: problem(points).tolist(),
            [(0, 1)] * problem.dim,
            x0=[generator.random(problem.dim).tolist()],
            algo=algorithm,
            maxevals=max(problem.left, 1),
            seed=int(generator.integers(1, 2**31)),
        ).optimize()


def uniform(problem: Any, budget: int, seed: int) -> None:
    problem(np.random.default_rng(seed).random((budget, problem.dim)))


REFERENCES = {
    "L-SHADE": functools.partial(minion, "LSHADE"),
    "jSO": functools.partial(minion, "jSO"),
    "random-search": uniform,
}
