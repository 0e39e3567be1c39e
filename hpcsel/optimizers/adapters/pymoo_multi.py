"""`pymoo:NAME` for two objectives."""

import inspect
from typing import Any

import numpy as np

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Floats
from hpcsel.optimizers.adapters.pymoo_base import PymooOptimizer, steps
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.base import MultiOptimizer
from hpcsel.optimizers.multi.pool import (
    HUGE,
    VARIABLES,
    ArchiveParameters,
    Generation,
    PoolParameters,
    as_pool,
)
from hpcsel.optimizers.parameters import MAX_POPULATION, validate
from hpcsel.problems.constrained import ConstrainedProblem, Front


class _Generations:
    """A run's points until they are recorded. Those past the budget seem the worst of all."""

    def __init__(self, driver: Driver, archive: str) -> None:
        self._driver, self._archive = driver, archive
        self._fresh: list[Floats] = []

    def evaluate(self, x: Floats) -> Floats:
        values, batch = np.full((VARIABLES, len(x)), HUGE), self._driver.grant(x.T)
        if batch.count:
            self._fresh.append(as_pool(self._driver.problem, batch))
            values[:, : batch.count] = np.minimum(self._fresh[-1][0, :VARIABLES], HUGE)
        return values

    def record(self, members: Any) -> None:
        x, objectives, violation = members.get("X", "F", "CV")
        violation = np.where((objectives == HUGE).all(axis=1, keepdims=True), np.inf, violation)
        population = np.ascontiguousarray(np.hstack([objectives, violation, x]).T[None])
        children = np.concatenate([population[..., :0], *self._fresh], axis=2).copy()
        self._fresh.clear()
        recorder, count, survivors = self._driver.recorder, children.shape[2], None
        if self._archive == "population" and count and recorder.progress.evaluations[0]:
            survivors = population, np.ones((1, len(x)), dtype=np.bool_), len(x)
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
        run, seed = _Generations(driver, self.parameters["archive"]), int(driver.seeds[0])
        with self.started(driver.problem, run.evaluate, driver.budget, seed) as algorithm:
            for generation_ended in steps(algorithm, self.most_steps):
                if not driver.left[0]:
                    break
                if generation_ended:  # some classes take a step for each child
                    run.record(algorithm.pop)
        run.record(algorithm.pop)
