"""The 55 landscape features of a sample, as pflacco 1.2.2 defines and names them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsel.core.errors import InputError, unknown
from hpcsel.core.types import Floats
from hpcsel.features.ela import (
    dispersion,
    distribution,
    information,
    level,
    meta,
    nearest_better,
    pca,
)
from hpcsel.features.ela.sample import ElaSample, binary_unit

REVISION = 1  # raise it when any value changes

# Each has NAMES and compute(sample), which gives a value or a reason for each, or one reason.
GROUPS = {
    "disp": dispersion,
    "ela_distr": distribution,
    "ela_level": level,
    "ela_meta": meta,
    "ic": information,
    "nbc": nearest_better,
    "pca": pca,
}
_NAMES = {group: [f"{group}.{name}" for name in module.NAMES] for group, module in GROUPS.items()}
FEATURE_NAMES = tuple(name for names in _NAMES.values() for name in names)

MAX_DIM = 1_000
MAX_NUMBERS = 50_000_000  # n times dim
MAX_PAIRED_ROWS = 200_000
MAX_COLUMNS = 5_050
_PAIRED = ("disp", "ic", "nbc")


def ela(
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: Iterable[str] | None = None,
    scale_y: bool = False,
    drop_nonfinite: bool = False,
) -> dict[str, float]:
    """Compute the 55 landscape features of a sample. See docs/features.md for their meanings.

    Args:
        X: the points, of shape (n, dim). A constant column is a fixed variable, and is left out.
        y: their n values. Lower is better, so negate them if you maximise.
        groups: which of "disp", "ela_distr", "ela_level", "ela_meta", "ic", "nbc" and "pca" to
            compute. By default all are computed.
        scale_y: whether to map `y` to [0, 1] first, as studies do by default.
        drop_nonfinite: whether to leave out rows with NaN or infinity, which are otherwise an
            error.

    Returns:
        The features by name. An undefined one is NaN, and `ela_with_reasons` in
        `hpcsel.features.ela` says why.

    Example:
        A quadratic model fits a bowl exactly:

        >>> X = hpcsel.lhs(200, -5, 5, dim=2)
        >>> features = hpcsel.ela(X, (X**2).sum(axis=1))
        >>> round(features["ela_meta.quad_simple.adj_r2"], 6)
        1.0
    """
    return ela_with_reasons(X, y, groups=groups, scale_y=scale_y, drop_nonfinite=drop_nonfinite)[0]


def ela_with_reasons(
    X: ArrayLike,
    y: ArrayLike,
    *,
    groups: Iterable[str] | None = None,
    scale_y: bool = False,
    drop_nonfinite: bool = False,
) -> tuple[dict[str, float], dict[str, str]]:
    """What `ela` returns, and the reason for each NaN: by feature, or by group if all share one."""
    chosen = _chosen(groups)
    points, values = _as_arrays(X, y)
    check_size(chosen, points.shape[1], len(points))
    if drop_nonfinite:
        points, values = finite_rows(points, values)
    else:
        _require_finite(points, values)
    points = _without_fixed_variables(points)
    return features_of(points, scaled(values, values) if scale_y else values, chosen)


def features_of(
    X: Floats, y: Floats, groups: Sequence[str]
) -> tuple[dict[str, float], dict[str, str]]:
    """`ela_with_reasons` for finite arrays."""
    values: dict[str, float] = {}
    reasons: dict[str, str] = {}
    sample = ElaSample(X, y) if y.size else None
    with np.errstate(all="ignore"):
        found = [GROUPS[g].compute(sample) if sample else "no row is finite" for g in groups]
    for group, results in zip(groups, found, strict=True):
        if isinstance(results, str):
            results = [results] * len(_NAMES[group])
        why = {}
        for name, result in zip(_NAMES[group], results, strict=True):
            if isinstance(result, str):
                why[name] = result
            elif not math.isfinite(result):
                why[name] = "the value overflows; rescale X or y"
            values[name] = math.nan if name in why else float(result)
        is_shared = len(why) == len(results) and len(set(why.values())) == 1
        reasons |= {group: why[name]} if is_shared else why
    return values, reasons


def finite_rows(X: Floats, y: Floats) -> tuple[Floats, Floats]:
    if np.isfinite(y).all() and np.isfinite(X).all():
        return X, y
    finite = np.isfinite(y) & np.isfinite(X).all(axis=1)
    return X[finite], y[finite]


def _without_fixed_variables(X: Floats) -> Floats:
    if len(X) < 2 or (X[0] != X[1]).all():  # as in nearly every sample
        return X
    varies = (X[0] != X).any(axis=0)
    return X[:, varies] if varies.any() else X


def scaled(values: Floats, y: Floats) -> Floats:
    """`values` on the scale where `y` spans [0, 1]. A constant `y` is only shifted, to zero."""
    if not y.size:
        return values
    low, high = y.min(), y.max()
    if low == high:
        return values - low
    unit = binary_unit(max(-low, high))  # high - low may overflow
    return (values / unit - low / unit) / (high / unit - low / unit)


def check_size(groups: Sequence[str], dim: int, n: int) -> None:
    """Refuse a sample on which one of `groups` would need many minutes or gigabytes."""
    if groups and dim > MAX_DIM:
        raise InputError(
            f"features take at most {MAX_DIM:,} variables, not {dim:,}; a row must be a point"
        )
    if groups and n * dim > MAX_NUMBERS:
        raise InputError(
            f"features take at most {MAX_NUMBERS // dim:,} points in {dim} dimensions, not {n:,}"
        )
    paired = [group for group in groups if group in _PAIRED]
    if paired and n > MAX_PAIRED_ROWS:
        raise InputError(
            f"the groups that compare all pairs take at most {MAX_PAIRED_ROWS:,} points, not "
            f"{n:,}; use a smaller sample, or leave {', '.join(paired)} out of groups"
        )
    if "ela_meta" in groups and (columns := meta.widest_fit(dim, n)) > MAX_COLUMNS:
        raise InputError(
            f"ela_meta fits at most {MAX_COLUMNS:,} columns, but {n:,} points in {dim} dimensions "
            f"need {columns:,}; use a smaller sample, or leave ela_meta out of groups"
        )


def _chosen(groups: Iterable[str] | None) -> list[str]:
    """In the order of FEATURE_NAMES."""
    if groups is None:
        return list(GROUPS)
    given = (
        list(groups) if isinstance(groups, Iterable) and not isinstance(groups, str) else [groups]
    )
    for group in given:
        if not isinstance(group, str) or group not in GROUPS:
            raise InputError(unknown("feature group", group, GROUPS))
    if not given:
        raise InputError(f"groups is empty; choose from {', '.join(GROUPS)}")
    return [group for group in GROUPS if group in given]


def _as_floats(name: str, data: Any) -> Floats:
    if type(data) is np.ndarray and data.dtype == np.float64:
        return data
    try:
        if hasattr(data, "iloc") and data.isna().to_numpy().any():
            data = data.astype(object).where(data.notna(), np.nan)  # pandas.NA is no float
        array = np.ma.asarray(data)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        return np.asarray(np.ma.filled(array.astype(np.float64), np.nan))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def _as_arrays(X: Any, y: Any) -> tuple[Floats, Floats]:
    points, values = _as_floats("X", X), _as_floats("y", y)
    if points.ndim == 1:
        points = points[:, None]
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if points.ndim != 2 or not points.size:
        raise InputError(f"X must have the shape (n, dim), both at least 1, not {points.shape}")
    if values.shape != (len(points),):
        raise InputError(
            f"y must hold one value for each of the {len(points):,} rows of X, "
            f"but has the shape {values.shape}"
        )
    if hasattr(X, "iloc") and hasattr(y, "iloc") and not X.index.equals(y.index):
        raise InputError(
            "X and y have different indexes; pass y.loc[X.index] to pair rows by label, "
            "or y.to_numpy() to pair them by position"
        )
    return points, values


def _require_finite(X: Floats, y: Floats) -> None:
    for name, array in (("X", X), ("y", y[:, None])):
        if not np.isfinite(array).all():
            row, column = np.argwhere(~np.isfinite(array))[0]
            raise InputError(
                f"{name} is {array[row, column]} in row {row} (counting from 0); "
                "correct it, or pass drop_nonfinite=True to leave such rows out"
            )
