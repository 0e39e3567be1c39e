"""BBOB beside cocoex and ioh, mixtures, and what wrapping a Python function costs."""

from collections.abc import Callable, Iterator
from functools import partial

import cocoex
import ioh
import numpy as np

from benchmarks.harness import Row, cpu_seconds
from hpcsel.core.types import Floats
from hpcsel.problems.base import SingleObjective
from hpcsel.problems.bbob import bbob
from hpcsel.problems.bbob.affine import affine
from hpcsel.problems.user import Problem

BATCH = 600
FUNCTIONS = range(1, 25)


def _points(dim: int) -> Floats:
    return np.random.default_rng(0).uniform(-5, 5, (BATCH, dim))


def _nanoseconds(batch: Callable[[], object], calls: int) -> float:
    """CPU time per point."""
    return cpu_seconds(lambda: [batch() for _ in range(calls)]) / (calls * BATCH) * 1e9


def _as_optimisers_call(problem: SingleObjective) -> Callable[[], None]:
    columns, count, wanted = problem.to_columns(_points(problem.dim))
    return partial(problem.evaluate, columns, count, wanted, np.empty(wanted.size))


def _bbob_rows(dim: int) -> Iterator[Row]:
    """Every side takes the same (n, dim) array, and each function meets its faster peer."""
    points, ours, theirs = _points(dim), [], []
    for function in FUNCTIONS:
        peers = cocoex.BareProblem("bbob", function, dim, 1), ioh.get_problem(function, 1, dim)
        ours.append(_nanoseconds(partial(bbob(function, 1, dim), points), 30))
        theirs.append(min(_nanoseconds(partial(peer, points), 2) for peer in peers))
    row = partial(Row, unit="ns per point", peer_name="the faster of cocoex and ioh")
    part = f"BBOB in batches of {BATCH}, D = {dim}"
    yield row(f"{part}, mean of the 24", np.mean(ours), peer=np.mean(theirs), required=8, goal=20)
    worst = int(np.argmin(np.divide(theirs, ours)))
    yield row(f"{part}, least gain (f{worst + 1})", ours[worst], peer=theirs[worst], required=1)


def measure() -> Iterator[Row]:
    for dim in (2, 5, 10, 20, 40):
        yield from _bbob_rows(dim)

    pairs = [(bbob(i, 1, 5), bbob(j, 1, 5)) for i in FUNCTIONS for j in FUNCTIONS]
    costs = [_nanoseconds(_as_optimisers_call(affine(*pair, 0.5)), 10) for pair in pairs]
    yield Row("A mixture at D = 5, mean of all pairs", float(np.mean(costs)), "ns per point")

    trivial = _as_optimisers_call(Problem(lambda x: 0.0, -5, 5, dim=5))
    part = "hpcsel.Problem around a scalar function that does nothing"
    yield Row(part, _nanoseconds(trivial, 50), "ns per point", required=1000)
