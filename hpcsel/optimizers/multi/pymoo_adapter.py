"""`pymoo:NAME` for two objectives."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.optimizers.multi.base import (
    ArchiveSettings,
    MultiResult,
    MultiSettings,
    Progress,
    joined,
    multi_checkpoints,
)
from hpcsel.optimizers.multi.search import HUGE, VIOLATION, evaluated
from hpcsel.optimizers.pymoo_classes import PymooOptimizer, seeded
from hpcsel.optimizers.settings import MAX_POPULATION, validate
from hpcsel.problems.constrained import Constrained, ConstrainedProblem, Front

_MOST_IDLE_STEPS = 1000  # in a row without an evaluation, after which a run has ended
_TRIAL_STEPS = 2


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

    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        if name == "pymoo:PINSGA2":
            raise InputError(f"{name} cannot run here: it asks a person to rank solutions")
        super().__init__(name, parameters)
        # pymoo has another meaning for `archive`, and would take `pop_size` twice.
        self.given.pop("archive", None)
        validate(ArchiveSettings, name, {"archive": self.parameters["archive"]})
        self._arrays = {}
        if self._needs_directions():
            self.given.pop("pop_size", None)
            size = whole_number("pop_size", self.parameters["pop_size"], 2, MAX_POPULATION)
            shares = np.linspace(0, 1, size)
            self._arrays["ref_dirs"] = np.column_stack([shares, 1 - shares])
        if "ref_points" in self.given:
            self._arrays["ref_points"] = np.array(self.given["ref_points"])
        self.build(**self._arrays)

    def _needs_directions(self) -> bool:
        return "ref_dirs" in inspect.signature(self.algorithm_class.__init__).parameters

    def keywords(self) -> dict[str, Any]:
        keywords, ours = super().keywords(), MultiSettings().model_dump()
        keywords.pop("ref_dirs", None)
        return keywords | (ours if self._needs_directions() else {"archive": ours["archive"]})

    def default_checkpoints(self, budget: int) -> Ints:
        return multi_checkpoints(budget)

    def check(self, dim: int, budget: int) -> None:
        """pymoo validates next to nothing, so try a few steps on two spheres."""
        spheres = ConstrainedProblem(
            lambda x: [np.square(x - centre).sum(axis=1) for centre in (0, 1)],
            -1,
            2,
            dim=dim,
            vectorized=True,
        )
        spheres.front = Front(np.zeros(2), np.full(2, dim), 5 / 6, 5 / 6, np.empty((0, 2)))
        try:
            self._run(spheres, np.ones(1, np.uint64), budget, np.array([budget]), _TRIAL_STEPS)
        except Exception as error:
            raise InputError(
                f"{self.name} cannot run with {self.given or 'its defaults'} in dimension {dim}: "
                f"{type(error).__name__}: {error}"
            ) from error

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
        steps = idle = invalid = 0
        with seeded(int(seed[0])) as pymoo_seed:
            algorithm = self.build(**self._arrays)
            try:
                algorithm.setup(wrapped, termination=("n_eval", budget), seed=pymoo_seed)
            except AssertionError as error:  # as MOEAD refuses constraints
                raise InputError(f"{self.name} cannot run on {problem.name}: {error}") from None
            going = True
            while going:
                left, generation = wrapped.left, algorithm.n_iter
                algorithm.next()
                steps, idle = steps + 1, idle + 1 if wrapped.left == left else 0
                going = wrapped.left > 0 and algorithm.has_next()
                going = going and steps < most_steps and idle < _MOST_IDLE_STEPS
                # Some classes take a step for each child.
                if wrapped.fresh and (algorithm.n_iter != generation or not going):
                    invalid += self._archive(progress, wrapped, algorithm.pop)
        return progress.result(wrapped.as_pool(algorithm.pop), np.array([invalid]))

    def _archive(self, progress: Progress, wrapped: _Budgeted, population: Any) -> int:
        """Account for a generation's points, and count the invalid ones."""
        points = np.ascontiguousarray(np.hstack(wrapped.fresh)[None])
        wrapped.fresh.clear()
        if self.parameters["archive"] == "evaluated" or not progress.used:
            progress.add_evaluated(points, points.shape[2])
        else:
            everyone = np.ones((1, len(population)), dtype=np.bool_)
            pool = wrapped.as_pool(population)
            progress.add_survivors(pool, everyone, len(population), points.shape[2])
        return int(np.isinf(points[0, VIOLATION]).sum())
