"""Features of probing runs, each given as its points on the unit box and their values.

Values are in units of the function's scale, and finite.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hpcsel.core.types import Floats

_STAGES = {"12%": 0.125, "25%": 0.25, "50%": 0.5, "75%": 0.75, "end": 1.0}
_NEAR = 0.01  # of the range: the same basin, as a rule


class Trace(NamedTuple):
    points: Floats
    values: Floats
    population: int
    allowed: int  # evaluations; it may have stopped before


class Best(NamedTuple):
    """The best of all that was evaluated."""

    point: Floats
    value: float


def decades(amount: Floats | float) -> Floats:
    """A logarithm that ends where values are rounded."""
    return np.log10(np.abs(amount) + 1e-11)


def run_features(trace: Trace, best: Best) -> dict[str, float]:
    """How far a run came, how fast it still moved, and the shape of its last populations."""
    points, values, size, allowed = trace
    count, dim = points.shape
    records = np.minimum.accumulate(values)
    stages = records[[min(int(share * (allowed - 1)), count - 1) for share in _STAGES.values()]]
    found = dict(zip((f"gap_{s}" for s in _STAGES), decades(stages - best.value), strict=True))
    found["gain_third_quarter"], found["gain_last_quarter"] = decades(np.diff(stages[2:]))
    found["used"] = count / allowed
    found["last_gain_at"] = (own := int(values.argmin())) / count
    found["late_successes"] = np.log10(
        (1 + np.count_nonzero(np.diff(records[count // 2 :]))) / count
    )

    offsets = np.abs(points[own] - best.point)
    found["distance"] = decades(offsets.max())
    found["near_variables"] = np.count_nonzero(offsets < _NEAR) / dim
    for stage, end in (("50%", (count + 1) // 2), ("end", count)):
        recent = slice(max(0, end - 2 * size), end)
        ordered = np.sort(values[recent])
        middle = len(ordered) // 2
        leader = points[values[:end].argmin()]
        widths = decades(np.sort(np.abs(points[recent] - leader), axis=0)[middle])
        found[f"spread_{stage}"] = decades(ordered[middle] - records[end - 1])
        found[f"width_{stage}"] = widths.sum() / dim
    found["elite_spread"] = decades(ordered[middle // 2] - records[-1])
    found["axis_ratio"] = widths.max() - widths.min()
    return found


def shape_features(trace: Trace) -> dict[str, float]:
    """What CMA-ES learnt: how much of its ellipsoid's elongation lies across the axes."""
    points, _, size, _ = trace
    dim = points.shape[1]
    generations = min(len(points) // size - 1, -(-(4 * dim + 20) // size))
    if generations * (size - 1) <= dim:
        return {}
    steps = points[len(points) // size * size - generations * size :][: generations * size]
    steps = steps.reshape(generations, size, dim)
    steps = steps - steps.mean(axis=1, keepdims=True)
    steps /= np.sqrt(np.square(steps).sum(axis=(1, 2), keepdims=True)) + 1e-300
    covariance = np.einsum("gij,gik->jk", steps, steps) + 1e-30 * np.eye(dim)
    widths = np.sqrt(covariance.diagonal())
    lengths = decades(np.linalg.eigvalsh(covariance / np.outer(widths, widths)))
    return {"oblique_ratio": (lengths[-1] - lengths[0]) / 2, "oblique_volume": -lengths.mean() / 2}


def race_features(traces: Mapping[str, Trace]) -> dict[str, dict[str, float]]:
    """Each run's place among the others, from 0 to 1: at the end, and after equal work."""
    shortest = min((trace.allowed for trace in traces.values()), default=0)
    records = np.array([[t.values.min(), t.values[:shortest].min()] for t in traces.values()])
    places = [np.sign(own - records).mean(axis=0) / 2 + 0.5 for own in records]
    return {
        name: {"place": late, "early_place": early}
        for name, (late, early) in zip(traces, places, strict=True)
    }


def restart_features(traces: Sequence[Trace], best: Best) -> dict[str, float]:
    """Whether independent runs end in the same place."""
    ends = np.array([trace.points[trace.values.argmin()] for trace in traces])
    gaps = decades(np.array([trace.values.min() for trace in traces]) - best.value)
    return {
        "count": np.log10(len(traces)),
        "best_gap": gaps.min(),
        "mean_gap": gaps.mean(),
        "scatter": decades(np.ptp(ends, axis=0).max()),
        "hits": np.mean(np.abs(ends - best.point).max(axis=1) < _NEAR),
    }
