"""Run optimisers on the final suites, each in the unit box and with restarts.

    python -m experiments.minimize.final_runs NIST_STRD OUT --seeds 3 "pycma lq" minimize

A run is one file of its improvements in OUT, so the same command resumes.
"""

import argparse
import functools
import json
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from experiments.minimize.final_suites import BUDGETS_PER_DIM, Case, cases
from experiments.peers import Finished, run_nevergrad
from experiments.size import parse_arguments, runs_folder, sized


class Run:
    """A case as an optimiser sees it. It ends at the budget, or at the last target."""

    def __init__(self, case: Case, budget: int) -> None:
        self.case, self.dim, self.budget, self.used = case, case.dim, budget, 0
        self.goal = -math.inf if case.f_opt is None else case.targets(case.f_opt)[-1]
        self.best, self.improvements = math.inf, list[tuple[int, float]]()

    @property
    def is_finished(self) -> bool:
        return self.used == self.budget or self.best <= self.goal

    def __call__(self, x: Any) -> float:
        if self.is_finished:
            raise Finished
        self.used, value = self.used + 1, self.case.at(np.clip(x, 0.0, 1.0))
        if value < self.best:
            self.best = value
            self.improvements.append((self.used, value))
        return min(value, 1e100)  # several libraries cannot take an infinite value


def _pycma(run: Run, generator: Any, surrogate: bool) -> None:
    import cma

    solve = cma.fmin_lq_surr2 if surrogate else functools.partial(cma.fmin2, bipop=True)
    options = {"bounds": [0, 1], "verbose": -9, "seed": int(generator.integers(1, 2**31))}
    options |= {"tolx": 1e-12, "tolfun": 1e-15, "tolfunhist": 1e-15}  # some values are tiny
    solve(run, lambda: generator.uniform(0.1, 0.9, run.dim), 0.2, options, restarts=9)


def _scipy(run: Run, generator: Any, method: str, **options: float) -> None:
    from scipy.optimize import minimize

    bounds = [(0, 1)] * run.dim
    minimize(run, generator.random(run.dim), method=method, bounds=bounds, options=options)


def _dual_annealing(run: Run, generator: Any) -> None:
    from scipy.optimize import dual_annealing

    dual_annealing(run, [(0, 1)] * run.dim, maxiter=10**6, rng=generator)


def _bobyqa(run: Run, generator: Any) -> None:
    import nlopt

    search = nlopt.opt(nlopt.LN_BOBYQA, run.dim)
    search.set_min_objective(lambda x, _: run(x))
    search.set_lower_bounds(0)
    search.set_upper_bounds(1)
    search.set_initial_step(0.2)
    search.set_xtol_abs(1e-11)
    search.optimize(generator.random(run.dim))


def _arrde(run: Run, generator: Any) -> None:
    import minionpy

    minionpy.Minimizer(
        lambda points: [run(x) for x in points],
        [(0, 1)] * run.dim,
        x0=[generator.random(run.dim).tolist()],
        algo="ARRDE",
        maxevals=run.budget - run.used,
        seed=int(generator.integers(1, 2**31)),
    ).optimize()


def _nevergrad(run: Run, generator: Any) -> None:
    import nevergrad

    box = nevergrad.p.Array(shape=(run.dim,), lower=0, upper=1)
    run_nevergrad(run, box, generator.integers(2**31))


def _hpcsel(run: Run, generator: Any) -> None:
    import hpcsel

    hpcsel.minimize(run, [(0, 1)] * run.dim, run.budget, seed=generator.integers(2**31))


OPTIMIZERS: dict[str, Callable[[Run, Any], None]] = {
    "minimize": _hpcsel,
    "pycma lq": functools.partial(_pycma, surrogate=True),
    "pycma BIPOP": functools.partial(_pycma, surrogate=False),
    "SLSQP": functools.partial(_scipy, method="SLSQP", ftol=1e-14, maxiter=300),
    "L-BFGS-B": functools.partial(_scipy, method="L-BFGS-B", ftol=1e-15, gtol=1e-12),
    "dual_annealing": _dual_annealing,
    "BOBYQA": _bobyqa,
    "ARRDE": _arrde,
    "NgIohTuned": _nevergrad,
}
PLANNERS = "ARRDE", "NgIohTuned"  # their course depends on the budget, so each gets its own run


def file_of(out: Path, name: str, case: Case, budget_per_dim: int, seed: int) -> Path:
    budget_per_dim = budget_per_dim if name in PLANNERS else max(BUDGETS_PER_DIM)
    return out / name / f"{case.suite} {case.name} {budget_per_dim} {seed}.json"


def _solve(name: str, run: Run, seed: int) -> None:
    generator = np.random.default_rng([seed, *run.case.name.encode()])
    while not run.is_finished:
        used = run.used
        try:
            OPTIMIZERS[name](run, generator)
        except (Finished, Exception):  # a peer that fails is restarted
            if not run.is_finished and (run.used == used or name == "minimize"):
                raise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nist", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="+", choices=OPTIMIZERS)
    parser.add_argument("--seeds", type=int, default=1)
    given = parse_arguments(parser)
    warnings.simplefilter("ignore")
    suites, out = cases(given.nist), runs_folder(given.out)
    for seed in range(given.seeds):
        for name in given.names:
            for per_dim in BUDGETS_PER_DIM if name in PLANNERS else BUDGETS_PER_DIM[-1:]:
                for case in suites:
                    if not (file := file_of(out, name, case, per_dim, seed)).exists():
                        _solve(name, run := Run(case, per_dim * case.dim // sized(1, 10)), seed)
                        file.parent.mkdir(parents=True, exist_ok=True)
                        file.write_text(json.dumps(run.improvements), "utf-8")


if __name__ == "__main__":
    main()
