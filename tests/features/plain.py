"""Slow and obvious versions of the feature groups, in the order of their names."""

import math
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import gaussian_kde


def disp(X, y):
    def averages(points):
        distances = pdist(points)
        distances = distances[distances > 0]
        return [distances.mean(), np.median(distances)] if distances.size else [np.nan] * 2

    whole = np.array(averages(X))[:, None]
    best = np.array([averages(X[y <= np.quantile(y, q)]) for q in (0.02, 0.05, 0.1, 0.25)]).T
    return [*(best / whole).ravel(), *(best - whole).ravel()]


def nbc(X, y):
    n, distances = len(y), squareform(pdist(X))
    np.fill_diagonal(distances, -1)
    nearest = np.sort(distances, axis=1)[:, 1]
    better, chosen = nearest.copy(), np.zeros(n)
    for i in range(n):
        by_distance = np.argsort(distances[i], kind="stable")
        outside = by_distance[math.ceil(0.05 * n) :]
        found = [*by_distance[y[by_distance] < y[i]][:1], *outside[y[outside] == y[i]][:1]]
        if found:
            better[i] = distances[i, found[0]]
            chosen[found[0]] += 1
    ratios = nearest[better > 0] / better[better > 0]
    return [
        nearest.std() / better.std(),
        nearest.mean() / better.mean(),
        np.corrcoef(nearest, better)[0, 1],
        ratios.std(ddof=1) / ratios.mean(),
        np.corrcoef(chosen, y)[0, 1],
    ]


def ic(X, y):
    distances, here, slopes = squareform(pdist(X)), 0, []
    for _ in range(len(y) - 1):
        distances[:, here] = np.inf
        there = distances[here].argmin()
        slopes.append((y[there] - y[here]) / distances[here, there])
        here = there
    thresholds = np.array([0, *10 ** np.linspace(-5, 15, 1000)])
    symbols = np.sign(slopes) * (np.abs(slopes) >= thresholds[:, None])
    entropy = 0
    for a, b in ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)):
        share = ((symbols[:, :-1] == a) & (symbols[:, 1:] == b)).mean(axis=1)
        entropy -= share * np.log(share + (share == 0)) / math.log(6)
    changes = np.array([np.count_nonzero(np.diff(row[row != 0])) for row in symbols])
    return [
        entropy.max(),
        np.log10(thresholds[entropy < 0.05].min()),
        np.median(thresholds[entropy == entropy.max()]),
        np.log10(thresholds[changes > changes[0] / 2].max()),
        changes[0] / (len(y) - 2),
    ]


def number_of_peaks(y):
    reach = 3 * len(y) ** -0.2 * y.std(ddof=1)
    grid = np.linspace(y.min() - reach, y.max() + reach, 512)
    density = gaussian_kde(y)(grid)
    dips = [i for i in range(1, 510) if density[i] < min(density[i - 1], density[i + 1])]
    stretches = zip([0, *dips], [*dips, 512], strict=True)
    return sum(density[a : b - 1].mean() + grid[b - 1] - grid[a] > 0.1 for a, b in stretches)


def adjusted_r2(X, y):
    """Of the four models, from products of the raw variables."""

    def fit(columns):
        design = np.column_stack([np.ones(len(y)), *columns])
        design /= np.linalg.norm(design, axis=0)
        residuals = design @ np.linalg.lstsq(design, y, rcond=None)[0] - y
        return 1 - residuals @ residuals / (len(y) - design.shape[1]) / y.var(ddof=1)

    def with_products(columns):
        return [*columns, *(a * b for a, b in combinations(columns, 2))]

    linear, quadratic = [*X.T], [*X.T, *X.T**2]
    return [fit(c) for c in (linear, with_products(linear), quadratic, with_products(quadratic))]
