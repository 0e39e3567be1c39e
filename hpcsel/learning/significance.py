"""Whether algorithms differ by more than chance, and what each adds to their portfolio."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from hpcsel.core.types import Floats
from hpcsel.learning.dataset import Columns, units
from hpcsel.learning.ranks import mean_ranks

LEVEL = 0.05
_MOST_FOR_EXACT = 50  # cases; beyond, Wilcoxon's statistic is as good as normal
_DIGITS = 10  # means of equal ranks must tie, in whatever order they were added


class Comparison(NamedTuple):
    ranks: Floats  # each algorithm's mean over the cases
    statistic: float  # Friedman's; NaN for two algorithms, which need only the pairwise test
    p: float  # that all algorithms are alike
    uncorrected: Floats  # (algorithms, algorithms): the p-values of the pairs
    corrected: Floats

    @property
    def differ(self) -> np.ndarray:
        """(algorithms, algorithms). No pair counts unless the overall test finds a difference."""
        return (self.corrected < LEVEL) & (self.p < LEVEL)

    def groups(self) -> list[tuple[int, int]]:
        """The first and last place of each longest stretch of the ranking with no difference."""
        order = np.argsort(self.ranks, kind="stable")
        differ, found = self.differ[order][:, order], [(0, 0)]
        for first in range(len(order)):
            last = max(first, found[-1][1])
            while last + 1 < len(order) and not differ[last + 1, first : last + 1].any():
                last += 1
            if last > max(first, found[-1][1]):
                found.append((first, last))
        return found[1:]


def case_means(problems: Columns, values: Floats) -> Floats:
    """(cases, algorithms): the means over all instances and dimensions of each function.

    A mixture depends on both its parents, so a pair is a case only if neither is in another.
    """
    first, second = units(problems)
    low, high = np.where(first < second, first, second), np.where(first < second, second, first)
    means = pd.DataFrame(values).groupby([low != high, low, high]).mean()
    taken: set[str] = set()
    kept = []
    for _, *parents in means.index:  # the pure functions come first
        kept.append(taken.isdisjoint(parents))
        taken.update(parents if kept[-1] else ())
    return means[kept].to_numpy()


def compare(scores: Floats) -> Comparison:
    """Friedman's test, and Wilcoxon's for each pair, on (cases, algorithms). Lower is better."""
    from scipy.stats import friedmanchisquare  # slow to import

    scores, count = scores.round(_DIGITS), scores.shape[1]
    pairs = list(combinations(range(count), 2))
    raw = np.array([_signed_rank_test(scores[:, a] - scores[:, b]) for a, b in pairs])
    statistic, p = np.nan, raw[0]
    if count > 2:
        statistic, p = friedmanchisquare(*scores.T) if np.ptp(scores, axis=1).any() else (0, 1)
    tables, (above, below) = np.ones((2, count, count)), np.transpose(pairs)
    tables[:, above, below] = tables[:, below, above] = raw, holm(raw)
    ranks = mean_ranks(scores[..., None]).mean(axis=0)
    return Comparison(ranks, float(statistic), float(p), *tables)


def holm(p_values: Floats) -> Floats:
    """Corrected so that the chance of any false finding among them is within the level."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _signed_rank_test(differences: Floats) -> float:
    from scipy.stats import wilcoxon

    differences = differences.round(_DIGITS - 1)
    if not len(untied := differences[differences != 0]):
        return 1.0
    # With equal differences SciPy would permute, which takes seconds, or assume a large sample.
    method = "exact" if len(untied) <= _MOST_FOR_EXACT else "auto"
    return float(wilcoxon(untied, method=method).pvalue)


def contributions(costs: Floats) -> tuple[Floats, Floats]:
    """Per problem and algorithm: what the virtual best loses without it, and its Shapley value.

    A portfolio is worth the cost that its best member saves against the worst of all. Each step
    from one algorithm's cost to the next is then shared equally by those below the step.
    """
    places, ordered = costs.argsort(axis=1).argsort(axis=1), np.sort(costs, axis=1)
    steps = np.diff(ordered, axis=1, append=ordered[:, -1:])
    shares = (steps / np.arange(1, costs.shape[1] + 1))[:, ::-1].cumsum(axis=1)[:, ::-1]
    return np.where(places == 0, steps[:, :1], 0), np.take_along_axis(shares, places, axis=1)
