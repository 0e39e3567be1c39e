"""Features of a short optimisation run, judged by the best front that the run itself found."""

import functools
import math

import numpy as np

from hpcsel.features.constrained.sample import Sample
from hpcsel.features.constrained.sampled_front import (
    Named,
    SampledFront,
    best_points,
    log,
    prefixed,
)
from hpcsel.features.constrained.scale_free import example_sample

REVISION = 1
PREFIX = "probe"
_STAGES = (5, 10, 25, 50, 75)  # per cent of the run


def probe_features(run: Sample, spread: Sample) -> dict[str, float]:
    """`run` has the run's points in order, and `spread` a Latin hypercube; see `in_unit_box`."""
    with np.errstate(all="ignore"):
        found = dict(_features(run, spread)) if run.total.size and spread.total.size else {}
    return {f"{PREFIX}_{name}": float(found.get(name, math.nan)) for name in _names()}


@functools.cache
def _names() -> list[str]:
    return [name for name, _ in _features(example_sample(), example_sample())]


def _features(run: Sample, spread: Sample) -> Named:
    both = Sample(*(np.concatenate(pair, axis=-1) for pair in zip(run, spread, strict=True)))
    length, feasible = run.total.size, run.total == 0
    best = best_points(both.objectives, both.total)
    yield "first_feasible", log((feasible.argmax() + 1) / length if feasible.any() else 2)
    yield "feasible_late", feasible[length // 2 :].mean()
    yield "own_share", (best < length).mean()
    for name, trimmed in ("whole", False), ("front", True):
        front = SampledFront(both, best, trimmed)
        yield from prefixed(name, front.shape())
        for stage in _STAGES:
            yield f"{name}_loss_at_{stage}", log(front.shortfall(slice(length * stage // 100)))
        yield f"{name}_loss_of_run", log(front.shortfall(slice(length)))
        yield f"{name}_loss_of_sample", log(front.shortfall(slice(length, None)))
        yield f"{name}_loss_of_tenth", log(front.shortfall(slice(length, None, 10)))
    yield from prefixed("front", front.layout())
    late = front.depths()[3 * length // 4 : length]
    yield "ahead_late", (late < 0).mean()
    for share in 25, 50, 75:
        yield f"depth_late_{share}", log(np.percentile(abs(late), share))
