"""The restarting algorithms beside their fastest peers, on BBOB with 1000 D evaluations.

Peers call COCO's functions, on whole generations where they can. Both sides start again when a
search ends, and times include the function.
"""

import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import cocoex
import minionpy
import numpy as np
from modcma import c_maes

import hpcsel
from benchmarks.harness import Row, cpu_seconds
from benchmarks.portfolio.shares import NAMES, Finished, UnitProblem, reference_of

BUDGET_PER_DIM = 1000
FUNCTIONS = {5: range(1, 25), 20: (3, 8, 10, 15, 21)}  # the second has one of each of BBOB's groups
# Models cost the peers up to milliseconds per evaluation, so those get less work.
WITH_MODELS = "lq-CMA-ES", "trust-region"
MODEL_FUNCTIONS, MODEL_BUDGET = {5: FUNCTIONS[20], 20: (8,)}, 1000
TARGETS = dict.fromkeys(["BIPOP-CMA-ES", "L-SHADE", "jSO", "Nelder-Mead"], (10, 30))
TARGETS["lq-CMA-ES"] = 50, 200

Peer = Callable[[int, int, int], int]  # from function, dimension and budget to evaluations


def _minion(algorithm: str, function: int, dim: int, budget: int) -> int:
    f, generator, spent = cocoex.BareProblem("bbob", function, dim, 1), np.random.default_rng(0), 0
    while spent < 0.98 * budget:
        minimizer = minionpy.Minimizer(
            lambda points: np.atleast_1d(f(np.array(points))).tolist(),
            [(-5, 5)] * dim,
            x0=[generator.uniform(-5, 5, dim).tolist()],
            algo=algorithm,
            maxevals=budget - spent,
            seed=1 + spent,
        )
        spent += minimizer.optimize().nfev
    return spent


def _modcma(restarts: str, function: int, dim: int, budget: int) -> int:
    c_maes.utils.set_seed(1)
    modules = c_maes.parameters.Modules()
    modules.active = True
    modules.restart_strategy = getattr(c_maes.options.RestartStrategy, restarts)
    strategy = c_maes.ModularCMAES(c_maes.Settings(dim, modules, budget=budget, sigma0=2.0))
    strategy.run(cocoex.BareProblem("bbob", function, dim, 1))
    return strategy.p.stats.evaluations


class _UnitCoco(UnitProblem):
    """A reference's problem, with no more bookkeeping than the budget needs."""

    def __init__(self, function: int, dim: int, budget: int) -> None:
        super().__init__(hpcsel.bbob(function, 1, dim), budget)
        self._f = cocoex.BareProblem("bbob", function, dim, 1)

    def __call__(self, points: Any) -> Any:
        if self.left <= 0:
            raise Finished
        points = 10 * np.asarray(points) - 5
        self.left -= points.size // self.dim
        return self._f(points) if points.ndim == 1 else np.atleast_1d(self._f(points))


def _reference(name: str, function: int, dim: int, budget: int) -> int:
    problem = _UnitCoco(function, dim, budget)
    problem.solve(reference_of(name), seed=1)
    return budget - problem.left


def _peers(name: str) -> dict[str, Peer]:
    minion, modcma = (functools.partial(functools.partial, peer) for peer in (_minion, _modcma))
    reference = functools.partial(_reference, name)
    return {
        "IPOP-CMA-ES": {"modcma": modcma("IPOP")},
        "BIPOP-CMA-ES": {"modcma": modcma("BIPOP"), "minionpy": minion("BIPOP_aCMAES")},
        "lq-CMA-ES": {"pycma": reference},
        "L-SHADE": {"minionpy": minion("LSHADE")},
        "jSO": {"minionpy": minion("jSO")},
        "random-search": {"NumPy": reference},
        "BFGS": {"SciPy": reference},
        "Nelder-Mead": {"minionpy": minion("NelderMead")},
        "trust-region": {"nlopt": reference},
        "Brent-STEP": {"SciPy's Brent": reference},
    }[name]


def _peer_nanoseconds(peer: Peer, functions: Any, dim: int, budget: int) -> float:
    peer(1, dim, 50)  # imports
    start = time.process_time()
    evaluations = sum(peer(function, dim, budget) for function in functions)
    return 1e9 * (time.process_time() - start) / evaluations


def _our_nanoseconds(name: str, functions: Any, dim: int, budget: int, runs: int) -> float:
    problems = [hpcsel.bbob(function, 1, dim) for function in functions]
    hpcsel.optimize(problems[0], name, budget, runs=1)  # loads the kernels, those of restarts too

    def work() -> None:
        for problem in problems:
            hpcsel.optimize(problem, name, budget, runs)

    seconds = cpu_seconds(work, repeats=3 if dim == 5 else 1, warm_up=False)
    return 1e9 * seconds / (len(problems) * runs * budget)


def rows(name: str, dim: int) -> Iterator[Row]:
    functions, budget, note = FUNCTIONS[dim], BUDGET_PER_DIM * dim, ""
    if name in WITH_MODELS:
        functions, budget, note = MODEL_FUNCTIONS[dim], MODEL_BUDGET, f", budget {MODEL_BUDGET:,}"
    peers = [(_peer_nanoseconds(f, functions, dim, budget), by) for by, f in _peers(name).items()]
    peer, peer_name = min(peers)
    for runs in 30, 1:
        part = f"{name}, D = {dim}, {'30 runs' if runs > 1 else 'one run'}{note}"
        targets = TARGETS.get(name, ()) if (dim, runs) == (5, 30) else ()
        ours = _our_nanoseconds(name, functions, dim, budget, runs)
        yield Row(part, ours, "ns per evaluation", peer, peer_name, *targets)


def measure() -> Iterator[Row]:
    for name in NAMES:
        for dim in FUNCTIONS:
            yield from rows(name, dim)
