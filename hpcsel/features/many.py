"""Landscape features for any number of objectives, from one Latin hypercube.

Each objective and the violation count by their ranks, or in units of their own spread, and what
is measured per objective is summarised by its least, mean and largest value. So no feature
changes if the objectives are reordered, shifted or scaled, or if the box is.
"""

import math
from collections.abc import Callable

import moocore
import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from hpcsel.core.checks import whole_number
from hpcsel.core.types import Bools, Floats
from hpcsel.features.constrained.sample import landscape_of
from hpcsel.features.constrained.statistics import Centred
from hpcsel.indicators.many import distinct_nondominated, volume
from hpcsel.indicators.quality import violation
from hpcsel.kernels.sampling import lhs
from hpcsel.problems.constrained import Constrained

REVISION = 1
MAX_SAMPLES = 100_000
_SORTED, _MEASURED = 2000, 200  # the most points to sort into fronts, and to take a volume of
_SUMMARIES: dict[str, Callable[[Floats], float]] = {"min": np.min, "mean": np.mean, "max": np.max}


def _summarised(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}_{summary}" for name in names for summary in _SUMMARIES)


_NAMES = {
    "objectives": _summarised("correlation", "skew", "kurtosis", "linear_r2"),
    "dominance": ("share", "fronts", "mean_rank", "rank_r2"),
    "constraints": ("feasible", "skew", "linear_r2", "rank_correlation", "front_feasible"),
    "front": ("share", "volume", "volume_kept", "bulge", "box_spread", *_summarised("extent")),
    "neighbours": ("comparable", "crossing", "violation_roughness", *_summarised("roughness")),
}
FAMILIES = tuple(_NAMES)
FEATURE_NAMES = tuple(f"{family}.{name}" for family, names in _NAMES.items() for name in names)


def many_features(
    problem: Constrained, seed: int = 0, *, samples_per_dim: int = 1000
) -> dict[str, float]:
    """The features `FEATURE_NAMES`. Undefined is NaN, and points that are not finite are left out.

    Args:
        problem: one with two or more objectives.
        seed: of the sample.
        samples_per_dim: the sample's size per free variable.

    >>> import hpcsel
    >>> three = hpcsel.ConstrainedProblem(lambda x: [*x, -sum(x)], 0, 1, dim=2, objectives=3)
    >>> many_features(three, samples_per_dim=50)["dominance.share"]
    1.0
    """
    problem = landscape_of(problem)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    per_dim = whole_number("samples_per_dim", samples_per_dim, 1, MAX_SAMPLES // problem.dim)
    points = lhs(per_dim * problem.dim, problem.lower, problem.upper, seed)
    points = np.random.default_rng(seed).permutation(points)  # so that any part is a fair sample
    objectives, constraints = problem(points)
    valid = np.isfinite(np.hstack([objectives, constraints])).all(axis=1)
    x = (points[valid] - problem.lower) / (problem.upper - problem.lower)
    with np.errstate(all="ignore"):
        found = _features(x, objectives[valid], violation(constraints[valid])) if len(x) > 2 else {}
    values = (float(found.get(name, math.nan)) for name in FEATURE_NAMES)
    finite = (value if math.isfinite(value) else math.nan for value in values)
    return dict(zip(FEATURE_NAMES, finite, strict=True))


def _features(x: Floats, f: Floats, violations: Floats) -> dict[str, float]:
    free = distinct_nondominated(f)
    families = {
        **_distributions(x, f, violations, free),
        "front": _front(x, f, violations, free),
        "neighbours": _neighbours(x, f, violations),
    }
    found: dict[str, float] = {}
    for family, features in families.items():
        for name, value in features.items():
            if np.ndim(value):  # a constant objective has no skew, say, and the others still count
                known = value[np.isfinite(value)]
                summaries = _SUMMARIES.items() if known.size else ()
                found |= {f"{family}.{name}_{key}": of(known) for key, of in summaries}
            else:
                found[f"{family}.{name}"] = value
    return found


def _distributions(x: Floats, f: Floats, violations: Floats, free: Bools) -> dict[str, dict]:
    count, part = f.shape[1], slice(_SORTED)
    values = Centred(np.vstack([f.T, violations]))
    (skews, kurtoses), fits = values.skews_and_kurtoses(), values.linear_models(Centred(x.T))[0]
    ranks = moocore.pareto_rank(f[part]).astype(float)
    ranks -= ranks.min()
    rank_and_violation = Centred(np.vstack([ranks, rankdata(violations[part])]))
    return {
        "objectives": {
            "correlation": Centred(rankdata(f.T, axis=1)).correlations()[np.triu_indices(count, 1)],
            "skew": skews[:count],
            "kurtosis": kurtoses[:count],
            "linear_r2": fits[:count],
        },
        "dominance": {
            "share": free.mean(),
            "fronts": ranks.max() + 1,
            "mean_rank": ranks.mean(),
            "rank_r2": rank_and_violation.linear_models(Centred(x[part].T))[0][0],
        },
        "constraints": {
            "feasible": np.mean(violations == 0),
            "skew": skews[count],
            "linear_r2": fits[count],
            "rank_correlation": rank_and_violation.correlations()[0, 1],
            "front_feasible": np.mean(violations[free] == 0),
        },
    }


def _front(x: Floats, f: Floats, violations: Floats, free: Bools) -> dict:
    """Of the non-dominated points among those of least violation, in the sample's range."""
    least = np.flatnonzero(violations == violations.min())
    best = least[distinct_nondominated(f[least])]
    unit = _in_unit_cube(f)
    covered = volume(unit[best[:_MEASURED]], 1.1)
    return {
        "share": len(best) / len(f),
        "volume": covered / 1.1 ** f.shape[1],
        "volume_kept": covered / volume(unit[free][:_MEASURED], 1.1),
        "bulge": np.median(_in_unit_cube(f[best]).sum(axis=1)),  # 1 on a simplex
        "box_spread": x[best].std(axis=0).mean(),
        "extent": np.ptp(unit[best], axis=0),
    }


def _in_unit_cube(points: Floats) -> Floats:
    extent = np.ptp(points / 2, axis=0)  # halves cannot overflow
    return (points / 2 - points.min(axis=0) / 2) / np.where(extent > 0, extent, 1)


def _neighbours(x: Floats, f: Floats, violations: Floats) -> dict:
    """Of points and their nearest neighbours. A roughness is 1 for noise, and 0 for a constant."""
    own = np.arange(min(len(x), _SORTED))
    nearest = KDTree(x).query(x[own], [2])[1][:, 0]
    ranks = rankdata(np.column_stack([f, violations]), axis=0) / len(f)
    steps = ranks[own] - ranks[nearest]
    roughness, signs = 3 * np.abs(steps).mean(axis=0), np.sign(steps[:, :-1])
    return {
        "comparable": np.mean(np.ptp(signs, axis=1) < 2),
        "crossing": np.mean((violations[own] == 0) != (violations[nearest] == 0)),
        "violation_roughness": roughness[-1],
        "roughness": roughness[:-1],
    }
