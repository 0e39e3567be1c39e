"""The compiled optimisers against pymoo and minionpy, on users' functions, and with AVX2."""

import functools
import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import cocoex
import minionpy
import numpy as np
from pymoo.core.problem import Problem as PymooProblem
from pymoo.operators.sampling.lhs import LHS
from pymoo.optimize import minimize

import hpcsel
from benchmarks.harness import Row, cpu_seconds
from benchmarks.workload import BUDGET_PER_DIM, FEW_PAIRS, PAIRS, PORTFOLIO, RUNS, mixtures
from hpcsel.core.types import Floats

# pymoo's time hardly depends on the pair, so it gets a few. The ratio is taken on those.
PAIRS_BY_DIM = {5: FEW_PAIRS, 2: FEW_PAIRS, 10: PAIRS[5:6], 20: PAIRS[5:6]}
MINION_NAMES = {"DE": "DE", "PSO": "PSO", "CMA-ES": "ACMAES"}


class _ForPymoo(PymooProblem):
    def __init__(self, function: Callable[[Floats], Floats], dim: int) -> None:
        super().__init__(n_var=dim, n_obj=1, xl=-5.0, xu=5.0)
        self.function = function

    def _evaluate(self, x: Floats, out: dict[str, Any], *_: Any, **__: Any) -> None:
        out["F"] = self.function(x)


def _coco_mixture(pair: tuple[int, int], dim: int) -> Callable[[Floats], Floats]:
    """The mixture at alpha = 0.5, on whole batches."""
    first, second = (cocoex.BareProblem("bbob", function, dim, 1) for function in pair)
    shift = second.best_parameter() - first.best_parameter()
    optima = np.array([[first.best_value()], [second.best_value()]])

    def mixture(x: Floats) -> Floats:
        x = np.ascontiguousarray(x)
        gaps = np.array([first(x), second(x + shift)]).reshape(2, -1) - optima
        return np.exp(np.log(np.clip(gaps, 1e-20, 1e12)).mean(axis=0))

    return mixture


def _pymoo_portfolio(function: Callable[[Floats], Floats], dim: int, budget: int) -> None:
    """One run of each algorithm."""
    for name, settings in PORTFOLIO.items():
        short = name.replace("-", "")
        module = import_module(f"pymoo.algorithms.soo.nonconvex.{short.lower()}")
        keywords = settings | ({"sampling": LHS()} if "sampling" in settings else {})
        algorithm = getattr(module, short)(pop_size=20, **keywords)
        problem = _ForPymoo(function, dim)
        minimize(problem, algorithm, ("n_eval", budget), seed=1, copy_algorithm=False)


def _pymoo_seconds(function: Callable[[Floats], Floats], dim: int) -> float:
    _pymoo_portfolio(function, dim, 40)  # imports
    work = functools.partial(_pymoo_portfolio, function, dim, BUDGET_PER_DIM * dim)
    return cpu_seconds(work, repeats=1, warm_up=False)


def _our_portfolio(problems: list[Any], names: Any = PORTFOLIO, runs: int = RUNS) -> int:
    """`runs` runs of each algorithm on each problem. Returns the evaluations."""
    return sum(
        hpcsel.optimize(f, name, BUDGET_PER_DIM * f.dim, runs, **PORTFOLIO[name]).evaluations.sum()
        for f in problems
        for name in names
    )


def _our_seconds(problems: list[Any], runs: int = RUNS) -> float:
    """For one run of each algorithm on one problem."""
    return (
        cpu_seconds(lambda: _our_portfolio(problems, runs=runs), repeats=2) / runs / len(problems)
    )


def _objective_seconds(problem: Any) -> float:
    """For as many evaluations as one run of each algorithm makes, on batches of uniform points."""
    points = np.random.default_rng(0).uniform(-5, 5, (20 * RUNS, problem.dim))
    batch = *problem.to_columns(points), np.empty(len(points))
    per_point = (
        cpu_seconds(lambda: [problem.evaluate(*batch) for _ in range(200)]) / 200 / len(points)
    )
    return per_point * _our_portfolio([problem]) / RUNS


