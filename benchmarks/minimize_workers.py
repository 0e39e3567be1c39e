"""How much sooner `minimize` reaches a target with 8 workers, on a function that sleeps.

python -m benchmarks.minimize_workers SECONDS_PER_CALL
"""

import sys
import time

import numpy as np

import hpcsel

FUNCTIONS, DIM, PRECISION = (1, 8, 10, 14), 5, 1e-2


def seconds(problem, workers, sleep):
    def slow(x):
        time.sleep(sleep)
        return problem(x)

    box, began = np.column_stack([problem.lower, problem.upper]), time.monotonic()
    hpcsel.minimize(slow, box, target=problem.f_opt + PRECISION, workers=workers, progress=False)
    return time.monotonic() - began


if __name__ == "__main__":
    for function in FUNCTIONS:
        problem = hpcsel.bbob(function, 1, DIM)
        one, eight = (seconds(problem, workers, float(sys.argv[1])) for workers in (1, 8))
        print(f"f{function}: {one:.1f} s, and {eight:.1f} s with 8 workers", flush=True)
