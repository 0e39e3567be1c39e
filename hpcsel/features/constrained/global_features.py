"""The 43 features of a sample that is spread over the whole box."""

import numpy as np

from hpcsel.core.types import Floats, Ints
from hpcsel.features.constrained.distances import distance_summary, nearest_distances
from hpcsel.features.constrained.sample import Sample
from hpcsel.features.constrained.statistics import Centred
from hpcsel.features.constrained.volume import Frame, volume
from hpcsel.indicators.dominance import dominance_ranks, nondominated

# The rows of the matrix whose statistics are taken.
_OBJECTIVES, _RANK, _VIOLATION, _DISTANCE = slice(0, 2), 2, 3, 4


def global_features(sample: Sample, frame: Frame) -> dict[str, float]:
    """For finite points; nothing if there are none."""
    x, f, violation, total = sample
    if not total.size:
        return {}
    ranks = dominance_ranks(f.T) + 1
    unconstrained = np.flatnonzero(ranks == 1)
    least = np.flatnonzero(total == total.min())  # the feasible points, if there are any
    constrained = unconstrained if least.size == total.size else least[nondominated(f[:, least].T)]
    rows = np.vstack([f, ranks, violation, nearest_distances(x, x[:, constrained])])
    statistics = Centred(rows)
    return {
        "fsr": np.count_nonzero(total == 0) / total.size,
        **_distributions(statistics),
        **_relations(statistics, Centred(x)),
        **_ideal_zones(rows, statistics),
        **_fronts(sample, unconstrained, constrained, frame),
    }


def _distributions(statistics: Centred) -> dict[str, float]:
    features = {
        "mean_f": statistics.means[_RANK],
        "std_f": statistics.standard_deviations()[_RANK],
        "max_f": statistics.highest[_RANK],
        "min_cv": statistics.lowest[_VIOLATION],
    }
    for name, values in zip(("skew", "kurt"), statistics.skews_and_kurtoses(), strict=True):
        low, high = values[_OBJECTIVES].min(), values[_OBJECTIVES].max()
        features |= {
            f"{name}_f": values[_RANK],
            f"{name}_cv": values[_VIOLATION],
            f"{name}_avg": (low + high) / 2,
            f"{name}_min": low,
            f"{name}_max": high,
            f"{name}_rnge": high - low,
        }
    return features


def _relations(statistics: Centred, variables: Centred) -> dict[str, float]:
    correlations = statistics.correlations()
    fits, slope_ranges = statistics.linear_models(variables)
    return {
        "corr_obj": correlations[0, 1],
        "corr_cobj_min": correlations[_VIOLATION, _OBJECTIVES].min(),
        "corr_cobj_max": correlations[_VIOLATION, _OBJECTIVES].max(),
        "corr_cf": correlations[_VIOLATION, _RANK],
        "dist_c_corr": correlations[_VIOLATION, _DISTANCE],
        "f_mdl_r2": fits[_RANK],
        "f_range_coeff": slope_ranges[_RANK],
        "cv_mdl_r2": fits[_VIOLATION],
        "cv_range_coeff": slope_ranges[_VIOLATION],
    }


def _ideal_zones(rows: Floats, statistics: Centred) -> dict[str, float]:
    """The shares of points in the lowest quarter of both a row's range and the violation's."""
    low = rows <= (statistics.lowest + (statistics.highest - statistics.lowest) / 4)[:, None]
    shares = [np.count_nonzero(row) / len(row) for row in low & low[_VIOLATION]]
    return {
        "piz_ob_min": min(shares[_OBJECTIVES]),
        "piz_ob_max": max(shares[_OBJECTIVES]),
        "piz_f": shares[_RANK],
    }


def _fronts(
    sample: Sample, unconstrained: Ints, constrained: Ints, frame: Frame
) -> dict[str, float]:
    x, f, _, total = sample
    uhv, hv = volume(f, unconstrained, frame), volume(f, constrained, frame)
    gaps = nearest_distances(f[:, constrained], f[:, unconstrained])
    # Nothing dominates an unconstrained optimum, so only an equal point can cover it.
    pairs = f[0] + 1j * f[1]
    covering = set(pairs[constrained].tolist())
    covered = sum(pair in covering for pair in pairs[unconstrained].tolist())
    features = {
        "upo_n": unconstrained.size / total.size,
        "po_n": constrained.size / total.size,
        "cpo_upo_n": constrained.size / unconstrained.size,
        "uhv": uhv,
        "hv": hv,
        "hv_uhv_n": np.divide(hv, uhv),
        "gd_cpo_upo": np.sqrt((gaps * gaps).sum()) / constrained.size,
        "cover_cpo_upo": covered / unconstrained.size,
    }
    for space, points in (("ps", x), ("pf", f)):
        names = (f"{space}_dist_{name}" for name in ("max", "mean", "iqr_mean"))
        features.update(zip(names, distance_summary(points[:, constrained]), strict=True))
    return features
