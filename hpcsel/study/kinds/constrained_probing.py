"""Probing a problem with two objectives by short runs."""

import numpy as np

from hpcsel.core.types import Seeds
from hpcsel.features.constrained.sample import Sample
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.nsga3 import NSGA3
from hpcsel.optimizers.multi.pool import VARIABLES, VIOLATION
from hpcsel.problems.constrained import Constrained

PROBING_REVISION = NSGA3.revision
PROBING_REVISION_IN_OWN_UNITS = NSGA3.revision_in_own_units
_POPULATION = 40


def probing_runs(problem: Constrained, seeds: Seeds, budget: int) -> list[Sample]:
    """Every point of short runs of NSGA-III, in the free variables. They need no front."""
    driver = Driver(problem, seeds, budget).begin(NSGA3, NSGA3.model(pop_size=_POPULATION))
    generations = []
    while batch := driver.ask():
        batch.evaluate(driver.problem)
        driver.tell()
        generations.append(driver.searches.pool[:, :, : driver.searches.count].copy())
    return [
        Sample(run[VARIABLES:], run[:2], run[VIOLATION], run[VIOLATION])
        for run in np.concatenate(generations, axis=-1)
    ]
