"""`auto` on the instances behind published records. None of them was used to choose it.

python -m experiments.minimize.records competition FOLDER   # with weights.csv and the others
python -m experiments.minimize.records bbob 5 --instances 5
"""

import argparse
from pathlib import Path

import numpy as np

import hpcsel
from experiments.minimize.development import Task, run
from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.schedule import Schedule

_COCO_TARGETS = 10 ** (2 - np.arange(51) / 5)


def _mean(values: Floats) -> str:
    return f"{values.mean():.3f} ± {1.96 * values.std(ddof=1) / len(values) ** 0.5:.3f}"


def competition(folder: Path) -> None:
    """The AOCC of one run of 2000 D evaluations on each of the MA-BBOB competition's instances."""
    tables = [
        np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)[:, 1:]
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
        print(f"D = {dim}: AOCC {_mean(np.array(areas))}", flush=True)


def bbob(dim: int, instances: int) -> None:
    """The share of COCO's targets. Intervals come from the spread between instances."""
    budgets, shares = np.array([100, 1000, 10_000]), np.zeros((instances, 24, 3))
    for instance, function in np.ndindex(instances, 24):
        problem = hpcsel.bbob(function + 1, 101 + instance, dim)
        reached = run(Task(problem, 100.0), Schedule, budgets[-1], budgets * dim).gaps
        shares[instance, function] = (reached[:, None] <= _COCO_TARGETS).mean(axis=1)
    errors = 1.96 * np.sqrt(shares.var(axis=0, ddof=1).mean(axis=0) / (24 * instances))
    for budget, share, error in zip(budgets, shares.mean(axis=(0, 1)), errors, strict=True):
        print(f"D = {dim}, {budget} D: {share:.3f} ± {error:.3f}")
    print("at the last:", *(f"f{f + 1} {s:.2f}" for f, s in enumerate(shares[..., -1].mean(0))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["competition", "bbob"])
    parser.add_argument("folder_or_dim")
    parser.add_argument("--instances", type=int, default=5)
    given = parser.parse_args()
    if given.what == "bbob":
        bbob(int(given.folder_or_dim), given.instances)
    else:
        competition(Path(given.folder_or_dim))
