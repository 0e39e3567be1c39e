"""The algorithms that the compiled ones must match.

Run this file to record their results anew: those of the algorithms that it is given, or of all.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
from pymoo.problems import get_problem

import hpcsel
from hpcsel.indicators.quality import i_cmop, violation
from hpcsel.problems.constrained import Front, from_pymoo

RECORD = Path(__file__).parents[2] / "data" / "multi_peers.json"
SIZE, BUDGET, CHECKPOINTS, RUNS = 20, 600, [100, 300, 600], 100
MOEAD = {"n_neighbors": 6, "theta": 0.2}
PYMOO = {"NSGA-III": "NSGA3", "C-TAEA": "CTAEA", "NSGA-II": "NSGA2", "GDE3": "GDE3"}
# Any fixed ideal and nadir will do for a comparison.
FRAMES = {
    "MW3": ((0, 0), (1, 1)),
    "CTP3": ((0, 0.3), (1, 1)),
    "DC2-DTLZ1": ((0, 0), (5, 5)),
    "SRN": ((10, -218), (223, 3)),
    "TNK": ((0, 0), (1, 1)),
    "MW7 in 5 variables": ((0, 0), (2, 2)),
}


def problem_named(name):
    problem = from_pymoo(get_problem("mw7", n_var=5)) if " " in name else hpcsel.cmop(name)
    problem.front = Front(*np.array(FRAMES[name], dtype=float), 0.5, 0.5, np.empty((0, 2)))
    return problem


def outcomes(trace, objectives, violations):
    """One row a run: the indicator's course, and where the final population stands."""
    spread = objectives[..., 0].std(axis=1)
    return np.column_stack([trace, objectives.mean(axis=1), spread, violations.mean(axis=1)])


def outcomes_of(algorithm, name, runs, **parameters):
    result = hpcsel.optimize(
        problem_named(name), algorithm, BUDGET, runs, 0, CHECKPOINTS, pop_size=SIZE, **parameters
    )
    trace = result.trace  # without the scales, which differ between runs
    trace = np.where(
        trace > 1, 1 + (trace - 1) * result.violation_scale[:, None], trace.clip(max=0)
    )
    return outcomes(trace, result.objectives, result.violation)


def naive_moead(problem, rng, n_neighbors, theta, tau=0.1, alpha=0.95, eta=20):
    low, high, generations = problem.lower, problem.upper, BUDGET // SIZE
    shares = np.linspace(0, 1, SIZE)
    weights = np.maximum(np.column_stack([shares, 1 - shares]), 1e-4)
    ranks = np.arange(SIZE)
    nearest = np.argsort(np.abs(ranks[:, None] - ranks), kind="stable")[:, :n_neighbors]
    x = rng.uniform(low, high, (SIZE, problem.dim))
    f, constraints = problem(x)
    v = violation(constraints)
    ideal, worst, epsilon = f.min(axis=0), v.max(), np.sort(v)[::-1][round(theta * SIZE) - 1]
    seen = [np.column_stack([f, v])]
    for generation in range(1, generations):
        if generation >= 0.8 * generations:
            epsilon = 0
        else:
            epsilon = (1 - tau) * epsilon if np.mean(v == 0) < alpha else (1 + tau) * worst
        for i in rng.permutation(SIZE):
            pool = nearest[i] if rng.random() < 0.9 else ranks
            a, b = rng.choice(pool, 2, replace=False)
            child = np.clip(x[i] + 0.5 * (x[a] - x[b]), low, high)
            for d in np.flatnonzero(rng.random(problem.dim) < 1 / problem.dim):
                u, share = rng.random(), (child[d] - low[d]) / (high[d] - low[d])
                if u <= 0.5:
                    step = (2 * u + (1 - 2 * u) * (1 - share) ** (eta + 1)) ** (1 / (eta + 1)) - 1
                else:
                    step = 1 - (2 - 2 * u + (2 * u - 1) * share ** (eta + 1)) ** (1 / (eta + 1))
                child[d] = np.clip(child[d] + step * (high[d] - low[d]), low[d], high[d])
            objectives, constraints = problem(child)
            own = violation(constraints)
            ideal, worst, replaced = np.minimum(ideal, objectives), max(worst, own), 0
            for j in rng.permutation(pool):
                wins = own < v[j]
                if max(own, v[j]) <= epsilon or own == v[j]:
                    wins = max(weights[j] * (objectives - ideal)) < max(weights[j] * (f[j] - ideal))
                if wins and replaced < 2:
                    x[j], f[j], v[j], replaced = child, objectives, own, replaced + 1
        seen.append(np.column_stack([f, v]))
    frame, trace = (problem.front.ideal, problem.front.nadir), []
    for checkpoint in CHECKPOINTS:
        points = np.vstack(seen[: math.ceil(checkpoint / SIZE)])
        value = i_cmop(points[:, :2], points[:, 2], *frame)
        trace.append(value if value > 1 else min(value, 0))
    return trace, f, v


def record(algorithms):
    rng, results = np.random.default_rng(0), json.loads(RECORD.read_text())
    for algorithm in algorithms:
        for name in FRAMES:
            if algorithm in PYMOO:
                table = outcomes_of(f"pymoo:{PYMOO[algorithm]}", name, RUNS)
            else:
                runs = [naive_moead(problem_named(name), rng, **MOEAD) for _ in range(RUNS)]
                table = outcomes(*map(np.array, zip(*runs, strict=True)))
            results.setdefault(algorithm, {})[name] = rounded(table).tolist()
    RECORD.write_text(json.dumps(results, separators=(",", ":")) + "\n")


def rounded(table):
    return np.vectorize(lambda value: float(f"{value:.6g}"))(table)


if __name__ == "__main__":
    record(sys.argv[1:] or [*PYMOO, "MOEA/D-IEpsilon"])
