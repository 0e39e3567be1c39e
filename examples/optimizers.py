"""Optimisers from other libraries, wrapped for hpcsel.

In a study file:

    algorithms = [
        "optimizers.py:scipy_restarts",
        { name = "optimizers.py:ipop_cmaes", sigma = 0.2 },
    ]

`problem(x)` takes one point or a batch, and is always to be minimised. hpcsel counts the
evaluations, keeps the best, and ends the function at the budget, so these loops need no exit.
"""

import itertools

import cma
import numpy as np
from scipy import optimize


def scipy_restarts(problem, budget, seed, method="Nelder-Mead"):
    """One of SciPy's local methods, started again and again from random points."""
    generator = np.random.default_rng(seed)
    bounds = optimize.Bounds(problem.lower, problem.upper)
    while True:
        start = generator.uniform(problem.lower, problem.upper)
        optimize.minimize(problem, start, method=method, bounds=bounds)


def ipop_cmaes(problem, budget, seed, sigma=0.3):
    """CMA-ES on the unit box, with twice the population at each restart."""
    generator = np.random.default_rng(seed)
    span = problem.upper - problem.lower
    for restart in itertools.count():
        options = {
            "bounds": [0, 1],
            "popsize_factor": 2**restart,
            "seed": seed + restart,
            "verbose": -9,
        }
        strategy = cma.CMAEvolutionStrategy(generator.random(problem.dim), sigma, options)
        while not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, problem(problem.lower + span * np.array(points)).tolist())
