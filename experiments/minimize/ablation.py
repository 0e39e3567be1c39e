"""The policy against the fixed schedule: python -m experiments.minimize.ablation OUT

OUT keeps the training runs. The policy is fitted without the suites that it is scored on.
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.portfolio.problems import CLASSICS, problems
from experiments.minimize.development import (
    BUDGETS_PER_DIM,
    SUITES,
    Task,
    as_task,
    run,
    task,
    with_margin,
)
from experiments.minimize.policy import SUITE, Learned, collected, fit
from experiments.pages import print_table
from experiments.size import parse_arguments, runs_folder, sized
from hpcsel.core.types import Floats
from hpcsel.optimizers.auto.schedule import Schedule

_FIRST_NUMBER, _COUNT = 2000, 168  # neither trained on nor looked at before
_SHOWN = np.isin(BUDGETS_PER_DIM[:-1], [100, 250, 1000])


def _tasks(suite: str) -> list[Task]:
    if suite in SUITES:
        return [task(suite, _FIRST_NUMBER + number) for number in range(sized(_COUNT, 2))]
    sets = [problems("other", dim, instance) for dim in (2, 5) for instance in (11, 12)]
    return [as_task(problem) for own in sets for problem in own[: len(CLASSICS)]][: sized(None, 2)]


def _row(label: str, fixed: Floats, learned: Floats) -> list[object]:
    cells = [f"{a:.3f}, {b:.3f}" for a, b in zip(fixed.mean(0), learned.mean(0), strict=True)]
    return [label, len(fixed), *cells, with_margin((learned - fixed).mean(axis=1), "+")]


def comparison(out: Path) -> Iterator[list[object]]:
    rows, everything = collected(out), []
    for group in ["applied"], ["generated"], ["BBOB", "MA-BBOB"], ["classic"]:
        others = rows[~np.isin(np.array([*SUITES])[rows[:, SUITE].astype(int)], group)]
        schedules = Schedule, functools.partial(Learned, weights=fit(others))
        for suite in group:
            shares = [
                [run(own, s, 1000).shares[_SHOWN] for own in _tasks(suite)] for s in schedules
            ]
            everything.append(np.array(shares))
            yield _row(suite, *everything[-1])
    yield _row("all", *np.concatenate(everything, axis=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = runs_folder(parse_arguments(parser).out)
    print_table(
        "The share of the targets of the fixed schedule, and then of the policy",
        ["Left out of the fit", "Problems", "100·D", "250·D", "1000·D", "The policy's mean lead"],
        comparison(folder),
    )
