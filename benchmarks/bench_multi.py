"""The constrained multiobjective algorithms against pymoo's, and the constrained paper's runs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pymoo.algorithms.moo.ctaea import CTAEA
from pymoo.algorithms.moo.gde3 import GDE3
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.optimize import minimize
from pymoo.problems import get_problem
from pymoo.util.ref_dirs import get_reference_directions

import hpcsel
from benchmarks.harness import Row, cpu_seconds
from hpcsel.optimizers.multi.fronts import front_of
from hpcsel.problems.cmop import NAMES, SCALABLE

BUDGET, RUNS = 24_000, 31
ALGORITHMS = ("NSGA-III", "MOEA/D-IEpsilon", "C-TAEA")
DIRECTIONS = get_reference_directions("das-dennis", 2, n_partitions=199)
PEERS = {
    "NSGA-III": (partial(NSGA3, DIRECTIONS), 30),
    "C-TAEA": (partial(CTAEA, DIRECTIONS), 100),
    "NSGA-II": (partial(NSGA2, len(DIRECTIONS)), 200),
    "GDE3": (partial(GDE3, len(DIRECTIONS)), None),
}


def _pymoo_run(algorithm: Callable[[], Any], budget: int) -> None:
    """pymoo is spared the indicator, which our runs include."""
    minimize(get_problem("mw3", n_var=2), algorithm(), ("n_eval", budget), seed=1)


def measure() -> Iterator[Row]:
    mw3 = hpcsel.cmop("MW3")
    for name in (*ALGORITHMS, "NSGA-II", "GDE3"):
        part = f"{name} on MW3, 24,000 evaluations, with I_CMOP"
        ours = cpu_seconds(partial(hpcsel.optimize, mw3, name, BUDGET, RUNS)) / RUNS
        if name not in PEERS:
            yield Row(part, 1e3 * ours, "ms per run")
            continue
        algorithm, required = PEERS[name]
        _pymoo_run(algorithm, 400)
        theirs = cpu_seconds(partial(_pymoo_run, algorithm, BUDGET), 1, warm_up=False)
        yield Row(part, 1e3 * ours, "ms per run", 1e3 * theirs, "pymoo", required)

    problems = [hpcsel.cmop(name) for name in NAMES]
    for problem in problems:
        problem(problem.lower)  # compiles its kernel
    fronts = cpu_seconds(lambda: [front_of(problem) for problem in problems], 1, warm_up=False)
    yield Row("Reference fronts of the 36 problems", fronts, "s")
    scaled = [hpcsel.cmop(name, 30) for name in SCALABLE]
    hpcsel.cmop("ZDT1")([0, 0])  # compiles the one kernel that the 36 lack
    fronts = cpu_seconds(lambda: [front_of(problem) for problem in scaled], 1, warm_up=False)
    yield Row("Reference fronts of the 52 problems in 30 variables", fronts, "s")

    def study() -> None:
        for problem in problems:
            for name in ALGORITHMS:
                hpcsel.optimize(problem, name, BUDGET, RUNS)

    yield Row(
        "The constrained paper's 3,348 runs",
        cpu_seconds(study, 1, warm_up=False),
        "s",
        required=480,
    )
