"""What `minimize` and `auto` cost beside the function's own time."""

import subprocess
import sys
import time
from collections.abc import Iterator

import hpcsel
from benchmarks.harness import Row, cpu_seconds

FUNCTIONS = 3, 8, 10, 15, 21  # one of each of BBOB's groups
_START = "import hpcsel; hpcsel.minimize(lambda x: x @ x, [(-1, 2)] * 10, 100)"


def _own_microseconds(dim: int, budget: int) -> float:
    """For a Python function of one point, less the time of the same calls."""
    problems, points = [hpcsel.bbob(function, 1, dim) for function in FUNCTIONS], []

    def solve() -> None:
        for problem in problems:
            points.append(hpcsel.minimize(problem.__call__, [(-5, 5)] * dim, budget).x)

    total = cpu_seconds(solve, repeats=1)
    calls = cpu_seconds(lambda: [f(points[0]) for f in problems for _ in range(budget)], repeats=1)
    return 1e6 * (total - calls) / (budget * len(problems))


def _seconds(program: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - began


def measure() -> Iterator[Row]:
    unit = "µs per evaluation"
    yield Row("`minimize`, D = 10", _own_microseconds(10, 5000), unit, required=50, goal=10)
    yield Row("`minimize`, D = 2", _own_microseconds(2, 1000), unit)
    problems = [hpcsel.bbob(function, 1, 5) for function in FUNCTIONS]
    seconds = cpu_seconds(lambda: [hpcsel.optimize(f, "auto", 5000, 4) for f in problems], 1)
    yield Row("`auto` in a study, with BBOB, D = 5", 1e6 * seconds / (20_000 * len(problems)), unit)
    start_up = min(_seconds(f"{_START}; import os; os._exit(0)") for _ in range(3))
    yield Row("from Python's start to the result of 100 evaluations", start_up, "s", required=1)
    yield Row("the same, with Python's exit", min(_seconds(_START) for _ in range(3)), "s")
