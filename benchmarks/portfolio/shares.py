"""The share of COCO's 51 targets that an algorithm and its reference reach.

A reference is a function `(problem, budget, seed)` in `REFERENCES` of its family's module. It
runs once on each instance of each problem, and `reached/NAME.json` keeps its counts of targets.
"""

import contextlib
import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hpcsel
from benchmarks.portfolio.problems import problems
from hpcsel.core.types import Floats, Ints

TARGETS = 10 ** (2 - np.arange(51) / 5)
MARGIN = 0.02  # by which an algorithm may fall short of its reference
FAMILIES = {
    "cma": ["IPOP-CMA-ES", "BIPOP-CMA-ES", "lq-CMA-ES"],
    "shade": ["L-SHADE", "jSO", "random-search"],
    "local": ["BFGS", "Nelder-Mead", "trust-region", "Brent-STEP"],
}
NAMES = [name for names in FAMILIES.values() for name in names]


class Case(NamedTuple):
    suite: str
    dim: int
    budget_per_dim: int

    def __str__(self) -> str:
        return f"{self.suite}, D = {self.dim}, {self.budget_per_dim} D"


class Finished(BaseException):
    """Ends a reference's run. It passes through `except Exception`."""


class UnitProblem:
    """What a reference minimises: one point or a batch, in the unit box, to which it is clipped."""

    def __init__(self, problem: Any, budget: int) -> None:
        self.dim, self.lower, self.upper = problem.dim, np.zeros(problem.dim), np.ones(problem.dim)
        self.left, self.best, self._goal = budget, np.inf, problem.f_opt + TARGETS[-1]
        self._problem, self._span = problem, problem.upper - problem.lower

    @property
    def is_finished(self) -> bool:
        return self.left <= 0 or self.best <= self._goal

    def __call__(self, points: Any) -> Any:
        if self.is_finished:
            raise Finished
        values = self._problem(self._problem.lower + self._span * np.asarray(points).clip(0, 1))
        if values.ndim:
            self.best = np.fmin.reduce(values[: self.left], initial=self.best)
        else:
            self.best = min(self.best, values)
        self.left -= values.size
        return values

    def solve(self, reference: Callable[..., object], seed: int) -> None:
        try:
            reference(self, self.left, seed)
        except (Finished, Exception):  # a library may wrap `Finished` in an error of its own
            if not self.is_finished:
                raise


def reference_of(name: str) -> Callable[..., object]:
    family = next(family for family, names in FAMILIES.items() if name in names)
    return import_module(f"benchmarks.portfolio.{family}").REFERENCES[name]


def _targets_reached(gaps: Floats) -> Ints:
    return (np.asarray(gaps)[..., None] <= TARGETS).sum(axis=-1)


def _file(name: str) -> Path:
    return Path(__file__).with_name("reached") / f"{name}.json"


def stored(name: str) -> dict[str, list[list[int]]]:
    """For each case, instance and problem, how many targets the reference reached."""
    with contextlib.suppress(FileNotFoundError):
        return json.loads(_file(name).read_text("utf-8"))
    return {}


def run_reference(name: str, case: Case, instances: int) -> None:
    """Store the instances that are still missing."""
    for instance in range(len(stored(name).get(str(case), [])) + 1, instances + 1):
        gaps = []
        for number, problem in enumerate(problems(case.suite, case.dim, instance)):
            unit = UnitProblem(problem, case.budget_per_dim * case.dim)
            unit.solve(reference_of(name), seed=1000 * instance + 30 * number)
            gaps.append(unit.best - problem.f_opt)
        cases = stored(name)
        cases.setdefault(str(case), []).append(_targets_reached(np.array(gaps)).tolist())
        lines = [f'"{key}": {json.dumps(cases[key], separators=(",", ":"))}' for key in cases]
        _file(name).write_text("{\n" + ",\n".join(sorted(lines)) + "\n}\n", "utf-8")


class Comparison(NamedTuple):
    """Shares of the targets, for each instance and problem."""

    ours: Floats  # (instances, problems, runs)
    reference: Floats  # (instances, problems)

    @property
    def lead(self) -> float:
        return float(self.ours.mean() - self.reference.mean())

    @property
    def error(self) -> float:
        """The standard error of `lead`, if the reference's runs scatter as ours do."""
        variance = self.ours.var(axis=2, ddof=1).mean() * (1 + 1 / self.ours.shape[2])
        return float(np.sqrt(variance / self.reference.size))


def compare(
    name: str, case: Case, runs: int = 8, instances: int | None = None, **parameters: Any
) -> Comparison:
    """`runs` runs of ours on each instance that the reference has, or on the first `instances`."""
    reference, budget = (
        np.array(stored(name)[str(case)][:instances]),
        case.budget_per_dim * case.dim,
    )
    gaps = [
        [
            hpcsel.optimize(problem, name, budget, runs, instance, **parameters).best
            - problem.f_opt
            for problem in problems(case.suite, case.dim, instance)
        ]
        for instance in range(1, len(reference) + 1)
    ]
    return Comparison(_targets_reached(np.array(gaps)) / len(TARGETS), reference / len(TARGETS))
