"""The 80 features, written slowly and obviously, on rows of points."""

import warnings

import moocore
import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist


def ranks(f, total):
    """Fronts from 1, peeled one at a time. A smaller total violation beats any objectives."""
    dominates = (f[:, None] <= f).all(axis=2) & (f[:, None] < f).any(axis=2)
    beats = (total[:, None] < total) | ((total[:, None] == total) & dominates)
    result = np.zeros(len(f), int)
    while (left := result == 0).any():
        result[left & ~beats[left].any(axis=0)] = result.max() + 1
    return result


def volume(f, nadir, whole):
    if not len(f):
        return 0.0
    low, high = np.minimum(0, f.min(axis=0)), nadir
    if nadir is None:
        low, high = whole.min(axis=0), whole.max(axis=0)
    if (high <= low).any():
        return 0.0
    z = (f - low) / (1.1 * (high - low))
    z = z[(z < 1).all(axis=1)]
    return moocore.hypervolume(z, ref=[1, 1]) if len(z) else 0.0


def cor(a, b):
    result = stats.pearsonr(a, b)
    return result[0] if result[1] <= 0.05 else 0.0


def skew(y):
    return stats.skew(y) if np.ptp(y) else np.nan


def kurt(y):
    return stats.kurtosis(y, fisher=False) if np.ptp(y) else np.nan


def linear_model(x, y):
    n, dim = x.shape
    design = np.column_stack([np.ones(n), x])
    coefficients = np.linalg.lstsq(design, y, rcond=None)[0]
    r2 = 1 - ((y - design @ coefficients) ** 2).sum() / ((y - y.mean()) ** 2).sum()
    adjusted = 1 - (1 - r2) * (n - 1) / (n - dim - 1)
    return adjusted if np.ptp(y) else np.nan, np.ptp(coefficients[1:])


def summary(points):
    matrix = cdist(points, points)
    low, high = np.quantile(matrix, [0.25, 0.75], axis=0, method="hazen")
    return matrix.max(), matrix.mean(), (high - low).mean()


def violations(c):
    return np.linalg.norm(np.maximum(c, 0), axis=1), np.maximum(c, 0).sum(axis=1)


def of_sample(x, f, c, nadir):
    n = len(x)
    v, total = violations(c)
    r = ranks(f, np.zeros(n))
    u, best = r == 1, ranks(f, total) == 1

    def zone(y):
        return np.mean((y <= y.min() + np.ptp(y) / 4) & (v <= v.min() + np.ptp(v) / 4))

    out = {
        "upo_n": u.sum() / n,
        "uhv": volume(f[u], nadir, f),
        "corr_obj": cor(*f.T),
        "mean_f": r.mean(),
        "std_f": r.std(ddof=1),
        "max_f": r.max(),
        "min_cv": v.min(),
        "dist_c_corr": cor(v, cdist(x, x[best]).min(axis=1)),
        "fsr": np.mean(v == 0),
        "po_n": best.sum() / n,
        "hv": volume(f[best], nadir, f),
        "cpo_upo_n": best.sum() / u.sum(),
        "gd_cpo_upo": np.linalg.norm(cdist(f[best], f[u]).min(axis=1)) / best.sum(),
        "cover_cpo_upo": np.mean([(f[best] <= point).all(axis=1).any() for point in f[u]]),
        "corr_cobj_min": min(cor(v, y) for y in f.T),
        "corr_cobj_max": max(cor(v, y) for y in f.T),
        "corr_cf": cor(v, r),
        "piz_ob_min": min(map(zone, f.T)),
        "piz_ob_max": max(map(zone, f.T)),
        "piz_f": zone(r),
    }
    out["hv_uhv_n"] = out["hv"] / out["uhv"] if out["uhv"] else np.nan
    for name, moment in (("skew", skew), ("kurt", kurt)):
        out[f"{name}_f"], out[f"{name}_cv"] = moment(r), moment(v)
        for suffix, reduce in dict(avg=np.mean, min=np.min, max=np.max, rnge=np.ptp).items():
            out[f"{name}_{suffix}"] = reduce([moment(y) for y in f.T])
    for name, y in (("f", r), ("cv", v)):
        out[f"{name}_mdl_r2"], out[f"{name}_range_coeff"] = linear_model(x, y)
    for name, points in (("ps", x[best]), ("pf", f[best])):
        keys = [f"{name}_dist_{suffix}" for suffix in ("max", "mean", "iqr_mean")]
        out.update(zip(keys, summary(points), strict=True))
    return out


def of_block(x, f, c, nadir, whole):
    v, total = violations(c)
    rc = ranks(f, total)
    out = {
        "nuhv": volume(f, nadir, whole),
        "nhv": volume(f[v == 0], nadir, whole),
        "bhv": volume(f[rc == 1], nadir, whole),
        "ncv": v[0],
        "nncv": v.mean(),
        "bncv": v[rc == 1].mean(),
        "sup": np.mean(rc[1:] > rc[0]),
        "inf": np.mean(rc[1:] < rc[0]),
        "inc": np.mean(rc[1:] == rc[0]),
        "lnd": np.mean(rc[1:] == 1),
        "nfronts": rc.max(),
        "dist_x": cdist(x, x).mean(),
    }
    for name, points in dict(f=f, c=v[:, None], f_c=np.column_stack([f, v])).items():
        out[f"dist_{name}"] = cdist(points, points).mean()
        out[f"dist_{name}_dist_x"] = out[f"dist_{name}"] / out["dist_x"]
    return out


def features(problem, points, blocks, nadir):
    """`points` has shape (n, dim), and `blocks` (steps, members, dim)."""

    def finite(x):
        return np.isfinite(np.hstack(problem(x))).all(axis=1)

    points, blocks = points[finite(points)], [block for block in blocks if finite(block).all()]
    f, c = problem(points)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about constant input
        out = of_sample(points, f, c, nadir)
    steps = [of_block(block, *problem(block), nadir, f) for block in blocks]
    for name in steps[0]:
        s = np.array([step[name] for step in steps])
        d = s - s.mean()
        out[f"{name}_avg_rws"] = s.mean()
        out[f"{name}_r1_rws"] = d[:-1] @ d[1:] / (d @ d) if np.ptp(s) else np.nan
    feasible = np.array([step["ncv"] == 0 for step in steps], int)
    out["rfbx_rws"] = abs(np.diff(feasible)).sum() / len(steps)
    return out
