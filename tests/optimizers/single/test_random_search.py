"""Uniform and Sobol' points."""

import numpy as np
from scipy import stats

from tests.optimizers.support import Spy, run


def unit_points(count, seed=1, **parameters):
    problem = Spy()
    run("random-search", problem, count, [seed], **parameters)
    return (problem.points + 1) / 3


def test_uniform_points_are_independent():
    points = unit_points(6400)
    cells = np.histogramdd(points, 4, [(0, 1)] * 3)[0]
    assert 0.001 < stats.chisquare(cells.ravel()).pvalue < 0.999


def test_sobol_points_fill_every_cell_and_differ_between_runs():
    points = unit_points(256, sampling="sobol")
    assert (np.arange(256) == np.sort(np.floor(256 * points), axis=0).T).all()
    assert (np.histogramdd(points[:, :2], 16, [(0, 1)] * 2)[0] == 1).all()
    assert not np.isin(unit_points(256, 2, sampling="sobol"), points).any()
