"""The runs and probes of a set of problems, computed once and kept in chunks."""

import functools
import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hpcsel
from experiments.generalisation.problem_sets import PAPER, SETS
from experiments.size import TINY_STORE, sized
from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats
from hpcsel.study.probing import probe
from hpcsel.workflow.results.arrays import ResultArrays, stored
from hpcsel.workflow.stored_study import open_study

CACHE = Path(os.environ.get("HPCSEL_EXPERIMENTS", "store/generalisation"))
_CHUNK = 50


def _count(name: str, size: int | None) -> int:
    return min(size or SETS[name].size, SETS[name].size)


def _cached(name: str, what: str, size: int | None, compute: Callable[[range], Any]) -> list[Any]:
    chunks = []
    for first in range(0, _count(name, size), _CHUNK):
        path = sized(CACHE, TINY_STORE / "generalisation") / name / f"{what}-{first}.npy"
        if not path.exists():
            rows = compute(range(first, min(first + _CHUNK, SETS[name].size)))
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"draft-{os.getpid()}.npy")
            np.save(draft, rows)
            draft.replace(path)
        chunks.append(np.load(path))
    return chunks


def per_problem(name: str, what: str, size: int | None, row: Callable[[int], Any]) -> Floats:
    """The arrays that `row` gives for the first `size` problems of a set."""
    chunks = _cached(name, what, size, lambda numbers: np.array(list(map(row, numbers))))
    return np.concatenate(chunks)[:size]


def _table(name: str, what: str, size: int | None, row: Callable[[int], Any]) -> pd.DataFrame:
    def rows(numbers: range) -> np.ndarray:
        return np.asarray(pd.DataFrame(map(row, numbers)).to_records(index=False))

    chunks = _cached(name, what, size, rows)
    return pd.concat(map(pd.DataFrame, chunks), ignore_index=True)[:size]


def probes(name: str, per_dim: int | None, size: int | None = None) -> pd.DataFrame:
    """The probes' features, and `spent` and `precision`. With no `per_dim`, each draws its own."""

    def row(number: int) -> dict[str, float]:
        problem = SETS[name].case(number).build()
        seed = key_of(["experiment probe", problem.name, per_dim])
        drawn = 40 * 50 ** random.Random(seed).random()
        found = probe(problem, round((per_dim or drawn) * problem.dim), seed)
        precision = found.value - (problem.f_opt or 0.0)
        return found.features | {"spent": found.evaluations, "precision": precision}

    return _table(name, f"probes{per_dim or ''}", size, row)


def probe_features(name: str, per_dim: int | None, size: int | None = None) -> pd.DataFrame:
    return probes(name, per_dim, size).drop(columns=["spent", "precision"]).copy()


def final_precisions(name: str, size: int | None = None) -> Floats:
    """(problems, algorithms, runs) for the ranking paper's algorithms, at the whole budget."""
    case, portfolio, runs = SETS[name].case, SETS[name].portfolio, SETS[name].runs

    def run(number: int) -> Floats:
        problem = case(number).build()
        if problem.name in _stored():
            return _stored()[problem.name]
        results = [
            hpcsel.optimize(problem, algorithm, 2000 * problem.dim, runs, **parameters)
            for algorithm, parameters in portfolio.values()
        ]
        return np.array([result.best for result in results]) - problem.f_opt

    return per_problem(name, "final", size, run)


@functools.cache
def _stored() -> dict[str, Floats]:
    """The test problems that a store of the preset `affine-ranking` has: the very same runs."""
    if not (study := os.environ.get("HPCSEL_AFFINE_STUDY")):
        return {}
    opened = open_study(study, Path(study).parent)
    tests = [(SETS[name].case, SETS[name].size) for name in SETS if name.startswith("test")]
    names = {case(number).build().name for case, size in tests for number in range(size)}
    wanted = np.array([name in names for name in opened.manifest.columns["problem"]])
    selection = ResultArrays(opened, wanted, list(PAPER), partial=True)
    runs, present = selection.runs({"best": stored("best")})
    whole = present.all(axis=(1, 2))
    return dict(zip(selection.column("problem")[whole], runs["best"][whole], strict=True))


def ela_features(name: str, size: int | None = None) -> pd.DataFrame:
    """The ranking paper's 55 features, from 1000 points per variable, with y scaled to [0, 1]."""

    def row(number: int) -> dict[str, float]:
        problem = SETS[name].case(number).build()
        points = sized(1000, 50) * problem.dim
        X = hpcsel.lhs(points, problem.lower, problem.upper, key_of(problem.name))
        y = problem(X)
        return hpcsel.ela(X, (y - y.min()) / np.ptp(y))

    return _table(name, "ela", size, row)


@functools.cache
def problems(name: str, size: int | None = None) -> pd.DataFrame:
    cases = [SETS[name].case(number)[1:] for number in range(_count(name, size))]
    return pd.DataFrame(cases, columns=["function", "second", "alpha", "dim"]).assign(set=name)
