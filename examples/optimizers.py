"""Optimisers from other libraries, wrapped for hpcsel.

In a study file:

    algorithms = [
        "optimizers.py:scipy_restarts",
        { name = "optimizers.py:ipop_cmaes", sigma = 0.2 },
    ]

`problem(x)` takes one point or a batch, and is always to be minimised. hpcsel counts the
evaluations, keeps the best, and ends the function at the budget, so these loops need no exit.

nevergrad and modcma are imported where they are used, so the others run without them.
"""

import gc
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


def nevergrad(problem, budget, seed, optimizer="NgIohTuned"):
    """Any optimiser of nevergrad's registry. nevergrad 1.0.12 needs numpy<2.3."""
    import nevergrad as ng

    span = problem.upper - problem.lower
    unit_box = ng.p.Array(shape=(problem.dim,), lower=0, upper=1)
    unit_box.random_state = np.random.RandomState(seed)
    search = ng.optimizers.registry[optimizer](unit_box, budget=budget)
    try:
        while True:
            candidate = search.ask()
            search.tell(candidate, float(problem(problem.lower + span * candidate.value)))
    finally:
        # Some optimisers run in threads, which block Python's exit until they are collected.
        del search
        gc.collect()


def modcma(problem, budget, seed, restart_strategy="BIPOP", active=True):
    """The modular CMA-ES, in its C++ version, on the unit box."""
    from modcma import c_maes

    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.restart_strategy = getattr(c_maes.options.RestartStrategy, restart_strategy)
    modules.bound_correction = c_maes.options.CorrectionMethod.MIRROR
    modules.center_placement = c_maes.options.CenterPlacement.UNIFORM
    modules.active = active
    zeros, span = np.zeros(problem.dim), problem.upper - problem.lower
    settings = c_maes.Settings(
        problem.dim, modules, budget=budget, sigma0=0.2, x0=zeros + 0.5, lb=zeros, ub=zeros + 1
    )
    c_maes.ModularCMAES(settings).run(lambda unit: problem(problem.lower + span * unit))
