"""What the comparisons of `minimize` with other libraries share."""

import gc
from typing import Any

import numpy as np


class Finished(BaseException):
    """Ends a run. It passes through a library's `except Exception`."""


def run_nevergrad(run: Any, box: Any, seed: int) -> Any:
    """Run NgIohTuned on what is left of the run's budget, and give the point that it recommends."""
    import nevergrad

    box.random_state = np.random.RandomState(seed)
    search = nevergrad.optimizers.NgIohTuned(box, budget=run.budget - run.used)
    while not run.is_finished:
        candidate = search.ask()
        search.tell(candidate, run(np.hstack(candidate.value)))
    recommended = np.hstack(search.provide_recommendation().value)
    del search  # its threads block Python's exit until they are collected
    gc.collect()
    return recommended
