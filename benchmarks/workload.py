"""The algorithms' settings and the mixtures on which they are timed.

As a program, it prints the CPU seconds that each compiled algorithm for one objective takes.
"""

import functools
import json
from typing import Any

import hpcsel
from benchmarks.harness import cpu_seconds
from hpcsel.optimizers.registry import COMPILED

RUNS = 30
BUDGET_PER_DIM = 2000
# The settings of the affine-ranking study.
PORTFOLIO: dict[str, dict[str, Any]] = {
    "GA": {"sampling": "lhs"},
    "PSO": {},
    "DE": {"sampling": "lhs", "CR": 0.1},
    "CMA-ES": {},
    "ES": {"n_offsprings": 200},
}
# Every function is in one pair.
PAIRS = [(first, (first + 10) % 24 + 1) for first in range(1, 24, 2)]
FEW_PAIRS = PAIRS[1::4]
_SLOW_BUDGET = 1000  # for the algorithms that take microseconds per evaluation
_SLOW = "lq-CMA-ES", "trust-region", "auto"


def mixtures(pairs: list[tuple[int, int]], dim: int) -> list[Any]:
    components = ([hpcsel.bbob(f, instance=1, dim=dim) for f in pair] for pair in pairs)
    return [hpcsel.affine(first, second, alpha=0.5) for first, second in components]


def _run(name: str, problems: list[Any]) -> None:
    for problem in problems:
        budget = _SLOW_BUDGET if name in _SLOW else BUDGET_PER_DIM * problem.dim
        hpcsel.optimize(problem, name, budget, RUNS, **PORTFOLIO.get(name, {}))


if __name__ == "__main__":
    problems = mixtures(FEW_PAIRS, 5)
    names = [name for name, home in COMPILED.items() if not home.startswith("multi.")]
    print(json.dumps({n: cpu_seconds(functools.partial(_run, n, problems)) for n in names}))
