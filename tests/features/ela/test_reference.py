"""Agreement with stored values of pflacco 1.2.2, and with plain versions of the definitions."""

import numpy as np
import pytest

from hpcsel.features.ela import FEATURE_NAMES, REVISION, ela, pairs, plateau
from hpcsel.features.ela.sample import ElaSample
from tests.features import plain
from tests.features.samples import CASES, close, reference, sample


def values_of(group, X, y):
    return list(ela(X, y, groups=[group]).values())


def test_the_revision_is_that_of_these_references():
    """A change that moves any expected value in this folder must raise the revision."""
    assert (REVISION, len(CASES), len(FEATURE_NAMES)) == (1, 6, 55)


@pytest.mark.parametrize("case", CASES)
def test_all_features_agree_with_pflacco(case):
    X, y, expected = reference(case)
    values = ela(X, y)
    assert tuple(values) == tuple(expected["features"]) == FEATURE_NAMES
    assert values == close(expected["features"])


@pytest.mark.parametrize("case", CASES)
def test_tours_from_other_rows_agree_with_pflacco(case):
    X, y, expected = reference(case)
    assert len(expected["ic_by_seed"]) == 10
    for tour in expected["ic_by_seed"].values():
        rows = np.roll(np.arange(len(y)), -tour["start_row"])
        assert ela(X[rows], y[rows], groups=["ic"]) == close(tour["features"])


def _layout(name, n, dim):
    X, y = sample(n, dim, seed=n)
    rng = np.random.default_rng(n)
    if name == "clusters":
        X = X * 10.0 ** rng.integers(-6, 1, (n, 1)) + rng.integers(0, 2, (n, 1)) * 20
    if name == "grid":  # nearly all distances tie
        cells = rng.permutation(40**dim if dim < 3 else 12**dim)[:n]
        X = np.column_stack(np.unravel_index(cells, [40 if dim < 3 else 12] * dim)) * 1.0
    if name == "flat bottom":
        y = np.maximum(y, np.quantile(y, 0.3))
    if name == "plateaus":
        y = np.floor(y / 8)
    if name == "nearly flat":
        y = np.maximum(y, np.quantile(y, 0.9))
    return X, y


@pytest.mark.parametrize(
    "layout", ["even", "clusters", "grid", "flat bottom", "plateaus", "nearly flat"]
)
@pytest.mark.parametrize(("n", "dim"), [(20, 1), (61, 2), (101, 3), (402, 2), (1003, 5)])
@pytest.mark.parametrize("group", ["disp", "ic", "nbc"])
def test_pair_groups_agree_with_plain_versions(group, n, dim, layout):
    X, y = _layout(layout, n, dim)
    assert values_of(group, X, y) == close(getattr(plain, group)(X, y))


@pytest.mark.parametrize("distinct", [2, 3, 40, 350])
def test_repeated_points_agree_with_plain_versions(distinct):
    X, y = sample(700)
    X = X[np.arange(700) % distinct]
    assert values_of("disp", X, y) == close(plain.disp(X, y))
    if distinct > 3:
        with np.errstate(all="ignore"):
            assert values_of("nbc", X, y) == close(plain.nbc(X, y))


@pytest.mark.parametrize("share", [0.02, 0.3, 0.9])
@pytest.mark.parametrize("levels", [2, 5, 12])
def test_a_plateau_on_a_coarse_grid_agrees_with_plain_versions(levels, share):
    """With two levels, the copies of a point overfill its surroundings."""
    rng = np.random.default_rng(levels)
    X, y = rng.integers(levels, size=(600, 3)) * 1.0, rng.random(600)
    y = np.maximum(y, np.quantile(y, share))
    assert values_of("disp", X, y) == close(plain.disp(X, y))
    squares = np.square(X[:, None] - X).sum(axis=2) - np.eye(len(y))
    outside = np.argsort(squares, kind="stable")[:, 30:]
    tied = np.flatnonzero(y == y.min())
    links, lengths = plateau.link_tied(ElaSample(X, y), tied.size)
    for row, link, length in zip(tied, links, lengths, strict=True):
        expected = outside[row, y[outside[row]] == y.min()][:1]
        assert list(expected) == ([link] if length < np.inf else [])


def test_a_trial_that_falls_short_of_the_edge_changes_nothing(monkeypatch):
    X, y = _layout("nearly flat", 900, 3)
    expected = values_of("nbc", X, y)
    monkeypatch.setattr(plateau, "MARGIN", -1.5)
    assert values_of("nbc", X, y) == expected


def test_a_bracket_that_misses_the_median_changes_nothing(monkeypatch):
    X, y = sample(900)
    expected = ela(X, y)
    monkeypatch.setattr(pairs, "MARGIN", 1e-3)
    assert ela(X, y) == expected


@pytest.mark.parametrize("squares", [(1e-9, 1e9), (1e8, 1e9), (1e-9, 1e-8)])
def test_a_misleading_trial_changes_nothing(monkeypatch, squares):
    X, y = sample(500)
    expected = ela(X, y)
    monkeypatch.setattr(pairs, "_trial", lambda *_: np.repeat(squares, 2000))
    assert ela(X, y) == expected


def test_peaks_of_heavy_tails_agree_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(30):
        y = np.exp(rng.normal(size=1500) * rng.uniform(0.2, 5)) * 10.0 ** rng.integers(-3, 9)
        assert values_of("ela_distr", y, y)[2] == plain.number_of_peaks(y)


def test_peaks_agree_with_scipy_where_a_gap_starts_to_underflow():
    bulk, counts = np.random.default_rng(0).normal(size=2000), set()
    for outlier in np.linspace(17.5, 19.5, 21):
        y = np.append(bulk, bulk.max() + outlier)
        counts.add(plain.number_of_peaks(y))
        assert values_of("ela_distr", y, y)[2] == plain.number_of_peaks(y)
    assert len(counts) > 1


def _fits(X, y):
    return [value for name, value in ela(X, y, groups="ela_meta").items() if "adj_r2" in name]


@pytest.mark.parametrize("layout", ["even", "correlated", "collinear", "binary"])
def test_fits_agree_with_least_squares(layout):
    X, y = sample(1200, 4)
    X[:, 3] = {
        "even": X[:, 3],
        "correlated": X[:, 0] + 0.03 * X[:, 3],
        "collinear": X[:, 0] - 2 * X[:, 1],
        "binary": X[:, 3] > 0,
    }[layout]
    assert _fits(X, y) == close(plain.adjusted_r2(X, y))


def test_a_box_far_from_the_origin_fits_as_well():
    X, y = sample()
    assert _fits(X * [1e-3, 1, 1e3] + 1000, y) == close(_fits(X, y))
