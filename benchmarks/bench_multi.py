"""The constrained multiobjective algorithms against pymoo's, and the paper's whole set of runs."""

from collections.abc import Iterator
from functools import partial

from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import hpcsel
from benchmarks.harness import Row, cpu_seconds
from hpcsel.optimizers.multi.fronts import front_of
from hpcsel.problems.cmop import NAMES

BUDGET, RUNS = 24_000, 31
ALGORITHMS = ("NSGA-III", "MOEA/D-IEpsilon", "C-TAEA")
PEERS = {"NSGA-III": (NSGA3, 30), "C-TAEA": (CTAEA, 100)}


def _pymoo_run(algorithm: type, budget: int) -> None:
    """pymoo is spared the indicator, which our runs include."""
    directions = get_reference_directions("das-dennis", 2, n_partitions=199)
    minimize(get_problem("mw3", n_var=2), algorithm(directions), ("n_eval", budget), seed=1)


def measure() -> Iterator[Row]:
    mw3 = hpcsel.cmop("MW3")
    for name in ALGORITHMS:
        part = f"{name} on MW3, 24,000 evaluations, with I_CMOP"
        ours = cpu_seconds(partial(hpcsel.optimize, mw3, name, BUDGET, RUNS)) / RUNS
        if name not in PEERS:
            yield Row(part, 1e3 * ours, "ms a run")
            continue
        algorithm, required = PEERS[name]
        _pymoo_run(algorithm, 400)
        theirs = cpu_seconds(partial(_pymoo_run, algorithm, BUDGET), 1, warm_up=False)
        yield Row(part, 1e3 * ours, "ms a run", 1e3 * theirs, "pymoo", required)

    problems = [hpcsel.cmop(name) for name in NAMES]
    for problem in problems:
        problem(problem.lower)  # compiles its kernel
    fronts = cpu_seconds(lambda: [front_of(problem) for problem in problems], 1, warm_up=False)
    yield Row("Reference fronts of the 36 problems", fronts, "s")

    def study() -> None:
        for problem in problems:
            for name in ALGORITHMS:
                hpcsel.optimize(problem, name, BUDGET, RUNS)

    yield Row("The paper's 3,348 runs", cpu_seconds(study, 1, warm_up=False), "s", required=480)
