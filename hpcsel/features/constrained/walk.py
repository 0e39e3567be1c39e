"""A random walk with neighbours at every step, and its 37 features.

A step's block is the walk's point, which is member 0, and its neighbours.
"""

import numpy as np

from hpcsel.core.keys import stream_seeds
from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.features.constrained.distances import block_mean_distances
from hpcsel.features.constrained.sample import Sample
from hpcsel.features.constrained.statistics import Centred
from hpcsel.features.constrained.volume import Frame, volume_of_sorted
from hpcsel.indicators.dominance import rank_sorted, sort_pairs
from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import helper, kernel
from hpcsel.kernels.random import uniform

STEP_SHARE = 0.02  # of each variable's range
_RANKED = ("sup", "inf", "inc", "lnd", "nfronts", "bncv", "nuhv", "nhv", "bhv")


@helper
def _moved(streams: Seeds, x: float, step: float, low: float, high: float) -> float:
    move = (2.0 * uniform(streams, 0) - 1.0) * step
    return x + move if low <= x + move <= high else x - move


@kernel(allocates=False)
def _walk(streams: Seeds, lower: Floats, upper: Floats, out: Floats) -> None:
    dim, members, steps = out.shape
    for d in range(dim):
        low, high = lower[d], upper[d]
        step, start = STEP_SHARE * high - STEP_SHARE * low, uniform(streams, 0)
        x = min(max(low * (1.0 - start) + high * start, low), high)
        for t in range(steps):
            out[d, 0, t] = x
            for member in range(1, members):
                out[d, member, t] = _moved(streams, x, step, low, high)
            x = _moved(streams, x, step, low, high)


def random_walk(lower: Floats, upper: Floats, samples: int, seed: int) -> Floats:
    """Blocks of shape (dim, 2 dim + 2, steps), with about `samples` neighbours in all."""
    neighbours = 2 * lower.size + 1
    blocks = np.empty((lower.size, neighbours + 1, samples // neighbours))
    _walk(stream_seeds(["walk", seed], 0, 1), np.array(lower), np.array(upper), blocks)
    return blocks


@helper
def _constrained_ranks(
    first: Floats, second: Floats, total: Floats, order: Ints, scratch: Ints, floors: Floats
) -> int:
    """Rank by `total`, and equal totals by dominance, into `scratch[0]`; count the fronts."""
    ranks, by_total = scratch[0], scratch[1]
    for k in range(order.size):  # stable, so equal totals stay sorted by the objectives
        place = k
        while place and total[by_total[place - 1]] > total[order[k]]:
            by_total[place] = by_total[place - 1]
            place -= 1
        by_total[place] = order[k]
    fronts = start = 0
    for stop in range(1, order.size + 1):
        if stop == order.size or total[by_total[stop]] != total[by_total[start]]:
            added = rank_sorted(first, second, by_total[start:], stop - start, ranks, floors)
            for k in range(start, stop):
                ranks[by_total[k]] += fronts
            fronts, start = fronts + added, stop
    return fronts


@kernel(allocates=False)
def _ranked_series(
    blocks: Floats, frame: Frame, scratch: Ints, floors: Floats, out: Floats
) -> None:
    """The rows `_RANKED` of `out`, from `blocks` of shape (steps, 4, members)."""
    members = blocks.shape[2]
    ranks, order, feasible, best = scratch[0], scratch[2], scratch[3], scratch[4]
    for t in range(blocks.shape[0]):
        allow_interrupt(t, members * (members + 100))
        first, second = blocks[t, 0], blocks[t, 1]
        violation, total = blocks[t, 2], blocks[t, 3]
        for k in range(members):
            order[k] = k
        sort_pairs(first, second, order, np.int64(0), members, ranks)
        out[4, t] = _constrained_ranks(first, second, total, order, scratch, floors)

        worse = better = feasibles = bests = np.int64(0)
        best_violation = 0.0
        for k in range(members):
            i = order[k]
            worse += ranks[i] > ranks[0]
            better += ranks[i] < ranks[0]
            feasible[feasibles], best[bests] = i, i
            feasibles += total[i] == 0.0
            bests += ranks[i] == 0
            best_violation += violation[i] * (ranks[i] == 0)
        neighbours = members - 1
        out[0, t] = worse / neighbours
        out[1, t] = better / neighbours
        out[2, t] = (neighbours - worse - better) / neighbours
        out[3, t] = (bests - (ranks[0] == 0)) / neighbours
        out[5, t] = best_violation / bests
        out[6, t] = volume_of_sorted(first, second, order, members, frame)
        out[7, t] = volume_of_sorted(first, second, feasible, feasibles, frame)
        out[8, t] = volume_of_sorted(first, second, best, bests, frame)


def walk_features(walk: Sample, frame: Frame) -> dict[str, float]:
    """For finite blocks; nothing if there are none."""
    members, steps = walk.total.shape
    if not steps:
        return {}
    values = np.concatenate([walk.objectives, walk.violation[None], walk.total[None]])
    ranked = np.empty((len(_RANKED), steps))
    scratch = np.empty((5, members), dtype=np.int64)
    _ranked_series(values.transpose(2, 0, 1).copy(), frame, scratch, np.empty(members), ranked)

    series = dict(zip(_RANKED, ranked, strict=True))
    series["ncv"], series["nncv"] = walk.violation[0], walk.violation.mean(axis=0)
    series["dist_x"] = block_mean_distances(walk.variables)
    for name, rows in (("dist_f", values[:2]), ("dist_c", values[2:3]), ("dist_f_c", values[:3])):
        series[name] = block_mean_distances(rows)
        series[f"{name}_dist_x"] = series[name] / series["dist_x"]

    statistics = Centred(np.array(list(series.values())))
    feasible = walk.total[0] == 0
    features = {"rfbx_rws": np.count_nonzero(feasible[1:] != feasible[:-1]) / steps}
    for name, mean, r1 in zip(series, statistics.means, statistics.autocorrelations(), strict=True):
        features[f"{name}_avg_rws"], features[f"{name}_r1_rws"] = mean, r1
    return features
