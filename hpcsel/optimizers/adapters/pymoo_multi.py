"""`pymoo:NAME` for two objectives."""

import inspect
import math
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, steps
from hpcsel.optimizers.multi.base import (
    ArchiveSettings,
    MultiResult,
    MultiSettings,
    Progress,
    joined,
    multi_checkpoints,
)
from hpcsel.optimizers.multi.search import HUGE, VIOLATION, evaluated
from hpcsel.optimizers.settings import MAX_POPULATION, validate
from hpcsel.problems.constrained import Constrained, ConstrainedProblem, Front


class _Budgeted(Problem):
    """Points past the budget are not evaluated. Like invalid ones, they seem the worst of all."""

    def __init__(self, problem: Constrained, budget: int) -> None:
        super().__init__(
            n_var=problem.dim,
            n_obj=2,
            n_ieq_constr=min(1, problem.n_constraints),  # the violation
            xl=problem.lower,
            xu=problem.upper,
        )
        self.problem, self.left = problem, budget
        self.fresh: list[Floats] = []  # what has been evaluated and not yet archived

    def _evaluate(self, x: Floats, out: dict[str, Any], *_: Any, **__: Any) -> None:
        values, count = np.full((VIOLATION + 1, len(x)), HUGE), min(len(x), self.left)
        if count:
            self.fresh.append(evaluated(self.problem, np.clip(x[:count], self.xl, self.xu).T))
            self.left -= count
            values[:, :count] = np.minimum(self.fresh[-1][: VIOLATION + 1], HUGE)
        out["F"] = values[:2].T
        if self.n_ieq_constr:
            out["G"] = values[VIOLATION:].T

    def as_pool(self, population: Any) -> Floats:
        """A pymoo population as the pool of one run."""
        x, objectives, violation = population.get("X", "F", "CV")
        violation = np.where((objectives == HUGE).all(axis=1, keepdims=True), np.inf, violation)
        return np.ascontiguousarray(np.hstack([objectives, violation, x]).T[None])


class MultiPymoo(PymooOptimizer):
    """A class that needs reference directions gets `pop_size` evenly spaced ones."""

    objectives = frozenset({2})

    def _needs_directions(self) -> bool:
        return "ref_dirs" in inspect.signature(self.algorithm_class.__init__).parameters

    def keywords(self) -> dict[str, Any]:
        keywords, ours = super().keywords(), MultiSettings().model_dump()
        keywords.pop("ref_dirs", None)
        return keywords | (ours if self._needs_directions() else {"archive": ours["archive"]})

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        validate(ArchiveSettings, self.name, {"archive": self.parameters["archive"]})
        arguments.pop("archive", None)  # pymoo has another meaning for it
        if self._needs_directions():
            arguments.pop("pop_size", None)
            size = whole_number("pop_size", self.parameters["pop_size"], 2, MAX_POPULATION)
            shares = np.linspace(0, 1, size)
            arguments["ref_dirs"] = np.column_stack([shares, 1 - shares])
        if "ref_points" in arguments:
            arguments["ref_points"] = np.array(arguments["ref_points"])
        return arguments

    def default_checkpoints(self, budget: int) -> Ints:
        return multi_checkpoints(budget)

    def try_on_spheres(self, dim: int, budget: int, most_steps: int) -> None:
        spheres = ConstrainedProblem(
            lambda x: [np.square(x - centre).sum(axis=1) for centre in (0, 1)],
            -1,
            2,
            dim=dim,
            vectorized=True,
        )
        spheres.front = Front(np.zeros(2), np.full(2, dim), 5 / 6, 5 / 6, np.empty((0, 2)))
        self._run(spheres, np.ones(1, np.uint64), budget, np.array([budget]), most_steps)

    def run(
        self, problem: Constrained, seeds: Seeds, budget: int, checkpoints: Ints
    ) -> MultiResult:
        return joined([self._run(problem, seed, budget, checkpoints) for seed in seeds[:, None]])

    def _run(
        self,
        problem: Constrained,
        seed: Seeds,
        budget: int,
        checkpoints: Ints,
        most_steps: float = math.inf,
    ) -> MultiResult:
        progress, wrapped = Progress(problem, seed, checkpoints), _Budgeted(problem, budget)
        invalid = 0
        with self.started(wrapped, problem.name, budget, int(seed[0])) as algorithm:
            for generation_ended in steps(algorithm, most_steps):
                if not wrapped.left:
                    break
                if generation_ended:  # some classes take a step for each child
                    invalid += self._archive(progress, wrapped, algorithm.pop)
        invalid += self._archive(progress, wrapped, algorithm.pop)
        return progress.result(wrapped.as_pool(algorithm.pop), np.array([invalid]))

    def _archive(self, progress: Progress, wrapped: _Budgeted, population: Any) -> int:
        """Account for a generation's points, and count the invalid ones."""
        if not wrapped.fresh:
            return 0
        points = np.ascontiguousarray(np.hstack(wrapped.fresh)[None])
        wrapped.fresh.clear()
        if self.parameters["archive"] == "evaluated" or not progress.used:
            progress.add_evaluated(points, points.shape[2])
        else:
            everyone = np.ones((1, len(population)), dtype=np.bool_)
            pool = wrapped.as_pool(population)
            progress.add_survivors(pool, everyone, len(population), points.shape[2])
        return int(np.isinf(points[0, VIOLATION]).sum())
