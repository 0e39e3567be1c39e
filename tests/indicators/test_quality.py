import moocore
import numpy as np
import pytest
from moarchiving import get_cmo_archive, get_mo_archive

from hpcsel.core.errors import InputError
from hpcsel.indicators.archive import Archives
from hpcsel.indicators.quality import i_cmop, i_hv_plus, scale

UNIT = (0, 0), (1, 1)


@pytest.mark.parametrize("seed", range(4))
def test_i_cmop_is_moarchivings_after_every_point(seed):
    rng = np.random.default_rng(seed)
    nearing = np.linspace(3, 0, 150)[:, None]  # infeasible, then distant, then inside the square
    objectives = rng.random((150, 2)) + nearing * 0.7
    constraints = rng.normal(size=(150, 2)) * 0.2 + nearing - 2.5
    ideal, nadir = np.array([-3.0, 10.0]), np.array([5.0, 10.5])
    theirs = get_cmo_archive(reference_point=[1, 1], tau=1)
    seen = []
    for n in range(1, 151):
        theirs.add(list(objectives[n - 1]), list(constraints[n - 1]))
        seen.append(i_cmop(ideal + objectives[:n] * (nadir - ideal), constraints[:n], ideal, nadir))
        assert seen[-1] == pytest.approx(-float(theirs.hypervolume_plus_constr), abs=1e-12)
    assert set(np.digitize(seen, [0, 1, 1 + 1e-12])) == {0, 1, 2, 3}


@pytest.mark.parametrize("offset", [0, 1.5])
def test_i_hv_plus_is_moarchivings(offset):
    points = np.random.default_rng(0).random((30, 2)) + offset
    theirs = get_mo_archive(points.tolist(), reference_point=[1, 1])
    assert i_hv_plus(points, *UNIT) == pytest.approx(-float(theirs.hypervolume_plus), abs=1e-12)


def test_large_archives_keep_moocores_hypervolume():
    rng = np.random.default_rng(0)
    count = 6000
    x = rng.random(count)
    streams = [
        (x, 1 - x),  # nothing is ever dominated
        (np.sort(x), 1 - np.sort(x)),
        (1 - np.sort(x), np.sort(x)),
        (x, 1 - x - (rng.random(count) < 0.005) * rng.random(count) * 0.1),  # blocks vanish
        (x.round(2), 1 - x.round(2) - np.linspace(0, 0.1, count)),  # ties
    ]
    points = np.array([[*stream, np.zeros(count)] for stream in streams])
    archives = Archives(*UNIT, np.ones((len(points), 2)))
    everything = np.ones((len(points), count), dtype=bool)
    for start in range(0, count, 500):
        archives.add(points, everything, start, start + 500)
        expected = [moocore.hypervolume(run[:2, : start + 500].T, ref=[1, 1]) for run in points]
        np.testing.assert_allclose(-archives.indicator, expected, atol=1e-12)


def test_scales_divide_the_violation_and_the_distance():
    scales = {"violation_scale": 100, "distance_scale": 10}
    assert i_cmop([[0, 0]], [[3, -1, 2]], *UNIT, **scales) == 1.05
    assert i_cmop([[4, 5]], [[0]], *UNIT, **scales) == 0.5
    assert i_cmop([[40, 50]], np.empty((1, 0)), *UNIT, **scales) == 1


def test_a_scale_is_the_power_of_ten_above_the_finite_median():
    samples = [[0, 0, 5], [1, 1, 1], [2, 30, 4000], [0.02, np.inf, np.nan], [np.inf] * 3]
    np.testing.assert_allclose(scale(samples), [1, 1, 100, 0.1, 1])


def test_points_that_are_not_finite_are_left_out():
    assert i_cmop([[-np.inf, 0], [0, 0], [0.5, 0.5]], [0, np.nan, 0], *UNIT) == -0.25
    assert i_cmop([[np.nan, 0]], [0], *UNIT) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: i_cmop([[0, 0]], [0, 0], *UNIT), "one row a point"),
        (lambda: i_cmop([[0, 0, 0]], [0], *UNIT), r"shape \(n, 2\)"),
        (lambda: i_cmop([0.5, 0.5], [0, 0], *UNIT), r"shape \(n, 2\), not \(2,\)"),
        (lambda: i_cmop([[0, 0]], [0], (0, 1), (1, 1)), "must be below the nadir"),
        (lambda: i_cmop([[0, 0]], [0], *UNIT, distance_scale=0), "must be positive"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
