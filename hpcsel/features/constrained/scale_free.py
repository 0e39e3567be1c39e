"""Features in units of the sample's own front, so that they compare between problems.

They come from the points of the Latin hypercube alone. None changes if the box, the violation or
both objectives are scaled, or if the objectives are shifted or swapped.
"""

import functools
import math

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.constrained.landscape import spread_sample
from hpcsel.features.constrained.sample import Sample, landscape_of
from hpcsel.features.constrained.sampled_front import (
    Named,
    SampledFront,
    best_points,
    log,
    prefixed,
    spread_of,
)
from hpcsel.problems.constrained import Constrained

REVISION = 1
_PARTS = (10, 4, 2)  # a tenth of the default sample in two variables is a first generation
_DEPTH_SHARES = (0.02, 0.05, 0.2, 0.5, 0.9)
_BEST_SHARE = 0.03
_MOST_CENTRES = 200  # points whose surroundings are examined


def scale_free_features(
    problem: Constrained, seed: int = 0, *, samples_per_dim: int = 1000
) -> dict[str, float]:
    """From the same Latin hypercube as `constrained_features`. Undefined is NaN."""
    problem = landscape_of(problem)
    return features_of(in_unit_box(spread_sample(problem, seed, samples_per_dim), problem))


def features_of(sample: Sample) -> dict[str, float]:
    with np.errstate(all="ignore"):
        found = dict(_features(sample)) if sample.total.size else {}
    return {name: float(found.get(name, math.nan)) for name in feature_names()}


@functools.cache
def feature_names() -> tuple[str, ...]:
    return tuple(name for name, _ in _features(example_sample()))


def example_sample() -> Sample:
    """One for which every feature is defined, so that it gives all their names."""
    x = np.random.default_rng(0).random((2, 400))
    excess = (0.8 - x.sum(axis=0)).clip(0)
    return Sample(x, x, excess, excess)


def in_unit_box(sample: Sample, problem: Constrained) -> Sample:
    """The finite points, with the variables as shares of the box."""
    sample = sample.keeping(sample.finite())
    lower, upper = problem.lower[:, None], problem.upper[:, None]
    return sample._replace(variables=(sample.variables - lower) / (upper - lower))


def _features(sample: Sample) -> Named:
    x, objectives, _, total = sample
    yield "dim", len(x)
    yield "feasible_share", log((np.count_nonzero(total == 0) or 0.5) / total.size)
    best = best_points(objectives, total)
    whole, trimmed = SampledFront(sample, best, False), SampledFront(sample, best, True)
    for name, front in ("whole", whole), ("front", trimmed):
        yield from prefixed(name, front.shape())
        yield from prefixed(name, _convergence(front))
    yield "trimmed_by", log((trimmed.extent / whole.extent).min())
    yield from prefixed("front", trimmed.layout())

    free = SampledFront(sample, best_points(objectives, np.zeros_like(total)), True)
    yield from prefixed("free", free.shape())
    yield from prefixed("free", free.layout())
    depths, free_depths = trimmed.depths(), free.depths()
    yield "constraints_cost", log(np.median(free_depths[trimmed.members]))
    yield "free_front_feasible", (total[free.members] == 0).mean()
    yield from _by_depth(sample, depths)
    for share, depth in zip(_DEPTH_SHARES, np.quantile(free_depths, _DEPTH_SHARES), strict=True):
        yield f"free_depth_{100 * share:.0f}", log(depth)
    yield from _surroundings(trimmed, depths)


def _convergence(front: SampledFront) -> Named:
    """What random search loses with a share of the sample."""
    for parts in _PARTS:
        losses = [log(front.shortfall(slice(first, None, parts))) for first in range(parts)]
        yield f"loss_of_1_in_{parts}", float(np.mean(losses))
    yield "inside", log(((front.unit <= 1).all(axis=0) & (front.sample.total == 0)).mean())


def _by_depth(sample: Sample, depths: Floats) -> Named:
    feasible = sample.total == 0
    yield "ahead", log((depths < 0).mean())
    for share, depth in zip(_DEPTH_SHARES, np.quantile(abs(depths), _DEPTH_SHARES), strict=True):
        yield f"depth_{100 * share:.0f}", log(depth)
        yield f"feasible_to_depth_{100 * share:.0f}", feasible[abs(depths) <= depth].mean()
    order = np.lexsort((depths, sample.total))
    leaders = order[: math.ceil(_BEST_SHARE * order.size)]
    yield from prefixed("best", spread_of(sample.variables[:, leaders]))
    if np.count_nonzero(~feasible) > 2:
        ranks = np.argsort([sample.total[~feasible], depths[~feasible]]).argsort()
        yield "violation_with_depth", np.corrcoef(ranks).flat[1]


def _surroundings(front: SampledFront, depths: Floats) -> Named:
    """Slopes, ruggedness and boundaries among each point's nearest neighbours."""
    from scipy.spatial import KDTree

    x, _, _, total = front.sample
    count = 4 * len(x) + 2
    if total.size < count:
        return
    tree = KDTree(x.T, balanced_tree=False)
    anywhere = np.arange(min(_MOST_CENTRES, total.size))
    on_front = front.members[np.argsort(front.members)][:_MOST_CENTRES]
    for name, centres in ("near", on_front), ("all", anywhere):
        blocks = tree.query(x.T[centres], count)[1]  # each starts with its centre
        yield from prefixed(name, _local(front, blocks, depths))


def _local(front: SampledFront, blocks: Ints, depths: Floats) -> Named:
    x, _, _, total = front.sample
    infeasible = total[blocks] > 0
    yield "infeasible", infeasible.mean()
    yield "boundary", (infeasible.any(axis=1) & ~infeasible.all(axis=1)).mean()
    yield "depth", log(np.median(abs(depths[blocks])))
    yield "depth_of_next", log(np.median(np.sort(abs(depths[blocks[:, 1:]]), axis=1)[:, 0]))
    yield "pits", (depths[blocks[:, 0]] <= depths[blocks].min(axis=1)).mean()

    values = np.vstack([front.unit, total / (total.max() or 1.0)]).T[blocks]
    offsets = x.T[blocks]
    values, offsets = (a - a.mean(axis=1, keepdims=True) for a in (values, offsets))
    slopes = np.linalg.pinv(offsets) @ values  # (blocks, variables, 3)
    variation = np.linalg.norm(values, axis=1)
    residual = np.linalg.norm(values - offsets @ slopes, axis=1)
    rough = residual / np.maximum(variation, np.finfo(float).tiny)
    for name, measure in ("change", variation), ("curvature", residual), ("rough", rough):
        low, high = np.sort(np.median(measure[:, :2], axis=0))
        yield f"{name}_min", log(low)
        yield f"{name}_max", log(high)
    violating = infeasible.any(axis=1)
    yield "rough_violation", rough[violating, 2].mean() if violating.any() else 0.0
    first, second = slopes[..., 0], slopes[..., 1]
    sizes = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    yield "conflict", np.median((first * second).sum(axis=1) / np.maximum(sizes, 1e-300))
    yield "steepest_axis", log(np.median(abs(first + second), axis=0).max())
    yield "flattest_axis", log(np.median(abs(first + second), axis=0).min())
