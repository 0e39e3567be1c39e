import numpy as np
import pytest

from hpcsel.features.ela.algebra import regress
from hpcsel.features.ela.design import gram_matrix


@pytest.mark.parametrize("columns", [1, 3, 4, 8, 13, 301])
def test_least_squares_across_tiles_and_panels(columns):
    rows = np.random.default_rng(columns).normal(size=(columns + 1, 1200))
    base = np.vstack([np.ones(1200), rows])
    gram = gram_matrix(base, np.array([(0, row + 1) for row in range(columns + 1)]))
    lower = np.tril(gram[: columns + 1, : columns + 1])
    np.testing.assert_allclose(lower, np.tril(rows @ rows.T), atol=1e-10)

    slopes = np.empty(columns)
    rank, residual = regress(gram, np.full(columns + 1, 1e-6), slopes)
    expected, (expected_residual,), *_ = np.linalg.lstsq(rows[:-1].T, rows[-1], rcond=None)
    np.testing.assert_allclose(slopes, expected, atol=1e-12)
    assert (rank, residual) == (columns, pytest.approx(expected_residual, rel=1e-12))
