"""The 80 landscape features of Alsouly, Kirley and Muñoz (2023) for a constrained problem."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.checks import whole_number
from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats
from hpcsel.features.constrained.global_features import global_features
from hpcsel.features.constrained.sample import Sample, evaluated, landscape_of
from hpcsel.features.constrained.volume import frame_of
from hpcsel.features.constrained.walk import random_walk, walk_features
from hpcsel.indicators.hypervolume import corner
from hpcsel.kernels.sampling import lhs
from hpcsel.problems.constrained import Constrained

REVISION = 1
MAX_SAMPLES = 10**6


def _along_walk(*series: str) -> tuple[str, ...]:
    return tuple(f"{name}_{statistic}_rws" for name in series for statistic in ("avg", "r1"))


FEATURE_NAMES = (
    # The multiobjective landscape
    *("upo_n", "uhv", "corr_obj", "mean_f", "std_f", "max_f", "skew_f", "kurt_f"),
    *("kurt_avg", "kurt_min", "kurt_max", "kurt_rnge"),
    *("skew_avg", "skew_min", "skew_max", "skew_rnge", "f_mdl_r2", "f_range_coeff"),
    *_along_walk("dist_f", "dist_f_dist_x", "nuhv"),
    # The violation landscape
    *("min_cv", "skew_cv", "kurt_cv", "cv_mdl_r2", "cv_range_coeff", "dist_c_corr"),
    *_along_walk("dist_c", "dist_c_dist_x", "ncv", "nncv", "bncv"),
    # The two together
    *("fsr", "po_n", "hv", "cpo_upo_n", "hv_uhv_n", "gd_cpo_upo", "cover_cpo_upo"),
    *("corr_cobj_min", "corr_cobj_max", "corr_cf", "piz_ob_min", "piz_ob_max", "piz_f"),
    *("ps_dist_max", "ps_dist_mean", "ps_dist_iqr_mean"),
    *("pf_dist_max", "pf_dist_mean", "pf_dist_iqr_mean"),
    *_along_walk("sup", "inf", "inc", "lnd", "dist_x", "dist_f_c", "dist_f_c_dist_x"),
    *_along_walk("nhv", "bhv", "nfronts"),
    "rfbx_rws",
)


def constrained_features(
    problem: Constrained,
    seed: int = 0,
    *,
    samples_per_dim: int = 1000,
    nadir: ArrayLike | None = None,
) -> dict[str, float]:
    """Compute the 80 landscape features of a constrained problem with two objectives.

    They come from a Latin hypercube and a random walk. See docs/prediction.md for their meanings.

    Args:
        problem: a `ConstrainedProblem`, or a problem from `cmop` or `generated_cmop`.
        seed: decides the sample and the walk.
        samples_per_dim: the size of the Latin hypercube, per variable. The walk takes a little
            more than as many evaluations again.
        nadir: the worst value of each objective on the true front, which then scales the
            hypervolumes. By default the sample's range scales them.

    Returns:
        The features by name. An undefined one is NaN.

    Example:
        >>> features = hpcsel.constrained_features(hpcsel.cmop("ZDT1"), samples_per_dim=100)
        >>> len(features), features["fsr"]  # the share of feasible points
        (80, 1.0)
    """
    known_nadir = None if nadir is None else corner("nadir", nadir)
    problem = landscape_of(problem)
    spread = spread_sample(problem, seed, samples_per_dim)
    blocks = random_walk(problem.lower, problem.upper, spread.total.size, int(seed))
    return features_of(spread, evaluated(problem, blocks), known_nadir)


def spread_sample(problem: Constrained, seed: int, samples_per_dim: int) -> Sample:
    """The evaluated Latin hypercube."""
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    count = whole_number("samples_per_dim", samples_per_dim, 1) * problem.dim
    if count > MAX_SAMPLES:
        raise InputError(
            f"samples_per_dim times dim must be at most {MAX_SAMPLES:,}, not {count:,}"
        )
    return evaluated(problem, lhs(count, problem.lower, problem.upper, seed).T)


def features_of(sample: Sample, walk: Sample, nadir: Floats | None = None) -> dict[str, float]:
    """The features of evaluated points, less the points and steps with a non-finite value."""
    sample = sample.keeping(sample.finite())
    walk = walk.keeping(np.logical_and.reduce(walk.finite()))
    frame = frame_of(sample.objectives, nadir)
    with np.errstate(all="ignore"):
        found = global_features(sample, frame) | walk_features(walk, frame)
    values = (float(found.get(name, math.nan)) for name in FEATURE_NAMES)
    finite = (value if math.isfinite(value) else math.nan for value in values)
    return dict(zip(FEATURE_NAMES, finite, strict=True))