def _against_pymoo() -> Iterator[Row]:
    for dim, pairs in PAIRS_BY_DIM.items():
        ours = _our_seconds(mixtures(pairs, dim))
        peer = float(np.mean([_pymoo_seconds(_coco_mixture(pair, dim), dim) for pair in pairs]))
        part = f"five algorithms on mixtures, D = {dim}"
        targets = (800, 1500) if dim == 5 else (100, 250)
        yield Row(part, 1e3 * ours, "ms per five runs", 1e3 * peer, "pymoo", *targets)
        if dim == 5:
            pymoo = "ms per five runs", 1e3 * peer, "pymoo"
            floor = float(np.mean([_objective_seconds(f) for f in mixtures(pairs, dim)]))
            yield Row("the same, the objective function alone", 1e3 * floor, *pymoo)
            alone = _our_seconds(mixtures(pairs, dim), runs=1)
            yield Row("the same, one run per call", 1e3 * alone, *pymoo, goal=400)
    ours = _our_seconds(mixtures(PAIRS, 5))
    yield Row(
        "five algorithms on mixtures of all 24 functions, D = 5", 1e3 * ours, "ms per five runs"
    )


def _minion_runs(algorithm: str, dim: int) -> int:
    """One run on each BBOB function, called on whole generations. Returns the evaluations."""
    evaluations = 0
    for function in range(1, 25):
        f = cocoex.BareProblem("bbob", function, dim, 1)
        minimizer = minionpy.Minimizer(
            lambda points, f=f: np.atleast_1d(f(np.array(points))).tolist(),
            [(-5, 5)] * dim,
            x0=[[0.0] * dim],
            algo=algorithm,
            maxevals=BUDGET_PER_DIM * dim,
            seed=1,
            options={"population_size": 20},
        )
        evaluations += minimizer.optimize().nfev
    return evaluations


def _nanoseconds_an_evaluation(work: Callable[[], int]) -> float:
    evaluations = work()
    return 1e9 * cpu_seconds(work, repeats=2, warm_up=False) / evaluations


def _against_minionpy() -> Iterator[Row]:
    problems = [hpcsel.bbob(function, instance=1, dim=5) for function in range(1, 25)]
    for name, peer_name in MINION_NAMES.items():
        ours = _nanoseconds_an_evaluation(functools.partial(_our_portfolio, problems, [name]))
        peer = _nanoseconds_an_evaluation(functools.partial(_minion_runs, peer_name, 5))
        part = f"{name} on BBOB, D = 5"
        yield Row(part, ours, "ns per evaluation", peer, "minionpy on cocoex", 6, 12)


def _rastrigin(x: Floats) -> Floats:
    return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def _scalar_function(x: Floats) -> float:
    return abs(x[0] - 1.0) + abs(x[1] * x[2]) + abs(x[3] - x[4])


def _on_users_functions() -> Iterator[Row]:
    box = [-5.0] * 5, [5.0] * 5
    ours = _our_seconds([hpcsel.Problem(_rastrigin, *box, vectorized=True)])
    peer = _pymoo_seconds(_rastrigin, 5)
    part = "five algorithms on a vectorised NumPy function, D = 5"
    yield Row(part, 1e3 * ours, "ms per five runs", 1e3 * peer, "pymoo", required=50)

    problem = hpcsel.Problem(_scalar_function, *box)
    total = _nanoseconds_an_evaluation(lambda: _our_portfolio([problem]))
    points = list(np.random.default_rng(0).random((600, 5))) * 200
    bare = _nanoseconds_an_evaluation(lambda: sum(1 for _ in map(_scalar_function, points)))
    yield Row("added to a scalar Python function", total - bare, "ns per evaluation", required=1000)


def _seconds_by_algorithm(**variables: str) -> dict[str, float]:
    """In a new process, since numba chooses its CPU once."""
    command, root = [sys.executable, "-m", "benchmarks.workload"], Path(__file__).parents[1]
    return json.loads(subprocess.check_output(command, cwd=root, env=os.environ | variables))


def _compiled_for_avx2() -> Iterator[Row]:
    if platform.machine() != "x86_64":
        return
    native = _seconds_by_algorithm()
    avx2 = _seconds_by_algorithm(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    for name, seconds in native.items():
        part = f"{name} compiled for AVX2, on mixtures, D = 5"
        yield Row(part, avx2[name] / seconds, "times as long", required=2.2)


def measure() -> Iterator[Row]:
    yield from _against_pymoo()
    yield from _against_minionpy()
    yield from _on_users_functions()
    yield from _compiled_for_avx2()
