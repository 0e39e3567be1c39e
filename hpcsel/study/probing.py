"""Probing a function: a sample, short runs and local designs, and the features of them all."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Json
from hpcsel.features.probing import runs as probe_runs
from hpcsel.features.probing import samples as probe_samples
from hpcsel.features.probing.probed_problem import RESOLUTION, ProbedProblem
from hpcsel.features.probing.runs import Best, Trace
from hpcsel.kernels.sampling import lhs
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.registry import make_optimizer
from hpcsel.problems.base import SingleObjective

REVISION = 1  # raise it when any feature changes, and rebuild the shipped model
# Features that say how much was spent, as logarithms to base 2. The last two are per variable.
DIM, PROBES, BUDGET = "size.dim", "size.probes", "size.budget"
MOST_BY_DEFAULT = 1000  # evaluations per variable
_MAX_CMA_DIM = 100
_SETTLED = {"tolfun": 100.0}  # in steps of RESOLUTION


class Leg(NamedTuple):
    """A run, and its share of the evaluations."""

    algorithm: str
    parameters: Json
    share: float


# Small populations take more generations, and so show more of how a long run would end.
_LEGS = {
    "cma": Leg("CMA-ES", _SETTLED, 0.24),
    "pso": Leg("PSO", {"pop_size": 10}, 0.17),
    "de": Leg("DE", {"pop_size": 10}, 0.15),
    "ga": Leg("GA", {"pop_size": 10}, 0.08),
    "es": Leg("ES", {"pop_size": 5, "n_offsprings": 35}, 0.10),
}
_RESTART = Leg("CMA-ES", {**_SETTLED, "pop_size": 10}, 0.12)  # and all that other runs leave over
_SAMPLE_SHARE, _DESIGN_SHARE = 0.04, 0.10
_SMALLEST_SAMPLE = 10


class Probe(NamedTuple):
    features: dict[str, float]  # a feature that the budget did not allow is left out
    evaluations: int
    x: Floats  # the best point seen, and its value; NaN if no value was finite
    value: float
    is_flat: bool  # whether all finite values were equal


class _RunRows(NamedTuple):
    """Where a run's points lie among all the points."""

    rows: slice
    population: int
    allowed: int


def most_evaluations(dim: int) -> int:
    """A probe keeps all its points, and this many fill 160 MB."""
    return 20_000_000 // dim


def revisions() -> list[int | str]:
    """Of all the code that decides the features."""
    return [REVISION, *(_optimizer(leg.algorithm).revision for leg in _LEGS.values())]


def probe(problem: SingleObjective, budget: int, seed: int) -> Probe:
    """Spend at most `budget` evaluations on finding out what kind of function this is.

    The features are the same for a f + b with any a > 0, and for f moved to another box.
    """
    watched = ProbedProblem(problem, budget)
    seeds = iter(stream_seeds(["probe", seed], 0, 16 + budget // 20))
    sample = max(int(_SAMPLE_SHARE * budget), min(budget, _SMALLEST_SAMPLE))
    watched(lhs(sample, watched.lower, watched.upper, int(next(seeds))))
    spans = dict(_run_legs(watched, budget - int(_DESIGN_SHARE * budget), seeds))

    centre, first = int(watched.steps[: watched.used].argmin()), watched.used
    rng = np.random.default_rng(next(seeds))
    designs = list(probe_samples.designs(watched.points[centre], budget - first, rng))
    if designs:
        watched(np.concatenate([design.points.reshape(-1, problem.dim) for design in designs]))

    points, values = watched.points[: watched.used], watched.steps[: watched.used] * RESOLUTION
    invalid = np.isinf(values)
    is_flat = not values[~invalid].any()
    values[invalid] = 2 * np.abs(values[~invalid]).max(initial=0) + 1
    best = Best(points[values.argmin()], values.min())
    groups = {
        "sample": probe_samples.sample_features(points[:sample], values[:sample], best),
    }
    groups["sample"]["invalid"] = invalid[:sample].mean()
    traces = {name: Trace(points[at], values[at], *rest) for name, (at, *rest) in spans.items()}
    groups |= _read_runs(traces, best)
    for name, where, read in designs:
        last = first + where.size // problem.dim
        groups[name] = read(values[first:last].reshape(where.shape[:-1]), values[centre])
        first = last
    features = {f"{g}.{name}": float(v) for g, found in groups.items() for name, v in found.items()}
    sizes = {DIM: math.log2(problem.dim), PROBES: math.log2(budget / problem.dim)}
    return Probe(sizes | features, watched.used, *watched.best(), is_flat)


def _run_legs(
    watched: ProbedProblem, until: int, seeds: Iterator[int]
) -> Iterator[tuple[str, _RunRows]]:
    def run(leg: Leg, allowed: int) -> _RunRows:
        optimizer, first = _optimizer(leg.algorithm, *leg.parameters.items()), watched.used
        optimizer.drive(Driver(watched, np.array([next(seeds)]), allowed))
        population = optimizer.parameters.get("n_offsprings") or optimizer.parameters["pop_size"]
        return _RunRows(slice(first, watched.used), population, allowed)

    with_cma = watched.dim <= _MAX_CMA_DIM
    for_runs = (until - watched.used) / (1 - _SAMPLE_SHARE - _DESIGN_SHARE)
    for name, leg in _LEGS.items():
        allowed = int(for_runs * leg.share)
        if allowed > 0 and (with_cma or leg.algorithm != "CMA-ES"):
            yield name, run(leg, allowed)
    for number in itertools.count():
        if not with_cma or watched.used >= until:
            return
        yield f"restart{number or ''}", run(_RESTART, until - watched.used)


def _read_runs(traces: dict[str, Trace], best: Best) -> dict[str, dict[str, float]]:
    named = {name: traces[name] for name in (*_LEGS, "restart") if name in traces}
    groups = {name: probe_runs.run_features(trace, best) for name, trace in named.items()}
    for name, places in probe_runs.race_features(named).items():
        groups[name] |= places
        if _LEGS.get(name, _RESTART).algorithm == "CMA-ES":
            groups[name] |= probe_runs.shape_features(named[name])
    if of_cma := [trace for name, trace in traces.items() if name.startswith(("cma", "restart"))]:
        groups["restarts"] = probe_runs.restart_features(of_cma, best)
    return groups


@functools.cache
def _optimizer(name: str, *parameters: tuple[str, object]) -> Optimizer:
    return make_optimizer(name, dict(parameters), Path())
