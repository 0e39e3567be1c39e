"""How much sooner `minimize` reaches a target with 8 workers than with one.

python -m benchmarks.minimize_workers            # counts rounds, which takes seconds
python -m benchmarks.minimize_workers 0.1        # also times a function that sleeps so long
"""

import sys
import time

import numpy as np

import hpcsel

WORKERS, PRECISION, BUDGET_PER_DIM = 8, 1e-2, 1000
TIMED = 1, 8, 10, 14  # in 5 variables


def rounds(problem, workers, seed):
    """A round takes as long as one evaluation. Infinite if the target is missed."""
    box, budget = np.column_stack([problem.lower, problem.upper]), BUDGET_PER_DIM * problem.dim
    search, count = hpcsel.Search(box, budget, seed=seed, target=problem.f_opt + PRECISION), 0
    while not search.done:
        points = search.ask(workers if workers > 1 else None)
        for part in [points] if workers > 1 else points[:, None]:
            if not search.done:
                search.tell(part, problem(part))
                count += 1
    return count if search.result.success else np.inf


def seconds(problem, workers, sleep):
    def slow(x):
        time.sleep(sleep)
        return problem(x)

    box, began = np.column_stack([problem.lower, problem.upper]), time.monotonic()
    hpcsel.minimize(slow, box, target=problem.f_opt + PRECISION, workers=workers, progress=False)
    return time.monotonic() - began


def main():
    for dim in 2, 5, 10:
        counts = {
            function: [
                np.median([rounds(hpcsel.bbob(function, dim=dim), n, seed) for seed in range(3)])
                for n in (1, WORKERS)
            ]
            for function in range(1, 25)
        }
        gains = {f: one / many for f, (one, many) in counts.items() if one + many < np.inf}
        solved = np.isfinite([*counts.values()]).sum(axis=0)
        mean = np.exp(np.log([*gains.values()]).mean())
        print(f"D = {dim}: {mean:.1f} times fewer rounds (geometric mean); solved {solved}")
        print("   ", " ".join(f"f{function}: {gain:.1f}" for function, gain in gains.items()))
    for sleep in map(float, sys.argv[1:]):
        for function in TIMED:
            one, many = (seconds(hpcsel.bbob(function, dim=5), n, sleep) for n in (1, WORKERS))
            print(f"f{function}: {one:.1f} s, and {many:.1f} s with {WORKERS} workers")


if __name__ == "__main__":
    main()
