"""Input that troubles other tools gives right values, NaN with a reason, or a clear message."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from threadpoolctl import threadpool_limits

from hpcsel.core.errors import InputError
from hpcsel.features.ela import FEATURE_NAMES, check_size, ela, ela_with_reasons
from tests.features import plain
from tests.features.samples import changed, close, reference, sample, undefined


def named(*prefixes):
    return {name for name in FEATURE_NAMES if name.startswith(prefixes)}


@pytest.fixture
def X():
    return sample()[0]


@pytest.fixture
def y():
    return sample()[1]


def test_plateaus_match_pflacco():
    X, y, expected = reference("bbob_f07_d2_n600")
    assert np.unique(y).size < 0.6 * y.size
    assert ela(X, y) == close(expected["features"])


@pytest.mark.parametrize("scale_y", [False, True])
def test_constant_y(X, scale_y):
    values, reasons = ela_with_reasons(X, np.full(len(X), 0.1), scale_y=scale_y)
    assert undefined(values) == named("ela_distr", "ela_level", "nbc", "ic.eps") | {
        name for name in values if name.endswith(("adj_r2", "by_min", "cond", "cor_init"))
    }
    assert reasons["nbc"] == reasons["ic.eps_s"] == "y is constant"
    assert values["ela_meta.lin_simple.intercept"] == (0 if scale_y else 0.1)
    assert (values["disp.ratio_median_02"], values["ic.h_max"]) == (1, 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_named_or_dropped(X, y, bad):
    expected = ela(np.delete(X, 7, axis=0), np.delete(y, 7))
    y[7] = bad
    with pytest.raises(InputError, match=f"y is {bad} in row 7 .*drop_nonfinite"):
        ela(X, y)
    assert ela(X, y, drop_nonfinite=True) == expected
    X[7, 1], y[7] = bad, 0
    with pytest.raises(InputError, match=f"X is {bad} in row 7"):
        ela(X, y)
    assert ela(X, y, drop_nonfinite=True) == expected


def test_missing_values_of_pandas_and_masks_count_as_nan(X, y):
    nullable = pd.Series(y, dtype="Float64")
    nullable[3] = pd.NA
    for values in (nullable, np.ma.masked_equal(y, y[3])):
        with pytest.raises(InputError, match="y is nan in row 3"):
            ela(X, values)


def test_repeated_rows_are_dropped_by_ic_ignored_by_disp_and_counted_by_nbc(X, y):
    rows = [*range(len(y)), *range(0, 90, 3)]
    values = ela(X[rows], y[rows])
    assert ela(X[rows], y[rows], groups=["ic"]) == ela(X, y, groups=["ic"])
    for group in ("disp", "nbc"):
        found = [value for name, value in values.items() if name.startswith(group)]
        assert found == close(getattr(plain, group)(X[rows], y[rows]))


def test_ic_averages_the_values_of_a_repeated_point(X, y):
    averaged = y + (np.arange(len(y)) < 40) * 25
    values = ela(np.vstack([X, X[:40]]), np.append(y, y[:40] + 50))
    assert not undefined(values)
    assert {name: values[name] for name in named("ic")} == close(ela(X, averaged, groups=["ic"]))


def test_the_five_best_rows_identical():
    X, y = sample(200)
    X[:5], y[:5] = 1.0, -100.0
    values, reasons = ela_with_reasons(X, y)
    assert undefined(values) == {name for name in values if name.endswith("_02")}
    assert "fewer than two distinct points" in reasons["disp.ratio_mean_02"]
    assert [values[name] for name in FEATURE_NAMES if "nbc" in name] == close(plain.nbc(X, y))


def test_huge_y_changes_only_what_has_its_units(X, y):
    assert changed(ela(X, y), ela(X, y * 1e12)) <= named(
        "ic.", "pca.expl_var_PC1.cov_init", "pca.expl_var.cov_init"
    ) - {"ic.m0"} | {f"ela_meta.lin_simple.{end}" for end in ("intercept", "coef.min", "coef.max")}
    assert ela(X, y * 1e12, scale_y=True) == close(ela(X, (y - y.min()) / np.ptp(y)))


@pytest.mark.parametrize(("factor", "name"), [(1e18, "ic.eps_s"), (1e-9, "ic.eps_ratio")])
def test_slopes_off_the_thresholds_give_a_hint(X, y, factor, name):
    values, reasons = ela_with_reasons(X, y * factor)
    assert name in undefined(values) <= named("ic.eps")
    assert "scale y" in reasons[name]


def test_an_offset_changes_only_the_intercept(X, y):
    shifted = y + 1e12
    assert changed(ela(X, shifted - 1e12), ela(X, shifted)) == {"ela_meta.lin_simple.intercept"}


@pytest.mark.parametrize("factor", [2.0**-700, 2.0**700])
def test_squares_neither_overflow_nor_underflow(X, y, factor):
    moved = changed(ela(X, y), ela(X * factor, y * factor))
    assert moved <= named("disp.diff", "ela_meta.lin_simple.intercept", "ela_distr.number_of")


def test_pandas_input_is_read_and_left_unchanged(X, y):
    index = np.arange(len(y))[::-1] * 3
    frame, series = pd.DataFrame(X.copy(), index, ["a", "b", "c"]), pd.Series(y.copy(), index)
    before = frame.copy(), series.copy()
    assert ela(frame, series) == ela(X, series) == ela(frame, series.to_frame()) == ela(X, y)
    pd.testing.assert_frame_equal(frame, before[0])
    pd.testing.assert_series_equal(series, before[1])
    with pytest.raises(InputError, match="different indexes"):
        ela(frame, series.sort_index())


def test_the_type_and_layout_of_arrays_do_not_matter(X, y):
    X, y = X.astype(np.float32), y.astype(np.float32)
    wide = X.astype(np.float64), y.astype(np.float64)
    for array in wide:
        array.flags.writeable = False
    expected = ela(*wide)
    assert ela(X, y) == ela(np.asfortranarray(wide[0]), y) == expected
    assert ela(X.tolist(), y.tolist()) == ela(wide[0], np.repeat(wide[1], 2)[::2]) == expected


def test_a_plane_gives_its_coefficients():
    X, _ = sample(dim=2)
    values = list(ela(X, -3 * X[:, 0] + X[:, 1], groups=["ela_meta"]).values())
    assert values[:7] == close([1, 0, 1, 3, 3, 1, 1])


def test_twenty_rows():
    values, reasons = ela_with_reasons(*sample(20, 2))
    few = {name for name in values if name.endswith(("_02", "_05"))}
    assert undefined(values) == few | {n for n in named("ela_level") if not n.endswith("_50")}
    assert "fewer than 10 rows" in reasons["ela_level.mmce_lda_10"]


def test_a_hundred_dimensions():
    values, reasons = ela_with_reasons(*sample(500, 100))
    assert undefined(values) == {
        *(name for name in values if "w_interact" in name),
        *("ela_level.mmce_qda_10", "ela_level.lda_qda_10"),
    }
    assert "singular" in reasons["ela_level.mmce_qda_10"]


def test_a_constant_variable_is_left_out(X, y):
    np.testing.assert_equal(ela(np.insert(X, 1, 0.3, axis=1), y), ela(X, y))


@pytest.mark.parametrize("n", [*range(1, 13), 100, 101])
@pytest.mark.parametrize("dim", [1, 2, 9])
def test_every_size_works(n, dim):
    _assert_explained(*sample(n, dim))


_NUMBERS = st.sampled_from([0.0, 1.0, -1.0, 1e-310, 1.7e308, -1.7e308]) | st.floats(-9, 9)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(arrays(float, st.tuples(st.integers(1, 130), st.integers(2, 4)), elements=_NUMBERS))
def test_any_finite_sample_works(table):
    _assert_explained(table[:, :-1], table[:, -1])


def _assert_explained(X, y):
    values, reasons = ela_with_reasons(X, y)
    assert tuple(values) == FEATURE_NAMES
    for name, value in values.items():
        assert type(value) is float and not math.isinf(value)
        assert math.isnan(value) == (name in reasons or name.partition(".")[0] in reasons)


def test_groups_are_independent_and_come_in_one_order(X, y):
    everything, some = ela(X, y), ela(X, y, groups=("pca", "ic", "ic"))
    assert list(some.items()) == [item for item in everything.items() if item[0] in some]
    assert set(some) == named("ic", "pca")


@pytest.mark.parametrize(("n", "dim"), [(2000, 20), (600, 300)])
def test_no_bit_depends_on_the_number_of_threads(n, dim):
    results = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.add(repr(ela(*sample(n, dim))))
    assert len(results) == 1


def test_the_global_generator_is_left_alone(X, y):
    before = str(np.random.get_state())  # noqa: NPY002
    ela(X[:-1], y[:-1])
    assert str(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1, 2], [3, 4]], [1, 2, 3], {}, "one value for each of the 2 rows"),
        ([], [], {}, "shape"),
        ([[1, 2], [3]], [1, 2], {}, "X must be an array of real numbers"),
        ([[1], [2]], ["a", "b"], {}, "y must be an array of real numbers"),
        ([[1], [2]], [1j, 2], {}, "complex"),
        ([[1], [2]], [1, 2], {"groups": ["meta"]}, "did you mean 'ela_meta'"),
        ([[1], [2]], [1, 2], {"groups": []}, "groups is empty"),
        (np.zeros((2, 1001)), [1, 2], {}, "at most 1,000 variables"),
        (np.zeros(200_001), np.zeros(200_001), {}, "leave disp, ic, nbc out"),
    ],
)
def test_bad_input_is_refused(X, y, options, message):
    with pytest.raises(InputError, match=message):
        ela(X, y, **options)


def test_the_widest_fit_is_limited():
    check_size(["ela_meta"], 50, 50_000)
    check_size(["ela_meta"], 100, 20_000)
    with pytest.raises(InputError, match="leave ela_meta out"):
        check_size(["ela_meta"], 51, 51_000)
