"""Seeding the global generators, for other people's code that draws from them."""

import os
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

# All threads share the generators, so they take turns. A forked child has no other threads.
_turn = [threading.RLock()]
os.register_at_fork(after_in_child=lambda: _turn.append(threading.RLock()))


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's global generators, and put them back as they were."""
    with _turn[-1]:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        try:
            np.random.seed(seed)  # noqa: NPY002
            random.seed(seed)
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


@contextmanager
def seeded_default_rng(seed: int) -> Iterator[None]:
    """Let this thread's calls of `np.random.default_rng()` follow from `seed`."""
    children, owner = np.random.SeedSequence(seed), threading.get_ident()

    def seeded_rng(seed: Any = None) -> np.random.Generator:
        is_ours = seed is None and threading.get_ident() == owner
        return default_rng(children.spawn(1)[0] if is_ours else seed)

    with _turn[-1]:
        default_rng = np.random.default_rng
        try:
            np.random.default_rng = seeded_rng
            yield
        finally:
            np.random.default_rng, owner = default_rng, 0  # also for a module that kept the name
