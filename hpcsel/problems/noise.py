"""Where a noisy function's random numbers come from.

They depend only on a run's seed and the evaluation's number, so it does not matter which process
makes an evaluation, or whether those before it were made or read from a journal.
"""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

GENERATOR_NAMES = "rng", "generator", "random_state"
_NOISE = 0x6E6F697365  # keeps the streams apart from an algorithm's with the same seed

Place = tuple[int, int]  # a run's seed, and the number of an evaluation
_place: ContextVar[Place | None] = ContextVar("place", default=None)


class stream:
    """Within it, a batch's points are the evaluations from `first` on."""

    def __init__(self, first: Place | None) -> None:
        self._first = first

    def __enter__(self) -> None:
        self._token = _place.set(self._first)

    def __exit__(self, *_: object) -> None:
        _place.reset(self._token)


def place_of(index: int) -> Place | None:
    """Of the batch's point at `index`; None outside any run."""
    first = _place.get()
    return first and (first[0], first[1] + int(index))


def generator() -> np.random.Generator:
    """For the batch. Outside any run, it is seeded by the system."""
    place = _place.get()
    return np.random.default_rng(place and [_NOISE, place[1], place[0]])


def generator_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    """The parameter with one of `GENERATOR_NAMES`, or else a second one that has no default."""
    try:
        further = [*inspect.signature(function).parameters.values()][1:]
    except (TypeError, ValueError):  # compiled functions may have no signature
        return None
    further = [p for p in further if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    named = [p for p in further if p.name in GENERATOR_NAMES]
    return next(iter(named or [p for p in further[:1] if p.default is p.empty]), None)
