import itertools

import moocore
import numpy as np
import pytest

from hpcsel.indicators.many import ManyArchives, volume
from hpcsel.indicators.quality import i_cmop


def test_the_volume_counts_cells_of_a_grid():
    points = np.random.default_rng(0).integers(0, 6, (12, 4))
    cells = np.array([*itertools.product(range(5), repeat=4)])
    covered = (points[:, None] <= cells).all(axis=2).any(axis=0)
    assert volume(points / 5) == pytest.approx(covered.mean(), abs=1e-12)


@pytest.mark.parametrize("count", [3, 4, 6])
@pytest.mark.parametrize("digits", [1, 15])  # with many ties, and with none
def test_an_archive_has_the_volume_of_all_points_so_far(count, digits):
    rng = np.random.default_rng(count)
    points = (rng.dirichlet(np.ones(count), 400) * rng.uniform(1, 1.3, (400, 1))).round(digits)
    archives = ManyArchives(np.full(count, 3.0), np.full(count, 5.0), np.ones((1, 2)))
    pool = np.vstack([3 + 2 * points.T, np.zeros(400)])[None]
    archives.add(pool, np.ones((1, 400), bool), 0, 400)
    for n in 5, 60, 400:
        expected = moocore.hypervolume(points[:n], ref=np.ones(count))
        assert -archives.course[0, n - 1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("objectives", "constraints", "expected"),
    [
        ([[0.5, 0.5, 0.5], [0, 0, 0], [np.nan, 0, 0]], [[0], [1], [0]], -0.125),
        ([[1.3, 0.2, 1.4], [0, 0, 0]], [[-1], [1]], 0.25),
        ([[9, 9, 9]], [[0]], 1),
        ([[0, 0, 0], [0, 0, 0]], [[30], [20]], 3),
    ],
)
def test_the_three_cases_of_i_cmop(objectives, constraints, expected):
    scales = {"violation_scale": 10, "distance_scale": 2}
    assert i_cmop(objectives, constraints, [0] * 3, [1] * 3, **scales) == pytest.approx(expected)
