"""The policy against the fixed schedule: python -m experiments.minimize.ablation OUT

OUT keeps the training runs. The policy is fitted without the suites that it is scored on.
"""

import functools
import sys
from pathlib import Path

import numpy as np

from benchmarks.portfolio.problems import CLASSICS, problems
from experiments.minimize.development import BUDGETS_PER_DIM, SUITES, Task, as_task, run, task
from experiments.minimize.policy import SUITE, Learned, collected, fit
from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.schedule import Schedule

_FIRST_NUMBER, _COUNT = 2000, 168  # neither trained on nor looked at before
_SHOWN = np.isin(BUDGETS_PER_DIM[:-1], [100, 250, 1000])


def _tasks(suite: str) -> list[Task]:
    if suite in SUITES:
        return [task(suite, _FIRST_NUMBER + number) for number in range(_COUNT)]
    sets = [problems("other", dim, instance) for dim in (2, 5) for instance in (11, 12)]
    return [as_task(problem) for own in sets for problem in own[: len(CLASSICS)]]


def _row(label: str, fixed: Floats, learned: Floats) -> str:
    cells = [f"{a:.3f}, {b:.3f}" for a, b in zip(fixed.mean(0), learned.mean(0), strict=True)]
    gains = (learned - fixed).mean(axis=1)
    gain = f"{gains.mean():+.3f} ± {1.96 * gains.std(ddof=1) / len(gains) ** 0.5:.3f}"
    return f"| {label} | {len(gains)} | {' | '.join(cells)} | {gain} |"


def main(out: Path) -> None:
    rows, everything = collected(out), []
    for group in ["applied"], ["generated"], ["BBOB", "MA-BBOB"], ["classic"]:
        others = rows[~np.isin(np.array([*SUITES])[rows[:, SUITE].astype(int)], group)]
        schedules = (
            Schedule,
            functools.partial(Learned, weights=fit(others)),
        )
        for suite in group:
            shares = [
                [run(own, s, 1000).shares[_SHOWN] for own in _tasks(suite)] for s in schedules
            ]
            everything.append(np.array(shares))
            print(_row(suite, *everything[-1]), flush=True)
    print(_row("all", *np.concatenate(everything, axis=1)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
