"""`auto` on the instances behind published records. None of them was used to choose it.

python -m experiments.minimize.records competition FOLDER   # with weights.csv and the others
python -m experiments.minimize.records bbob 5 --instances 5
python -m experiments.minimize.records workers 8
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import hpcsel
from experiments.minimize.development import Task, margin, run, with_margin
from experiments.size import parse_arguments, sized
from hpcsel.optimizers.auto.schedule import Schedule

_COCO_TARGETS = 10 ** (2 - np.arange(51) / 5)
_COMPETITION_INSTANCES = 300  # the first of its 1,000


def competition(folder: Path) -> None:
    """The AOCC of one run of 2000 D evaluations per instance of the MA-BBOB competition."""
    count = sized(_COMPETITION_INSTANCES, 2)
    tables = [
        np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)[:count, 1:]
        for name in ("weights", "iids", "opt_locs")
    ]
    for dim in 2, 5:
        areas = []
        for weights, instances, x_opt in zip(*tables, strict=True):
            problem = hpcsel.many_affine(
                dim=dim, weights=weights, instances=instances.astype(int), x_opt=x_opt[:dim]
            )
            task, evaluations = Task(problem, 100.0), np.arange(1, 2000 * dim + 1)
            areas.append(run(task, Schedule, 2000, evaluations).shares.mean())
        print(f"D = {dim}: AOCC {with_margin(np.array(areas))}", flush=True)


def bbob(dim: int, instances: int) -> None:
    """The share of COCO's targets. Intervals come from the spread between instances."""
    functions = sized(24, 2)
    budgets, shares = np.array([100, 1000, 10_000]), np.zeros((instances, functions, 3))
    for instance, function in np.ndindex(instances, functions):
        problem = hpcsel.bbob(function + 1, 101 + instance, dim)
        reached = run(Task(problem, 100.0), Schedule, budgets[-1], budgets * dim).gaps
        shares[instance, function] = (reached[:, None] <= _COCO_TARGETS).mean(axis=1)
    errors = 1.96 * np.sqrt(shares.var(axis=0, ddof=1).mean(axis=0) / (functions * instances))
    for budget, share, error in zip(budgets, shares.mean(axis=(0, 1)), errors, strict=True):
        print(f"D = {dim}, {budget} D: {share:.3f} ± {error:.3f}")
    print("at the last:", *(f"f{f + 1} {s:.2f}" for f, s in enumerate(shares[..., -1].mean(0))))


def _rounds(problem: Any, count: int, seed: int) -> float:
    box = np.column_stack([problem.lower, problem.upper])
    search = hpcsel.Search(box, 1000 * problem.dim, seed=seed, target=problem.f_opt + 0.01)
    while not search.done:
        search.tell(points := search.ask(count if count > 1 else None), problem(points))
    return -(-search.evaluations // count) if search.result.success else np.inf


def workers(count: int) -> None:
    """How many times sooner so many workers get within 0.01 of BBOB's optima than one."""
    for dim in sized((2, 5, 10), (2,)):
        problems = [hpcsel.bbob(function + 1, 101, dim) for function in range(sized(24, 2))]
        rounds = [[[_rounds(f, n, s) for s in range(3)] for n in (1, count)] for f in problems]
        medians = np.median(rounds, axis=2)
        logs = -np.diff(np.log(medians[np.isfinite(medians).all(axis=1)]))
        mean, low, high = np.exp(logs.mean() + np.array([0, -1, 1]) * margin(logs))
        print(f"D = {dim}, {len(logs)} functions: {mean:.1f} ({low:.1f} to {high:.1f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["competition", "bbob", "workers"])
    parser.add_argument("of", help="the folder, the dimension, or the number of workers")
    parser.add_argument("--instances", type=int, default=5)
    given = parse_arguments(parser)
    if given.what == "bbob":
        bbob(int(given.of), given.instances)
    elif given.what == "workers":
        workers(int(given.of))
    else:
        competition(Path(given.of))
