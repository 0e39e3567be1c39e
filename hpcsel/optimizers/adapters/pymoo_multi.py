"""`pymoo:NAME` for two or more objectives."""

import inspect
from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats, Json
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, reference_directions, steps
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.base import MultiOptimizer
from hpcsel.optimizers.multi.pool import (
    HUGE,
    ArchiveParameters,
    Generation,
    PoolParameters,
    as_pool,
    objective_scales,
)
from hpcsel.optimizers.parameters import MAX_POPULATION, validate
from hpcsel.problems.constrained import MAX_OBJECTIVES, ConstrainedProblem, Front


class _Generations:
    """A run's points until they are recorded. Those past the budget seem the worst of all."""

    def __init__(self, driver: Driver, parameters: Json) -> None:
        self._driver, self._archive = driver, parameters["archive"]
        self._fresh: list[Floats] = []
        # Reference points are in the user's units, and the objectives must then stay so too.
        unscaled = driver.problem.standard_units or "ref_points" in parameters
        self._scales = np.ones((1, driver.problem.objectives)) if unscaled else None

    def evaluate(self, x: Floats) -> Json:
        count = self._driver.problem.objectives
        slots = np.hstack([np.tile([*[HUGE] * count, np.inf], (len(x), 1)), x])
        if (batch := self._driver.grant(x.T)).count:
            self._fresh.append(as_pool(self._driver.problem, batch))
            slots[: batch.count] = self._fresh[-1][0].T
        if self._scales is None:
            self._scales = objective_scales(slots.T[None], np.ones((1, count)))
        outputs = {"F": np.clip(slots[:, :count] * self._scales, -HUGE, HUGE), "slot": slots}
        violation = np.minimum(slots[:, count, None], HUGE)
        return outputs | ({"G": violation} if self._driver.problem.n_constraints else {})

    def record(self, members: Any) -> None:
        population = np.ascontiguousarray(members.get("slot").T[None])
        children = np.concatenate([population[..., :0], *self._fresh], axis=2).copy()
        self._fresh.clear()
        recorder, count, survivors = self._driver.recorder, children.shape[2], None
        if self._archive == "population" and count and recorder.progress.evaluations[0]:
            survivors = population, np.ones((1, len(members)), dtype=np.bool_), len(members)
        recorder.add(Generation(children, count, population, survivors))


class MultiPymoo(PymooOptimizer, MultiOptimizer):
    """A class that needs reference directions gets up to `pop_size` evenly spaced ones."""

    objectives = frozenset(range(2, MAX_OBJECTIVES + 1))
    _count = 2  # of objectives, which `arguments` and `spheres` are for

    def check_objectives(self, count: int) -> None:
        """It also decides the number of objectives that `check` tries."""
        super().check_objectives(count)
        self._count = count

    def _needs_directions(self) -> bool:
        return "ref_dirs" in inspect.signature(self.algorithm_class.__init__).parameters

    def keywords(self) -> dict[str, Any]:
        keywords, ours = super().keywords(), PoolParameters().model_dump()
        keywords.pop("ref_dirs", None)
        return keywords | (ours if self._needs_directions() else {"archive": ours["archive"]})

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        validate(ArchiveParameters, self.name, {"archive": self.parameters["archive"]})
        arguments.pop("archive", None)  # pymoo has another meaning for it
        if self._needs_directions():
            arguments.pop("pop_size", None)
            size = whole_number(
                "pop_size", self.parameters["pop_size"], self._count, MAX_POPULATION
            )
            arguments["ref_dirs"] = reference_directions(self._count, size)
        if "ref_points" in arguments:
            arguments["ref_points"] = np.array(arguments["ref_points"])
        return arguments

    def spheres(self, dim: int) -> ConstrainedProblem:
        count = self._count
        spheres = ConstrainedProblem(
            lambda x: [np.square(x - centre).sum(axis=1) for centre in np.linspace(0, 1, count)],
            -1,
            2,
            dim=dim,
            vectorized=True,
            objectives=count,
        )
        spheres.front = Front(np.zeros(count), np.full(count, dim), 1, 1, np.empty((0, count)))
        return spheres

    def drive(self, driver: Driver) -> None:
        self._count = driver.problem.objectives
        run, seed = _Generations(driver, self.parameters), int(driver.seeds[0])
        with self.started(driver.problem, run.evaluate, driver.budget, seed) as algorithm:
            for generation_ended in steps(algorithm, self.most_steps):
                if not driver.left[0]:
                    break
                if generation_ended:  # some classes take a step for each child
                    run.record(algorithm.pop)
        run.record(algorithm.pop)
