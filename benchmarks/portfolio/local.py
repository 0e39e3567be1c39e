"""The references of the local searches. Each restarts from uniform random points."""

from typing import Any

import nlopt
import numpy as np
from scipy.optimize import Bounds, minimize, minimize_scalar

FIRST_STEP = 0.2  # as ours


def l_bfgs_b(problem: Any, budget: int, seed: int) -> None:
    """With tolerances tight enough for the last target."""
    generator, options = np.random.default_rng(seed), {"ftol": 1e-15, "gtol": 1e-10}
    options["workers"] = lambda _, points: problem(list(points))  # the same points, but quicker
    while True:
        x0 = generator.random(problem.dim)
        minimize(problem, x0, method="L-BFGS-B", bounds=Bounds(0, 1), options=options)


def nelder_mead(problem: Any, budget: int, seed: int) -> None:
    generator = np.random.default_rng(seed)
    while True:
        x0 = generator.random(problem.dim)
        simplex = [x0, *(x0 + np.diag(np.copysign(FIRST_STEP, 0.5 - x0)))]
        options = {"adaptive": True, "xatol": 1e-11, "fatol": 1e-11, "maxfev": budget}
        options["initial_simplex"] = simplex
        minimize(problem, x0, method="Nelder-Mead", bounds=Bounds(0, 1), options=options)


def bobyqa(problem: Any, budget: int, seed: int) -> None:
    generator = np.random.default_rng(seed)
    search = nlopt.opt(nlopt.LN_BOBYQA, problem.dim)
    search.set_min_objective(lambda x, _: float(problem(x)))
    search.set_lower_bounds(0)
    search.set_upper_bounds(1)
    search.set_initial_step(FIRST_STEP)
    search.set_xtol_abs(1e-11)
    while not problem.is_finished:
        try:
            search.optimize(generator.random(problem.dim))
        except nlopt.RoundoffLimited:
            continue


def brent_by_coordinate(problem: Any, budget: int, seed: int) -> None:
    """No package has Brent-STEP. This takes SciPy's bounded Brent along each variable in turn."""

    def along(position: float, x: Any, d: int) -> float:
        return problem(np.where(np.arange(len(x)) == d, position, x))

    generator = np.random.default_rng(seed)
    while True:
        x = generator.random(problem.dim)
        value, before = problem(x), np.inf
        while value < before:
            before = value
            for d in range(problem.dim):
                found = minimize_scalar(along, bounds=(0, 1), args=(x, d), options={"xatol": 1e-11})
                if found.fun < value:
                    x[d], value = found.x, found.fun


REFERENCES = {
    "BFGS": l_bfgs_b,
    "Nelder-Mead": nelder_mead,
    "trust-region": bobyqa,
    "Brent-STEP": brent_by_coordinate,
}
