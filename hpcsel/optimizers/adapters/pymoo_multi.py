"""`pymoo:NAME` for two objectives."""

import inspect
from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats, Json
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, steps
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.base import MultiOptimizer
from hpcsel.optimizers.multi.pool import (
    HUGE,
    VARIABLES,
    VIOLATION,
    ArchiveParameters,
    Generation,
    PoolParameters,
    as_pool,
    objective_scales,
)
from hpcsel.optimizers.parameters import MAX_POPULATION, validate
from hpcsel.problems.constrained import ConstrainedProblem, Front


class _Generations:
    """A run's points until they are recorded. Those past the budget seem the worst of all."""

    def __init__(self, driver: Driver, parameters: Json) -> None:
        self._driver, self._archive = driver, parameters["archive"]
        self._fresh: list[Floats] = []
        # Reference points are in the user's units, and the objectives must then stay so too.
        unscaled = driver.problem.standard_units or "ref_points" in parameters
        self._scales = np.ones((1, 2)) if unscaled else None

    def evaluate(self, x: Floats) -> Json:
        slots = np.hstack([np.full((len(x), VARIABLES), (HUGE, HUGE, np.inf)), x])
        if (batch := self._driver.grant(x.T)).count:
            self._fresh.append(as_pool(self._driver.problem, batch))
            slots[: batch.count] = self._fresh[-1][0].T
        if self._scales is None:
            self._scales = objective_scales(slots.T[None], np.ones((1, 2)))
        outputs = {"F": np.clip(slots[:, :2] * self._scales, -HUGE, HUGE), "slot": slots}
        violation = np.minimum(slots[:, VIOLATION, None], HUGE)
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
    """A class that needs reference directions gets `pop_size` evenly spaced ones."""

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
            size = whole_number("pop_size", self.parameters["pop_size"], 2, MAX_POPULATION)
            shares = np.linspace(0, 1, size)
            arguments["ref_dirs"] = np.column_stack([shares, 1 - shares])
        if "ref_points" in arguments:
            arguments["ref_points"] = np.array(arguments["ref_points"])
        return arguments

    def spheres(self, dim: int) -> ConstrainedProblem:
        spheres = ConstrainedProblem(
            lambda x: [np.square(x - centre).sum(axis=1) for centre in (0, 1)],
            -1,
            2,
            dim=dim,
            vectorized=True,
        )
        spheres.front = Front(np.zeros(2), np.full(2, dim), 5 / 6, 5 / 6, np.empty((0, 2)))
        return spheres

    def drive(self, driver: Driver) -> None:
        run, seed = _Generations(driver, self.parameters), int(driver.seeds[0])
        with self.started(driver.problem, run.evaluate, driver.budget, seed) as algorithm:
            for generation_ended in steps(algorithm, self.most_steps):
                if not driver.left[0]:
                    break
                if generation_ended:  # some classes take a step for each child
                    run.record(algorithm.pop)
        run.record(algorithm.pop)
