"""Probing a problem with two objectives by short runs."""

import numpy as np

from hpcsel.core.types import Seeds
from hpcsel.features.constrained.sample import Sample
from hpcsel.optimizers.multi.nsga3 import NSGA3
from hpcsel.optimizers.multi.search import VARIABLES, VIOLATION
from hpcsel.problems.constrained import Constrained

PROBING_REVISION = NSGA3.revision
_POPULATION = 40


def probing_runs(problem: Constrained, seeds: Seeds, budget: int) -> list[Sample]:
    """Every point of short runs of NSGA-III. No indicator is computed, so no front is needed."""
    search = NSGA3.search(problem, seeds, budget, NSGA3.model(pop_size=_POPULATION))
    generations = []
    while search.used < budget:
        count = search.advance()
        generations.append(search.pool[:, :, :count].copy())
    runs = np.concatenate(generations, axis=-1)
    return [Sample(run[VARIABLES:], run[:2], run[VIOLATION], run[VIOLATION]) for run in runs]
