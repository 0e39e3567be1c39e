"""Statistics of the rows of a matrix. Those of a constant row are NaN, with a NumPy warning."""

import functools
import math

import numpy as np

from hpcsel.core.types import Floats

SIGNIFICANCE = 0.05
_ROUNDING = 1e-13


class Centred:
    """Rows less their means, in units that keep their fourth powers within range."""

    def __init__(self, rows: Floats) -> None:
        self.lowest, self.highest = rows.min(axis=1), rows.max(axis=1)
        exponents = np.frexp(np.maximum(-self.lowest, self.highest))[1]
        self.units = np.ldexp(1.0, exponents.clip(-1000, 1000))  # powers of two divide exactly
        self.deviations = rows * (1 / self.units)[:, None]
        means = self.deviations.mean(axis=1)
        self.deviations -= means[:, None]
        self.deviations[self.lowest == self.highest] = 0.0  # their mean may be an ulp off
        self.means = means * self.units
        self.squares = _row_products(self.deviations, self.deviations)
        self.count = rows.shape[1]

    def standard_deviations(self) -> Floats:
        return np.sqrt(self.squares / (self.count - 1)) * self.units

    def skews_and_kurtoses(self) -> tuple[Floats, Floats]:
        """From central moments with the divisor n. A Gaussian has 0 and 3."""
        squared, variances = self.deviations**2, self.squares / self.count
        return (
            _row_products(squared, self.deviations) / self.count / variances**1.5,
            _row_products(squared, squared) / self.count / variances**2,
        )

    def autocorrelations(self) -> Floats:
        """At lag 1. A row that varies by rounding alone counts as constant."""
        varies = self.highest - self.lowest > _ROUNDING * self.units
        lagged = _row_products(self.deviations[:, :-1], self.deviations[:, 1:])
        return np.where(varies, lagged / self.squares, np.nan)

    def correlations(self) -> Floats:
        """Pearson's between all rows; 0 where it is undefined or not significant."""
        lengths = np.sqrt(self.squares)
        pearson = self.deviations @ self.deviations.T / lengths / lengths[:, None]
        significant = abs(pearson) >= _least_significant(self.count)
        return np.where(significant, pearson.clip(-1, 1), 0.0)

    def linear_models(self, variables: "Centred") -> tuple[Floats, Floats]:
        """Each row's adjusted R squared on `variables`, and its largest less its smallest slope."""
        x = variables.deviations
        freedom = self.count - len(x) - 1
        if freedom < 1:
            return np.full_like(self.means, np.nan), np.full_like(self.means, np.nan)
        lengths = np.sqrt(np.where(variables.squares > 0, variables.squares, 1.0))[:, None]
        products = x @ self.deviations.T / lengths
        weights = np.linalg.lstsq(x @ x.T / lengths / lengths.T, products, rcond=None)[0]
        unexplained = 1 - (weights * products).sum(axis=0) / self.squares
        slopes = weights / lengths / variables.units[:, None] * self.units
        return 1 - unexplained * (self.count - 1) / freedom, np.ptp(slopes, axis=0)


def _row_products(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->i", a, b)


@functools.cache
def _least_significant(count: int) -> float:
    """The size of a correlation whose two-sided p-value is `SIGNIFICANCE`."""
    from scipy.special import stdtrit

    if count < 3:
        return math.inf
    t = stdtrit(count - 2, 1 - SIGNIFICANCE / 2)
    return t / math.sqrt(count - 2 + t * t)
